"""Runs a NumPy script on Tenure, with no edit.

In the script, and in the modules of your own that it imports, `import numpy` gives tenure.numpy. Installed packages
keep the real one.
"""

from __future__ import annotations

import argparse
import builtins
import contextlib
import importlib.util
import json
import os
import sys
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from . import Device, Tensor, _core, _fallbacks, line_profile
from ._installed import is_installed


def redirect_numpy() -> None:
    from . import numpy as own
    from ._numpy import namespace

    _fallbacks.runs_script = True
    plain_import = builtins.__import__

    def redirected(
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        # Compiled code that imports a module then looks it up in sys.modules, so the real one is always imported.
        module = plain_import(name, globals, locals, fromlist, level)
        if level != 0 or name.partition(".")[0] != "numpy" or not _is_users(globals or {}):
            return module
        path = name.partition(".")[2]
        if not fromlist or not path:
            return own
        return namespace.submodule(path) if path in namespace.OWN_MODULES else module

    builtins.__import__ = redirected


def _is_users(module_names: Mapping[str, Any]) -> bool:
    file = module_names.get("__file__")
    return module_names.get("__name__") == "__main__" or (isinstance(file, str) and not is_installed(file))


def let_json_take_floats() -> None:
    """NumPy's float64 is a float, so a script may hand one to json."""
    refuse = json.JSONEncoder.default

    def default(self: json.JSONEncoder, o: object) -> Any:
        is_float = isinstance(o, Tensor) and _core.isscalar(o) and o.dtype == _core.float64
        return float(o) if is_float else refuse(self, o)  # type: ignore[arg-type]

    json.JSONEncoder.default = default  # type: ignore[method-assign]


def run(script: str) -> None:
    """As Python does. Unlike with runpy, the script stays __main__ for the threads that outlive its last line."""
    module = ModuleType("__main__")
    vars(module).update(__file__=script, __builtins__=builtins, __cached__=None)
    sys.modules["__main__"] = module
    try:
        with open(script, "rb") as file:
            code = compile(file.read(), script, "exec", dont_inherit=True)
        exec(code, vars(module))
    except Exception as error:
        # The traceback starts in the script.
        frames = error.__traceback__.tb_next if error.__traceback__ is not None else None
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser("python -m tenure", description=__doc__, allow_abbrev=False)
    parser.add_argument("--device", help="where arrays are created, such as cpu or cuda; by default auto")
    parser.add_argument("--profile", action="store_true", help="prints the cost of each line to stderr at the end")
    parser.add_argument("script", nargs=argparse.PARSER, help="the script, and then its own arguments")
    options = parser.parse_args()
    script = options.script[0]
    if not os.path.isfile(script):
        parser.error(f"there is no file {script}")
    if importlib.util.find_spec("numpy") is None:
        parser.error("this needs NumPy: pip install numpy")
    try:
        if options.device is not None:
            os.environ["TENURE_DEVICE"] = str(Device(options.device))
        _core._use_automatic_default()
        _core.zeros(0, dtype=_core.uint8)
    except (ValueError, RuntimeError) as error:
        parser.error(str(error))

    redirect_numpy()
    let_json_take_floats()
    sys.argv = options.script
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    profile = None
    try:
        with line_profile() if options.profile else contextlib.nullcontext() as profile:
            run(script)
    finally:
        if profile is not None:
            print(profile, file=sys.stderr)


if __name__ == "__main__":
    main()
