"""The look that the figures share, and the one way that text from a log enters them."""

import html
from typing import Any

from runtail._analysis.text import printable, shortened, two_lines

PALETTE = ("#2563eb", "#ea580c", "#059669", "#9333ea", "#ca8a04", "#0891b2", "#f472b6", "#7f1d1d")
DASHES = ("solid", "dash", "dot")
GREY = "#94a3b8"
#: From worst to best.
RAMP = ("#f5a623", "#3fb27f", "#0e8fae", "#1d4ed8", "#1e1060")

LAYOUT: dict[str, Any] = {
    "template": "none",
    "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": "#334155"},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "margin": {"l": 56, "r": 24, "t": 24, "b": 48},
    "hovermode": "closest",
    "hoverlabel": {"namelength": -1},
}
AXIS: dict[str, Any] = {
    "gridcolor": "#e9eef4",
    "zeroline": False,
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 12}},
}


def label(text: str, length: int = 200) -> str:
    """Plotly reads tags and entities in any text, `$…$` as TeX, and `%{…}` as a field."""
    escaped = html.escape(shortened(printable(text), length), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "&#37;{")


def title(text: str, width: int = 34) -> str:
    """A `label` in at most two lines, since Plotly lets a long title run out of its figure."""
    return "<br>".join(map(label, two_lines(printable(text), width)))


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity:.3g})"
