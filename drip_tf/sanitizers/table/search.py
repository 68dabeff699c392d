"""The search for λ1: the most useful sanitizer whose leak to fresh attackers is under the limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from drip_tf.auditing import Estimate
from drip_tf.sanitizers.table.mechanism import Mechanism

FIRST_LAMBDA1 = 20.0
WARM_UP_ROUNDS = 2
_MOST_TRIALS = 5
_LARGEST_STEP = 4.0  # by which λ1 is multiplied or divided
_STEP_BACK = 2.5  # by which it is divided once the leak has shown a floor
_NEAR_ENOUGH = 0.75  # a leak from this share of the target up to the target ends the search
_NEXT_AIM = 0.9  # the share of the target at which a step aims
_NO_GAIN = 0.85  # a leak that stays over this share of the first one has not fallen
_UNTOUCHED = 0.01  # share of changed cells under which there is no more utility to win
_ALIKE = 0.02  # leaks closer than this cannot be told apart
_CELL_WEIGHT = 0.3  # of the cells changed, against the service's information


@dataclass(frozen=True)
class Trial:
    """A λ1 that was tried. `utility` is the share kept of the service's information or of cells."""

    lambda1: float
    leak: float
    utility: float
    cells_changed: float


def search(
    play: Callable[[float], Mechanism],
    judge: Callable[[Mechanism, float], tuple[Trial, Estimate]],
    *,
    aim: Callable[[Estimate], float],
) -> tuple[Mechanism, float, list[Trial]]:
    """Steer λ1 until the leak is just under `aim`, which may depend on how sure the judge is."""
    lambda1 = FIRST_LAMBDA1
    for _ in range(WARM_UP_ROUNDS - 1):
        play(lambda1)
    mechanisms = []
    trials = []
    for _ in range(_MOST_TRIALS):
        mechanisms.append(play(lambda1))
        trial, leak = judge(mechanisms[-1], lambda1)
        trials.append(trial)
        target = aim(leak)
        untouched = trial.leak <= target and trial.cells_changed < _UNTOUCHED
        near_enough = _NEAR_ENOUGH * target <= trial.leak <= target
        if untouched or (near_enough and len(trials) > 1):
            break
        lambda1 = _next_lambda1(trials, target)
    best = choose(trials, target)
    return mechanisms[best], trials[best].lambda1, trials


def _next_lambda1(trials: Sequence[Trial], target: float) -> float:
    # Where a larger λ1 bought nothing, the leak has a floor. Then see how much utility can be had
    # at that floor.
    heavier = [trial.leak for trial in trials if trial.lambda1 >= 2 * FIRST_LAMBDA1]
    if heavier and min(heavier) > max(_NO_GAIN * trials[0].leak, target):
        return min(trial.lambda1 for trial in trials) / _STEP_BACK
    # The leak falls about as 1 / √λ1.
    last = trials[-1]
    step = (last.leak / (_NEXT_AIM * target)) ** 2
    return last.lambda1 * float(np.clip(step, 1 / _LARGEST_STEP, _LARGEST_STEP))


def choose(trials: Sequence[Trial], target: float) -> int:
    """The most useful trial under the target, or else among those that leak the least."""
    lowest = min(trial.leak for trial in trials)
    limit = target if lowest <= target else lowest + _ALIKE
    allowed = [index for index, trial in enumerate(trials) if trial.leak <= limit]
    return max(allowed, key=lambda index: _worth(trials[index]))


def _worth(trial: Trial) -> float:
    return trial.utility - _CELL_WEIGHT * trial.cells_changed
