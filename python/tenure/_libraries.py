"""What particular libraries need, beyond the array protocols, to take tensors. It never imports them."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ._core import DType, Tensor


class _AfterImport:
    """Finds one module in the usual way, and hands it to `action` once it has run."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name, self._action = name, action
        self._is_searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None and spec.loader is not None:
            self._loader, spec.loader = spec.loader, self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)


def _after_import(name: str, action: Callable[[Any], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _AfterImport(name, action))


def _add_einops_backend(backends: Any) -> None:
    """einops finds a library among the subclasses of its back ends. That for NumPy calls nothing that tenure lacks."""

    def start(self: Any) -> None:
        self.np = sys.modules["tenure"]

    members = {"framework_name": "tenure", "__init__": start, "is_appropriate_type": lambda _, x: isinstance(x, Tensor)}
    backends.TenureBackend = type("TenureBackend", (backends.NumpyBackend,), members)


def _as_numpys(value: Any) -> Any:
    return value.__array__(copy=True)[()] if type(value) is Tensor else value


def _as_numpy_dtype(value: Any) -> Any:
    return value.dtype if type(value) is DType and value._is_in_numpy else value


def _as_number(value: Any) -> Any:
    return _as_numpys(value) if type(value) is Tensor and value.ndim == 0 else value


def _as_numbers(objects: Any) -> Any:
    if len(objects) == 0 or Tensor not in (type(objects[0]), type(objects[-1])):
        return objects
    return sys.modules["numpy"].fromiter(map(_as_number, objects), object, len(objects))


def _convert_first_argument(module_name: str, name: str, convert: Callable[[Any], Any]) -> None:
    """Wraps one of a library's internal functions, if this version has it."""

    def wrap(module: ModuleType) -> None:
        if (function := getattr(module, name, None)) is not None:
            setattr(module, name, lambda first, /, *args, **kwargs: function(convert(first), *args, **kwargs))

    _after_import(module_name, wrap)


def only_reads(module: str) -> bool:
    """Whether that module never writes to an argument, although its compiled code refuses a read-only one."""
    return module.startswith("scipy.signal.")


def introduce_tensors() -> None:
    _after_import("einops._backends", _add_einops_backend)
    # Every key of a table or a column passes through this. pandas would read a mask as labels, or as 0 and 1.
    _convert_first_argument("pandas.core.common", "apply_if_callable", _as_numpys)
    # They insist on `isinstance(dtype, numpy.dtype)`, which from NumPy 2.6 on only NumPy's own dtypes pass.
    for name in ("maybe_promote", "isdtype"):
        _convert_first_argument("xarray.core.dtypes", name, _as_numpy_dtype)


def introduce_scalars() -> None:
    """For tenure.numpy. pandas would keep its scalars as objects, and then leave their column out of statistics."""
    _convert_first_argument("pandas._libs.lib", "maybe_convert_objects", _as_numbers)
    _convert_first_argument("pandas._libs.lib", "item_from_zerodim", _as_number)
    _convert_first_argument("pandas.core.dtypes.cast", "infer_dtype_from_scalar", _as_number)
