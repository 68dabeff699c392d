"""Which options each vector method takes, and the values that they may have."""

import math
import numbers
from collections.abc import Mapping

from drip_tf.errors import DripError

OPTIONS = {
    "drip": ("max_leak", "rank", "provable", "threshold"),
    "projection": ("rank",),
    "mmd": ("sigma", "step_size", "iterations"),
}
_ALL_OPTIONS = ("max_leak", "rank", "sigma", "step_size", "iterations", "provable", "threshold")
_WHOLE = ("rank", "iterations")


def check_method(method: str) -> None:
    if method not in OPTIONS:
        raise DripError(f'unknown method "{method}" for vectors. Choose from {", ".join(OPTIONS)}.')


def check_options(method: str, options: Mapping[str, object]) -> None:
    given = {name: options[name] for name in _ALL_OPTIONS if options[name] is not None}
    if not given.get("provable"):
        given.pop("provable", None)
    for name, value in given.items():
        if name not in OPTIONS[method]:
            raise DripError(
                f'method "{method}" has no {name}. Its options are {", ".join(OPTIONS[method])}.'
            )
        if name in ("provable", "threshold") or (method, name, value) == ("drip", "rank", "auto"):
            continue
        positive = isinstance(value, numbers.Real) and 0 < float(value) < math.inf
        if name in _WHOLE and not (positive and isinstance(value, numbers.Integral)):
            raise DripError(f"{name} must be a whole number above 0, not {value!r}.")
        if not positive:
            raise DripError(f"{name} must be a number above 0, not {value!r}.")
    if "max_leak" in given and "rank" in given:
        raise DripError("max_leak chooses the rank. Give one of the two.")
