"""Fills the modules of tenure.numpy from NumPy's own."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from .._fallbacks import FallbackWarning
from . import errors, index_tricks, random, scalar_types, testing
from .dispatch import function_for
from .fallback import fall_back
from .natives import NATIVES
from .ufuncs import ufunc, ufunc_for

# These take no array and give none, or must give NumPy's own, so they are NumPy's functions themselves.
UNTOUCHED = {
    "base_repr",
    "binary_repr",
    "datetime_data",
    "frompyfunc",
    "get_include",
    "get_printoptions",
    "getbufsize",
}
UNTOUCHED |= {"geterr", "geterrcall", "info", "iterable", "mintypecode", "nested_iters", "printoptions", "seterrcall"}
UNTOUCHED |= {"set_printoptions", "setbufsize", "show_config", "show_runtime", "test", "typename"}
OWN_MODULES = ("fft", "lib", "lib.stride_tricks", "linalg", "random", "testing")


class vectorize(np.vectorize):
    __doc__ = np.vectorize.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return fall_back("numpy.vectorize", super().__call__, args, kwargs)


def _frombuffer(buffer: Any, *args: Any, **kwargs: Any) -> Any:
    """As NumPy's. The array of a writable buffer stays NumPy's, so that writes to it reach the buffer."""
    array = np.frombuffer(buffer, *args, **kwargs)
    return array if array.flags.writeable else names_of("")["asarray"](array)


def is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, (type, ModuleType))


@functools.cache
def names_of(path: str) -> dict[str, Any]:
    """What the module of that name within tenure.numpy has of its own. For any other name it asks NumPy's."""
    module = f"tenure.numpy.{path}".rstrip(".")
    names: dict[str, Any] = {}
    for name, value in vars(importlib.import_module(module.removeprefix("tenure."))).items():
        if isinstance(value, np.ufunc):
            names[name] = ufunc_for(value)
        elif is_function(value) and not name.startswith("_") and name not in UNTOUCHED:
            names[name] = function_for(module, name, value, NATIVES[path].get(name))
    if not path:
        names |= scalar_types.CLASSES | index_tricks.TRICKS
        names |= {"ufunc": ufunc, "vectorize": vectorize, "errstate": errors.errstate, "seterr": errors.seterr}
        names |= {"frombuffer": _frombuffer, "FallbackWarning": FallbackWarning}
        # A name that comes from the module's __getattr__ takes longer to find than a small operation takes to run.
        names |= {name: value for name, value in vars(np).items() if name in np.__all__ and type(value) is float}
        names["newaxis"] = np.newaxis
    return names


def delegate_to(module: ModuleType) -> Callable[[str], Any]:
    """A module's __getattr__ for what is the same in NumPy: constants, other classes and other modules."""

    def attribute(name: str) -> Any:
        if name in ("__path__", "__wrapped__"):
            raise AttributeError(name)
        path = f"{module.__name__}.{name}".removeprefix("numpy.")
        return submodule(path) if path in OWN_MODULES else getattr(module, name)

    return attribute


@functools.cache
def submodule(path: str) -> ModuleType:
    """tenure.numpy's module of that name. tenure has some of them too, without asking for the fallback of operators."""
    original = importlib.import_module(f"numpy.{path}")
    module = ModuleType(f"tenure.numpy.{path}", original.__doc__)
    makers: dict[str, Callable[[], dict[str, Any]]] = {
        "random": random.namespace,
        "testing": testing.namespace,
        "lib": dict,
    }
    own = makers[path]() if path in makers else names_of(path)
    public = [name for name in dir(original) if not name.startswith("_")]
    vars(module).update(own, __getattr__=delegate_to(original), __all__=public, __dir__=original.__dir__)
    vars(module)["__path__"] = []
    sys.modules[module.__name__] = module
    return module


def module_named(path: str) -> ModuleType:
    """Tenure's own where it has one, else NumPy's."""
    return submodule(path) if path in OWN_MODULES else importlib.import_module(f"numpy.{path}")


def is_native(name: str, path: str = "") -> bool:
    return name in NATIVES[path] or (not path and name in ("frombuffer", "issubdtype", "seterr"))


def shared_with_tenure(name: str) -> Any:
    """What the module tenure has under a name that is otherwise free there. None if it has nothing."""
    if name == "lib":
        return submodule(name)
    return names_of("")[name] if name in NATIVES[""] and name in vars(np) else None
