"""pandas, imported on first use and fed without pyarrow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from runtail._extras import needs_extra

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray


def data_frame(data: Mapping[str, NDArray[Any]] | Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """From a dict of columns, which are copied, or a list of rows."""
    with needs_extra("pandas"):
        import pandas as pd
    return pd.DataFrame(data)


def to_array(column: pl.Series) -> NDArray[Any]:
    """The values as pandas would read them: null is NaN, and a list is a Python list."""
    if column.dtype.is_numeric() or (column.dtype == pl.Boolean and not column.has_nulls()):
        return column.to_numpy()
    return np.fromiter((np.nan if value is None else value for value in column.to_list()), object, len(column))
