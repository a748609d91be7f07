"""NumPy's forms of the functions that create and convert arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .conversion import PYTHON_NUMBERS, beside, to_tensor
from .dispatch import Native, check_cast, guarded

# NumPy packs such a list of floats in a quarter of the time.
_LONG_LIST = 1000


def _is_column_major(order: str | None, prototype: Any = None) -> bool:
    if order not in (None, *"CFAKcfak"):
        raise TypeError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    follows = order in ("A", "a") and isinstance(prototype, (Tensor, np.ndarray))
    return order in ("F", "f") or (follows and prototype.flags.fnc)


def in_order(x: Tensor, order: str | None, prototype: Any = None) -> Tensor:
    """x if its layout is the one that order asks for, else such a copy."""
    is_reversed = _is_column_major(order, prototype)
    if order in (None, "K", "k") or x.ndim == 0:
        return x
    return _core.asfortranarray(x) if is_reversed else _core.ascontiguousarray(x)


def _with_order(create: Native) -> Native:
    def native(*args: Any, order: str | None = None, **kwargs: Any) -> Tensor:
        made: Tensor = create(*args, **kwargs)
        return made if order is None else in_order(made, order)

    return native


def _like(create: Native) -> Native:
    def native(x: Any, /, *args: Any, shape: Any = None, order: str = "K", **kwargs: Any) -> Tensor:
        x = _core.asarray(x)
        prototype = x if shape is None else _core.empty(shape, dtype=x.dtype, device=x.device)
        return in_order(create(prototype, *args, **kwargs), order, x)

    return native


def array(
    obj: Any, /, dtype: Any = None, *, copy: Any = True, order: str | None = "K", ndmin: int = 0, device: Any = None
) -> Tensor:
    if copy not in (None, True, False):
        raise TypeError(f"copy must be None, True or False, not {copy!r}")
    if type(obj) is list and len(obj) > _LONG_LIST and type(obj[0]) is type(obj[-1]) is float and copy is not False:
        obj = np.array(obj, dtype)
    if type(obj) is np.ndarray and obj.flags.fnc and copy is not False and dtype is None:
        x = to_tensor(obj, _core._default_device() if device is None else _core.Device(device))
    else:
        try:
            x = _core.asarray(obj, dtype=dtype, device=device, copy=copy if copy is None else bool(copy))
        except OverflowError as error:
            # NumPy keeps a huge integer as an object.
            raise TypeError(str(error)) from None
    if _core.isscalar(x):
        x = _core.array(x)
    ordered = x if order == "K" or (order in ("A", "a") and not copy) else in_order(x, order, obj)
    if copy is False and ordered is not x:
        raise ValueError(f"copy is False, but the order {order!r} needs a copy")
    return ordered.reshape((1,) * (ndmin - x.ndim) + x.shape) if x.ndim < ndmin else ordered


def asarray(a: Any, dtype: Any = None, order: str | None = None, *, device: Any = None, copy: Any = None) -> Tensor:
    return array(a, dtype, copy=copy, order=order or "K", device=device)


def copy(a: Any, order: str = "K") -> Tensor:
    return array(a, order=order)


def astype(x: Tensor, /, dtype: Any, order: str = "K", casting: Any = "unsafe", *, copy: bool = True) -> Tensor:
    """The method."""
    if casting != "unsafe":
        check_cast(x.dtype, dtype, casting)
    return in_order(_core.astype(x, np.float64 if dtype is None else dtype, copy=bool(copy)), order, x)


def require(a: Any, dtype: Any = None, requirements: Any = None) -> Tensor:
    wanted = {name[0].upper() for name in requirements or ()}
    if not wanted <= set("CFAWOE") or wanted >= {"C", "F"}:
        raise TypeError(f"the requirements {requirements} cannot be met")
    x = asarray(a, dtype, "F" if "F" in wanted else "C" if "C" in wanted else None)
    return x if all(x.flags[flag] for flag in wanted - {"E"}) else array(x)


def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Tensor:
    if order == "C":
        return _core.reshape(a, shape, copy=copy)
    if order in ("K", "k"):
        raise TypeError("the order 'K' is not for reshaping")
    if not _is_column_major(order, a):
        return _core.reshape(a, shape, copy=copy)
    extents = [*shape][::-1] if _core.ndim(shape) else shape
    return _core.reshape(_core.asarray(a).T, extents, copy=copy).T


def ravel(a: Any, order: str = "C") -> Tensor:
    if order in ("K", "k"):
        x = _core.asarray(a)
        return _core.ravel(x.transpose(sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))))
    return _core.ravel(_core.asarray(a).T if _is_column_major(order, a) else a)


def arange(start: Any = None, stop: Any = None, step: Any = None, dtype: Any = None, *, device: Any = None) -> Tensor:
    bounds = [bound for bound in (start, stop, step) if bound is not None]
    if dtype is not None and np.dtype(dtype).kind in "biu":
        # With other bounds, NumPy truncates the step and not the values.
        bounds = [operator.index(bound) for bound in bounds]
    try:
        return _core.arange(start, stop, step, dtype=dtype, device=device)
    except OverflowError as error:
        # NumPy wraps the values that the dtype cannot hold.
        raise TypeError(str(error)) from None


def _spaced(
    start: Any, stop: Any, num: Any, endpoint: bool, dtype: Any = None, device: Any = None
) -> tuple[Tensor, Any, Any]:
    """linspace, and its ends. Unlike Python's numbers, typed ends decide the dtype."""
    if type(start) in PYTHON_NUMBERS and type(stop) in PYTHON_NUMBERS:
        return _core.linspace(start, stop, num, endpoint=endpoint, dtype=dtype, device=device), start, stop
    ends = [end if type(end) in PYTHON_NUMBERS else beside(end, start, stop) for end in (start, stop)]
    own = _core.result_type(*ends, 1.0)
    first, last = _core.broadcast_arrays(*(beside(end, *ends, dtype=own) for end in ends))
    values = _core.linspace(first[None], last[None], num, endpoint=endpoint, dtype=dtype, device=device)
    return values[:, 0].copy(), first, last


def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    values, first, last = _spaced(start, stop, num, endpoint, dtype, device)
    values = _core.moveaxis(values, 0, axis) if axis else values
    if not retstep:
        return values
    intervals = num - 1 if endpoint else num
    return values, np.divide(last - first, intervals) if intervals > 0 else np.nan


def geomspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, dtype: Any = None, *, device: Any = None
) -> Tensor:
    if dtype is not None and np.dtype(dtype).kind == "c":
        raise TypeError("Tenure has no spirals")
    return _core.geomspace(start, stop, num, endpoint, dtype, device=device)


def indices(dimensions: Any, dtype: Any = int, sparse: bool = False, *, device: Any = None) -> Any:
    if sparse:
        lines = [_core.arange(extent, dtype=dtype, device=device) for extent in dimensions]
        return meshgrid(*lines, sparse=True, indexing="ij")
    return _core.indices(dimensions, dtype, device=device)


def fromfunction(function: Callable[..., Any], shape: Any, *, dtype: Any = float, **kwargs: Any) -> Any:
    if "like" in kwargs:
        raise TypeError("like is not for the function")
    device = kwargs.pop("device", None)
    grids = _core.meshgrid(*(_core.arange(extent, dtype=dtype, device=device) for extent in shape), indexing="ij")
    return guarded(function)(*(grid.copy() for grid in grids), **kwargs)


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Tensor, ...]:
    grids = _core.meshgrid(*xi, indexing=indexing)
    if sparse:
        axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
        grids = tuple(
            _core.asarray(x, device=grid.device).reshape([_core.size(x) if at == axis else 1 for at in range(len(xi))])
            for x, grid, axis in zip(xi, grids, axes, strict=True)
        )
    return tuple(grid.copy() for grid in grids) if copy else grids


def _triangle(keep: Native) -> Native:
    def native(m: Any, k: int = 0) -> Tensor:
        x = _core.asarray(m)
        kept: Tensor = keep(_core.broadcast_to(x, x.shape * 2) if x.ndim == 1 else x, k=k)
        return kept

    return native


def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[Tensor, ...]:
    return _core.nonzero(guarded(mask_func)(_core.ones((n, n), dtype=int), k))


NATIVES: dict[str, Native] = {
    **{name: _with_order(getattr(_core, name)) for name in ("zeros", "ones", "empty", "full", "eye")},
    **{name: _like(getattr(_core, name)) for name in ("zeros_like", "ones_like", "empty_like", "full_like")},
    **{name: _triangle(getattr(_core, name)) for name in ("tril", "triu")},
    **{function.__name__: function for function in (array, asarray, copy, require, reshape, ravel, arange, linspace)},
    **{function.__name__: function for function in (geomspace, indices, fromfunction, meshgrid, mask_indices)},
    "asanyarray": asarray,
    "ascontiguousarray": lambda a, dtype=None: _core.ascontiguousarray(_core.asarray(a), dtype),
}
