"""A numeric secret as classes. A release can give away a band of it and leave no trend."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.data.labels import FEWEST_IN_CLASS, Label

_RECORDS_A_STEP = 400  # a narrower band could not be shown to leak little
_FEWEST_STEPS = 3  # so that there is a middle
_MOST_STEPS = 9
_SLICES_A_STEP = 3
_MOST_VALUES = 100  # up to here the numbers may be codes, and each is a slice of its own
_FEWEST_IN_SLICE = 2 * FEWEST_IN_CLASS


@dataclass(frozen=True)
class Bands:
    """A number cut into thin slices, which attackers learn as classes.

    The slices lie in a few steps of equal frequency. A band is a run of steps.
    """

    slices: Label
    step_of_slice: np.ndarray
    lowest: np.ndarray  # of each slice, as is `highest`
    highest: np.ndarray

    @classmethod
    def of(cls, secret: Label, *, scored: int | None = None) -> Self:
        """`scored` is the number of people who will be scored, if that is not everyone."""
        known = pd.Series(secret.values[secret.known])
        steps = step_count(scored or len(known))
        place = (known.rank() - 0.5) / len(known)
        label = _slices(known, place, steps)
        code = pd.factorize(label, sort=True)[0]
        lowest = known.groupby(code).min().to_numpy()
        highest = known.groupby(code).max().to_numpy()
        step_of_slice = (place.groupby(code).mean() * steps).astype(int).to_numpy()
        values = np.full(len(secret), np.nan)
        values[secret.known] = code
        names = tuple(map(_range_name, lowest, highest))
        slices = Label(secret.name, values, names, secret.draws)
        return cls(slices, step_of_slice, lowest, highest)

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each band's name, and which slices are in it. One at the top is the rest of another."""
        for first, end in combinations(np.unique(self.step_of_slice), 2):
            inside = (first <= self.step_of_slice) & (self.step_of_slice < end)
            yield _range_name(self.lowest[inside].min(), self.highest[inside].max()), inside


def step_count(people: int) -> int:
    """Into how many steps a number is cut, if so many people are scored."""
    return int(np.clip(people // _RECORDS_A_STEP, _FEWEST_STEPS, _MOST_STEPS))


def _slices(known: pd.Series, place: pd.Series, steps: int) -> pd.Series:
    """For each record a number that rises from slice to slice."""
    counts = known.map(known.value_counts())
    if known.nunique() <= _MOST_VALUES and counts.median() >= _FEWEST_IN_SLICE:
        return known
    per_step = int(np.clip(len(known) // steps // _FEWEST_IN_SLICE, 1, _SLICES_A_STEP))
    order = np.argsort(known.to_numpy(), kind="stable")
    quantile = (place * steps * per_step).astype(int).to_numpy()[order]
    # A common value is a slice of its own, for it may be one code among many.
    common = counts >= max(len(known) / _MOST_VALUES, _FEWEST_IN_SLICE)
    own = np.where(common, known.rank(method="dense"), 0)[order]
    changes = (np.diff(quantile, prepend=0) != 0) | (np.diff(own, prepend=0) != 0)
    return pd.Series(np.cumsum(changes)[np.argsort(order)])


def _range_name(low: float, high: float) -> str:
    """Three digits, so that the ends of a band are nobody's exact value."""
    ends = [np.format_float_positional(end, 3, fractional=False, trim="-") for end in (low, high)]
    if ends[0] == ends[1]:
        ends = [f"{end:.10g}" for end in (low, high)]
    return f"{low:.10g}" if low == high else " to ".join(ends)
