"""Packages in which each module is one member: a family of events, a rule, an effect, a duty."""

import importlib
import pkgutil
from types import ModuleType


def modules_of(package: str) -> list[ModuleType]:
    """Import every module below a package, in name order."""
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    return [importlib.import_module(name) for name in sorted(module.name for module in found)]
