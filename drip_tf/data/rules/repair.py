"""Making rows keep all rules at once, by repairing one broken rule after another.

A repair may break another rule, so the rounds go on until none is broken. Every choice is a
function of the released row alone. Repair therefore adds no leak, and does not depend on chunks.
"""

import functools
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from drip_tf.data.hashing import hash_rows, mix
from drip_tf.data.rules.fields import Measures
from drip_tf.data.rules.pairs import Pair
from drip_tf.data.rules.rule import RepairChoice, Rule

_BLOCK_ROWS = 16_384  # repairs hold a cost for every row and level
_CAREFUL_ROUNDS = 3  # in which every repair is the smallest. They settle nearly all rows.
_MOST_ROUNDS = 100
_DETOUR_SHARE = 0.3  # of later repairs, which try another column to get out of a circle

_GOLDEN = 0x9E3779B97F4A7C15  # the increment of SplitMix64


class Repairer:
    """Repairs rows under `rules` without changing the columns in `fixed`."""

    def __init__(self, rules: Sequence[Rule], fixed: Iterable[Hashable]) -> None:
        self.fixed = frozenset(fixed)
        self.rules = [rule for rule in rules if not self.fixed.issuperset(rule.names)]
        self.rules_of: dict[Hashable, list[Rule]] = {}
        for rule in self.rules:
            for name in rule.names:
                self.rules_of.setdefault(name, []).append(rule)
        pairs = [rule for rule in self.rules if isinstance(rule, Pair)]
        self.paired = {field.name: field for rule in pairs for field in rule.fields}

    def __call__(self, rows: Measures) -> Measures:
        """The columns that may have changed. A rule stays broken if fixed cells leave no way."""
        broken = np.flatnonzero(self._broken(rows)) if self.rules else np.empty(0, dtype=int)
        if not len(broken):
            return {}
        repaired = {name: rows[name].copy() for name in self.rules_of}
        identity = hash_rows(_take(repaired, broken).values())
        for round_number in range(_CAREFUL_ROUNDS):
            broken, identity = self._run_round(repaired, broken, identity, round_number)

        hard = broken
        before_detours = _take(repaired, hard)
        for round_number in range(_CAREFUL_ROUNDS, _MOST_ROUNDS):
            if not len(broken):
                break
            broken, identity = self._run_round(repaired, broken, identity, round_number)
        # Detours that led nowhere would only have spoiled more cells.
        for name, cells in before_detours.items():
            repaired[name][broken] = cells[np.searchsorted(hard, broken)]
        return repaired

    def _run_round(
        self, rows: Measures, broken: np.ndarray, identity: np.ndarray, round_number: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Repair the rows at `broken` in place. Return those still broken, and their hashes."""
        still_broken = np.zeros(len(broken), dtype=bool)
        for block in _blocks(len(broken)):
            part = _take(rows, broken[block])
            self._repair_each_rule(part, identity[block], round_number)
            still_broken[block] = self._broken(part)
            for name, cells in part.items():
                rows[name][broken[block]] = cells
        return broken[still_broken], identity[still_broken]

    def _broken(self, rows: Measures) -> np.ndarray:
        # A column is in many pairs, and finding its levels is most of the work.
        levels = {name: field.level(rows[name]) for name, field in self.paired.items()}
        by_rule = (
            rule.broken_at(levels) if isinstance(rule, Pair) else rule.broken(rows)
            for rule in self.rules
        )
        return functools.reduce(np.logical_or, by_rule)

    def _repair_each_rule(self, rows: Measures, identity: np.ndarray, round_number: int) -> None:
        detour_share = 0 if round_number < _CAREFUL_ROUNDS else _DETOUR_SHARE
        for index, rule in enumerate(self.rules):
            broken = np.flatnonzero(rule.broken(rows))
            if not len(broken):
                continue
            turn = round_number * len(self.rules) + index + 1
            bits = mix(identity[broken] + np.uint64(turn * _GOLDEN % 2**64))
            stuck = _as_uniform(mix(bits)) < detour_share
            choice = RepairChoice(self.fixed, self.rules_of, _as_uniform(bits), stuck)
            for name, cells in rule.repair(_take(rows, broken), choice).items():
                rows[name][broken] = cells


def _blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, count, _BLOCK_ROWS))


def _take(rows: Measures, positions: np.ndarray) -> Measures:
    return {name: cells[positions] for name, cells in rows.items()}


def _as_uniform(bits: np.ndarray) -> np.ndarray:
    return (bits >> 11) / 2.0**53
