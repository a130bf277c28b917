"""The page's own files."""

from importlib.resources import files
from string import Template

# In the order in which they need each other.
_SCRIPTS = ("dom", "source", "view", "runs", "scales", "plot", "panels", "cursor", "run", "overview", "main")


def script() -> str:
    """The page's scripts as one, since a report cannot import modules."""
    return "\n".join(['"use strict";', *(_read(f"{name}.js") for name in _SCRIPTS)])


def page(head: str, scripts: str) -> str:
    """`head` and `scripts` are HTML. Text from logs never is: it travels as JSON, and the page sets it as text."""
    return Template(_read("board.html")).substitute(head=head, style=_read("board.css"), scripts=scripts)


def plotly() -> str:
    """Plotly's script, from its own package. Only the ranking's figures need it."""
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


def _read(name: str) -> str:
    return files("runtail._board").joinpath("page").joinpath(name).read_text(encoding="utf-8")
