"""Matplotlib figures for print. Needs the `figures` extra.

Each function returns a `Figure` that pyplot does not know of, so it opens no window and changes no global state: call
its `savefig`. To use pyplot, pass one of its axes as `ax`.
"""

from runtail._extras import needs_extra

with needs_extra("figures"):
    from runtail.figures._curves import curves, profiles
    from runtail.figures._intervals import intervals

__all__ = ["curves", "intervals", "profiles"]
