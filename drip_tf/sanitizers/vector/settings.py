"""Which options each vector method takes, and the values that they may have."""

import math
import numbers
from collections.abc import Mapping

from drip_tf.errors import DripError

OPTIONS = {
    "drip": ("max_leak", "rank"),
    "projection": ("rank",),
    "mmd": ("sigma", "step_size", "iterations"),
}
ALL_OPTIONS = ("max_leak", "rank", "sigma", "step_size", "iterations")
_WHOLE = ("rank", "iterations")


def check_method(method: str) -> None:
    if method not in OPTIONS:
        raise DripError(f'unknown method "{method}" for vectors. Choose from {", ".join(OPTIONS)}.')


def check_options(method: str, options: Mapping[str, object]) -> None:
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in OPTIONS[method]:
            raise DripError(
                f'method "{method}" has no {name}. Its options are {", ".join(OPTIONS[method])}.'
            )
        positive = isinstance(value, numbers.Real) and 0 < float(value) < math.inf
        if name in _WHOLE and not (positive and isinstance(value, numbers.Integral)):
            raise DripError(f"{name} must be a whole number above 0, not {value!r}.")
        if not positive:
            raise DripError(f"{name} must be a number above 0, not {value!r}.")
    if "max_leak" in given and "rank" in given:
        raise DripError("max_leak chooses the rank. Give one of the two.")


def check_seed(seed: object) -> None:
    if seed is not None and not (isinstance(seed, numbers.Integral) and int(seed) >= 0):
        raise DripError(f"random_state must be a whole number, 0 or more, not {seed!r}.")
