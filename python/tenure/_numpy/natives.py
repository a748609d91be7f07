"""The native form of each of NumPy's functions that has one."""

from __future__ import annotations

import numpy as np

from .. import _core
from . import arranging, creating, inquiring, linalg, printing, reducing
from .dispatch import Native

_TABLE = {
    name: getattr(_core, name)
    for row in _core._describe_functions()
    for name in (row["name"], *row["other_names"])
    if hasattr(_core, name) and name in vars(np) and not isinstance(vars(np)[name], type)
}
# By the module's name within NumPy, and the function's.
NATIVES: dict[str, dict[str, Native]] = {
    "": {
        **_TABLE,
        **creating.NATIVES,
        **reducing.NATIVES,
        **arranging.NATIVES,
        **inquiring.NATIVES,
        **printing.NATIVES,
    },
    "lib.stride_tricks": {"sliding_window_view": arranging.sliding_window_view, "as_strided": arranging.as_strided},
    "linalg": linalg.NATIVES,
    "fft": {name: function for name, function in vars(_core.fft).items() if name in np.fft.__all__},
}
