"""Values that stand for "none" among amounts and dates, such as −999 and 9999-12-31."""

import re

import numpy as np

from drip_tf.limits import FEWEST_PEOPLE

# A day outside these years is taken for a sentinel.
FIRST_YEAR = 1800
LAST_YEAR = 2200

# What databases and spreadsheets write for "no date", besides days outside the years above.
_EPOCHS = np.array(["1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"], "datetime64[s]")
_FILLER = re.compile(r"-?9+[6-9]?(\.9+)?|-?(7{2,}|8{2,})|-[1-9]|-?32767|-32768|65535|99991231")
_HUGE = 2.0**31 - 1  # from here on lie the limits of types, and fill values such as 9.97e36

# A sentinel lies further from the other values than this share of their range. A top code, such as
# 99 hours a week beside 98, is a quantity.
_LEAST_DISTANCE = 0.25


def is_filler(number: float) -> bool:
    return bool(_FILLER.fullmatch(f"{number:.15g}"))


def date_sentinels(seconds: np.ndarray) -> list[float]:
    """Common dates in absurd years, and the first or last one if it is a stock day far away."""
    distinct, counts = np.unique(seconds[np.isfinite(seconds)], return_counts=True)
    moments = distinct.astype("int64").astype("datetime64[s]")
    years = moments.astype("datetime64[Y]").astype("int64") + 1970
    absurd = (years < FIRST_YEAR) | (years >= LAST_YEAR)
    stock = np.isin(moments, _EPOCHS) | np.isin(years, (2099, 2100, 2199))
    found = absurd | _set_apart(distinct, stock & ~absurd, ~stock & ~absurd)
    return distinct[found & (counts >= FEWEST_PEOPLE)].tolist()


def number_sentinels(numbers: np.ndarray) -> list[float]:
    """Common fillers that lie far outside the other values, or are the only negative ones."""
    distinct, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    common = counts >= FEWEST_PEOPLE

    filler = np.zeros(len(distinct), dtype=bool)
    for index in np.flatnonzero(common):
        filler[index] = is_filler(distinct[index]) or abs(distinct[index]) >= _HUGE
    found = _set_apart(distinct, filler, ~filler)
    ordinary = distinct[~filler]
    # −1 beside 0, 1, 2 ... 400 means "never". Beside 0 and 1 alone it is a quantity.
    if len(ordinary) > 10 and ordinary[0] >= 0 and 0 < (distinct < 0).sum() <= 2:
        found |= distinct < 0
    return distinct[found].tolist()


def _set_apart(distinct: np.ndarray, suspect: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Which suspects lie well outside the ordinary values, with nothing in between."""
    if ordinary.sum() < 3:
        return np.zeros(len(distinct), dtype=bool)
    low, high = distinct[ordinary][[0, -1]]
    # The scale 1, 2, ... 9 runs on through its fillers, so they widen the range one by one.
    margin = max(_LEAST_DISTANCE * (high - low), np.median(np.diff(distinct[ordinary])))
    for value in distinct[distinct > high]:
        high = value if value <= high + margin else high
    for value in distinct[distinct < low][::-1]:
        low = value if value >= low - margin else low
    return suspect & ((distinct < low) | (distinct > high))
