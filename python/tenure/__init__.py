"""Lazy, fusing tensors on the CPU, CUDA, Vulkan and PJRT: a namespace of the Python array API standard."""

from importlib.util import find_spec as _find_spec
from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import Any as _Any

from . import _core, _libraries, _linalg, _line_profile, _methods, _runtime
from . import lang as lang
from . import pjrt as pjrt
from ._core import *  # noqa: F403
from ._dlpack import from_dlpack as from_dlpack
from ._files import Archive as Archive
from ._files import load as load
from ._info import __array_api_version__ as __array_api_version__
from ._info import __array_namespace_info__ as __array_namespace_info__
from ._kernel import Kernel as Kernel
from ._kernel import associative_reduce as associative_reduce
from ._kernel import associative_scan as associative_scan
from ._kernel import autotune as autotune
from ._kernel import kernel as kernel
from ._line_profile import line_profile as line_profile
from ._runtime import choose_device as choose_device
from ._runtime import devices as devices
from ._runtime import profile as profile
from ._runtime import reset_stats as reset_stats
from ._runtime import set_memory_limit as set_memory_limit
from ._runtime import stats as stats
from ._runtime import synchronize as synchronize
from ._runtime import trace as trace
from ._saving import save as save

__version__: str = _core._version
newaxis: None = None


def __getattr__(name: str) -> _Any:
    """The rest of NumPy's namespace that Tenure runs itself. These need NumPy."""
    if not name.startswith("_") and _find_spec("numpy") is not None:
        from ._numpy.namespace import shared_with_tenure

        if (value := shared_with_tenure(name)) is not None:
            return value
    raise AttributeError(f"module 'tenure' has no attribute {name!r}")


_methods.attach()
_linalg.complete_module()
_libraries.introduce_tensors()
_line_profile.name_users_lines()
_runtime.offer_wheel_folders()
