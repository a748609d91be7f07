from typing import SupportsIndex

from ._core import Tensor, _Axes, _Bool, _DeviceLike, _DTypeLike

# Begin functions: tools/generate.py writes these from the function table.
def integers(
    low: _Axes | None = None,
    high: SupportsIndex | None = None,
    shape: _Axes | None = None,
    *,
    endpoint: _Bool = False,
    seed: SupportsIndex | None = None,
    dtype: _DTypeLike | None = None,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def normal(
    shape: _Axes,
    *,
    loc: float = 0.0,
    scale: float = 1.0,
    seed: SupportsIndex | None = None,
    dtype: _DTypeLike | None = None,
    device: _DeviceLike | None = None,
) -> Tensor: ...
def uniform(
    shape: _Axes,
    *,
    low: float = 0.0,
    high: float = 1.0,
    seed: SupportsIndex | None = None,
    dtype: _DTypeLike | None = None,
    device: _DeviceLike | None = None,
) -> Tensor: ...

# End functions.
