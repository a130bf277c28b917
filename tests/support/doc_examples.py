"""Runs the examples of the manual's pages and of docstrings, each in a copy of examples/."""

import doctest
import inspect
import re
import shutil

import numpy as np
import polars as pl

import runtail as rt
from places import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

# Their examples need PyTorch, Ray or a server, so the integration tests run them.
INTEGRATION_PAGES = {"sb3.md", "cloud.md", "ray.md"}


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def enter_copy_of_examples(code, folder, monkeypatch):
    """Copies only the folders that `code` names, since copying them all takes longer than most examples do."""
    for named in set(re.findall(r"\bexamples/(?:logs(?:/[\w-]+)?)?", code)):
        shutil.copytree(ROOT / named, folder / named, dirs_exist_ok=True)
    monkeypatch.chdir(folder)


def run_docstring(name, item, folder, monkeypatch):
    """Runs an object's examples as a doctest, in which `rt`, `pl` and `np` are already imported."""
    enter_copy_of_examples(inspect.getdoc(item), folder, monkeypatch)
    namespace = {"__name__": "__main__", "rt": rt, "pl": pl, "np": np}
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(item), namespace, name, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    result = runner.run(examples, out=report.append)
    assert result.attempted
    assert not result.failed, "".join(report)


def run_page(page, folder, monkeypatch):
    """Runs the Python blocks of a page, in order, in one namespace."""
    enter_copy_of_examples("".join(python_blocks(page)), folder, monkeypatch)
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, str(page), "exec"), namespace)
