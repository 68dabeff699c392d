"""Tracing a sanitized table back to its raw rows: row by row, or by its rare combinations."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from drip_tf.auditing.probes import USUAL_QUANTILE, resemble_their_own, too_many_matches

_MOST_COLUMNS = 24  # those with the most values, which tell rows apart best

# A probe is a released row that is compared with every raw row, so a long table gets fewer.
_MOST_COMPARISONS = 10_000_000
_FEWEST_PROBES = 100
_MOST_PROBES = 400

# In nats. Where raw rows have many twins the usual lead is 0, and any lead would count as clear.
_LEAST_LEAD = 1.0
# A probe whose own raw row is among the closest 1%, or the closest two, has not moved.
_OWN_ROW_SHARE = 0.01
_OWN_ROW_RANK = 2

# Rare combinations must recur half as often again as by chance, since that is only estimated.
_CHANCE_MARGIN = 1.5
_CLEAR_EXCESS = 5  # standard errors. Up to 300 sets of columns are tried, so 3 would be too few.
_VARIANCE_FLOOR = 10  # keeps a handful of hits from looking clear


class ColumnPair(NamedTuple):
    """One column on both sides, as numbers."""

    raw: np.ndarray
    released: np.ndarray
    ordered: bool  # whether the numbers are amounts, and not the codes of categories

    def distinct_values(self) -> int:
        return len(pd.unique(self.raw))


class Trace(NamedTuple):
    moved: bool  # many released rows clearly come from another raw row
    related: bool  # released rows resemble their own raw rows


class _Spans(NamedTuple):
    """Where each of some values lies among a column's raw values."""

    start: np.ndarray  # the share of raw rows under it
    end: np.ndarray  # the share of raw rows under it or equal to it


class _RankedColumn(NamedTuple):
    raw: _Spans
    released: _Spans
    ordered: bool


def trace_rows(columns: list[ColumnPair]) -> Trace:
    """Look for the raw row that each of some released rows is closest to.

    A match is clear if the closest raw row leads the next by more than a raw row's closest
    neighbour usually does.
    """
    rows = len(columns[0].raw)
    ranked = [_ranked(column) for column in _most_telling(columns)]
    probes = _choose_probes(rows)
    usual_lead = np.zeros(len(probes))
    lead = np.zeros(len(probes))
    closest = np.zeros(len(probes), int)
    share_closer = np.zeros(len(probes))  # of the raw rows, than the probe's own
    for index, row in enumerate(probes):
        to_neighbours = _closeness(ranked, row, released=False)
        to_neighbours[row] = -np.inf
        usual_lead[index] = _lead(to_neighbours)

        to_raw_rows = _closeness(ranked, row, released=True)
        lead[index] = _lead(to_raw_rows)
        closest[index] = np.argmax(to_raw_rows)
        to_own = to_raw_rows[row]
        share_closer[index] = np.mean(to_raw_rows > to_own) + np.mean(to_raw_rows == to_own) / 2

    is_clear = lead > max(np.quantile(usual_lead, USUAL_QUANTILE), _LEAST_LEAD)
    far_from_own = share_closer > max(_OWN_ROW_SHARE, _OWN_ROW_RANK / rows)
    matches = is_clear & far_from_own
    # Moved rows match one raw row each. Rows that were drawn towards the middle all match a few.
    matches[matches] = ~pd.Series(closest[matches]).duplicated().to_numpy()
    return Trace(moved=too_many_matches(matches), related=resemble_their_own(share_closer))


def _most_telling(columns: list[ColumnPair]) -> list[ColumnPair]:
    return sorted(columns, key=ColumnPair.distinct_values, reverse=True)[:_MOST_COLUMNS]


def _choose_probes(rows: int) -> np.ndarray:
    affordable = int(np.clip(_MOST_COMPARISONS // rows, _FEWEST_PROBES, _MOST_PROBES))
    return np.random.default_rng(0).choice(rows, min(rows, affordable), replace=False)


def _ranked(column: ColumnPair) -> _RankedColumn:
    ascending = np.sort(column.raw)

    def spans(values: np.ndarray) -> _Spans:
        start = np.searchsorted(ascending, values, "left") / len(ascending)
        end = np.searchsorted(ascending, values, "right") / len(ascending)
        return _Spans(start.astype(np.float32), end.astype(np.float32))

    return _RankedColumn(spans(column.raw), spans(column.released), column.ordered)


def _closeness(columns: list[_RankedColumn], row: int, *, released: bool) -> np.ndarray:
    """How close each raw row is to one raw or released row.

    It is the surprise, −log p, that a row lies so close by chance, summed over the columns.
    """
    total = np.zeros(len(columns[0].raw.start), dtype=np.float32)
    for column in columns:
        side = column.released if released else column.raw
        start = side.start[row]
        end = side.end[row]
        if column.ordered:
            share_between = np.maximum(column.raw.end, end) - np.minimum(column.raw.start, start)
            total -= np.log(share_between)
        elif end > start:  # some raw row has this category
            same_category = column.raw.start == start
            total -= np.where(same_category, np.log(end - start), 0)
    return total


def _lead(closeness: np.ndarray) -> float:
    """How far the closest row is ahead of the next."""
    runner_up, closest = np.partition(closeness, -2)[-2:]
    return closest - runner_up


def singles_recur(columns: list[ColumnPair]) -> bool:
    """Whether the release has far more of the raw rows' singles than other records would.

    A single is a combination of values that one raw row alone has. Singles show where a release
    came from even if too much has changed to trace any one row. Which columns a sanitizer mostly
    keeps is unknown, so they are added one by one, the most telling first.
    """
    generator = np.random.default_rng(0)
    remaining = [_stacked_codes(column, generator) for column in _most_telling(columns)]
    combination = np.zeros_like(remaining[0])
    while remaining:
        excesses = [_excess_of_singles(_combined(combination, codes)) for codes in remaining]
        if max(excesses) > _CLEAR_EXCESS:
            return True
        best = remaining.pop(int(np.argmax(excesses)))
        combination = _combined(combination, best)
    return False


def _stacked_codes(column: ColumnPair, generator: np.random.Generator) -> np.ndarray:
    """One code for each value: of the raw rows, then the released ones, then those shuffled."""
    shuffled = generator.permutation(column.released)
    values = np.concatenate([column.raw, column.released, shuffled])
    return pd.factorize(values, use_na_sentinel=False)[0]


def _combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One code for each pair of codes. No code is as large as the array is long."""
    return pd.factorize(first * len(second) + second)[0]


def _excess_of_singles(codes: np.ndarray) -> float:
    """By how many standard errors the release hits more singles than chance explains."""
    raw, released, shuffled = np.split(codes, 3)
    raw_counts = np.bincount(raw, minlength=codes.max() + 1)
    is_single = raw_counts == 1
    hits = np.count_nonzero(is_single[np.unique(released)])

    # Other records would hit twice as many singles as the raw rows have pairs (Good, 1953).
    hits_by_other_records = 2 * np.count_nonzero(raw_counts == 2)
    # A tool that shuffles each column on its own hits singles too, and has not moved any row.
    hits_by_shuffled_columns = np.count_nonzero(is_single[np.unique(shuffled)])
    chance = max(hits_by_other_records, hits_by_shuffled_columns)

    # A count's variance is its mean. The doubling and the margin widen that of `chance` fourfold.
    variance = hits + 4 * chance + _VARIANCE_FLOOR
    return (hits - _CHANCE_MARGIN * chance) / np.sqrt(variance)
