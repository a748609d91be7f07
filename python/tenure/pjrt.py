"""XLA's plugins as devices, and StableHLO programs. See docs/pjrt.md and docs/stablehlo.md."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from . import _core
from ._core import Device, Tensor
from ._records import TensorType

__all__ = ["Executable", "TensorType", "installed_plugins", "load_plugin", "to_stablehlo"]

_Option = bool | int | float | str | Sequence[int]


def _entries_of(folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    return []


def installed_plugins() -> list[str]:
    """The paths of the plugins that wheels have installed, with JAX's accelerators first. It loads none."""
    roots = [root or "." for root in sys.path if isinstance(root, str)]
    packages = [os.path.join(root, "libtpu") for root in roots]
    for namespace in ("jax_plugins", "xla_plugins"):
        packages += [package for root in roots for package in _entries_of(os.path.join(root, namespace))]
    libraries = [path for package in packages for path in _entries_of(package) if path.endswith(".so")]
    # The others are Python's own modules, and what a plugin links.
    words = ("plugin", "pjrt", "libtpu")
    found = [path for path in libraries if any(word in os.path.basename(path) for word in words)]
    return list(dict.fromkeys(map(os.path.realpath, found)))


def _option(name: str, value: Any) -> Any:
    if isinstance(value, (bool, float, str)):
        return value
    with suppress(TypeError):
        numbers = [operator.index(each) for each in (value if isinstance(value, (list, tuple)) else [value])]
        if all(-(2**63) <= number < 2**63 for number in numbers):
            return numbers if isinstance(value, (list, tuple)) else numbers[0]
    raise TypeError(f"load_plugin: {name} must be a bool, a float, a string, or one or several 64-bit integers")


def load_plugin(path: str | bytes | os.PathLike[str], /, **options: _Option) -> list[Device]:
    """Starts a client of the plugin with these options, and gives its devices."""
    checked = {name: _option(name, value) for name, value in options.items()}
    devices: list[Device] = _core._load_plugin(os.fsencode(path), checked)
    return devices


class Executable:
    """A StableHLO program that is ready to run on one device. `compile` and `deserialize` make one."""

    def __init__(self, handle: Any) -> None:
        if not isinstance(handle, _core._Executable):
            raise TypeError("Executable: write Executable.compile(code) or Executable.deserialize(data)")
        self._handle = handle

    @classmethod
    def compile(cls, code: str | bytes, /, *, device: Device | str = "pjrt") -> Executable:
        """The code is a module as text or as bytecode, such as the mlir_module_serialized of what JAX exports."""
        data = code.encode() if isinstance(code, str) else bytes(memoryview(code))
        return cls(_core._Executable.compile(data, Device(device)))

    @classmethod
    def deserialize(cls, data: bytes, /, *, device: Device | str = "pjrt") -> Executable:
        """Loads what `serialize` gave. That is machine code, so it must come from someone you trust."""
        return cls(_core._Executable.deserialize(bytes(memoryview(data)), Device(device)))

    def __call__(self, *arguments: Any) -> tuple[Tensor, ...]:
        """Queues the program on the current stream, and gives its outputs. No argument changes."""
        parameters = self.parameters or []
        tensors = []
        for position, each in enumerate(arguments):
            is_weak = type(each) in (bool, int, float, complex) and position < len(parameters)
            if is_weak and _core.result_type(parameters[position].dtype, each) == parameters[position].dtype:
                each = _core.asarray(each, dtype=parameters[position].dtype, device=self.device)
            tensors.append(each if isinstance(each, Tensor) else _core.asarray(each, device=self.device))
        return tuple(self._handle.run(tensors))

    @property
    def device(self) -> Device:
        """Where it runs."""
        device: Device = self._handle.device()
        return device

    @property
    def parameters(self) -> list[TensorType] | None:
        """The dtype and the shape of each, or None if the plugin does not tell."""
        types = self._handle.parameters()
        return None if types is None else [TensorType(*each) for each in types]

    @property
    def outputs(self) -> list[TensorType]:
        """The dtype and the shape of each. A dynamic extent is given by its bound."""
        return [TensorType(*each) for each in self._handle.outputs()]

    def cost_analysis(self) -> dict[str, Any]:
        """The plugin's estimates, such as 'flops' and 'bytes accessed'."""
        return dict(self._handle.cost_analysis())

    def serialize(self) -> bytes:
        """The compiled program, for the same version of the plugin on the same kind of device."""
        return bytes(self._handle.serialize())


def to_stablehlo(results: Tensor | Sequence[Tensor], arguments: Tensor | Sequence[Tensor], /) -> str:
    """The text of a module whose function computes the pending results from the arguments. It needs no plugin."""
    lists = [[each] if isinstance(each, Tensor) else list(each) for each in (results, arguments)]
    return str(_core._to_stablehlo(*lists))


_core._offer_plugins([os.fsencode(path) for path in installed_plugins()])
