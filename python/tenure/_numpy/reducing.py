"""NumPy's forms of the reductions: where=, initial= and dtype=."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._core import DType, Tensor
from .conversion import beside
from .dispatch import NO_VALUE, Native


def mask_for(x: Tensor, where: Any) -> Tensor:
    mask = beside(where, x)
    if mask.dtype != _core.bool:
        raise TypeError(f"where must be bool, not {mask.dtype}")
    return _core.broadcast_to(mask, x.shape)


def _folding(name: str, combine: Native, identity: int | None, has_dtype: bool) -> Native:
    reduce = getattr(_core, name)

    def native(a: Any, /, *args: Any, initial: Any = NO_VALUE, where: Any = True, **kwargs: Any) -> Any:
        if where is True and (initial is NO_VALUE or initial is None):
            return reduce(a, *args, **kwargs)
        x = beside(a, where)
        is_started = initial is not NO_VALUE and initial is not None
        if where is not True and identity is None and not is_started:
            raise ValueError(f"{name} has no identity, so where needs initial too")
        dtype = _core.sum(_core.zeros(0, dtype=x.dtype), dtype=kwargs.get("dtype")).dtype if has_dtype else x.dtype
        if has_dtype and len(args) > 1:
            raise TypeError("dtype is needed by name")
        start = beside(initial if is_started else identity or 0, x, dtype=dtype)
        if where is not True:
            x = _core.where(mask_for(x, where), x, start if identity is None else bool(identity))
        if identity is None and x.size == 0 and is_started:
            return _core.full_like(_core.any(x, *args, **kwargs), start, dtype=dtype)[()]
        result = reduce(x, *args, **kwargs)
        return combine(result, start) if is_started else result

    return native


def _masked_mean(values: Tensor, mask: Tensor, axis: Any, keepdims: bool, ddof: Any = 0) -> Tensor:
    total = _core.sum(_core.where(mask, values, 0), axis=axis, keepdims=keepdims)
    count = _core.sum(mask, axis=axis, keepdims=keepdims).astype(total.real.dtype)
    return total / _core.maximum(count - ddof, 0)


def _floating(x: Tensor, dtype: Any) -> tuple[Tensor, DType]:
    """x in the dtype that its mean is computed in, and the dtype of that mean."""
    own = _core.result_type(dtype) if dtype is not None else _core.result_type(x, 1.0)
    if own.kind not in "fc":
        raise TypeError(f"the dtype must be floating, not {own}")
    return _core.astype(x, _core.result_type(own, _core.float32), copy=False), own


def _mean(name: str) -> Native:
    reduce = getattr(_core, name)

    def native(a: Any, /, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
        if where is True:
            return reduce(a, axis=axis, dtype=dtype, keepdims=keepdims)
        x, own = _floating(beside(a, where), dtype)
        mask = mask_for(x, where) & ~_core.isnan(x) if name == "nanmean" else mask_for(x, where)
        return _masked_mean(x, mask, axis, keepdims).astype(own)

    return native


def _spread(name: str) -> Native:
    reduce = getattr(_core, name)

    def native(
        a: Any,
        /,
        axis: Any = None,
        dtype: Any = None,
        *,
        ddof: Any = 0,
        keepdims: bool = False,
        where: Any = True,
        mean: Any = None,
        correction: Any = None,
    ) -> Any:
        if correction is not None and ddof != 0:
            raise ValueError(f"{name}: ddof and correction cannot both be given")
        ddof = ddof if correction is None else correction
        if where is True and mean is None:
            return reduce(
                a if dtype is None else beside(a, dtype=_floating(beside(a), dtype)[1]),
                axis=axis,
                correction=ddof,
                keepdims=keepdims,
            )
        x, own = _floating(beside(a, where, mean), dtype)
        mask = mask_for(x, where) & ~_core.isnan(x) if name.startswith("nan") else mask_for(x, where)
        deviations = x - (_masked_mean(x, mask, axis, True) if mean is None else mean)
        variance = _masked_mean((deviations * deviations.conj()).real, mask, axis, keepdims, ddof)
        if name.startswith("nan"):
            variance = _core.where(_core.sum(mask, axis=axis, keepdims=keepdims) > ddof, variance, np.nan)
        return (_core.sqrt(variance) if name.endswith("std") else variance).astype(_core.finfo(own).dtype)

    return native


def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    x = beside(a, weights)
    mean = _core.average(x, axis, weights, keepdims=keepdims)
    if weights is None:
        return (mean, _core.full_like(mean, x.size / mean.size)[()]) if returned else mean
    weights = beside(weights, x, dtype=mean.dtype)
    total = _core.sum(weights, axis=axis if weights.shape == x.shape else None)
    if (total == 0).any():
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return (mean, (_core.zeros_like(mean) + total.reshape(mean.shape if total.ndim else ()))[()]) if returned else mean


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Tensor:
    return _core.sum(_core.diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype)


NATIVES: dict[str, Native] = {
    **{name: _folding(name, _core.add, 0, True) for name in ("sum", "nansum")},
    **{name: _folding(name, _core.multiply, 1, True) for name in ("prod", "nanprod")},
    **{name: _folding(name, _core.minimum, None, False) for name in ("min", "amin")},
    **{name: _folding(name, _core.maximum, None, False) for name in ("max", "amax")},
    "nanmin": _folding("nanmin", _core.fmin, None, False),
    "nanmax": _folding("nanmax", _core.fmax, None, False),
    "any": _folding("any", _core.logical_or, 0, False),
    "all": _folding("all", _core.logical_and, 1, False),
    **{name: _mean(name) for name in ("mean", "nanmean")},
    **{name: _spread(name) for name in ("var", "std", "nanvar", "nanstd")},
    "average": average,
    "trace": trace,
}
