"""Package exports that are imported on first use, so that only those who need TensorFlow wait."""

import importlib
import sys
from collections.abc import Callable
from typing import Any


def lazy_exports(
    package: str, **modules: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`.

    Each keyword is an exported name, and its value is the submodule that defines it.
    """

    def attribute(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(f"{package}.{modules[name]}")
        return getattr(module, name)

    def names() -> list[str]:
        loaded = vars(sys.modules[package])
        return sorted({*loaded, *modules})

    return attribute, names
