"""The search for the most useful sanitizer whose leak to fresh attackers is under the limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from drip_tf.sanitizers.codes.mixing import least_lambda1
from drip_tf.sanitizers.table.core import Core

LEAST_LIFT = 0.5  # of the service's lift, under which the service counts as lost

_ALIKE = 0.02  # leaks closer than this cannot be told apart
_CELL_WEIGHT = 0.3  # of the cells changed, against the service's information

# The chain's search
_MILDEST = 0.05  # λ1
_STRICTEST = 200.0
_HALVINGS = 7
# The density's error leaks through the held cells. On census and credit tables, this floor is about
# 8 over the root of the training people, up to 0.12. A search has too few rows to see it.
_FLOOR_OF_ONE = 8
_HIGHEST_FLOOR = 0.12
_CELLS_BUDGET = 0.05  # the leak that is set aside for the floor at first
_LEAST_BUDGET = 0.55  # of the aim, for what can be forecast
_TELLING = 0.4  # rows that tell less of the secret have a lower floor, in proportion
_TIGHTER = 0.7
_HOLD_POWER = 2 / 3  # near the floor, much of a leak lies in pairs of cells
# Up to this many times the aim, the next point's leak is forecast better than it is measured.
_SMALL_STEP = 1.5
_CHAIN_POINTS = 4

# The game's search
_FIRST_LAMBDA1 = 20.0
_GAME_POINTS = 5
_LARGEST_STEP = 4.0  # by which λ1 is multiplied or divided
_NEAR_ENOUGH = 0.75  # a leak from this share of the aim up to the aim ends the search
_NEXT_AIM = 0.9  # the share of the aim at which a step aims
_NO_GAIN = 0.85  # a leak that stays over this share of the first one has not fallen
_UNTOUCHED = 0.01  # share of changed cells under which there is no more utility to win

SomeCore = TypeVar("SomeCore", bound=Core)


@dataclass(frozen=True)
class SearchPoint:
    """A setting that was tried."""

    lambda1: float
    leak: float
    utility: float  # the share kept of the service's information, or without one of the cells
    cells_changed: float
    lift: float | None = None  # the share kept of the service's lead over guessing
    hold: float = 1.0  # the share of the cells that the chain could keep, and does


class Evaluate(Protocol):
    """Scores a sanitizer on rows that it was not trained on, and notes the point down."""

    limit: float
    aim: float  # the leak that a search should stay under, for the audit to pass
    people: int  # that the sanitizer was trained on

    def __call__(
        self, core: Core, lambda1: float, *, hold: float = 1.0, leak: float | None = None
    ) -> SearchPoint:
        """A `leak` that is given stands in for the attacker's."""


def search_chain(
    fit: Callable[[float, float], SomeCore], forecast: Callable[[float], float], evaluate: Evaluate
) -> tuple[SomeCore, SearchPoint]:
    """What λ1 lets through can be forecast. Only an attacker finds what the held cells add.

    Where they leak too much, fewer are held, on the way to a release of the code alone.
    """
    aim = evaluate.aim
    budget = max(_rest(aim, _CELLS_BUDGET), _LEAST_BUDGET * aim)
    floor = min(_FLOOR_OF_ONE / evaluate.people**0.5, _HIGHEST_FLOOR)
    floor *= min(forecast(_MILDEST) / _TELLING, 1)
    hold = 1.0
    expected = None
    tried: list[tuple[SomeCore, SearchPoint]] = []
    for remaining in reversed(range(_CHAIN_POINTS)):
        lambda1 = _mildest(forecast, budget)
        core = fit(lambda1, hold)
        point = evaluate(core, lambda1, hold=hold, leak=expected)
        of_code = min(forecast(lambda1), budget)
        leak = point.leak if tried else _likely_leak(point.leak, of_code, floor)
        if leak <= aim:
            return core, point
        tried.append((core, point))
        of_cells = _rest(leak, of_code)
        budget = _TIGHTER * budget if len(tried) > 1 else min(budget, _TIGHTER * aim)
        share = min(_rest(_NEXT_AIM * aim, budget) / of_cells, _NEXT_AIM)
        if leak < _SMALL_STEP * aim:
            expected = min(float(np.hypot(budget, share * of_cells)), aim)
            share **= _HOLD_POWER
        hold = 0.0 if remaining == 1 else round(hold * share, 2)
    return _best(tried, aim)


def _likely_leak(found: float, of_code: float, floor: float) -> float:
    """Near the floor, what an attacker has `found` on the search's few rows is half luck."""
    usual = float(np.hypot(of_code, floor))
    return max(usual, (found + usual) / 2 if found < 2 * floor else found)


def _rest(whole: float, part: float) -> float:
    """Leaks from several sources add up about as squares do."""
    return max(whole**2 - part**2, 0) ** 0.5


def _mildest(forecast: Callable[[float], float], budget: float) -> float:
    return least_lambda1(lambda own: forecast(own) <= budget, _MILDEST, _STRICTEST, _HALVINGS)


def search_game(
    play: Callable[[float], SomeCore], evaluate: Evaluate
) -> tuple[SomeCore, SearchPoint]:
    """Each λ1 is one more round of training. Steer it until the leak is just under the aim."""
    play(_FIRST_LAMBDA1)
    tried: list[tuple[SomeCore, SearchPoint]] = []
    lambda1: float | None = _FIRST_LAMBDA1
    while lambda1 is not None and len(tried) < _GAME_POINTS:
        core = play(lambda1)
        tried.append((core, evaluate(core, lambda1)))
        lambda1 = _next_lambda1([point for _, point in tried], evaluate.aim)
    return _best(tried, evaluate.aim)


def _next_lambda1(points: Sequence[SearchPoint], aim: float) -> float | None:
    """None if the search is settled, or if a larger λ1 was tried and bought nothing."""
    last = points[-1]
    near_enough = last.leak >= _NEAR_ENOUGH * aim and len(points) > 1
    if last.leak <= aim and (near_enough or last.cells_changed < _UNTOUCHED):
        return None
    heavier = [point.leak for point in points if point.lambda1 >= 2 * _FIRST_LAMBDA1]
    if heavier and min(heavier) > max(_NO_GAIN * points[0].leak, aim):
        return None
    under = [point for point in points if point.leak <= aim]
    over = [point for point in points if point.leak > aim]
    if under and over:
        strict = min(under, key=lambda point: point.lambda1)
        mild = max(over, key=lambda point: point.lambda1)
        if mild.lambda1 < strict.lambda1:
            return _between(mild, strict, _NEXT_AIM * aim)
    # Halving the leak takes about four times the λ1.
    step = (last.leak / (_NEXT_AIM * aim)) ** 2
    return last.lambda1 * float(np.clip(step, 1 / _LARGEST_STEP, _LARGEST_STEP))


def _between(mild: SearchPoint, strict: SearchPoint, leak: float) -> float:
    """Interpolate in 1 / λ1, and stay off both ends, which would teach nothing new."""
    share = np.clip((leak - strict.leak) / (mild.leak - strict.leak), 0.15, 0.85)
    return float(1 / (share / mild.lambda1 + (1 - share) / strict.lambda1))


def _best(
    tried: Sequence[tuple[SomeCore, SearchPoint]], aim: float
) -> tuple[SomeCore, SearchPoint]:
    """The most useful point under the aim, or else among those that leak the least."""
    lowest = min(point.leak for _, point in tried)
    most = aim if lowest <= aim else lowest + _ALIKE
    allowed = [(core, point) for core, point in tried if point.leak <= most]
    return max(allowed, key=lambda pair: pair[1].utility - _CELL_WEIGHT * pair[1].cells_changed)
