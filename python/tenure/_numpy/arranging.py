"""NumPy's forms of the functions that join, pick, write and multiply."""

from __future__ import annotations

import copy
import itertools
import math
import string
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .conversion import PYTHON_NUMBERS, beside
from .dispatch import Native, check_cast, guarded

_NATIVE_PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")
_PAD_STATISTICS: dict[str, Native] = {
    "maximum": _core.max,
    "minimum": _core.min,
    "mean": _core.mean,
    "median": _core.median,
}


def _all_as(arrays: Any, dtype: Any, casting: Any) -> list[Tensor]:
    tensors = [beside(x, *arrays) for x in arrays]
    for x in tensors:
        check_cast(x.dtype, dtype, casting)
    return [_core.astype(x, dtype) for x in tensors]


def _joining(join: Native) -> Native:
    def native(arrays: Any, /, *args: Any, dtype: Any = None, casting: Any = "same_kind", **kwargs: Any) -> Any:
        if dtype is None and casting != "same_kind":
            dtype = _core.result_type(*(beside(x, *arrays) for x in arrays))
        return join(arrays if dtype is None else _all_as(arrays, dtype, casting), *args, **kwargs)

    return native


def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Tensor:
    if mode in _NATIVE_PAD_MODES or mode == "empty":
        if isinstance(pad_width, dict):
            rank = _core.ndim(array)
            widths = {axis % rank: width for axis, width in pad_width.items()}
            pad_width = [np.broadcast_to(widths.get(axis, 0), 2).tolist() for axis in range(rank)]
        kwargs = {key: value for key, value in kwargs.items() if (key, str(value)) != ("reflect_type", "even")}
        return _core.pad(array, pad_width, "constant" if mode == "empty" else mode, **kwargs)
    if not isinstance(mode, str) or mode not in _PAD_STATISTICS or kwargs:
        raise TypeError(f"Tenure lacks the mode {mode!r}, or these keywords for it")
    x = _core.asarray(array)
    for axis, (before, after) in enumerate(np.broadcast_to(pad_width, (x.ndim, 2)).tolist()):
        if before == after == 0:
            continue
        value = _PAD_STATISTICS[mode](x, axis=axis, keepdims=True)
        value = (value if x.dtype.kind in "bfc" else _core.round(value)).astype(x.dtype)
        x = _core.concat([value.repeat(before, axis), x, value.repeat(after, axis)], axis=axis)
    return x


def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return _core.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("where: either both or neither of x and y should be given")
    return _core.where(condition, *choices)


def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Tensor:
    x = beside(a, indices)
    if mode != "raise":
        indices = _core.ravel_multi_index([beside(indices, x)], [_core.size(x, axis)], mode)
    return _core.take(x, indices, axis=axis)


def _typed(function: Native, *positions: int) -> Native:
    """For a function in which NumPy gives Python's numbers their own dtype, and not that of the tensor."""

    def native(*args: Any, **kwargs: Any) -> Any:
        typed = [beside(x, *args) if at in positions and type(x) in PYTHON_NUMBERS else x for at, x in enumerate(args)]
        return function(*typed, **kwargs)

    return native


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n == 0:
        return a
    before, after = (end if end is None else beside(end, a) for end in (prepend, append))
    return _core.diff(a, n=n, axis=axis, prepend=before, append=after)


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Tensor:
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise TypeError("the bounds are given twice")
    return _core.clip(a, a_min if min is None else min, a_max if max is None else max)


def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Tensor:
    if 2 in (_core.size(a, axisa if axis is None else axis), _core.size(b, axisb if axis is None else axis)):
        raise TypeError("Tenure has no cross product of vectors of two elements")
    return _core.cross(a, b, axisa, axisb, axisc, axis)


def _subscripts(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    """From einsum's form with a list of numbers after each operand to that with a string."""
    if not operands or isinstance(operands[0], str):
        return operands
    letters = string.ascii_uppercase + string.ascii_lowercase

    def text(labels: Any) -> str:
        if any(label is not ... and not 0 <= label < len(letters) for label in labels):
            raise ValueError(f"einsum: a subscript must be from 0 to {len(letters) - 1}")
        return "".join("..." if label is ... else letters[label] for label in labels)

    result = "->" + text(operands[-1]) if len(operands) % 2 else ""
    return ",".join(map(text, operands[1::2])) + result, *operands[: len(operands) // 2 * 2 : 2]


def einsum(*operands: Any, dtype: Any = None, casting: Any = "safe", optimize: Any = False) -> Tensor:
    subscripts, *arrays = _subscripts(operands)
    return _core.einsum(subscripts, *(arrays if dtype is None else _all_as(arrays, dtype, casting)))


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    subscripts, *arrays = _subscripts(operands)
    steps: list[Any] = _core.einsum_path(subscripts, *arrays) if len(arrays) > 1 else [(0,)]
    return ["einsum_path", *steps], f"  Complete contraction:  {subscripts}\n  Operands contracted:  {steps}"


def expand_dims(a: Any, axis: Any) -> Tensor:
    try:
        return _core.expand_dims(a, axis)
    except IndexError as error:
        raise np.exceptions.AxisError(str(error)) from None


def trim_zeros(filt: Any, trim: Any = "fb", axis: Any = None) -> Any:
    """A list stays a list, and a tensor gives a view."""
    if not isinstance(filt, Tensor):
        return np.trim_zeros(filt, trim, axis)
    kept = _core.trim_zeros(filt, trim, axis).shape
    rest = _core.trim_zeros(filt, "f", axis).shape if "f" in trim.lower() else filt.shape
    starts = [whole - left for whole, left in zip(filt.shape, rest, strict=True)]
    return filt[tuple(slice(start, start + extent) for start, extent in zip(starts, kept, strict=True))]


def real_if_close(a: Any, tol: float = 100) -> Tensor:
    x = _core.asarray(a)
    return x if _core.real_if_close(x, tol).dtype == x.dtype else x.real


def asarray_chkfinite(a: Any, dtype: Any = None) -> Tensor:
    x = _core.asarray(a, dtype=dtype)
    _core.asarray_chkfinite(x)
    return x


def nan_to_num(x: Any, copy: bool = True, *args: Any, **kwargs: Any) -> Tensor:
    if not copy and not isinstance(x, Tensor):
        raise TypeError("with copy=False, x is written to, but it is no tensor")
    return _core.nan_to_num(x, copy, *args, **kwargs)


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    common = _core.intersect1d(ar1, ar2)
    if not return_indices:
        return common
    found = [_core.unique_all(beside(x, common)) for x in (ar1, ar2)]
    return common, *(own.indices[_core.searchsorted(own.values, common)] for own in found)


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Tensor:
    x = beside(ar1, ar2).ravel()
    return x[_core.isin(x, ar2, invert=True)] if assume_unique else _core.setdiff1d(x, ar2)


def unique(ar: Any, /, *args: Any, equal_nan: bool = True, **kwargs: Any) -> Any:
    if not equal_nan and (args or kwargs):
        raise TypeError("equal_nan=False is only for the values; unique_all has the rest")
    return _core.unique(ar, *args, **kwargs) if equal_nan else _core.unique_values(ar)


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, Tensor):
        raise TypeError("dst is no tensor")
    source = src if type(src) in PYTHON_NUMBERS else beside(src, dst)
    check_cast(source.dtype if isinstance(source, Tensor) else _core.result_type(dst, source), dst.dtype, casting)
    _core.copyto(dst, source, where=None if where is True else where)


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Tensor:
    x = beside(x)
    conditions = beside(condlist, x, dtype=_core.bool)
    masks = list(conditions[None] if conditions.ndim == x.ndim else conditions)
    if len(funclist) == len(masks) + 1:
        masks.append(~_core.any(masks, axis=0))
    if len(funclist) != len(masks):
        raise ValueError(f"piecewise: {len(masks)} conditions need as many functions, or one more")
    result = _core.zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (values := x[mask]).size > 0:
            result[mask] = guarded(piece)(values, *args, **kwargs)
    return result


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    lines = _core.moveaxis(arr, axis, -1)
    others = lines.shape[:-1]
    if math.prod(others) == 0:
        raise ValueError("apply_along_axis: there are no slices to apply the function to")
    # The function may give the same array each time.
    results = [
        copy.copy(guarded(func1d)(lines[place], *args, **kwargs)) for place in itertools.product(*map(range, others))
    ]
    try:
        first: Any = beside(results[0], lines)
        stacked: Any = _core.asarray(results, dtype=first.dtype, device=lines.device)
    except TypeError:
        first = np.asarray(results[0])
        stacked = np.array(results, first.dtype)
    stacked = stacked.reshape(others + first.shape)
    start = axis % lines.ndim
    return np.moveaxis(stacked, range(len(others), stacked.ndim), range(start, start + first.ndim))


def apply_over_axes(func: Callable[..., Any], a: Any, axes: Any) -> Tensor:
    x = _core.asarray(a)
    rank = x.ndim
    for axis in np.atleast_1d(axes).tolist():
        x = beside(guarded(func)(x, axis % rank), x)
        x = x if x.ndim == rank else _core.expand_dims(x, axis % rank)
        if x.ndim != rank:
            raise ValueError("apply_over_axes: the function must keep the rank, or drop one axis")
    return x


def sliding_window_view(x: Any, window_shape: Any, axis: Any = None, *, writeable: bool = False) -> Tensor:
    windows = _core.sliding_window_view(x, window_shape, axis)
    return _core.as_strided(x, windows.shape, windows.strides) if writeable else windows


def as_strided(x: Any, shape: Any = None, strides: Any = None, *, writeable: bool = True) -> Tensor:
    view = _core.as_strided(x, shape, strides)
    view.setflags(write=view.flags.writeable and writeable)
    return view


def _of_vectors(function: Native) -> Native:
    def run(a: Any, v: Any, *args: Any, **kwargs: Any) -> Any:
        if np.ndim(a) > 1 or np.ndim(v) > 1:
            raise ValueError(f"{function.__name__}: needs vectors; tenure.{function.__name__} takes more axes")
        return function(a, v, *args, **kwargs)

    return run


NATIVES: dict[str, Native] = {
    "convolve": _of_vectors(_core.convolve),
    "correlate": _of_vectors(_core.correlate),
    **{
        name: _joining(getattr(_core, name))
        for name in ("concat", "concatenate", "stack", "vstack", "hstack", "row_stack")
    },
    **{function.__name__: function for function in (pad, where, take, diff, clip, cross, einsum, einsum_path, unique)},
    **{
        function.__name__: function
        for function in (intersect1d, setdiff1d, copyto, piecewise, apply_along_axis, apply_over_axes)
    },
    **{
        function.__name__: function
        for function in (expand_dims, trim_zeros, real_if_close, asarray_chkfinite, nan_to_num)
    },
    "searchsorted": _typed(_core.searchsorted, 1),
    "isin": _typed(_core.isin, 0, 1),
}
