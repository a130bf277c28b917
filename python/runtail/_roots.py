"""A sweep with several roots, as one root and the paths from there."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from runtail._options import Options, StrPath, with_private

Roots: TypeAlias = StrPath | Sequence[StrPath]

_URL = re.compile(r"([A-Za-z0-9]{2,}://[^/]*)(.*)", re.DOTALL)


def one_root(root: Roots, options: Options) -> tuple[StrPath, Options]:
    """The common parent of a list of roots, and the options under which only those are walked."""
    if isinstance(root, str | bytes | os.PathLike) or not isinstance(root, Iterable):
        return root, options
    roots = [os.fspath(each) for each in root]
    if not roots:
        raise ValueError("the list of roots is empty")
    if len(roots) == 1:
        return roots[0], options
    parent, paths = _split_urls(roots) if any(map(_URL.match, roots)) else _split_paths(roots)
    return parent, with_private(options, _roots=paths)


def _split_paths(roots: list[str]) -> tuple[str, list[str]]:
    paths = [os.path.abspath(root) for root in roots]
    parent = os.path.commonpath(paths)
    # Messages spell paths as the user did.
    shown = parent if any(map(os.path.isabs, roots)) else os.path.relpath(parent)
    return shown, [os.path.relpath(path, parent) for path in paths]


def _split_urls(roots: list[str]) -> tuple[str, list[str]]:
    urls = [url for url in map(_URL.match, roots) if url]
    if len(urls) < len(roots) or len({url[1] for url in urls}) > 1:
        raise ValueError("the roots of a sweep must all be local, or all in one bucket; read the others apart")
    keys = [url[2] or "/" for url in urls]
    parent = posixpath.commonpath(keys)
    return urls[0][1] + parent.rstrip("/"), [posixpath.relpath(key, parent) for key in keys]
