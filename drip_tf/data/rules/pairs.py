"""Values of two columns that never meet: a label and its code, gaps that go together, and more."""

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drip_tf.data.rules.fields import Field, Measures
from drip_tf.data.rules.rule import RepairChoice, Rule
from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn, column_pairs, least_expected

_BARRED = 10_000  # a cost above any count of broken rules
_LEAST_COVERED = 0.95  # of the rows, for a column to be derived: rare values are not stored


class Move(NamedTuple):
    """For each row, the best other value of one column, and how many rules would then break."""

    values: np.ndarray
    cost: np.ndarray


@dataclass(frozen=True)
class Pair(Rule):
    """Some levels of the first field never meet some of the second. Repairs prefer the second."""

    @cached_property
    def forbidden(self) -> np.ndarray:
        """(levels of the first field, levels of the second)."""
        raise NotImplementedError

    def broken(self, rows: Measures) -> np.ndarray:
        first, second = self.fields
        return self.forbidden[first.level(rows[first.name]), second.level(rows[second.name])]

    def broken_at(self, levels: Mapping[Hashable, np.ndarray]) -> np.ndarray:
        """`broken`, for rows whose levels are already known."""
        first, second = self.names
        return self.forbidden[levels[first], levels[second]]

    def barred_levels(self, field: Field, rows: Measures) -> np.ndarray:
        """(rows, levels): those of `field` that each row's other cell rules out."""
        first, second = self.fields
        if field.name == second.name:
            return self.forbidden[first.level(rows[first.name])]
        return self.forbidden.T[second.level(rows[second.name])]

    def repair(self, rows: Measures, choice: RepairChoice) -> Measures:
        free = [field for field in self.fields if field.name not in choice.fixed]
        moves = [self._best_move(field, rows, choice) for field in free]
        if len(free) == 1:
            return {free[0].name: moves[0].values}
        first, second = moves
        move_first = (first.cost < second.cost) ^ choice.stuck
        move_first = (move_first & (first.cost < _BARRED)) | (second.cost >= _BARRED)
        first_name, second_name = self.names
        return {
            first_name: np.where(move_first, first.values, rows[first_name]),
            second_name: np.where(move_first, rows[second_name], second.values),
        }

    def _best_move(self, field: Field, rows: Measures, choice: RepairChoice) -> Move:
        """Of the levels that keep this rule, one that breaks the fewest others."""
        cells = rows[field.name]
        shares = np.array(field.shares, dtype="float32")
        cost = np.zeros((len(cells), field.levels), dtype="int16")
        for rule in choice.rules_of[field.name]:
            # A rule of another kind will most likely break, whichever level is taken.
            cost += rule.barred_levels(field, rows) if isinstance(rule, Pair) else 1
        cost[choice.stuck] = 0
        cost[self.barred_levels(field, rows) | (shares == 0)] = _BARRED
        least = cost.min(axis=1)
        candidates = cost == least[:, None]

        running_share = np.cumsum(candidates * shares, axis=1)
        drawn = running_share[:, -1] * choice.uniform
        level = (running_share > drawn[:, None]).argmax(axis=1)
        if field.kind != "text":
            level = np.where(choice.stuck, level, _nearest(field, cells, candidates, level))
        return Move(np.where(least < _BARRED, field.level_values[level], cells), least)


def _nearest(
    field: Field, cells: np.ndarray, candidates: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """The candidate level closest to each cell. Gaps and sentinels are close to nothing."""
    quantities = np.where(field.is_quantity(cells), cells, np.nan)
    distance = np.abs(quantities[:, None] - field.level_values)
    comparable = candidates & field.is_quantity(field.level_values) & ~np.isnan(distance)
    nearest = np.where(comparable, distance, np.inf).argmin(axis=1)
    return np.where(comparable.any(axis=1), nearest, otherwise)


@dataclass(frozen=True)
class Follows(Pair):
    """The second column follows from the first."""

    targets: tuple[int | None, ...]  # for each level of the first, the second's, if it is known

    @cached_property
    def forbidden(self) -> np.ndarray:
        forbidden = np.zeros([field.levels for field in self.fields], dtype=bool)
        for level, target in enumerate(self.targets):
            if target is not None:
                forbidden[level] = True
                forbidden[level, target] = False
        return forbidden

    def derivable(self, candidates: Container[Hashable]) -> Hashable | None:
        shares = zip(self.fields[0].shares, self.targets, strict=True)
        covered = sum(share for share, target in shares if target is not None)
        return self.names[1] if self.names[1] in candidates and covered >= _LEAST_COVERED else None

    def derive(self, rows: Measures, name: Hashable) -> np.ndarray:
        source, target = self.fields
        level = self._target_levels[source.level(rows[source.name])]
        return np.where(level < 0, rows[name], target.level_values[level])

    @cached_property
    def _target_levels(self) -> np.ndarray:
        return np.array([-1 if target is None else target for target in self.targets])

    def describe(self) -> str:
        source, target = self.names
        return f"{target} follows from {source}."


@dataclass(frozen=True)
class Never(Pair):
    """Levels that never meet, though chance would have them meet often."""

    levels: tuple[tuple[int, ...], ...]  # for each level of the first, those that it never meets

    @cached_property
    def forbidden(self) -> np.ndarray:
        forbidden = np.zeros([field.levels for field in self.fields], dtype=bool)
        for level, others in enumerate(self.levels):
            forbidden[level, list(others)] = True
        return forbidden

    def describe(self) -> str:
        first, second = self.fields
        if self.forbidden[-1, :-1].all() and self.forbidden[:-1, -1].all():
            sentence = f"{first.name} and {second.name} are empty in the same rows"
            more = self.forbidden[:-1, :-1].any()
            return sentence + (", and some of their values never meet." if more else ".")
        chance = np.outer(first.shares, second.shares) * self.forbidden
        level, other = np.unravel_index(chance.argmax(), chance.shape)
        sentence = (
            f"{first.name} is never {first.spell(int(level))} "
            f"when {second.name} is {second.spell(int(other))}"
        )
        further = np.count_nonzero(chance) - 1
        if further < 1:
            return f"{sentence}."
        pairs = "other pair of their values never meets"
        if further > 1:
            pairs = "other pairs of their values never meet"
        return f"{sentence}, and {further} {pairs}."


def learn_pairs(
    columns: Sequence[TrainingColumn], settled: set[frozenset[Hashable]], bands: Sequence[Follows]
) -> Iterator[Pair]:
    """`bands`, and then what else holds, but for the pairs of names in `settled`."""
    yield from bands
    band_of = {frozenset(rule.names): rule for rule in bands}
    columns = [column for column in columns if np.count_nonzero(column.counts) > 1]
    if not columns:
        return
    pools = [_pools(column) for column in columns]
    repeats_gaps = _repeats_gaps(columns)
    for i, j in column_pairs(len(columns), len(columns[0].cells)):
        first = columns[i]
        second = columns[j]
        names = frozenset((first.name, second.name))
        if names in settled:
            continue
        shape = (first.field.levels, second.field.levels)
        joint_levels = first.levels * shape[1] + second.levels
        seen = np.bincount(joint_levels, minlength=shape[0] * shape[1]).reshape(shape)
        follows = band_of.get(names)
        if follows is None:
            follows = _follows(first, second, seen) or _follows(second, first, seen.T)
            if follows:
                yield follows
        forbidden = _never_meet(seen, pools[i], pools[j], least_expected(first, second))
        if follows:
            covered = follows.forbidden if follows.names[0] == first.name else follows.forbidden.T
            forbidden &= ~covered & np.outer(first.counts, second.counts).astype(bool)
        elif repeats_gaps[i] and seen[-1, -1] == first.counts[-1] == second.counts[-1]:
            # Both are tied to the first column with these gaps, which says it all.
            forbidden[-1] = forbidden[:, -1] = False
        if forbidden.any():
            levels = tuple(tuple(np.flatnonzero(row).tolist()) for row in forbidden)
            yield Never((first.field, second.field), levels)


def _repeats_gaps(columns: Sequence[TrainingColumn]) -> list[bool]:
    """Whether each column has gaps in just the rows where an earlier column has them."""
    repeats = []
    known_patterns = set()
    for column in columns:
        pattern = np.packbits(np.isnan(column.cells)).tobytes()
        repeats.append(pattern in known_patterns and column.counts[-1] > 0)
        known_patterns.add(pattern)
    return repeats


def _pools(column: TrainingColumn) -> np.ndarray:
    """(pools, levels): the sets of levels that a rule may speak of.

    Each is a listed value, a range, the gap, any value at all, or any but the commonest. The last
    finds that nobody has both a gain and a loss, though each amount is too rare to show it.
    """
    field = column.field
    listed = len(field.values)
    alone = np.eye(field.levels, dtype=bool)
    filled = ~alone[-1]
    pools = [*alone[: -1 if field.cuts else listed], alone[-1], filled]
    if listed and field.kind != "text":
        pools.append(filled & ~alone[column.counts[:listed].argmax()])
    stacked = np.array(pools, dtype="float64")
    return stacked[stacked @ column.counts >= LEAST_EXPECTED]


def _never_meet(
    seen: np.ndarray, first_pools: np.ndarray, second_pools: np.ndarray, often: float
) -> np.ndarray:
    first_sizes = first_pools @ seen.sum(axis=1)
    second_sizes = second_pools @ seen.sum(axis=0)
    expected_often = np.outer(first_sizes, second_sizes) >= often * seen.sum()
    never = expected_often & (first_pools @ seen @ second_pools.T == 0)
    if not never.any():
        return np.zeros(seen.shape, dtype=bool)
    return first_pools.T @ never @ second_pools > 0


def _follows(source: TrainingColumn, target: TrainingColumn, seen: np.ndarray) -> Follows | None:
    """The rule that each listed value of `source` has one value of `target`, if it holds."""
    listed = len(source.field.values)
    if listed < 2 or np.count_nonzero(seen[:listed]) > listed:
        return None
    counts = source.counts[:listed]
    targets = seen[:listed].argmax(axis=1)
    can_be_named = (targets < len(target.field.values)) | (targets == target.field.gap_level)
    if not can_be_named.all() or counts.sum() < source.counts[:-1].sum() / 2:
        return None
    # A value's first row sets its target. Each further row could have contradicted it.
    chance_to_differ = 1 - target.counts[targets] / len(target.cells)
    expected_breaks = (counts - source.repeats) @ chance_to_differ
    if expected_breaks < least_expected(source, target) or len(set(targets)) < 2:
        return None
    ranges = (None,) * (source.field.gap_level - listed)
    return Follows((source.field, target.field), (*targets.tolist(), *ranges, None))
