"""The group of people, by one raw column, among whom the secret leaks most."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

from drip_tf.auditing.guesses import Guess
from drip_tf.auditing.report.data import Subgroup
from drip_tf.auditing.statistics import gini
from drip_tf.data.columns.cells import as_numbers, as_spellings, holds, kind_of
from drip_tf.data.estimate import Estimate

_FEWEST_OF_A_CLASS = 30  # people of a group, inside the class and outside it
_MOST_COLUMNS = 200
_MOST_CATEGORIES = 50
_FEW_NUMBERS = 10  # which are read as categories
_ENDS = (0.05, 0.1, 0.2)  # the shares at each end of a column
_FIFTHS = (0.2, 0.4, 0.6, 0.8)
_ROUNDING = 0.02  # the share of the records over which rounding may move a cut
_DAY = 86_400  # seconds
_MISS = 0.05  # the chance that any group's interval misses


class _Measured(NamedTuple):
    column: str
    level: str
    people: int
    leak: float
    error: float


def most_exposed(guess: Guess, traits: pd.DataFrame) -> tuple[Subgroup | None, int]:
    """The group that clearly leaks more than everyone, if any, and the number of groups tried.

    A group's leak is that of `guess` within it, so a group needs people of both classes. The worst
    of many groups is partly the luckiest, so the interval holds for all of them at once.
    """
    groups = list(_measure(guess, traits.iloc[:, :_MOST_COLUMNS]))
    if not groups:
        return None, 0
    reach = float(norm.isf(_MISS / 2 / len(groups)))
    worst = max(groups, key=lambda group: group.leak - reach * group.error)
    low = worst.leak - reach * worst.error
    if low <= max(guess.value, 0):
        return None, len(groups)
    leak = Estimate(worst.leak, low, min(worst.leak + reach * worst.error, 1.0))
    return Subgroup(worst.column, worst.level, worst.people, leak), len(groups)


def _measure(guess: Guess, traits: pd.DataFrame) -> Iterator[_Measured]:
    rank = guess.ranks()
    for name, column in traits.items():
        for level, members in _groups(column):
            inside = members[guess.rows.record]
            truth = guess.truth[inside]
            person = guess.rows.person[inside]
            sides = [len(pd.unique(person[side])) for side in (truth, ~truth)]
            if min(sides) < _FEWEST_OF_A_CLASS:
                continue
            leak, influence = gini(truth, rank[inside])
            observed = np.linalg.norm(np.bincount(person, influence))
            # The observed error of a few people is smallest just when they were luckiest.
            by_chance = np.sqrt((1 / sides[0] + 1 / sides[1]) / 3) * (1 - leak**2)
            error = float(max(observed, by_chance))
            yield _Measured(str(name), level, len(pd.unique(person)), float(leak), error)


def _groups(column: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Each group's name, as it reads after "is", and which records belong to it."""
    codes, spellings = as_spellings(column)
    kind = kind_of(column)
    yield "missing", codes < 0
    if len(spellings) <= (_MOST_CATEGORIES if kind == "text" else _FEW_NUMBERS):
        for code, spelling in enumerate(spellings):
            yield str(spelling).strip(), codes == code
    elif kind == "date":
        days = np.floor(as_numbers(column, kind) / _DAY)
        yield from _ranges(days, _as_date, up_to="{} or earlier", above="after {}")
    elif kind == "number":
        unit = " seconds" if holds(column) == "duration" else ""
        yield from _ranges(
            as_numbers(column),
            lambda number: _as_number(number) + unit,
            up_to="{} or less",
            above="over {}",
        )


def _ranges(
    values: np.ndarray, spell: Callable[[float], str], *, up_to: str, above: str
) -> Iterator[tuple[str, np.ndarray]]:
    """Both ends of a column, in several widths, and the fifths between them."""
    known = values[np.isfinite(values)]
    if not len(known):
        return
    for cut in sorted({_round_cut(known, share) for share in _ENDS}):
        yield up_to.format(spell(cut)), values <= cut
    for low, high in pairwise(sorted({_round_cut(known, share) for share in _FIFTHS})):
        name = f"{above.format(spell(low))} and up to {spell(high)}"
        yield name, (values > low) & (values <= high)
    for cut in sorted({_round_cut(known, 1 - share) for share in _ENDS}):
        yield above.format(spell(cut)), values > cut


def _round_cut(values: np.ndarray, share: float) -> float:
    """A round number near that quantile. It reads well, and is not one person's exact value."""
    shares = [share - _ROUNDING, share, share + _ROUNDING]
    below, cut, above = np.quantile(values, shares, method="lower")
    if below == above:
        return float(cut)
    return round(float(cut), -int(np.floor(np.log10(above - below))))


def _as_number(value: float) -> str:
    return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.12g}"


def _as_date(days: float) -> str:
    return str(np.datetime64(int(days), "D"))
