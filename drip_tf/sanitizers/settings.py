"""The settings that sanitizers share: the two dials, the steps, the seed and the checkpoints."""

import numbers
import secrets as entropy
from pathlib import Path

import numpy as np

from drip_tf.errors import DripError
from drip_tf.io.atomic import private_folder, write_text
from drip_tf.names import option

_SEEDS = 2**31 - 1  # Keras and scikit-learn take seeds below this
_GUESSABLE = 10**6


def check_one_dial(max_leak: float | None, lambda1: float | None) -> None:
    if max_leak is not None and lambda1 is not None:
        raise DripError(
            f"{option('max_leak')} searches for λ1, and {option('lambda1')} sets it. "
            "Give one of the two."
        )


def check_lambda1(lambda1: float | None, *, usual: float) -> None:
    if lambda1 is None:
        return
    if not (isinstance(lambda1, numbers.Real) and 0 <= lambda1 < np.inf):
        raise DripError(f"lambda1 must be a number, 0 or more, not {lambda1!r}. Try {usual:g}.")


def check_steps(steps: int | None) -> None:
    if steps is None:
        return
    if not (isinstance(steps, numbers.Integral) and steps >= 1):
        raise DripError(f"steps must be a whole number, 1 or more, not {steps!r}.")


def storable_seed(random_state: object) -> int | None:
    """One that nobody could guess stays out of a model, in case it also seeds releases."""
    if isinstance(random_state, int | np.integer) and random_state < _GUESSABLE:
        return int(random_state)
    return None


def training_seed(random_state: object, checkpoints: Path | None) -> int:
    """A run without a seed notes down the one that it drew, or it could not resume."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_SEEDS))
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(np.random.default_rng(random_state).integers(_SEEDS))
    if random_state is not None:
        raise DripError(f"the seed must be a whole number, 0 or more, not {random_state!r}.")
    if checkpoints is None:
        return entropy.randbelow(_SEEDS)
    private_folder(checkpoints)
    note = checkpoints / "seed"
    if not (note.exists() and note.read_bytes().isdigit()):
        write_text(note, str(entropy.randbelow(_SEEDS)), private=True)
    return int(note.read_text())
