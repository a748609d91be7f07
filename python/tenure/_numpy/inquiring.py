"""NumPy's forms of the functions that ask about dtypes, and that read and write files."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from .. import _core, _files, _saving
from .._core import DType, Tensor
from .._dlpack import from_dlpack
from .conversion import can_hold, shared_array, to_tensor
from .default_device import on_auto
from .dispatch import Native
from .scalar_types import plain_type


def _without_elements(value: Any) -> Any:
    if isinstance(value, Tensor):
        return np.empty(0, value.dtype)
    return value.dtype if isinstance(value, DType) else plain_type(value)


def _of_dtypes(reference: Native) -> Native:
    """For a function to which a tensor is just its dtype. NumPy answers, and no data moves."""
    return lambda *args, **kwargs: reference(*map(_without_elements, args), **kwargs)


def _of_tensors(own: Native, reference: Native) -> Native:
    """For a question that needs no upload of what is not a tensor."""
    return lambda x, /, *args, **kwargs: (own if isinstance(x, Tensor) else reference)(x, *args, **kwargs)


def may_share_memory(a: Any, b: Any, /, max_work: Any = None) -> Any:
    """A library asks this of an argument and its array, to learn whether it must copy before it writes. It must."""
    count = isinstance(a, Tensor) + isinstance(b, Tensor)
    return _core.may_share_memory(a, b) if count == 2 else count == 1 or np.may_share_memory(a, b)


def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> Any:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return _core.shares_memory(a, b)
    a, b = (shared_array(x) if isinstance(x, Tensor) else x for x in (a, b))
    return a is not None and b is not None and np.shares_memory(a, b)


def min_scalar_type(a: Any, /) -> Any:
    return _core.min_scalar_type(a).dtype if isinstance(a, Tensor) else np.min_scalar_type(a)


class _Archive(np.lib.npyio.NpzFile):
    """NumPy's reader of .npz files, whose numeric members are tensors."""

    @on_auto
    def __getitem__(self, key: str) -> Any:
        member, device = super().__getitem__(key), _core._default_device()
        return (
            to_tensor(member, device) if isinstance(member, np.ndarray) and can_hold(device, member.dtype) else member
        )


def load(file: Any, mmap_mode: Any = None, allow_pickle: bool = False, **kwargs: Any) -> Any:
    if mmap_mode is None and isinstance(file, (str, os.PathLike)) and os.fsdecode(file).endswith(".npy"):
        try:
            if isinstance(loaded := _files.load(file), Tensor):
                return loaded
        except (OSError, ValueError) as error:
            # The file may hold strings or objects. If it is damaged, NumPy says so in its own way.
            raise TypeError(str(error)) from None
    loaded = np.load(file, mmap_mode, allow_pickle, **kwargs)
    if isinstance(loaded, np.lib.npyio.NpzFile):
        loaded.__class__ = _Archive
    device = _core._default_device()
    return to_tensor(loaded, device) if type(loaded) is np.ndarray and can_hold(device, loaded.dtype) else loaded


def _write(file: Any, extension: str, contents: Any, **options: Any) -> None:
    path = os.fsdecode(file)
    try:
        _saving.save(path if path.endswith(extension) else path + extension, contents, **options)
    except OSError as error:
        # NumPy raises the exact subclass, and can write what is not a plain file.
        raise TypeError(str(error)) from None


def _tensor(value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"an object of type {type(value).__name__} is for NumPy to save")
    return value


def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    _write(file, ".npy", _tensor(arr))


def _archiving(compress: bool) -> Native:
    def native(file: Any, *args: Any, allow_pickle: bool = True, **kwargs: Any) -> None:
        members = dict(**kwargs, **{f"arr_{number}": value for number, value in enumerate(args)})
        _write(file, ".npz", {name: _tensor(value) for name, value in members.items()}, compress=compress)

    return native


NATIVES: dict[str, Native] = {
    **{
        name: _of_dtypes(getattr(np, name))
        for name in ("result_type", "promote_types", "can_cast", "common_type", "isdtype")
    },
    **{
        name: _of_tensors(getattr(_core, name), getattr(np, name))
        for name in ("shape", "ndim", "size", "isscalar", "iscomplexobj", "isrealobj", "isfortran")
    },
    **{
        function.__name__: function
        for function in (may_share_memory, shares_memory, min_scalar_type, from_dlpack, load, save)
    },
    "savez": _archiving(False),
    "savez_compressed": _archiving(True),
}
