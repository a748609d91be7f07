from typing import SupportsIndex

from ._core import Tensor, _ArrayLike, _Axes, _DeviceLike, _DTypeLike

# Begin functions: tools/generate.py writes these from the function table.
# End functions.
