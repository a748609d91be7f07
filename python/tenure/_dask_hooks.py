"""What Dask asks of a chunk: its size, its token and its bytes.

These hang on the tensor's methods, and not in Dask's registries, because a worker may import Tenure before or after
Dask, and need not import tenure.dask at all.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn

from . import _core, _pickling
from ._core import Tensor
from ._dlpack import from_dlpack

# A small frame is often part of a larger allocation, all of which a tensor on it would keep alive.
_MIN_ADOPTED_BYTES = 1 << 16


def _is_in_task() -> bool:
    """Whether this thread is running a task of distributed."""
    get_worker = getattr(sys.modules.get("distributed"), "get_worker", None)
    if get_worker is None:
        return False
    try:
        get_worker()
    except ValueError:
        return False
    return True


def __sizeof__(self: Tensor, /) -> int:
    """The bytes of the handle and of its elements."""
    if self.is_deleted():
        return object.__sizeof__(self)
    if _is_in_task():
        # A worker measures each result as its task ends. All of the task's operations are known by then, and so they
        # fuse. Left pending, the result would keep inputs alive that Dask counts as freed.
        _core.eval(self)
    return object.__sizeof__(self) + self.nbytes


def __dask_tokenize__(self: Tensor, /) -> tuple[object, ...]:
    """What names the value in a graph. Dask's default would pickle and load the tensor several times."""
    from hashlib import sha256

    digest = sha256(_pickling.bytes_of(self)).hexdigest()
    return "tenure.Tensor", self.dtype.name, self.shape, str(self.device), digest


def is_message(pickler: FrameType | None) -> bool:
    """Whether the code that asked for a pickle is distributed's.

    If distributed moves this call, results stay right, and take one more copy.
    """
    return pickler is not None and pickler.f_globals.get("__name__") == "distributed.protocol.pickle"


def reduce_for_message(x: Tensor, state: tuple[object, ...]) -> _pickling.Reduced:
    """The receiver may compute on the bytes where they arrive: distributed never reuses or rewrites a frame."""
    from pickle import PickleBuffer

    # The frame gets in through NumPy's DLPack, which knows only NumPy's own dtypes.
    if not x.dtype._is_in_numpy or x.device.kind != "cpu" or x.nbytes < _MIN_ADOPTED_BYTES:
        return receive, state
    # A message's first buffer arrives right behind its headers, at any alignment, and each later one in an allocation
    # of its own. A spacer takes that first place.
    return adopt_frame, (PickleBuffer(bytearray(1)), *state)


class StrandedTensor:
    """What a worker holds for a tensor whose device it lacks. Every use raises, and so fails the task that needs it."""

    def __init__(self, problem: str, state: tuple[Any, ...]) -> None:
        self.problem, self.state = problem, state

    def refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise RuntimeError(self.problem)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(Tensor, name):
            raise AttributeError(name)
        self.refuse()

    def __reduce__(self) -> tuple[object, ...]:
        return receive, (*self.state[:-1], bytes(self.state[-1]))


_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()
_OTHERS = "eq ne lt le gt ge neg pos abs invert bool int float index len getitem setitem array".split()
for _name in (*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS, "array_ufunc", "array_function"):
    setattr(StrandedTensor, f"__{_name}__", StrandedTensor.refuse)


def receive(*state: Any) -> Tensor | StrandedTensor:
    """A tensor on the sender's device. A worker must not raise here: Dask would leave its tasks waiting for ever."""
    try:
        return _pickling.rebuild(*state)
    except RuntimeError as error:
        worker_class = getattr(sys.modules.get("distributed"), "Worker", None)
        if not getattr(worker_class, "_instances", None):
            raise
        return StrandedTensor(str(error), state)


def adopt_frame(spacer: object, *state: Any) -> Tensor:
    """A cpu tensor on a frame's memory, or a copy if that cannot be used as it is."""
    version, dtype, shape, _, frame = state
    numpy = sys.modules.get("numpy")
    if numpy is not None and version == _pickling.VERSION:
        # It may be misaligned, or read-only before NumPy 2.1. The copy also reports a wrong size.
        with suppress(ValueError, BufferError):
            array = numpy.frombuffer(frame, dtype).reshape(shape)
            # This copy moves nothing. It gives a handle that can be assigned to.
            return from_dlpack(array, frozen=True).copy()
    return _pickling.rebuild(*state)
