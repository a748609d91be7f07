"""NumPy's namespace on Tenure's tensors: `import tenure.numpy as np`.

Most functions are lazy and run on the device. Any other runs in NumPy on the host, and its numeric results come back as
tensors. docs/numpy-names.md lists which are which.
"""

from __future__ import annotations

import importlib.abc as _abc
import importlib.util as _util
import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING

import numpy as _numpy

from . import _fallbacks, _libraries
from ._numpy import namespace as _namespace

if _TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _Modules(_abc.MetaPathFinder, _abc.Loader):
    """Finds tenure.numpy.linalg, and every other module that NumPy has."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_ours = name.startswith(f"{__name__}.") and _util.find_spec(name.removeprefix("tenure.")) is not None
        return _util.spec_from_loader(name, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        _sys.modules[module.__name__] = _namespace.module_named(module.__name__.removeprefix(f"{__name__}."))


_fallbacks.is_requested = True
_libraries.introduce_scalars()
_sys.meta_path.insert(0, _Modules())
# This makes it a package, whose modules come from the finder above.
__path__: list[str] = []
__all__ = _numpy.__all__
__getattr__ = _namespace.delegate_to(_numpy)
__dir__ = _numpy.__dir__
globals().update(_namespace.names_of(""))
