"""Other libraries' arrays in loading and saving: those that no tensor can hold, and those that are read by slices."""

from __future__ import annotations

import operator
import sys
from typing import Any

from . import _core
from ._core import Device, Tensor
from ._info import DTYPES


def from_bytes(data: Tensor, literal: bytes, is_fortran_order: bool, shape: tuple[int, ...]) -> Any:
    """NumPy's array with those bytes. `literal` is its dtype, as in the header of a .npy file."""
    import ast

    try:
        import numpy as np
    except ImportError:
        raise OSError(f"an array of dtype {literal.decode(errors='replace')} needs NumPy") from None
    try:
        dtype = np.lib.format.descr_to_dtype(ast.literal_eval(literal.decode()))
        array = np.empty(shape, dtype, "F" if is_fortran_order else "C")
    except (SyntaxError, TypeError, ValueError) as error:
        raise OSError(f"the header is corrupt: NumPy has no dtype {literal[:100]!r}: {error}") from None
    if dtype.hasobject or (array.nbytes != data.size and data.size != 0):
        raise OSError(f"the header is corrupt: {data.size} bytes are no array of dtype {literal[:100]!r}")
    if data.size == 0:
        return np.zeros_like(array)
    _core._read_into(data, array.reshape(-1, order="A").view(np.uint8).data)
    return array


def for_saving(value: Any) -> Any:
    """A NumPy array that no tensor can hold becomes its dtype's literal, its shape and its bytes."""
    np = sys.modules.get("numpy")
    if np is None or not isinstance(value, np.ndarray) or value.dtype.name in DTYPES or value.dtype.hasobject:
        return value
    data = _core._from_buffer(value.tobytes(), DTYPES["uint8"], (value.nbytes,), "cpu")
    return repr(np.lib.format.dtype_to_descr(value.dtype)).encode(), value.shape, data


def _chunks_of(array: Any, rank: int) -> list[int]:
    """h5py and Zarr have the extents of a chunk, Dask and xarray those of each, and netCDF4 a method."""
    chunks = array.chunking() if hasattr(array, "chunking") else getattr(array, "chunks", None)
    if not isinstance(chunks, (tuple, list)) or len(chunks) != rank:
        return []
    return [operator.index(extent[0] if isinstance(extent, tuple) else extent) for extent in chunks]


def load_sliced(array: Any, device: Device | None, mode: str) -> Tensor:
    import numpy as np

    shape = [operator.index(extent) for extent in array.shape]

    def read(index: tuple[slice, ...]) -> Any:
        part = array[index]
        if not np.ma.isMaskedArray(part):
            return np.asarray(part)
        if part.dtype.kind not in "fc" and np.ma.is_masked(part):
            raise ValueError(f"load: the array has masked values of {part.dtype}, which has no NaN to stand for them")
        return part.filled(np.nan) if part.dtype.kind in "fc" else part.data

    # What a slice gives may not be what is stored, as when netCDF4 unpacks it.
    probe = array[(slice(0, 1),) * len(shape)]
    dtype = (probe if np.ma.isMaskedArray(probe) else np.asarray(probe)).dtype.newbyteorder("=")
    if dtype.name not in DTYPES:
        raise TypeError(f"load: no tensor can hold an array of dtype {dtype}")

    def fill(request: tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...], memoryview]) -> None:
        starts, extents, steps, room = request
        try:
            axes = zip(starts, extents, steps, strict=True)
            part = read(tuple(slice(start, start + (extent - 1) * step + 1, step) for start, extent, step in axes))
            if part.shape != extents:
                raise ValueError(f"load: a slice of shape {extents} was asked for, but the array gave {part.shape}")
            np.copyto(np.frombuffer(room, dtype).reshape(extents), part, casting="safe")
        finally:
            room.release()  # A traceback must not keep a way into memory that is freed.

    name = f"<{type(array).__name__}>".encode()
    return _core._load_sliced(fill, name, dtype.name.encode(), shape, _chunks_of(array, len(shape)), device, mode)
