"""The search for columns of numbers that are nearly a weighted sum of others."""

from collections.abc import Container, Hashable, Iterator, Sequence

import numpy as np

from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn

_SAMPLE_ROWS = 2_000  # on which sets are sought. A rule is then checked on all rows.
_WINDOW = 200  # columns that are searched together
_MOST_GAP_PATTERNS = 20  # each needs a search of its own, among the rows that have those cells

# A rule may be off by its columns' rounding, if that is under this share of each term's spread.
# Coarser columns would fit by being merely similar.
ROUNDING_SHARE = 0.05

_CLEAR_WEIGHT = 5  # standard errors, which rounding noise does not reach
_EXACT_FIT = 1e-6  # of a column's spread: what is left is the rounding of float32
_LARGEST_EXACT = 2.0**53  # beyond it a float drops units, so no rule can be checked


def dependent_sets(
    numeric: Sequence[TrainingColumn], explained: Container[Hashable]
) -> Iterator[list[TrainingColumn]]:
    """The last of each set follows from the others. The caller may add to `explained` meanwhile."""
    for start in range(0, max(len(numeric) - _WINDOW // 2, 1), _WINDOW // 2):
        for members, rows in _complete_blocks(numeric[start : start + _WINDOW]):
            members = [column for column in members if column.name not in explained]
            yield from _sets_in_block(members, rows)


def is_measure(column: TrainingColumn) -> bool:
    if column.field.kind == "text":
        return False
    return bool(np.nanmax(np.abs(column.quantities)) < _LARGEST_EXACT)


def _complete_blocks(
    columns: Sequence[TrainingColumn],
) -> Iterator[tuple[list[TrainingColumn], np.ndarray]]:
    """Sets of columns, each with a sample of the rows in which none of them has a gap."""
    known = [~np.isnan(column.quantities) for column in columns]
    patterns = {mask.tobytes(): mask for mask in known}
    masks = sorted(patterns.values(), key=lambda mask: -mask.sum())[:_MOST_GAP_PATTERNS]
    # Gaps scattered over many columns: add one pattern after another while rows remain.
    for mask in np.logical_and.accumulate(masks)[1:] if masks else ():
        if mask.tobytes() not in patterns:
            masks.append(mask)
    for mask in masks:
        rows = np.flatnonzero(mask)
        rows = rows[:: max(len(rows) // _SAMPLE_ROWS, 1)]
        if len(rows) >= 2 * LEAST_EXPECTED:
            pairs = zip(columns, known, strict=True)
            yield [column for column, has_cell in pairs if has_cell[rows].all()], rows


def _sets_in_block(
    columns: Sequence[TrainingColumn], rows: np.ndarray
) -> Iterator[list[TrainingColumn]]:
    """Each column that earlier ones explain, after those that it needs (by Gram-Schmidt)."""
    # With nearly as many columns as rows, any column would be explained.
    capacity = min(len(rows) // 2, len(columns))
    directions = np.zeros((capacity, len(rows)))
    loadings = np.zeros((capacity, capacity))
    basis: list[TrainingColumn] = []
    for column in columns:
        values = column.quantities[rows]
        if np.ptp(values) == 0:
            continue
        values = values - values.mean()
        values /= np.linalg.norm(values)
        size = len(basis)
        projection = directions[:size] @ values
        rest = values - projection @ directions[:size]
        unexplained = np.linalg.norm(rest)
        if unexplained < ROUNDING_SHARE / 2:
            weights = np.linalg.solve(loadings[:size, :size], projection)
            # Rounding noise gives every column a small weight, which shrinks with more rows.
            errors = np.linalg.norm(np.linalg.inv(loadings[:size, :size]), axis=1)
            noise = errors * max(unexplained, 1e-12) / np.sqrt(len(rows) - size)
            needed = np.flatnonzero(np.abs(weights) > _CLEAR_WEIGHT * noise)
            yield [*(basis[index] for index in needed), column]
        # A column that is nearly explained may still be a part of a later sum.
        if unexplained > _EXACT_FIT and size < capacity:
            directions[size] = rest / unexplained
            loadings[: size + 1, size] = [*projection, unexplained]
            basis.append(column)
