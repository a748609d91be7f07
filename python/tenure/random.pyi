from typing import SupportsIndex

from ._core import Tensor, _Axes, _Bool, _DeviceLike, _DTypeLike

# Begin functions: tools/generate.py writes these from the function table.
# End functions.
