"""Saving tensor files."""

from __future__ import annotations

import errno
import operator
import os
from collections.abc import Mapping, Sequence
from typing import IO, Any

from . import _core
from ._core import Tensor
from ._files import Archive, Path
from ._foreign_arrays import for_saving


def _encoded(text: object, role: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{role} must be a str, not {type(text).__name__}")
    return text.encode(errors="surrogateescape")


def _extents(shape: Sequence[int] | int | None) -> list[int]:
    return [] if shape is None else [*map(operator.index, [shape] if isinstance(shape, int) else shape)]


def _save_to_stream(file: IO[bytes], content: Any, **options: Any) -> None:
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "open file.npz" if isinstance(content, Mapping) else "open file.npy")
        save(path, content, **options)
        with open(path, "rb") as saved:
            shutil.copyfileobj(saved, file)


def save(
    path: Path | IO[bytes],
    tensor_or_mapping: Tensor | Mapping[str, Any],
    *,
    overwrite: bool = True,
    compress: bool | str = False,
    metadata: Mapping[str, str] | None = None,
    shard_size: int | str | None = None,
    chunks: Sequence[int] | int | None = None,
    shards: Sequence[int] | int | None = None,
    dimensions: Sequence[str] = (),
    zarr_format: int = 3,
) -> None:
    """Writes a .npy, .npz or .safetensors file, shards with their .safetensors.index.json, or a .zarr store.

    The path holds the whole old file or the whole new one at every moment. An open file gets a .npy, or a .npz.

    compress deflates the members of a .npz. For a .zarr it may also be "zstd", which True means, "blosc", "gzip" or
    "lz4"; chunks, shards and the names of dimensions are for its arrays of that rank. Only .safetensors and .zarr have
    a place for metadata, by default an Archive's own. shard_size is in bytes, or a text such as "2GB".
    """
    content = tensor_or_mapping
    if not isinstance(path, (str, bytes, os.PathLike)):
        if not hasattr(path, "write"):
            raise TypeError(f"save: expected a path or an open file, not {type(path).__name__}")
        zarr = {"chunks": chunks, "shards": shards, "dimensions": dimensions, "zarr_format": zarr_format}
        return _save_to_stream(path, content, compress=compress, metadata=metadata, shard_size=shard_size, **zarr)
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("save: the path has a null character")
    name = name if os.path.lexists(name.partition(b"/")[0]) else os.path.expanduser(name)
    os.stat(os.path.dirname(os.fsdecode(name).rstrip("/")) or os.curdir)  # Raises the specific kind of OSError.
    if not overwrite and os.path.lexists(name):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
    attributes: dict[bytes, bytes] = {}
    if isinstance(content, Archive) and metadata is None and not name.lower().endswith((b".npy", b".npz")):
        metadata = content.metadata
        if name.lower().rstrip(b"/").endswith(b".zarr"):
            # What the user has not changed keeps its type.
            texts, values = content._open_file().metadata(), content._open_file().attributes()
            attributes = {
                key: values[key] for key in values if metadata.get(os.fsdecode(key)) == os.fsdecode(texts[key])
            }
    role = "save: a key or a value of the metadata"
    options = _core._save_options(
        bool(overwrite),
        bool(compress),
        {_encoded(key, role): _encoded(value, role) for key, value in dict(metadata or {}).items()},
        None if shard_size is None else str(shard_size).encode(),
        operator.index(zarr_format),
        compress.encode() if isinstance(compress, str) and compress else b"zstd",
        _extents(chunks),
        _extents(shards),
        [_encoded(axis, "save: a dimension") for axis in ([dimensions] if isinstance(dimensions, str) else dimensions)],
        attributes,
    )
    if isinstance(content, Archive):
        kept = {content._stored_names[key]: for_saving(value) for key, value in content._kept().items()}
        return content._open_file().save(name, kept, content._decode, options)
    if isinstance(content, Mapping):
        return _core._save(name, {_encoded(key, "save: a name"): for_saving(content[key]) for key in content}, options)
    foreign = for_saving(content)
    return _core._save(name, content if foreign is content else {b"": foreign}, options)
