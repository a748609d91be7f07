from ._core import Tensor, _ArrayLike

# Begin functions: tools/generate.py writes these from the function table.
# End functions.
