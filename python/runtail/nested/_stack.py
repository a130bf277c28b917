"""Values into one array, with none of them changed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def stack(values: Sequence[Any]) -> NDArray[Any]:
    """Numbers, or numeric arrays of one shape, get their common dtype; whatever it would alter stays as objects."""
    if all(isinstance(value, int | float | complex | np.generic | np.ndarray) for value in values):
        arrays = [np.asarray(value) for value in values]
        if len({array.shape for array in arrays}) == 1 and all(array.dtype.kind in "biufc" for array in arrays):
            stacked = np.array(arrays)
            if stacked.dtype.kind == "f" and all(array.dtype.kind in "biu" for array in arrays):
                # NumPy promotes uint64 with a signed type to a float.
                stacked = np.array([array.tolist() for array in arrays])
            if not _rounds_an_integer(stacked, arrays):
                return stacked
    return np.fromiter(values, dtype=object, count=len(values))


def _rounds_an_integer(stacked: NDArray[Any], arrays: list[NDArray[Any]]) -> bool:
    # Python compares an int with a float exactly; NumPy would round both sides alike.
    return stacked.dtype.kind in "fc" and any(
        array.dtype.kind in "iu" and array.tolist() != stored.tolist()
        for array, stored in zip(arrays, stacked, strict=True)
    )
