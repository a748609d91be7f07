"""The named tuples that functions give. Pickles refer to them by these names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core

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

    @property
    def two_adic_root(self) -> int:
        """The root of unity of order 2 to the two-adicity, whose powers are the roots that `ntt` takes."""
        return pow(self.generator, (self.modulus - 1) >> self.two_adicity, self.modulus)


class Poseidon2Constants(NamedTuple):
    """One instance of the permutation. `_replace` gives another."""

    external: list[list[int]]
    internal: list[int]
    diagonal: list[int]
    matrix: list[list[int]]
    degree: int


class MerkleOpening(NamedTuple):
    row: Tensor
    path: Tensor


class MerkleTree(NamedTuple):
    root: Tensor
    rows: Tensor
    digests: Tensor
    # Those of the compression and of the sponge, unless both are the default ones.
    constants: tuple[Poseidon2Constants | None, ...] = ()

    def open(self, index: Any) -> MerkleOpening:
        """The row at an index, or at each of several, and the digests that lead from it to the root."""
        return _core.merkle_open(self, index)

    def verify(self, index: Any, row: Any, path: Any) -> Tensor:
        """For each index, whether its row and path lead to this tree's root."""
        compression, sponge = self.constants or (None, None)
        shape, dtype = self.rows.shape, self.rows.dtype
        return _core.merkle_verify(self.root, shape, dtype, index, row, path, compression=compression, sponge=sponge)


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
