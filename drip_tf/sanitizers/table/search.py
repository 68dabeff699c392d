"""The search for λ1: the most useful sanitizer whose leak to fresh attackers is under the limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from drip_tf.auditing import Estimate

LEAST_LIFT = 0.5  # of the service's lift, under which the service counts as lost
_MOST_TRIALS = 5
_MOST_LOOSER_TRIALS = 2
_LARGEST_STEP = 4.0  # by which λ1 is multiplied or divided
_STEP_BACK = 2.5  # by which it is divided once the leak has shown a floor
_NEAR_ENOUGH = 0.75  # a leak from this share of the target up to the target ends the search
_NEXT_AIM = 0.9  # the share of the target at which a step aims
_NO_GAIN = 0.85  # a leak that stays over this share of the first one has not fallen
_UNTOUCHED = 0.01  # share of changed cells under which there is no more utility to win
_ALIKE = 0.02  # leaks closer than this cannot be told apart
_CELL_WEIGHT = 0.3  # of the cells changed, against the service's information

Model = TypeVar("Model")


class Pace(NamedTuple):
    """How a method answers to λ1."""

    first: float  # the λ1 to start from
    warm_up: int  # rounds of training before one is worth judging
    power: float  # halving the leak takes about 2 ** power times the λ1


@dataclass(frozen=True)
class Trial:
    """A λ1 that was tried."""

    lambda1: float
    leak: float
    utility: float  # the share kept of the service's information, or without one of the cells
    cells_changed: float
    lift: float | None = None  # the share kept of the service's lead over guessing


def search(
    play: Callable[[float], Model],
    judge: Callable[[Model, float], tuple[Trial, Estimate]],
    *,
    aim: Callable[[Estimate], float],
    pace: Pace,
) -> tuple[Model, float, list[Trial]]:
    """Steer λ1 until the leak is just under `aim`, which may depend on how sure the judge is."""
    models = []
    trials = []

    def attempt(lambda1: float) -> float:
        models.append(play(lambda1))
        trial, leak = judge(models[-1], lambda1)
        trials.append(trial)
        return aim(leak)

    for _ in range(pace.warm_up - 1):
        play(pace.first)
    target = attempt(pace.first)
    while len(trials) < _MOST_TRIALS and not _settled(trials, target, pace):
        target = attempt(_next_lambda1(trials, target, pace))
    # Where the limit costs the service, find out what a looser one would buy.
    for _ in range(_MOST_LOOSER_TRIALS):
        if not all(map(lost_the_service, trials)):
            break
        attempt(min(trial.lambda1 for trial in trials) / _LARGEST_STEP)
    best = choose(trials, target)
    return models[best], trials[best].lambda1, trials


def lost_the_service(trial: Trial) -> bool:
    return trial.lift is not None and trial.lift < LEAST_LIFT


def _settled(trials: Sequence[Trial], target: float, pace: Pace) -> bool:
    last = trials[-1]
    if last.leak > target:
        return pace.warm_up == 0 and _left_the_floor(trials, target, pace)
    still_learning = pace.warm_up > 0 and len(trials) == 1
    near_enough = last.leak >= _NEAR_ENOUGH * target and not still_learning
    return near_enough or last.cells_changed < _UNTOUCHED


def _has_floor(trials: Sequence[Trial], target: float, pace: Pace) -> bool:
    """Whether a larger λ1 was tried, and bought nothing."""
    heavier = [trial.leak for trial in trials if trial.lambda1 >= 2 * pace.first]
    return bool(heavier) and min(heavier) > max(_NO_GAIN * trials[0].leak, target)


def _left_the_floor(trials: Sequence[Trial], target: float, pace: Pace) -> bool:
    """Whether the last step back leaks too much to be chosen, as any further one would.

    That holds only for a method that does not go on learning between trials.
    """
    last = trials[-1]
    lowest = min(trial.leak for trial in trials)
    stepped_back = last.lambda1 < pace.first and _has_floor(trials, target, pace)
    return stepped_back and last.leak > lowest + _ALIKE


def _next_lambda1(trials: Sequence[Trial], target: float, pace: Pace) -> float:
    if _has_floor(trials, target, pace):
        # See how much utility can be had at that floor.
        return min(trial.lambda1 for trial in trials) / _STEP_BACK
    under = [trial for trial in trials if trial.leak <= target]
    over = [trial for trial in trials if trial.leak > target]
    if under and over:
        strict = min(under, key=lambda trial: trial.lambda1)
        mild = max(over, key=lambda trial: trial.lambda1)
        if mild.lambda1 < strict.lambda1:
            return _between(mild, strict, _NEXT_AIM * target)
    last = trials[-1]
    step = (last.leak / (_NEXT_AIM * target)) ** pace.power
    return last.lambda1 * float(np.clip(step, 1 / _LARGEST_STEP, _LARGEST_STEP))


def _between(mild: Trial, strict: Trial, leak: float) -> float:
    """Interpolate in 1 / λ1, and stay off both ends, which would teach nothing new."""
    share = np.clip((leak - strict.leak) / (mild.leak - strict.leak), 0.15, 0.85)
    return float(1 / (share / mild.lambda1 + (1 - share) / strict.lambda1))


def choose(trials: Sequence[Trial], target: float) -> int:
    """The most useful trial under the target, or else among those that leak the least."""
    lowest = min(trial.leak for trial in trials)
    limit = target if lowest <= target else lowest + _ALIKE
    allowed = [index for index, trial in enumerate(trials) if trial.leak <= limit]
    return max(allowed, key=lambda index: _worth(trials[index]))


def _worth(trial: Trial) -> float:
    return trial.utility - _CELL_WEIGHT * trial.cells_changed
