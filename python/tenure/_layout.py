"""The attributes of NumPy's arrays that are about memory: strides, flags, base and flat. None of this imports NumPy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from . import _core
from ._core import Tensor

_FLAG_NAMES = {"C": "c_contiguous", "F": "f_contiguous", "O": "owndata", "W": "writeable", "A": "aligned"}


class Flags:
    """As NumPy's flags, by attribute or by key. Only writeable can be set."""

    aligned = True
    writebackifcopy = False

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor
        self.c_contiguous, self.f_contiguous, self.owndata, _ = _core._flags(tensor)
        self.contiguous, self.fortran = self.c_contiguous, self.f_contiguous
        self.forc = self.c_contiguous or self.f_contiguous
        self.fnc = self.f_contiguous and not self.c_contiguous

    @property
    def writeable(self) -> bool:
        return _core._flags(self._tensor)[3]

    @writeable.setter
    def writeable(self, flag: bool) -> None:
        _core._set_writable(self._tensor, bool(flag))

    def __getitem__(self, key: str) -> bool:
        name = _FLAG_NAMES.get(key, key.lower())
        if not hasattr(self, name):
            raise KeyError(key)
        return bool(getattr(self, name))

    def __setitem__(self, key: str, flag: bool) -> None:
        if key not in ("W", "WRITEABLE"):
            raise KeyError(key)
        self.writeable = flag

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and repr(self) == repr(other)

    def __repr__(self) -> str:
        return "".join(
            f"  {name.upper()} : {getattr(self, name)}\n" for name in (*_FLAG_NAMES.values(), "writebackifcopy")
        )


class FlatIterator:
    """The elements in row-major order, as NumPy's flatiter has them."""

    def __init__(self, base: Tensor) -> None:
        self.base = base
        self.index = 0

    def _coordinates(self, position: int) -> tuple[int, ...]:
        shape = self.base.shape
        return tuple(position // math.prod(shape[axis + 1 :]) % max(shape[axis], 1) for axis in range(len(shape)))

    @property
    def coords(self) -> tuple[int, ...]:
        return self._coordinates(self.index)

    def copy(self) -> Tensor:
        return self.base.flatten()

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Tensor]:
        return self

    def __next__(self) -> Tensor:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, index: Any) -> Tensor:
        if type(index) is int and 0 <= index < self.base.size:
            return self.base[self._coordinates(index)]
        return self.base.reshape(-1)[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(index) is int and 0 <= index < self.base.size:
            self.base[self._coordinates(index)] = value
            return
        flat = self.base.reshape(-1)
        values = _core.asarray(value, dtype=flat.dtype, device=flat.device)
        if values.size > 0:
            flat[index] = values.reshape(()) if values.size == 1 else _core.resize(values, flat[index].shape)
        if not _core.may_share_memory(flat, self.base):
            self.base[...] = flat.reshape(self.base.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return _core.broadcast_to(self.copy(), len(self)).__array__(dtype, copy)


def _comparing(name: str) -> Any:
    return lambda flat, other: getattr(flat.copy(), name)(other)


for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(FlatIterator, _name, _comparing(_name))


def set_shape(x: Tensor, shape: Any) -> None:
    reshaped = x.reshape(shape)
    if x.size > 0 and not _core.may_share_memory(x, reshaped):
        raise AttributeError(f"no view of this tensor has the shape {shape}; use reshape, which makes a copy")
    _core._rebind(x, reshaped)


def _set_flat(x: Tensor, value: Any) -> None:
    FlatIterator(x)[:] = value


def setflags(self: Tensor, /, write: bool | None = None) -> None:
    """Makes this tensor read-only, or writable again. Its other views stay as they are."""
    if write is not None:
        _core._set_writable(self, bool(write))


def resize(self: Tensor, /, *shape: Any, refcheck: bool = True) -> None:
    """Gives this tensor another shape, with zeros for new elements. If its size changes, views are left behind."""
    wanted = _core.empty(shape[0] if len(shape) == 1 else shape, dtype=self.dtype, device=self.device)
    # As in NumPy, the elements stay where they are in memory.
    is_reversed = _core.isfortran(self)
    if not self.flags.forc or (wanted.size != self.size and self.base is not None):
        raise ValueError("resize: this tensor is a view, so it does not own its data")
    flat = (self.T if is_reversed else self).reshape(-1)[: wanted.size]
    flat = flat if wanted.size == self.size else _core.pad(flat, (0, wanted.size - flat.size)).copy()
    _core._rebind(self, flat.reshape(wanted.shape[::-1]).T if is_reversed else flat.reshape(wanted.shape))


METHODS = (setflags, resize)
ATTRIBUTES = {
    "strides": property(_core._strides, doc="The bytes from one element to the next along each axis, as in NumPy."),
    "flags": property(Flags, doc="Whether the elements are packed, owned and writable."),
    "base": property(_core._base, doc="The tensor that this is a view of, or None."),
    "flat": property(FlatIterator, _set_flat, doc="The elements in row-major order, to iterate over, read and write."),
}
