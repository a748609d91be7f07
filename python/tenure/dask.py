"""Dask arrays whose chunks are tensors. Only importing this module imports Dask."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

try:
    import dask.array
    import numpy as np
    from dask.base import tokenize
    from dask.utils import parse_bytes
except ModuleNotFoundError as error:
    message = f"tenure.dask needs {error.name}: pip install 'dask[array,distributed]'"
    raise ModuleNotFoundError(message, name=error.name) from error

from . import _core
from ._core import Device, Tensor
from ._files import Archive

__all__ = ["from_file", "from_npy"]

_MAX_HEADER_BYTES = 1 << 20

# Without this, Dask leaves `array * tensor` to the tensor, which leaves it to Dask.
dask.array.register_chunk_type(Tensor)


def _stamp_of(path: str, key: str) -> tuple[int, ...]:
    """What tells versions of a file apart. Its inode would differ between machines that each have a copy."""
    # A Zarr array that is written anew has new metadata, even if the store's folder stays as it is.
    metadata = [os.path.join(path, key, name) for name in ("zarr.json", ".zarray")]
    statuses = map(os.stat, [path, *filter(os.path.isfile, metadata)])
    return tuple(number for status in statuses for number in (status.st_size, status.st_mtime_ns))


@dataclass(frozen=True)
class _Member:
    """An array in one version of a file, as an array that Dask can slice in any process."""

    path: str
    key: str
    decode: bool
    stamp: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    device: str

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> Tensor:
        self._check_unchanged()
        whole = Archive(self.path, device=self.device, mode="stream", decode=self.decode).get(self.key)
        if not isinstance(whole, Tensor) or whole.shape != self.shape or whole.dtype.name != self.dtype.name:
            raise OSError(f"{self.path}: it no longer holds the {self.dtype} of shape {self.shape} that it did")
        part = _core.contiguous(whole[index])
        _core.eval(part)
        # The file may have been replaced between the first look and the opening.
        self._check_unchanged()
        return part

    def _check_unchanged(self) -> None:
        if _stamp_of(self.path, self.key) != self.stamp:
            raise OSError(f"{self.path}: it has changed since it was opened: its size or modification time differs")


def _is_fortran_order(path: str) -> bool:
    with open(path, "rb") as file:
        major_version, _ = np.lib.format.read_magic(file)
        # Version 3 differs from 2 only in how the names of a structure's fields are encoded.
        read = np.lib.format.read_array_header_1_0 if major_version == 1 else np.lib.format.read_array_header_2_0
        return bool(read(file, max_header_size=_MAX_HEADER_BYTES)[1])


def _contiguous_chunks(file: _Member, is_fortran_order: bool) -> tuple[int, ...]:
    """The largest chunk that is one run of bytes. Dask's own choice is a cube, which is scattered over the file."""
    if 0 in file.shape:
        return (-1,) * file.ndim
    # distributed sends anything larger than a shard in pieces, and copies those together.
    limits = dask.config.get("array.chunk-size"), dask.config.get("distributed.comm.shard", "64MiB")
    room = min(map(parse_bytes, limits)) // file.dtype.itemsize
    extents = list(file.shape)
    for axis in range(file.ndim) if is_fortran_order else reversed(range(file.ndim)):
        extents[axis] = max(1, min(room, file.shape[axis]))
        room //= file.shape[axis]
    return tuple(extents)


def from_npy(
    path: str | bytes | os.PathLike[str], *, chunks: Any = "auto", device: Device | str | None = None
) -> dask.array.Array:
    """from_file for a file of one array."""
    return from_file(path, chunks=chunks, device=device)


def from_file(
    path: str | bytes | os.PathLike[str],
    key: str | None = None,
    *,
    chunks: Any = "auto",
    device: Device | str | None = None,
    decode: bool = True,
) -> dask.array.Array:
    """A file's array, or the member `key` of an archive, as a Dask array.

    Each chunk is a tensor, which the worker that needs it reads to its own device. This call reads only headers. Every
    worker must find the file at the same absolute path, unchanged. chunks is as in Dask, and "auto" follows the file's
    own chunks, or else cuts along its outer axis. device=None is this process's default device.
    """
    name = os.fsdecode(path)
    name = name if os.path.lexists(name) else os.path.expanduser(name)
    # Workers have other working folders. abspath would also drop "link/..", which can name another file.
    absolute = name if os.path.isabs(name) else os.path.join(os.getcwd(), name)
    stamp = _stamp_of(absolute, key or "")
    with Archive(absolute, decode=decode) as archive:
        opened = archive._open_file()
        if key is None and not opened.is_one_array():
            raise ValueError(f"{absolute} is an archive of named tensors, not a .npy file; give from_file a key")
        info = archive.info(key or "")
        is_fortran_order = opened.format() == "npy" and opened.is_one_array() and _is_fortran_order(absolute)
    if info.dtype is None or info.shape is None:
        raise OSError(f"{absolute}: {info.problem}")
    # Workers' own defaults may differ, and chunks on two devices cannot meet.
    device = str(_core._default_device() if device is None else Device(device))
    file = _Member(absolute, key or "", decode, stamp, info.shape, np.dtype(info.dtype), device)
    if isinstance(chunks, str) and chunks == "auto" and (info.chunks is None or 0 in file.shape):
        chunks = _contiguous_chunks(file, is_fortran_order)
    chunks = dask.array.core.normalize_chunks(chunks, file.shape, dtype=file.dtype, previous_chunks=info.chunks)
    array: dask.array.Array = dask.array.from_array(
        file,
        chunks,
        name=f"from-file-{tokenize(file.path, file.key, file.decode, file.stamp, file.dtype, file.device, chunks)}",
        asarray=False,
        fancy=False,
        # A tensor here would start a device in the client, and tie the arrays that Dask makes like it to that device.
        meta=np.empty((0,) * file.ndim, file.dtype),
        inline_array=True,
    )
    return array
