"""One-hot groups: flags of which exactly one, or at most one, is set in each row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from drip_tf.data.columns.base import UNKNOWN
from drip_tf.data.rules.fields import Field, Measures
from drip_tf.data.rules.rule import RepairChoice, Rule
from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn
from drip_tf.names import listing

_SPELLINGS = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"))  # off and on
_PREFIX = re.compile(r"(.+?)[_=:. ]")
_LOOK_AHEAD = 200  # flags past a group's last member that may still join it

# In a group that may be empty, each flag must itself be expected to clash this often. A rare flag
# would otherwise join any group by luck.
_LEAST_CLASHES = 5


@dataclass(frozen=True)
class OneHot(Rule):
    off: tuple[float, ...]  # each field's float for "not set"
    on: tuple[float, ...]
    weights: tuple[float, ...]  # how often each is set
    exactly: bool

    def broken(self, rows: Measures) -> np.ndarray:
        count: np.ndarray | int = 0
        complete: np.ndarray | bool = True
        for name, off, on in zip(self.names, self.off, self.on, strict=True):
            count = count + (rows[name] == on)
            complete = complete & ((rows[name] == on) | (rows[name] == off))
        lacks_one = (count == 0) & complete & self.exactly
        return np.asarray((count > 1) | lacks_one)

    def repair(self, rows: Measures, choice: RepairChoice) -> Measures:
        """One of the set flags stays, or one is set, drawn by how often each is."""
        cells = np.column_stack([rows[name] for name in self.names])
        is_set = cells == self.on
        free = np.array([name not in choice.fixed for name in self.names])
        draws_anew = ~is_set.any(axis=1) | choice.stuck
        candidates = (is_set | draws_anew[:, None]) & free
        running_weight = np.cumsum(candidates * self.weights, axis=1)
        drawn = running_weight[:, -1] * choice.uniform
        chosen = (running_weight > drawn[:, None]).argmax(axis=1)
        chosen[(is_set & ~free).any(axis=1)] = -1

        repaired = np.where(is_set, self.off, cells)
        repaired = np.where(np.arange(len(free)) == chosen[:, None], self.on, repaired)
        return {self.names[index]: repaired[:, index] for index in np.flatnonzero(free)}

    def describe(self) -> str:
        return f"{'Exactly' if self.exactly else 'At most'} one of {listing(self.names)} is set."


@dataclass(frozen=True, eq=False)
class _Flag:
    field: Field
    off: float
    on: float
    set_rows: int  # a bit for each row
    known_rows: int


def learn_one_hots(columns: Sequence[TrainingColumn]) -> Iterator[OneHot]:
    """Flags that share a prefix are tried first, then all that are left, in the table's order."""
    flags = [flag for flag in map(_as_flag, columns) if flag]
    by_prefix: dict[str, list[_Flag]] = {}
    for flag in flags:
        if prefix := _PREFIX.match(str(flag.field.name)):
            by_prefix.setdefault(prefix[1], []).append(flag)
    grouped: set[_Flag] = set()
    for family in [*by_prefix.values(), flags]:
        for start, flag in enumerate(family):
            if flag in grouped:
                continue
            group = _exclusive_run([other for other in family[start:] if other not in grouped])
            if family is flags and not _always_one(group):
                group = _without_lucky_members(group)
            if _beyond_chance(group):
                grouped.update(group)
                yield _as_rule(group)


def _as_flag(column: TrainingColumn) -> _Flag | None:
    field = column.field
    states = (0.0, 1.0) if field.kind == "number" else None
    for off_word, on_word in _SPELLINGS:
        if off_word in field.places and set(field.places) <= {off_word, on_word}:
            # A word that too few rows have is not stored, so it reads as unknown.
            states = (field.places[off_word], field.places.get(on_word, UNKNOWN))
    if states is None:
        return None
    off, on = states
    known = ~np.isnan(column.cells)
    if not np.isin(column.cells[known], states).all():
        return None
    return _Flag(field, off, on, _bits(column.cells == on), _bits(known))


def _bits(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask).tobytes())


def _exclusive_run(flags: Sequence[_Flag]) -> list[_Flag]:
    """The first flag, and each later one that is never set together with those before it."""
    group = []
    taken_rows = 0
    last_member = 0
    for index, flag in enumerate(flags):
        if index > last_member + _LOOK_AHEAD:
            break
        if not flag.set_rows & taken_rows:
            group.append(flag)
            taken_rows |= flag.set_rows
            last_member = index
    return group


def _always_one(group: Sequence[_Flag]) -> bool:
    unset_rows = group[0].known_rows
    for flag in group:
        unset_rows &= flag.known_rows & ~flag.set_rows
    return unset_rows == 0


def _shares(group: Sequence[_Flag]) -> tuple[np.ndarray, int]:
    """How often each flag is set among the rows that have them all, and how many rows do."""
    complete_rows = group[0].known_rows
    for flag in group:
        complete_rows &= flag.known_rows
    counts = np.array([(flag.set_rows & complete_rows).bit_count() for flag in group])
    rows = complete_rows.bit_count()
    return counts / max(rows, 1), rows


def _without_lucky_members(group: list[_Flag]) -> list[_Flag]:
    shares, rows = _shares(group)
    clashes = rows * shares * (shares.sum() - shares)
    return [flag for flag, count in zip(group, clashes, strict=True) if count >= _LEAST_CLASHES]


def _beyond_chance(group: Sequence[_Flag]) -> bool:
    if len(group) < 2:
        return False
    shares, rows = _shares(group)
    if shares.max() == 1:
        return False
    none_set = np.prod(1 - shares)
    one_set = none_set * np.sum(shares / (1 - shares))
    chance_to_hold = one_set if _always_one(group) else one_set + none_set
    return bool(rows * (1 - chance_to_hold) >= LEAST_EXPECTED)


def _as_rule(group: Sequence[_Flag]) -> OneHot:
    # A flag that too few rows set has no share, so no repair sets it.
    weights = [flag.field.shares[flag.field.level(np.array([flag.on]))[0]] for flag in group]
    return OneHot(
        tuple(flag.field for flag in group),
        off=tuple(flag.off for flag in group),
        on=tuple(flag.on for flag in group),
        weights=tuple(weights),
        exactly=_always_one(group),
    )
