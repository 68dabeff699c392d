"""What an analyst reads in amounts: their ratios, which are equal, and how round each one is."""

import itertools
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from drip_tf.auditing.features.details import FEW_VALUES
from drip_tf.auditing.features.screening import Screen, quantile_bins
from drip_tf.data.columns.cells import as_numbers, kind_of

Pair = tuple[Hashable, Hashable]

_MOST_COLUMNS = 60
_SAMPLE_ROWS = 5000
_TIED_SHARE = 0.01  # of the rows
_CLOSE = 0.5  # the rank correlation from which two amounts are read together
_MOST_USUAL = 20  # pairs that are tied or close
_MOST_TELLING = 20
_RATIO_BINS = 6
_PAIRS_AT_ONCE = 50
_POWERS = 10.0 ** np.arange(1, 6)
_HEAPED_SHARE = 0.05  # of the rows, that are multiples of 100 or of 1,000 beyond chance


class Amounts:
    """Pairs that are often equal or close are always read, since they can mark a real row.

    Any other pair is read if its ratio or its equality passes the `screen`.
    """

    def __init__(self, frame: pd.DataFrame, screen: Screen | None) -> None:
        names = [name for name, column in frame.items() if kind_of(column) == "number"]
        rows = frame.iloc[:_SAMPLE_ROWS] if screen is None else frame.iloc[screen.rows]
        numbers = {name: as_numbers(rows[name]) for name in names}
        varied = [name for name in names if len(pd.unique(numbers[name])) > FEW_VALUES]
        numbers = {name: numbers[name] for name in varied[:_MOST_COLUMNS]}
        pairs = list(itertools.combinations(numbers, 2))
        ties = {pair: float(np.mean(_tied(*_both(numbers, pair)))) for pair in pairs}
        self._tied = _best({pair: ties[pair] - _TIED_SHARE for pair in pairs}, _MOST_USUAL)
        closeness = pd.DataFrame(numbers).rank().corr().abs()
        close = _best({pair: closeness.loc[pair] - _CLOSE for pair in pairs}, _MOST_USUAL)
        telling = [] if screen is None else _telling(numbers, pairs, screen)
        self._ratios = list(dict.fromkeys([*telling, *self._tied, *close]))
        self._tied = list(dict.fromkeys([*self._tied, *(p for p in telling if ties[p])]))
        self._heaped = [name for name, own in numbers.items() if _is_heaped(own)]

    def transform(self, columns: Mapping[Hashable, pd.Series]) -> list[np.ndarray]:
        names = {*self._heaped, *itertools.chain(*self._ratios, *self._tied)}
        numbers = {name: as_numbers(columns[name]) for name in names}
        ratios = [np.nan_to_num(_ratio(*_both(numbers, pair))) for pair in self._ratios]
        ties = [_tied(*_both(numbers, pair)) for pair in self._tied]
        return [*ratios, *ties, *(_roundness(numbers[name]) / 2 for name in self._heaped)]


def _telling(numbers: dict[Hashable, np.ndarray], pairs: list[Pair], screen: Screen) -> list[Pair]:
    """The pairs that go with a secret more clearly than either of their amounts does alone."""

    def classes(pair: Pair) -> np.ndarray:
        both = _both(numbers, pair)
        return np.where(_tied(*both), 0, 1 + quantile_bins(_ratio(*both), _RATIO_BINS))

    if not pairs:
        return []
    sizes = [quantile_bins(own, _RATIO_BINS) for own in numbers.values()]
    alone = dict(zip(numbers, screen.clearest(sizes), strict=True))
    gains = {}
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        for pair, evidence in zip(some, screen.clearest(list(map(classes, some))), strict=True):
            gains[pair] = evidence - max(alone[name] for name in pair)
    return _best(gains, _MOST_TELLING)


def _best(scores: dict[Pair, float], most: int) -> list[Pair]:
    """Of those whose score is above 0."""
    positive = [pair for pair, score in scores.items() if score > 0]
    return sorted(positive, key=scores.__getitem__, reverse=True)[:most]


def _both(numbers: Mapping[Hashable, np.ndarray], pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    return numbers[pair[0]], numbers[pair[1]]


def _tied(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first == second) & (first != 0)


def _ratio(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From −1 to 1, and 0 where the two are equal."""
    with np.errstate(all="ignore"):
        return (first - second) / (np.abs(first) + np.abs(second))


def _roundness(numbers: np.ndarray) -> np.ndarray:
    """How many zeros each ends in."""
    with np.errstate(all="ignore"):
        zeros = sum(np.rint(numbers / power) * power == numbers for power in _POWERS)
    return zeros * (numbers != 0)


def _is_heaped(numbers: np.ndarray) -> bool:
    return bool(np.mean(_roundness(numbers) >= 2) > _HEAPED_SHARE)
