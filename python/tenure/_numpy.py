"""NumPy's conversion and dispatch protocols. This is imported only when NumPy calls."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._core import DType, Tensor
from ._info import DTYPES
from ._methods import OWN_FUNCTIONS, PLAIN_TYPES
from ._subclasses import overrides

# Keywords that Tenure's functions lack, with the values at which they change nothing.
_NEUTRAL: dict[str, tuple[object, ...]] = {
    "assume_unique": (False, True),
    "casting": ("same_kind", "unsafe"),
    "dtype": (None,),
    "kind": (None, "quicksort", "mergesort", "heapsort", "stable", "sort", "table"),
    "mode": ("raise",),
    "order": (None, "C"),
    "out": (None,),
    "shape": (None,),
    "sparse": (False,),
    "subok": (False, True),
    "where": (True,),
}
_ACCUMULATE_IN_OUT = (np.sum, np.prod, np.mean, np.cumsum, np.cumprod)
_UFUNC_METHODS = {
    ("add", "reduce"): "sum",
    ("multiply", "reduce"): "prod",
    ("minimum", "reduce"): "min",
    ("maximum", "reduce"): "max",
    ("logical_and", "reduce"): "all",
    ("logical_or", "reduce"): "any",
    ("add", "accumulate"): "cumsum",
    ("multiply", "accumulate"): "cumprod",
}


PLAIN_TYPES.update([Tensor, bool, int, float, complex], (np.dtype(code).type for code in "?bhilBHILefdFD"))


def _remember(function: Callable[..., Any], result: object) -> None:
    """Later calls without keywords go straight to Tenure's function of that name."""
    if isinstance(result, Tensor) and hasattr(_core, function.__name__):
        OWN_FUNCTIONS[function] = getattr(_core, function.__name__)


def dtype_named(name: str) -> np.dtype[Any]:
    if DTYPES[name].kind == "f" and not DTYPES[name]._is_in_numpy:
        try:
            importlib.import_module("ml_dtypes")  # It registers the name with NumPy.
        except ImportError:
            raise TypeError(f"NumPy has no {name}: convert with astype(float32), or install ml_dtypes") from None
    return np.dtype(name)


def to_array(x: Tensor, dtype: Any, copy: bool | None) -> np.ndarray[Any, Any]:
    if _core.isdtype(x.dtype, "field"):
        if copy is False:
            raise ValueError(f"copy is False, but {x.dtype} needs a copy to become NumPy's integers")
        x = _core.astype(x, f"u{_core.field_info(x.dtype).base.itemsize}")
    own = dtype_named(x.dtype.name)
    wanted = own if dtype is None else np.dtype(dtype)
    if copy is False:
        if x.device.kind != "cpu" or wanted != own or not x.dtype._is_in_numpy:
            raise ValueError(f"copy is False, but {x.dtype} on {x.device} needs a copy to become NumPy's {wanted}")
        return np.from_dlpack(x, copy=False)
    if x.device.kind == "cpu" or x.size == 0:
        # An array on the tensor's own memory would keep that from being freed, or assigned to in place.
        array = np.empty(x.shape, own)
        _core._read_into(x, array.reshape(-1).view(np.uint8))
        array = array.astype(wanted, copy=False)
    else:
        array = _core._host_copy(x).view(own).reshape(x.shape).astype(wanted, copy=bool(copy))
    if not copy:
        # A write would never reach the tensor.
        array.flags.writeable = False
    return array


def _is_neutral(name: str, value: object) -> bool:
    is_plain = value is None or isinstance(value, (bool, int, str))
    return (is_plain and value in _NEUTRAL.get(name, ())) or value is getattr(np, "_NoValue", NotImplemented)


def _store(result: Any, out: object, may_broadcast: bool = False) -> Any:
    """Honours out=. Only an elementwise function's result may be broadcast to it."""
    if out is None or result is NotImplemented:
        return result
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a tensor, not {type(out).__name__}; numpy.asarray reads a tensor back")
    if out.shape != (np.broadcast_shapes(result.shape, out.shape) if may_broadcast else result.shape):
        raise ValueError(f"the result has shape {result.shape}, but out has {out.shape}")
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"the result is {result.dtype}, so it cannot be stored in {out.dtype}")
    out[...] = result
    return out


def _operand(item: Any, dtype: Any, x: Tensor) -> Any:
    """An input of a ufunc, converted as its dtype= asks. A Python number stays weak."""
    if type(item) in (bool, int, float, complex):
        return item
    tensor = item if isinstance(item, Tensor) else _core.asarray(item, device=x.device)
    if dtype is not None and not np.can_cast(tensor.dtype, dtype, "same_kind"):
        raise TypeError(f"an input is {tensor.dtype}, so it cannot be converted to {np.dtype(dtype)}")
    return _core.asarray(tensor, dtype=dtype)


def _has_rival(types: Iterable[type], protocol: str) -> bool:
    """Whether another type takes part that has rules of its own. It then gets the call."""
    return any(kind is not Tensor and overrides(kind, protocol) for kind in types)


def _accumulator_for(x: Any, out: object) -> DType | None:
    """Without dtype=, NumPy sums and multiplies in a dtype that is as wide as that of out."""
    return _core.result_type(x, out) if isinstance(out, Tensor) and out.dtype.kind in "fc" else None


def call_ufunc(x: Tensor, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    operands = (*inputs, *kwargs.get("out", ()), kwargs.get("where"))
    if _has_rival(map(type, operands), "__array_ufunc__"):
        return NotImplemented
    options = {name: value for name, value in kwargs.items() if not _is_neutral(name, value)}
    out, *more = options.pop("out", (None,))
    name = ufunc.__name__
    if method != "__call__":
        name = _UFUNC_METHODS.get((name, method), "")
        if ufunc in (np.add, np.multiply) and out is not None and name:
            options.setdefault("dtype", _accumulator_for(inputs[0], out))
        return _store(_core._call(name, x, *inputs, **{"axis": 0, **options}), out)
    if name == "divmod" and not kwargs:
        return divmod(_operand(inputs[0], None, x), _operand(inputs[1], None, x))
    if more:
        return NotImplemented
    if (dtype := options.pop("dtype", None)) is not None:
        inputs = tuple(_operand(item, dtype, x) for item in inputs)
    result = _core._call(name, x, *inputs, **options)
    _remember(ufunc, result)
    is_as_asked = dtype is None or result is NotImplemented or result.dtype == np.dtype(dtype)
    return _store(result, out, ufunc.signature is None) if is_as_asked else NotImplemented


def _like(name: str) -> Callable[..., Any]:
    """Unlike the standard's, NumPy's zeros_like and its kin take a shape."""

    def create(x: Tensor, *args: Any, shape: Any = None, order: object = None, **kwargs: Any) -> Any:
        prototype = x if shape is None else _core.empty(shape, dtype=x.dtype, device=x.device)
        return _core._call(name, x, prototype, *args, **kwargs)

    return create


def _where(condition: Tensor, *choices: Any) -> Any:
    return _core.where(condition, *choices) if choices else _core.nonzero(condition)


def _norm(x: Tensor, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    is_matrix_norm = ord is not None and (x.ndim if axis is None else np.size(axis)) != 1
    return NotImplemented if is_matrix_norm else _core.norm(x, ord, axis, keepdims)


# Where NumPy's function is not simply Tenure's of that name.
_ADAPTERS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x, axis=None: x.size if axis is None else x.shape[axis],
    np.iscomplexobj: lambda x: x.dtype.kind == "c",
    np.isrealobj: lambda x: x.dtype.kind != "c",
    np.where: _where,
    np.linalg.norm: _norm,
    **{getattr(np, name): _like(name) for name in ("empty_like", "zeros_like", "ones_like", "full_like")},
}


def call_function(
    x: Tensor, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> Any:
    if _has_rival(types, "__array_function__"):
        return NotImplemented
    options = {name: value for name, value in kwargs.items() if not _is_neutral(name, value)}
    out = options.pop("out", None)
    if function in _ACCUMULATE_IN_OUT and isinstance(out, Tensor) and len(args) < 3:
        options.setdefault("dtype", _accumulator_for(args[0], out))
    if function in _ADAPTERS:
        result = _ADAPTERS[function](*args, **options)
    elif getattr(np, function.__name__, None) is function:
        result = _core._call(function.__name__, x, *args, **options)
        _remember(function, result)
    else:
        return NotImplemented
    return result.dtype if isinstance(result, DType) else _store(result, out)
