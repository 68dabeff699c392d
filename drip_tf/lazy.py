"""Package exports that are imported on first use, so that nobody pays for TensorFlow who does not need it."""

import importlib
import sys
from collections.abc import Callable
from typing import Any


def lazy_exports(
    package: str, **modules: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`. Each keyword is a name, and its value the submodule with it."""

    def attribute(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{modules[name]}"), name)

    return attribute, lambda: sorted({*vars(sys.modules[package]), *modules})
