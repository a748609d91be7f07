"""The named tuples that functions give. Pickles refer to them by these names."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._core import Device, DType, Tensor


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


class FieldInfo(NamedTuple):
    modulus: int
    generator: int
    two_adicity: int
    degree: int
    nonresidue: int
    base: DType
    extension: DType


class TopkResult(NamedTuple):
    values: Tensor
    indices: Tensor


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class LstsqResult(NamedTuple):
    x: Tensor
    residuals: Tensor
    rank: Tensor
    s: Tensor


class LUResult(NamedTuple):
    lu: Tensor
    piv: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class TensorType(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]


class PluginBufferInfo(NamedTuple):
    element_type: DType
    dimensions: tuple[int, ...]
    unpadded_dimensions: tuple[int, ...]
    dynamic_axes: tuple[int, ...]
    minor_to_major: tuple[int, ...]
    tiles: tuple[tuple[int, ...], ...]
    byte_strides: tuple[int, ...]
    size_on_device_bytes: int
    memory_kind: str
    is_on_cpu: bool


class BufferInfo(NamedTuple):
    device: Device
    memory_space: str
    strides: tuple[int, ...]
    size_bytes: int
    is_resident: bool
    allocation_id: int | None
    producer: str | None
    plugin: PluginBufferInfo | None


class Placement(NamedTuple):
    device: Device
    reasons: str
