"""The ufunc objects."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from . import errors, ufunc_methods
from .conversion import NUMBERS, PYTHON_NUMBERS, beside
from .creating import in_order
from .default_device import on_auto
from .dispatch import NO_VALUE, Native, check_cast, has_rival, is_foreign, store
from .fallback import fall_back
from .reducing import mask_for

_OPERAND_TYPES = frozenset({Tensor, *NUMBERS})
# The parameters of each method after its inputs.
_PARAMETERS = {
    "reduce": (1, ("axis", "dtype", "out", "keepdims", "initial", "where")),
    "accumulate": (1, ("axis", "dtype", "out")),
    "reduceat": (2, ("axis", "dtype", "out")),
}


class _CountsNumPys(type):
    def __instancecheck__(cls, obj: object) -> bool:
        return type(obj) in (cls, np.ufunc)


class ufunc(metaclass=_CountsNumPys):
    """One of NumPy's ufuncs, on tensors. On numbers alone it gives NumPy's scalar."""

    __module__ = "tenure.numpy"

    def __init__(self, reference: np.ufunc, native: Native | None) -> None:
        self._reference, self._native = reference, native
        self.__name__, self.__doc__ = reference.__name__, reference.__doc__
        self.nin, self.nout = reference.nin, reference.nout

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reference, name)

    def __repr__(self) -> str:
        return repr(self._reference)

    def __reduce__(self) -> tuple[Any, ...]:
        return ufunc_for, (self._reference,)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._reference

    def __hash__(self) -> int:
        return hash(self._reference)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and len(args) == self.nin and self._native is not None:
            first, last = type(args[0]), type(args[-1])
            if first in _OPERAND_TYPES and last in _OPERAND_TYPES:
                if first is not Tensor and last is not Tensor:
                    return self._reference(*args)
                try:
                    return self._native(*args)
                except TypeError:
                    pass
        return self._run("__call__", args, kwargs)

    def reduce(self, *args: Any, **kwargs: Any) -> Any:
        return self._run("reduce", args, kwargs)

    def accumulate(self, *args: Any, **kwargs: Any) -> Any:
        return self._run("accumulate", args, kwargs)

    def reduceat(self, *args: Any, **kwargs: Any) -> Any:
        return self._run("reduceat", args, kwargs)

    def outer(self, *args: Any, **kwargs: Any) -> Any:
        return self._run("outer", args, kwargs)

    def at(self, *args: Any) -> Any:
        return self._run("at", args, {})

    @on_auto
    def _run(self, method: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
        reference = getattr(self._reference, method)
        out = kwargs.get("out")
        operands = (*args, *(out if isinstance(out, tuple) else [out]), kwargs.get("where"))
        if has_rival(operands, "__array_ufunc__"):
            return reference(*args, **kwargs)
        name = f"numpy.{self.__name__}" + ("" if method == "__call__" else f".{method}")
        if self._native is None or is_foreign(operands):
            return fall_back(name, reference, args, kwargs)
        try:
            return self._run_natively(
                method, args, {key: value for key, value in kwargs.items() if value is not NO_VALUE}
            )
        except TypeError as error:
            return fall_back(name, reference, args, kwargs, error)

    def _run_natively(self, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if method == "at":
            return ufunc_methods.at(self._reference, *args)
        if method == "outer":
            a, b = (beside(x, *args) for x in args) if len(args) == 2 == self.nin else self._refuse(args)
            return self._elementwise((a.reshape(a.shape + (1,) * b.ndim), b), **options)
        if method == "__call__":
            if not self.nin <= len(args) <= self.nin + self.nout:
                self._refuse(args)
            outs: dict[str, Any] = (
                {"out": (*args[self.nin :], *[None] * (self.nin + self.nout - len(args)))}
                if len(args) > self.nin
                else {}
            )
            return self._elementwise(args[: self.nin], **outs, **options)
        count, names = _PARAMETERS[method]
        if len(args) > count + len(names):
            self._refuse(args)
        options = dict(**dict(zip(names, args[count:], strict=False)), **options)
        out = options.pop("out", None)
        out = out[0] if isinstance(out, tuple) else out
        if isinstance(out, Tensor) and options.get("dtype") is None:
            options["dtype"] = _core.result_type(beside(args[0], out), out)
        return store(getattr(ufunc_methods, method)(self._reference, *args[:count], **options), out, "unsafe")

    def _refuse(self, args: tuple[Any, ...]) -> Any:
        raise TypeError(f"{self.__name__} does not take {len(args)} arguments here")

    def _elementwise(
        self,
        inputs: tuple[Any, ...],
        /,
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: Any = "same_kind",
        order: str = "K",
        subok: bool = True,
        **rest: Any,
    ) -> Any:
        assert self._native is not None
        outs = out if isinstance(out, tuple) else (out,) if out is not None else (None,) * self.nout
        if len(outs) != self.nout or any(out is not None and not isinstance(out, Tensor) for out in outs):
            raise TypeError("out must have a tensor or None for each result")
        is_weak = all(type(x) in PYTHON_NUMBERS for x in inputs)
        inputs = tuple(
            x if type(x) in PYTHON_NUMBERS and not is_weak else beside(x, *inputs, *outs, where) for x in inputs
        )
        if dtype is not None or casting in ("no", "equiv", "safe"):
            given = [
                x.dtype.dtype if isinstance(x, Tensor) else np.dtype(bool) if type(x) is bool else type(x)
                for x in inputs
            ]
            signature = (None,) * self.nin + (None if dtype is None else np.dtype(dtype),) * self.nout
            loop = self._reference.resolve_dtypes((*given, *[None] * self.nout), signature=signature, casting=casting)
            inputs = tuple(beside(x, *inputs, dtype=own) for x, own in zip(inputs, loop, strict=False))
        with contextlib.nullcontext() if where is True else errors.unchecked():
            results = self._native(*inputs, **rest)
        results = results if self.nout > 1 else (results,)
        if where is not True and self._reference.signature is None:
            errors.check(self.__name__, inputs, {"where": where, "out": (None,) * self.nout}, results[0])
        for result, out in zip(results, outs, strict=True):
            if out is not None:
                check_cast(result.dtype, out.dtype, casting)
        stored = [self._stored(*pair, where, order) for pair in zip(results, outs, strict=True)]
        return tuple(stored) if self.nout > 1 else stored[0]

    def _stored(self, result: Tensor, out: Tensor | None, where: Any, order: str) -> Any:
        if where is not True:
            if self._reference.signature is not None:
                raise TypeError("where is only for elementwise functions")
            result = _core.broadcast_arrays(result, where, *([] if out is None else [out]))[0]
            # Without out, NumPy leaves the other elements unspecified.
            result = _core.where(
                mask_for(result, where), *((result, False) if out is None else (result.astype(out.dtype), out))
            )
        return store(in_order(result, order), out, "unsafe", self._reference.signature is None)


_NATIVE = {
    value: ufunc(value, getattr(_core, value.__name__, None))
    for value in vars(np).values()
    if isinstance(value, np.ufunc)
}


for _reference in _NATIVE:
    _core._add_binary_ufunc(_reference, _reference.__name__)


def ufunc_for(reference: np.ufunc) -> ufunc:
    """Besides NumPy's own, SciPy's erf and erfc are native."""
    if (known := _NATIVE.get(reference)) is not None:
        return known
    name = reference.__name__
    is_scipys = name in ("erf", "erfc") and getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is reference
    return ufunc(reference, getattr(_core, name) if is_scipys else None)
