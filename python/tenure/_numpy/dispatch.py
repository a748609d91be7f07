"""One of NumPy's functions: its native form where that takes the call, and else the fallback."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from .. import _core, _fallbacks
from .._core import Device, DType, Tensor
from .._subclasses import overrides
from .conversion import NUMBERS, is_field, to_array
from .default_device import on_auto
from .fallback import fall_back

Native = Callable[..., Any]

# Types that mean to Tenure what they mean to NumPy.
PLAIN_TYPES = {Tensor, DType, str, type(None), type, slice, np.ndarray, np.memmap, *NUMBERS}
# Keywords of NumPy's, with the values at which they change no result.
_NEUTRAL: dict[str, tuple[object, ...]] = {
    "assume_unique": (True,),
    "kind": ("quicksort", "mergesort", "heapsort", "stable", "sort", "table", "introselect"),
    "like": (None,),
    "out": (None,),
    "overwrite_input": (True,),
    "sorted": (False,),
    "subok": (False, True),
}
NO_VALUE = getattr(np, "_NoValue")  # noqa: B009


def is_foreign(values: Iterable[Any], depth: int = 0) -> bool:
    """Whether Tenure would take some value for a plain array, although NumPy has more to say about it."""
    for value in values:
        kind = type(value)
        if kind in PLAIN_TYPES:
            continue
        if kind is list or kind is tuple:
            # A list that starts with a number is taken to hold numbers.
            if value and type(value[0]) not in NUMBERS and depth < 2 and is_foreign(value, depth + 1):
                return True
        elif isinstance(value, (np.ndarray, bytes)):
            return True
    return False


def has_rival(values: Iterable[Any], protocol: str) -> bool:
    """Whether a type takes part that has rules of its own. It then gets the call, with the tensors as they are."""
    return any(type(value) is not Tensor and overrides(type(value), protocol) for value in values)


def store(result: Any, out: Any, casting: Any = "same_kind", may_broadcast: bool = False) -> Any:
    """Honours out=. Only an elementwise function's result may be broadcast to it."""
    if out is None:
        return result
    if not isinstance(out, Tensor) or not isinstance(result, Tensor):
        raise TypeError(f"out is no tensor, but of type {type(out).__name__}")
    if out.shape != (_core.broadcast_shapes(result.shape, out.shape) if may_broadcast else result.shape):
        raise ValueError(f"the result has shape {result.shape}, but out has {out.shape}")
    check_cast(result.dtype, out.dtype, casting)
    out[...] = result
    return out


def check_cast(source: DType, target: Any, casting: Any) -> None:
    if source != target and (is_field(source) or not np.can_cast(source.dtype, target, casting)):
        raise TypeError(f"{source} cannot be cast to {target} by the rule {casting!r}")


@cache
def _signature(reference: Native) -> inspect.Signature | None:
    """Before NumPy 2.4, a compiled function has none."""
    try:
        return inspect.signature(reference)
    except ValueError:
        return None


def _is_among(value: object, choices: Iterable[object]) -> bool:
    is_simple = type(value) in (bool, int, float, str)
    return any(value is choice or (is_simple and type(choice) is type(value) and value == choice) for choice in choices)


def _resolved(reference: Native, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The same call with the required arguments by position, the others by name, and without those that do nothing."""
    positional, named = list(args), dict(kwargs)
    if (signature := _signature(reference)) is not None:
        positional, named = [], {}
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional += value
            elif parameter.kind is parameter.VAR_KEYWORD:
                named.update(value)
            elif parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            elif not _is_among(value, [parameter.default]):
                named[name] = value
    return positional, {
        name: value for name, value in named.items() if not _is_among(value, (NO_VALUE, *_NEUTRAL.get(name, ())))
    }


def call_natively(reference: Native, native: Native, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    """Raises TypeError for a call that only NumPy can run."""
    try:
        return native(*args, **kwargs)
    except TypeError:
        positional, named = _resolved(reference, args, kwargs)
        if len(positional) == len(args) and len(named) == len(kwargs) and "out" not in named and "like" not in named:
            raise
    out = named.pop("out", None)
    if isinstance(like := named.pop("like", None), Tensor):
        named["device"] = like.device
    elif like is not None:
        raise TypeError(f"like is no tensor, but of type {type(like).__name__}")
    if isinstance(out, Tensor) and reference.__name__ in _ACCUMULATE_IN_OUT and out.dtype.kind in "fc":
        named.setdefault("dtype", _core.result_type(_core.asarray(positional[0]), out))
    return store(native(*positional, **named), out)


# Without dtype=, these compute in a dtype that is as wide as that of out.
_ACCUMULATE_IN_OUT = ("sum", "prod", "mean", "cumsum", "cumprod", "nansum", "nanprod", "nanmean")


class CallbackError(Exception):
    """Carries a TypeError of the user's own function, which must not lead to a second try."""


def guarded(callback: Native) -> Native:
    def run(*args: Any, **kwargs: Any) -> Any:
        try:
            return callback(*args, **kwargs)
        except TypeError as error:
            raise CallbackError(error) from None

    return run


def _as_number(result: Tensor, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    """A scalar that comes from the host's data alone is NumPy's own, which every library takes."""
    if Tensor in map(type, (*args, *kwargs.values())) or not _core.isscalar(result) or not result.dtype._is_in_numpy:
        return result
    return to_array(result, None, None)[()]


@on_auto
def call(name: str, reference: Native, native: Native | None, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    reason = None
    if native is not None and not is_foreign(args) and not (kwargs and is_foreign(kwargs.values())):
        try:
            result = call_natively(reference, native, args, kwargs)
            return _as_number(result, args, kwargs) if type(result) is Tensor and result.ndim == 0 else result
        except TypeError as error:
            reason = error
        except CallbackError as wrapper:
            raise wrapper.args[0] from None
    try:
        if has_rival(args, "__array_function__"):
            return reference(*args, **kwargs)
        # NumPy knows only its own device, and would hand a call with like= back to Tenure.
        own = {
            key: value
            for key, value in kwargs.items()
            if key == "device" or (key == "like" and isinstance(value, Tensor))
        }
        device = own["like"].device if "like" in own else Device(own["device"]) if own.get("device") else None
        return fall_back(name, reference, args, {key: kwargs[key] for key in kwargs if key not in own}, reason, device)
    finally:
        # The error holds this frame, which would keep the tensors alive until the next collection.
        del reason


# Like the ufuncs, these need no device for numbers alone.
_ELEMENTWISE = ("angle", "around", "clip", "imag", "isclose", "nan_to_num", "real", "round", "sinc")

# These can give their first argument, or views of it.
_ALIASING = {"asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "atleast_1d", "atleast_2d", "atleast_3d"}
_ALIASING |= {"expand_dims", "flip", "fliplr", "flipud", "imag", "moveaxis", "ravel", "real", "reshape", "rollaxis"}
_ALIASING |= {"rot90", "squeeze", "swapaxes", "transpose", "permute_dims", "matrix_transpose", "as_strided", "require"}
_ALIASING |= {"split", "array_split", "hsplit", "vsplit", "dsplit", "unstack"}


# The commonest keywords, which take no array.
_PLAIN_KEYWORDS = frozenset({"axis", "dtype", "keepdims"})


def _stays_numpys(value: Any) -> bool:
    """Whether a write to a view of it may well be meant to reach it. A tensor would be a copy."""
    is_shared = type(value) is np.memmap or (type(value) is np.ndarray and _fallbacks.runs_script)
    return is_shared and bool(value.flags.writeable)


def _first_of(result: Any) -> Any:
    return result[0] if isinstance(result, (list, tuple)) and result else result


def function_for(module: str, name: str, reference: Native, native: Native | None) -> Native:
    """The function that a module of tenure.numpy shows."""
    full_name = f"{module.removeprefix('tenure.')}.{name}"

    is_elementwise, may_alias = name in _ELEMENTWISE, name in _ALIASING

    def function(*args: Any, **kwargs: Any) -> Any:
        if 0 < len(args) < 3 and type(args[0]) is Tensor and type(args[-1]) in PLAIN_TYPES and native:
            try:
                if not kwargs:
                    return native(*args)
                if _PLAIN_KEYWORDS.issuperset(kwargs):
                    return native(*args, **kwargs)
            except TypeError:
                pass
        if is_elementwise and not kwargs and NUMBERS.issuperset(map(type, args)):
            return reference(*args)
        if may_alias and args and _stays_numpys(args[0]) and "device" not in kwargs:
            if np.may_share_memory(args[0], _first_of(result := reference(*args, **kwargs))):
                return result
        return call(full_name, reference, native, args, kwargs)

    function.__module__, function.__name__, function.__qualname__ = module, name, name
    function.__doc__ = reference.__doc__
    vars(function)["__wrapped__"] = reference
    return function
