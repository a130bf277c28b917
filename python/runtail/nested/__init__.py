"""Take nested containers apart and put them together: by key, by environment, or by a chosen order."""

from runtail.nested._batches import batch, unbatch
from runtail.nested._infos_frame import infos_frame
from runtail.nested._keys import flatten, unflatten
from runtail.nested._splitter import Splitter

__all__ = ["Splitter", "batch", "flatten", "infos_frame", "unbatch", "unflatten"]
