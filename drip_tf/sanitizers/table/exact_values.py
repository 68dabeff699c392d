"""What a number tells beyond its bin. A sanitizer sees bins, and cannot hide that by itself.

Such a column is blurred: each of its values is drawn anew within its bin.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from drip_tf.auditing import column_leaks
from drip_tf.auditing.features.attack import AttackFeatures
from drip_tf.data.labels import Label
from drip_tf.sanitizers.table import values
from drip_tf.sanitizers.table.bins import Bins
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.parts import FEWEST_FOR_AUDIT
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.task import Labelled

_SMALLEST_GAIN = 0.05  # in the leak, that counts as telling
_CHANCE = 3.0  # standard errors that luck can add, among so many columns and views
_ALLOWANCE = 0.4  # the correlation with a secret that all exact values may have, at λ1 = 1
_BANDS = 4  # of a secret that is a number
_MOST_CLASSES = 30
_MOST_ROWS = 50_000
_MODULI = (2, 3, 5, 10, 100)


def blur_telling_numbers(schema: Schema, rows: Labelled) -> Schema:
    """Blur the columns whose exact values, like a survey weight's, tell more than their ranks."""
    frame = rows.frame
    candidates = [column for column in _numbers(schema) if column.bins and column.bins.smooth.any()]
    if len(frame) < FEWEST_FOR_AUDIT or not candidates:
        return schema
    exact = frame[[column.name for column in candidates]]
    unused_noise = np.zeros(len(frame))
    ranks = {
        column.name: column.encode(exact[column.name], unused_noise).rank for column in candidates
    }
    coarse = pd.DataFrame(ranks).round(1)
    margin = _SMALLEST_GAIN + _CHANCE / len(frame) ** 0.5
    telling = set()
    for secret in rows.secrets:
        if secret.known.sum() < FEWEST_FOR_AUDIT // 2:
            continue
        by_value = column_leaks(exact, secret, groups=rows.people)
        by_rank = column_leaks(coarse, secret, groups=rows.people)
        telling |= {name for name in exact if by_value[name] > by_rank[name] + margin}
    return _blurred(schema, telling)


def told_within_bins(
    schema: Schema, rows: Labelled, *, ranks_seen: bool = False
) -> dict[Hashable, float]:
    """For each number, the share of a secret's variance that it explains beyond its bin.

    A sanitizer that has `ranks_seen` hides by itself what a number's place in its bin tells.
    """
    chosen = np.arange(len(rows.frame))
    if rows.people is not None:
        chosen = np.sort(np.unique(rows.people, return_index=True)[1])
    chosen = chosen[:_MOST_ROWS]
    indicators = np.hstack([_indicators(secret[chosen]) for secret in rows.secrets])
    told = {}
    for column in _numbers(schema):
        cells = column.encode(rows.frame[column.name].iloc[chosen], np.zeros(len(chosen)))
        assert column.bins is not None and cells.number is not None
        known = ~np.isnan(cells.number)
        if not known.any():
            continue
        level = cells.level[known]
        rank = cells.rank[known]
        seen = level
        if ranks_seen:
            # Both rise with the number, so the sum tells apart whatever either does.
            seen = level + np.unique(rank.round(1), return_inverse=True)[1]
        surprises = indicators[known] - _group_means(seen, indicators[known])
        views = list(_views(column, column.bins, cells.number[known], level, rank))
        if column.form == "large":
            views += _last_digits(rows.frame[column.name].iloc[chosen[known]])
        told[column.name] = max(_explained(view, surprises) for view in views) / len(chosen)
    if told:
        # A duration or a fee lies between two columns, and goes only when both are blurred.
        secrets = [secret[chosen] for secret in rows.secrets]
        together = AttackFeatures(rows.frame[list(told)].iloc[chosen], secrets).telling_together
        told |= dict.fromkeys(together, 1.0)
    return told


def blur_for(schema: Schema, told: dict[Hashable, float], lambda1: float) -> Schema:
    """Keep the exact values that tell the least, for as much as this λ1 allows."""
    names = sorted(told, key=told.__getitem__)
    running = np.sqrt(np.cumsum([told[name] for name in names]))
    over = lambda1 * running > _ALLOWANCE
    return _blurred(schema, [name for name, blur in zip(names, over, strict=True) if blur])


def _numbers(schema: Schema) -> list[Column]:
    """The columns that can be released with their exact values."""
    sanitized = [column for column in schema.inputs if column.role == "sanitized"]
    return [column for column in sanitized if column.bins is not None and not column.blurred]


def _blurred(schema: Schema, names: Iterable[Hashable]) -> Schema:
    chosen = set(names)
    columns = [replace(c, blurred=True) if c.name in chosen else c for c in schema.columns]
    return replace(schema, columns=tuple(columns))


def _indicators(secret: Label) -> np.ndarray:
    """(rows, questions) about the secret, standardised, and 0 where it is unknown."""
    if secret.classes is None:
        rank = pd.Series(secret.values).rank(pct=True).to_numpy()
        band = np.ceil(rank * _BANDS)
        answers = np.column_stack([rank, band[:, None] == np.arange(1, _BANDS + 1)])
    else:
        answers = secret.values[:, None] == secret.scored_classes()[:_MOST_CLASSES]
    standard = np.zeros(answers.shape)
    known = answers[secret.known].astype(float)
    if len(known):
        standard[secret.known] = (known - known.mean(axis=0)) / (known.std(axis=0) + 1e-9)
    return standard


def _views(
    column: Column, bins: Bins, number: np.ndarray, level: np.ndarray, rank: np.ndarray
) -> Iterator[np.ndarray]:
    """Ways to group the numbers that bins do not show."""
    yield number
    low, width = bins.rank_range
    upper_half = rank > (low + width / 2)[level]
    yield upper_half
    yield 2 * level + upper_half
    if column.kind == "date" or column.compact:
        unit = values.DAY if column.compact else column.unit
        yield from _calendar(number * unit)
        return
    with np.errstate(over="ignore", invalid="ignore"):
        is_round = [np.round(number, decimals) == number for decimals in range(-6, 7)]
    yield np.sum(is_round, axis=0)
    if bins.decimals is not None:
        steps = np.round(number * 10.0**bins.decimals)
        yield from (steps % modulus for modulus in _MODULI)


def _last_digits(cells: pd.Series) -> list[np.ndarray]:
    """Of whole numbers that are too large for a float to have them."""
    wholes = np.array([int(cell) for cell in cells], dtype=object)
    return [(wholes % modulus).astype(int) for modulus in _MODULI]


def _calendar(microseconds: np.ndarray) -> Iterator[np.ndarray]:
    yield microseconds % values.SECOND == 0
    yield microseconds // values.SECOND % 60
    yield microseconds // values.MINUTE % 60
    yield microseconds // (60 * values.MINUTE) % 24
    days = (microseconds // values.DAY).astype("int64")
    yield days % 7
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    yield months.astype("int64") % 12
    yield days - months.astype("datetime64[D]").astype("int64")


def _explained(view: np.ndarray, surprises: np.ndarray) -> float:
    """The sum of squares that groups of equal `view` explain, less what luck could.

    Only products of two different rows count, so a group of one explains nothing.
    """
    _, group, sizes = np.unique(view, return_inverse=True, return_counts=True)
    partners = np.maximum(sizes - 1, 1)[:, None]
    sums = _group_sums(group, surprises)
    squares = _group_sums(group, surprises**2)
    explained = ((sums**2 - squares) / partners).sum(axis=0)
    variance = (2 * (squares**2 - _group_sums(group, surprises**4)) / partners**2).sum(axis=0)
    beyond_luck = explained - _CHANCE * np.sqrt(np.maximum(variance, 0))
    return float(beyond_luck.max(initial=0))


def _group_sums(group: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(group, column) for column in columns.T])


def _group_means(group: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each row's group's mean."""
    return _group_sums(group, columns)[group] / np.bincount(group)[group, None]
