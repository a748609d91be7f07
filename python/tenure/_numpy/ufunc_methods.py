"""reduce, accumulate, reduceat, outer and at of the ufuncs, on the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from . import reducing
from .conversion import PYTHON_NUMBERS, beside
from .dispatch import NO_VALUE, Native

# The ufuncs that have a reduction or a scan in Tenure.
_REDUCTIONS = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max", "fmin": "nanmin", "fmax": "nanmax"}
_REDUCTIONS |= {"logical_and": "all", "logical_or": "any"}
_SCANS: dict[str, Native] = {"minimum": _core.cumulative_min, "maximum": _core.cumulative_max}
_SCANS |= {"logical_and": _core.cumulative_min, "logical_or": _core.cumulative_max}
# These can combine their elements in any order. Any other ufunc needs a loop, which NumPy runs.
_ASSOCIATIVE = {*_REDUCTIONS, "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor", "gcd", "hypot"}
_ASSOCIATIVE |= {"logaddexp", "logaddexp2"}


def _combiner(ufunc: np.ufunc) -> Native:
    if ufunc.__name__ not in _ASSOCIATIVE:
        raise TypeError(f"{ufunc.__name__} is not associative")
    combine: Native = getattr(_core, ufunc.__name__)
    return combine


def _converted(ufunc: np.ufunc, array: Any, dtype: Any) -> Tensor:
    """The array in the dtype that NumPy reduces it in."""
    x = beside(array)
    if dtype is None and x.dtype._is_in_numpy:
        dtype = ufunc.resolve_dtypes((None, x.dtype.dtype, None), reduction=True)[0]
    return beside(x, dtype=dtype)


def _reduce_runs(ufunc: np.ufunc, rows: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
    """Reduces runs along the first axis.

    Each run is cut into pieces of one length, which one kernel reduces as the rows of a table. The pieces' results are
    shorter runs.
    """
    longest, total = _core.stack([lengths.max(), lengths.sum()]).tolist()
    width = min(longest, max(2 * total // len(starts), 16))
    counts = (lengths + (width - 1)) // width
    if width < longest:
        firsts = _core.cumsum(counts) - counts
        runs = _core.repeat(_core.arange(len(starts), device=rows.device), counts)
        skipped = (_core.arange(len(runs), device=rows.device) - firsts[runs]) * width
        starts, lengths = starts[runs] + skipped, lengths[runs] - skipped
    steps = _core.arange(width, device=rows.device)
    table = rows[starts[:, None] + _core.minimum(steps, lengths[:, None] - 1)]
    # Without an identity, the last element fills the row up, which changes no minimum or maximum.
    is_own = (steps < lengths[:, None]).reshape(table.shape[:2] + (1,) * (rows.ndim - 1))
    results: Tensor = reduce(ufunc, table, 1, rows.dtype, where=True if ufunc.identity is None else is_own)
    return _reduce_runs(ufunc, results, firsts, counts) if width < longest else results


def reduce(
    ufunc: np.ufunc,
    array: Any,
    /,
    axis: Any = 0,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = NO_VALUE,
    where: Any = True,
) -> Any:
    combine, x = _combiner(ufunc), _converted(ufunc, array, dtype)
    axis = None if x.ndim == 0 and axis in (0, -1) else axis
    if name := _REDUCTIONS.get(ufunc.__name__):
        options = {"dtype": x.dtype} if name in ("sum", "prod") else {}
        return reducing.NATIVES[name](x, axis=axis, keepdims=keepdims, initial=initial, where=where, **options)
    if ufunc.identity is None or initial is None:
        raise TypeError(f"{ufunc.__name__} has no identity")
    identity = beside(np.array(ufunc.identity).astype(x.dtype.dtype), x)
    x = x if where is True else _core.where(reducing.mask_for(x, where), x, identity)
    shape = _core.any(x, axis=axis, keepdims=keepdims).shape
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis).tolist()
    rows = _core.moveaxis(x, axes, range(len(axes))).reshape(_core.size(x, axes), *shape)
    start = identity if initial is NO_VALUE else beside(initial, x, dtype=x.dtype)
    rows = _core.concat([_core.broadcast_to(start, (1, *shape)), rows])
    while len(rows) > 1:
        half = len(rows) // 2
        rows = _core.concat([combine(rows[:half], rows[half : 2 * half]), rows[2 * half :]])
    return rows[0].copy()


def accumulate(ufunc: np.ufunc, array: Any, /, axis: int = 0, dtype: Any = None) -> Any:
    combine, x = _combiner(ufunc), _converted(ufunc, array, dtype)
    if x.ndim == 0 or axis is None:
        raise TypeError("accumulate needs an axis")
    if ufunc in (np.add, np.multiply):
        return (_core.cumsum if ufunc is np.add else _core.cumprod)(x, axis, x.dtype)
    if scan := _SCANS.get(ufunc.__name__):
        return scan(x, axis=axis)
    rows = _core.moveaxis(x, axis, 0)
    for doubling in range(max(len(rows) - 1, 0).bit_length()):
        distance = 1 << doubling
        rows = _core.concat([rows[:distance], combine(rows[:-distance], rows[distance:])])
    return _core.moveaxis(rows, 0, axis).copy()


def reduceat(ufunc: np.ufunc, array: Any, /, indices: Any, axis: int = 0, dtype: Any = None) -> Tensor:
    x = _converted(ufunc, array, dtype)
    rows, starts = _core.moveaxis(x, axis, 0), beside(indices, x)
    if starts.dtype.kind not in "iu" or starts.ndim != 1 or starts.size == 0:
        raise TypeError("the indices must be a vector of integers")
    starts = starts.astype(_core.int64)
    lengths = _core.maximum(_core.diff(starts, append=len(rows)), 1)
    lowest, highest = _core.stack([starts.min(), starts.max()]).tolist()
    if lowest < 0 or highest >= len(rows):
        raise IndexError(f"reduceat: {lowest if lowest < 0 else highest} is out of range for the extent {len(rows)}")
    return _core.moveaxis(_reduce_runs(ufunc, rows, starts, lengths), 0, axis).copy()


def _has_left_range(products: Tensor, factors: Tensor) -> bool:
    """Whether a product may have overflowed or underflowed. Only fractions can make one underflow."""
    is_tiny = _core.abs(products) < _core.finfo(products).smallest_normal
    sizes = _core.abs(factors)
    return bool(~_core.isfinite(products).all() | (is_tiny.any() & ((sizes > 0) & (sizes < 1)).any()))


def at(ufunc: np.ufunc, a: Any, indices: Any, b: Any, /) -> None:
    if not isinstance(a, Tensor):
        raise TypeError("at writes to its first argument, which is no tensor")
    values = b if type(b) in PYTHON_NUMBERS else beside(b, a)
    if _core.result_type(a, values).kind != a.dtype.kind and not (
        a.dtype.kind in "iu" and _core.result_type(values).kind in "iu"
    ):
        raise TypeError(f"the results would be of a higher kind than {a.dtype}")
    if ufunc is np.subtract:
        ufunc, values = np.add, _core.negative(beside(values, a, dtype=a.dtype))
    combine = _combiner(ufunc)
    if ufunc is np.add and isinstance(indices, Tensor) and indices.dtype.kind in "iu":
        a[...] = _core.scatter_add(a, indices, values)
        return
    grids = _core.ix_(*(_core.arange(extent, device=a.device) for extent in a.shape))
    positions = _core.zeros((), dtype=_core.int64, device=a.device)
    for grid, extent in zip(grids, a.shape, strict=True):
        positions = positions * extent + _core.broadcast_to(grid, a.shape)[indices]
    values = _core.broadcast_to(beside(values, a, dtype=_core.result_type(a, values)), positions.shape).reshape(-1)
    positions = positions.reshape(-1)
    if ufunc is np.add:
        a[...] = _core.scatter_add(a.reshape(-1), positions, values).reshape(a.shape)
    elif positions.size > 0:
        order = _core.argsort(positions)
        ordered = positions[order]
        starts = _core.flatnonzero(_core.diff(ordered, prepend=-1))
        totals = _reduce_runs(ufunc, values[order], starts, _core.diff(starts, append=len(order)))
        if ufunc is np.multiply and totals.dtype.kind in "fc" and _has_left_range(totals, values):
            raise TypeError("the factors for one element overflow or underflow without it, so their order matters")
        _core.put(a, ordered[starts], combine(_core.take(a, ordered[starts]), totals))
