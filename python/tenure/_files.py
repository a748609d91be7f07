"""Loading tensor files."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import IO, Any

from . import _core, _foreign_arrays
from ._core import Device, DType

Path = str | bytes | os.PathLike[str]

# A walk that has taken this many members from the first on, in order, is taken to want the rest too.
_WALK_MEMBERS = 16
_MAX_AHEAD_BYTES = 1 << 30


def _text(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogateescape")


def _values(attributes: dict[bytes, bytes]) -> dict[str, Any]:
    if not attributes:
        return {}
    import json  # Most programs never need it.

    special = {"NaN", "Infinity", "-Infinity"}
    values = {_text(key): json.loads(value) for key, value in attributes.items()}
    return {
        key: float(value) if isinstance(value, str) and value in special else value for key, value in values.items()
    }


def _open_stream(file: IO[bytes]) -> _core._Archive:
    """Reads from the file's position, and leaves that after what was read."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("load: the file is open as text; open it with mode 'rb'")
    given_name = getattr(file, "name", None)
    name = os.fsencode(given_name if isinstance(given_name, (str, bytes)) else f"<{type(file).__name__}>")
    # Other kinds of file may have a descriptor too, whose bytes are not theirs, as gzip's has.
    is_plain = type(getattr(file, "raw", file)) is io.FileIO and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    if not is_plain or file.tell() != 0:
        return _core._open_stream(file.read, name)
    file.flush()
    # The descriptor is ahead of the file by what that has buffered.
    buffered = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    end = os.lseek(file.fileno(), 0, os.SEEK_SET)
    try:
        archive = _core._open_stream(file.fileno(), name)
        end = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    finally:
        os.lseek(file.fileno(), buffered, os.SEEK_SET)
        file.seek(end)
    return archive


def _open(path: Any) -> _core._Archive:
    if not isinstance(path, (str, bytes, os.PathLike)) and hasattr(path, "read"):
        return _open_stream(path)
    name = os.fspath(path)
    # A file that really has such a name comes first.
    name = name if os.path.lexists(name) else os.path.expanduser(name)
    os.stat(name)  # Raises the specific kind of OSError.
    return _core._Archive(os.fsencode(name))


def _check_mode(mode: str) -> None:
    if mode not in ("copy", "shared", "stream"):
        raise ValueError(f"load: mode must be 'copy', 'shared' or 'stream', not {mode!r}")


class _NoSuchMember(KeyError):
    """It looks for the nearest name only when it is shown, since `get` and `except` never need that."""

    file: _core._Archive | None = None

    def __str__(self) -> str:
        try:
            if self.file is not None and isinstance(self.args[0], str):
                self.file.info(self.args[0].encode(errors="surrogateescape"), True)
        except (OSError, UnicodeError) as error:
            return str(error)
        return super().__str__()

    def __reduce__(self) -> tuple[Any, ...]:
        return KeyError, self.args


_NoSuchMember.__name__ = _NoSuchMember.__qualname__ = "KeyError"


class MemberInfo(SimpleNamespace):
    """What the headers say of a member. If it cannot be loaded, dtype is None and problem says why."""

    dtype: DType | None
    shape: tuple[int, ...] | None
    nbytes: int
    is_compressed: bool
    problem: str | None
    stored_as: str | None
    chunks: tuple[int, ...] | None
    dimensions: tuple[str, ...] | None
    attributes: dict[str, Any]


class Archive(Mapping[str, Any]):
    """A file's tensors by name, as load gives them. Each is read at its first access, and then kept.

    A member of strings, dates or records, which no tensor can hold, is a NumPy array.
    """

    metadata: dict[str, str]

    # There is no lock, which a fork could leave held. If two threads read one member, both get the first result.

    def __init__(
        self, path: Path | IO[bytes], *, device: Device | str | None = None, mode: str = "copy", decode: bool = True
    ) -> None:
        _check_mode(mode)
        self._mode, self._decode = mode, bool(decode)
        self._device = None if device is None else Device(device)
        file = _open(path)
        self._file: _core._Archive | None = file
        self._stored_names = {_text(name): name for name in file.names()}
        self._names = list(self._stored_names)
        self._tensors: dict[str, Any] = {}
        # How many members have been taken in order since the keys were last iterated; None if no such walk is on.
        self._walked: int | None = None
        self._walked_bytes = 0
        self.metadata = {_text(key): _text(value) for key, value in file.metadata().items()}

    @property
    def attributes(self) -> dict[str, Any]:
        """The metadata with its types: numbers, lists and so on."""
        return _values(self._open_file().attributes())

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._stored_names

    def __iter__(self) -> Iterator[str]:
        self._walked, self._walked_bytes = 0, 0
        return iter(self._names)

    def __getitem__(self, name: str) -> Any:
        position = self._walked
        if position is not None and position < len(self._names) and self._names[position] == name:
            self._walked = position + 1
            if name not in self._tensors:
                self._read_ahead(position)
        else:
            self._walked = None
        kept = self._tensors.get(name)
        return self.read([name])[name] if kept is None else kept

    def __repr__(self) -> str:
        shown = [repr(name) for name in self._names[:5]] + ["..."] * (len(self) > 5)
        return f"<tenure.Archive of {len(self)}: {', '.join(shown)}>"

    def __enter__(self) -> Archive:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the file and lets go of the tensors. Those that were handed out stay valid."""
        self._file, self._tensors = None, {}

    def info(self, name: str) -> MemberInfo:
        """A member's dtype, shape and size, without reading it."""
        fields = self._open_file().info(self._stored_name(name), self._decode)
        fields["stored_as"] = _text(fields["stored_as"]) or None
        fields["chunks"] = fields["chunks"] or None
        fields["dimensions"] = tuple(map(_text, fields["dimensions"])) or None
        fields["attributes"] = _values(fields["attributes"])
        return MemberInfo(**fields)

    def read(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """Those members, or all, through one pipeline. That is much faster than one by one if they are small."""
        if isinstance(names, str):
            raise TypeError("read: expected several names, not one str")
        wanted = self._names if names is None else list(dict.fromkeys(names))
        file, kept = self._open_file(), self._tensors
        owners = self._owners(wanted)
        unread = {name: self._stored_name(name) for name in owners if name not in kept}
        if self._decode and file.format() in ("npy", "npz", "zarr", "hdf5"):
            for name, form in [(name, file.numpy_form(stored)) for name, stored in unread.items()]:
                if form is not None:
                    (data,) = file.read([unread.pop(name)], Device("cpu"), "copy", False)
                    kept.setdefault(name, _foreign_arrays.from_bytes(data, *form))
        if unread:
            tensors = file.read(list(unread.values()), self._device, self._mode, self._decode)
            for name, tensor in zip(unread, tensors, strict=True):
                kept.setdefault(name, tensor)
        return {name: kept[owner] for name, owner in zip(wanted, owners, strict=True)}

    def _owners(self, names: list[str]) -> list[str]:
        """Tied weights are one tensor, which is kept under the first of their names."""
        file = self._open_file()
        if file.format() != "pytorch":
            return names
        return [_text(file.first_name(self._stored_name(name))) for name in names]

    def _kept(self) -> dict[str, Any]:
        """The members that have been read."""
        owners = zip(self._names, self._owners(self._names), strict=True)
        return {name: self._tensors[owner] for name, owner in owners if owner in self._tensors}

    def _stored_name(self, name: str) -> bytes:
        if name in self._stored_names:
            return self._stored_names[name]
        error = _NoSuchMember(name)
        error.file = self._file
        raise error

    def _open_file(self) -> _core._Archive:
        if self._file is None:
            raise ValueError("the archive is closed")
        return self._file

    def _read_ahead(self, position: int) -> None:
        """dict(archive) asks for one member at a time. Reading as much again as it has taken keeps it fast."""
        file = self._open_file()
        room_bytes = min(self._walked_bytes, _MAX_AHEAD_BYTES) if position >= _WALK_MEMBERS else 0
        end = position
        while end < min(len(self), 2 * position + 1):
            size_bytes = file.size_bytes(end)
            room_bytes -= size_bytes
            if end > position and room_bytes < 0:
                break
            self._walked_bytes += size_bytes
            end += 1
        try:
            if end > position + 1:
                self.read(self._names[position:end])
        except (OSError, MemoryError, TypeError):
            # A member's error belongs to its own access.
            self._walked = None


def load(path: Any, *, device: Device | str | None = None, mode: str = "copy", decode: bool = True) -> Any:
    """A Tensor for a file of one array, a .npy or a Zarr array, and an Archive for any other.

    path may also be a folder, a file that is open in binary mode, or any array that has a shape and a dtype and can be
    sliced.

    With mode="copy", changes to the file do not matter once a tensor is read. With mode="shared", the file's mapping is
    the tensor's memory, and the file must not be changed in place while that is in use. With mode="stream", the
    file is read in pieces whenever a result needs it, so it may be larger than memory.

    decode=False gives what is stored: values that are still packed, and the bytes of quantised weights and of a dtype
    that Tenure lacks.
    """
    if all(hasattr(path, name) for name in ("shape", "dtype", "__getitem__")):
        _check_mode(mode)
        return _foreign_arrays.load_sliced(path, None if device is None else Device(device), mode)
    archive = Archive(path, device=device, mode=mode, decode=decode)
    return archive[""] if archive._open_file().is_one_array() else archive
