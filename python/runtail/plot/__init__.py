"""Plotly figures of sweeps. Needs the `plot` extra."""

from runtail._extras import needs_extra

with needs_extra("plot"):
    from runtail.plot._curves import curves
    from runtail.plot._parameters import parallel_coordinates, scatter

__all__ = ["curves", "parallel_coordinates", "scatter"]
