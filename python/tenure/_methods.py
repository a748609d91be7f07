"""The tensor's methods that speak Python's protocols, and those of NumPy's that are no function of the table."""

from __future__ import annotations

import contextlib
import functools
import importlib
import math
import opcode
import operator
import pickle
import sys
from collections.abc import Callable, Collection, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import _buffers, _core, _dask_hooks, _dlpack, _fallbacks, _layout, _libraries, _pickling
from ._core import Tensor
from ._info import API_VERSIONS

if TYPE_CHECKING:
    import numpy


def restore(version: int, *state: Any) -> Tensor:
    """Pickles name this function, so it must stay here."""
    return _pickling.rebuild(version, *state)


def __reduce__(self: Tensor, /) -> _pickling.Reduced:
    return __reduce_ex__(self, 2)


def __reduce_ex__(self: Tensor, protocol: int, /) -> _pickling.Reduced:
    state = _pickling.state_of(self, protocol)
    if protocol >= 5 and _dask_hooks.is_message(sys._getframe().f_back):
        return _dask_hooks.reduce_for_message(self, state)
    return restore, state


def __copy__(self: Tensor, /) -> Tensor:
    return self.astype(self.dtype)


def __deepcopy__(self: Tensor, memo: object, /) -> Tensor:
    return self.astype(self.dtype)


def __complex__(self: Tensor, /) -> complex:
    if self.size != 1:
        raise TypeError(f"only a tensor of one element can become a complex, not one of shape {self.shape}")
    return complex(self.item())


def __bytes__(self: Tensor, /) -> bytes:
    """The elements' memory, in row-major order. As in NumPy, an integer of rank 0 is a count of zeros instead."""
    if self.ndim == 0 and self.dtype.kind in "iu":
        return bytes(int(self))
    return bytes(_pickling.bytes_of(self))


def __format__(self: Tensor, spec: str, /) -> str:
    if spec and self.ndim > 0:
        raise TypeError(f"only a tensor of rank 0 takes a format, not one of shape {self.shape}")
    return format(self.item(), spec) if spec else str(self)


def __contains__(self: Tensor, value: Any, /) -> bool:
    matches = self == value
    return isinstance(matches, Tensor) and bool(matches.any())


def __round__(self: Tensor, ndigits: int | None = None, /) -> Tensor | int:
    return round(self.item()) if ndigits is None else _core.round(self, decimals=ndigits)


def fill(self: Tensor, value: Any, /) -> None:
    """Gives every element this value."""
    self[...] = value


def __trunc__(self: Tensor, /) -> int:
    return int(self)


def __floor__(self: Tensor, /) -> int:
    return int(math.floor(self.item()))


def __ceil__(self: Tensor, /) -> int:
    return int(math.ceil(self.item()))


def is_integer(self: Tensor, /) -> bool:
    """Whether the only element is a whole number."""
    return float(self).is_integer()


def as_integer_ratio(self: Tensor, /) -> tuple[int, int]:
    """The only element as a fraction."""
    ratio: tuple[int, int] = self.item().as_integer_ratio()
    return ratio


def sort(
    self: Tensor, /, axis: int = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None
) -> None:
    """Sorts along an axis in place, as NumPy's method does. It is always stable."""
    if order is not None:
        raise ValueError("sort: a tensor has no fields to order by")
    self[...] = _core.sort(self, axis=operator.index(axis))


def partition(self: Tensor, kth: Any, /, axis: int = -1, kind: str = "introselect") -> None:
    """Partitions along an axis in place, as NumPy's method does."""
    self[...] = _core.partition(self, kth, axis=operator.index(axis))


def compress(self: Tensor, /, condition: Any, axis: int | None = None) -> Tensor:
    """The slices along an axis for which a vector is true."""
    return _core.compress(condition, self, axis)


def tobytes(self: Tensor, /, order: str = "C") -> bytes:
    """The elements' memory, in row-major order or with 'F' in column-major order."""
    is_reversed = order == "F" or (order == "A" and _core.isfortran(self))
    return bytes(_pickling.bytes_of(self.T if is_reversed else self))


def tofile(self: Tensor, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Has NumPy write the elements' bytes, or with a separator their text."""
    from ._numpy.methods import run_in_numpy

    run_in_numpy("tofile", (self, fid, sep, format), {})


def getfield(self: Tensor, /, dtype: Any, offset: int = 0) -> Any:
    """Has NumPy read some of each element's bytes as another dtype."""
    from ._numpy.methods import run_in_numpy

    return run_in_numpy("getfield", (self, dtype, offset), {})


def setfield(self: Tensor, val: Any, /, dtype: Any, offset: int = 0) -> None:
    """Has NumPy write some of each element's bytes as another dtype."""
    from ._numpy.methods import run_in_numpy

    run_in_numpy("setfield", (self, val, dtype, offset), {})


def dump(self: Tensor, /, file: Any) -> None:
    """Writes the tensor's pickle to a path or an open file."""
    with contextlib.nullcontext(file) if hasattr(file, "write") else open(file, "wb") as opened:
        pickle.dump(self, opened)


def dumps(self: Tensor, /) -> bytes:
    """The tensor's pickle."""
    return pickle.dumps(self)


_PLAIN_TEXT = Tensor.__str__, Tensor.__repr__


def _text(x: Tensor, is_repr: bool) -> str:
    if sys.modules.get("numpy") is not None and not x.is_deleted():
        from ._numpy.printing import text_by_numpy

        if (text := text_by_numpy(x, is_repr)) is not None:
            return text
    return _PLAIN_TEXT[is_repr](x)


def __str__(self: Tensor, /) -> str:
    return _text(self, False)


def __repr__(self: Tensor, /) -> str:
    return _text(self, True)


def _read_only_copy(x: Tensor) -> numpy.ndarray[Any, Any]:
    from ._numpy.conversion import to_array

    return to_array(x, None, None)


def _array_interface(x: Tensor) -> dict[str, Any]:
    """Describes a read-only copy in host memory, for a library such as Pillow that reads this attribute.

    NumPy looks for it too, and would then ignore __array__ and its copy argument. So only Python code that names the
    attribute finds it.
    """
    caller = sys._getframe(1)
    # From Python 3.12 on, the frame may stand in the zeros that follow its instruction as a cache.
    opcodes = caller.f_code.co_code[: caller.f_lasti + 1 : 2].rstrip(b"\0")
    if opcode.opname[opcodes[-1]] != "LOAD_ATTR":
        raise AttributeError("__array_interface__")
    array = _read_only_copy(x)
    return {**array.__array_interface__, "data": array.data, "strides": array.strides}


def __array_namespace__(self: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    """The module tenure."""
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"the array API version {api_version!r} is not one of {', '.join(API_VERSIONS)}")
    return sys.modules["tenure"]


def __dlpack__(
    self: Tensor,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[Any, int] | None = None,
    copy: bool | None = None,
) -> object:
    """Evaluates the tensor, and lends its memory. On CUDA, the borrower's stream waits for the value."""
    return _dlpack.lend(self, stream, max_version, dl_device, copy)


def __dlpack_device__(self: Tensor, /) -> tuple[int, int]:
    """DLPack's device type and the device's number."""
    return _dlpack.device_of(self)


def __array__(self: Tensor, /, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray[Any, Any]:
    """The elements, read back from any device. The array is read-only unless copy is given, so that no write is lost.

    An installed package may write to its argument, or have compiled code that insists on being able to. With
    tenure.numpy, it gets the memory of a tensor on cpu.
    """
    from ._installed import is_installed
    from ._numpy.conversion import shared_array, to_array

    caller = sys._getframe().f_back
    if copy is None and caller is not None and is_installed(caller.f_code.co_filename):
        if (dtype is not None and self.dtype != dtype) or _libraries.only_reads(caller.f_globals.get("__name__", "")):
            return to_array(self, dtype, True)
        if _fallbacks.is_requested and (array := shared_array(self)) is not None:
            return array
    return to_array(self, dtype, copy)


@functools.cache
def _protocols() -> Any:
    return importlib.import_module("tenure._numpy.protocols")


def __array_function__(
    self: Tensor,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any],
    /,
) -> Any:
    """Runs one of NumPy's functions on the tensor's device."""
    return _protocols().call_function(self, function, types, args, kwargs)


def attach() -> None:
    copies = (__reduce__, __reduce_ex__, __copy__, __deepcopy__)
    python = (
        __complex__,
        __bytes__,
        __format__,
        __contains__,
        __round__,
        __trunc__,
        __floor__,
        __ceil__,
        __str__,
        __repr__,
    )
    numpys = (fill, sort, partition, compress, is_integer, as_integer_ratio)
    raw = (tobytes, tofile, getfield, setfield, dump, dumps)
    arrays = (__array_namespace__, __dlpack__, __dlpack_device__, __array__, __array_function__)
    dask = (_dask_hooks.__sizeof__, _dask_hooks.__dask_tokenize__)
    for method in (*copies, *python, *numpys, *raw, *arrays, *dask, *_buffers.METHODS, *_layout.METHODS):
        method.__qualname__ = f"Tensor.{method.__name__}"
        setattr(Tensor, method.__name__, method)
    attributes = {
        **_layout.ATTRIBUTES,
        "data": property(lambda x: _read_only_copy(x).data, doc="A memoryview of a read-only copy in host memory."),
        "__array_interface__": property(_array_interface),
    }
    for name, attribute in attributes.items():
        setattr(Tensor, name, attribute)
    # Dask picks the library for a product by this.
    Tensor.__array_priority__ = 100.0
