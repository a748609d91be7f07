"""Tells the user's own code from that of installed packages."""

from __future__ import annotations

import functools
import os
import sysconfig

_OWN_FOLDERS = tuple(
    os.path.realpath(folder) + os.sep for folder in (sysconfig.get_path("stdlib"), os.path.dirname(__file__))
)


@functools.lru_cache(maxsize=4096)
def is_installed(file: str) -> bool:
    """Whether a source file belongs to Python, to Tenure or to a package that pip or the system installed."""
    path = os.path.realpath(file)
    is_in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))
    return is_in_packages or path.startswith(_OWN_FOLDERS) or file.startswith("<frozen ")
