"""Typed observations: what a logged column should hold, and how to turn it back into values."""

from runtail.spaces._spaces import Box, Scalar, Sequence
from runtail.spaces._spec import ObservationSpec

__all__ = ["Box", "ObservationSpec", "Scalar", "Sequence"]
