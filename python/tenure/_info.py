"""The array API standard's inspection functions."""

from __future__ import annotations

from . import _core
from ._core import Device, DType

__array_api_version__ = "2025.12"
# The namespace serves code that was written for an earlier version too.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)

DTYPES: dict[str, DType] = {name: value for name, value in vars(_core).items() if isinstance(value, DType)}


class Info:
    """What this namespace and its devices can do."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional features of the standard."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """TENURE_DEVICE if it is set, else the first GPU that works, else the CPU."""
        return _core._default_device()

    def devices(self) -> tuple[Device, ...]:
        """The usable devices."""
        return tuple(_core._devices())

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        """The dtype that each kind has when none is asked for. It is the same on a device that lacks it."""
        if device is not None:
            Device(device)  # A bad name is an error.
        return {
            "real floating": DTYPES["float64"],
            "complex floating": DTYPES["complex128"],
            "integral": DTYPES["int64"],
            "indexing": DTYPES["int64"],
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes of these kinds, by name. It has no floats of under 32 bits, and no fields."""
        offered = _core._dtype_names(self.default_device() if device is None else Device(device))
        standard = {name: dtype for name, dtype in DTYPES.items() if dtype._is_in_numpy and name != "float16"}
        return {
            name: dtype
            for name, dtype in standard.items()
            if name in offered and (kind is None or _core.isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """The object that tells about capabilities, devices and dtypes."""
    return Info()
