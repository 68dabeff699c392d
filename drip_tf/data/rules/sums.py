"""One column is a sum of others: a total, a balance, a duration, a copy or another unit."""

from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from drip_tf.data.columns.date import DAY
from drip_tf.data.rules.dependence import ROUNDING_SHARE, dependent_sets, is_measure
from drip_tf.data.rules.fields import Measures, to_step
from drip_tf.data.rules.rule import RepairChoice, Rule
from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn

_TIME_UNITS = np.array([60, 3600, DAY, 7 * DAY])
_USUAL_WEIGHTS = np.concatenate([[1], _TIME_UNITS, 1 / _TIME_UNITS, 1 / np.array([3, 6, 7, 12])])
_EXACT = 1e-6  # of a column's range: a slack under this is the error of floats


@dataclass(frozen=True)
class Sum(Rule):
    """The last field is the weighted sum of the others and `constant`, to within `slack`."""

    weights: tuple[float, ...]  # of every field; the last is −1
    constant: float
    slack: float

    def broken(self, rows: Measures) -> np.ndarray:
        broken = abs(self._excess(rows)) > self.slack
        for field in self.fields:
            broken = broken & field.is_quantity(rows[field.name])
        return broken

    def derivable(self, candidates: Container[Hashable]) -> Hashable | None:
        """The term that varies most, since a small difference of large ones would be all noise."""
        spreads = {}
        for field, weight in zip(self.fields, self.weights, strict=True):
            spread = abs(weight) * (field.ceiling - field.floor)
            is_exact = self.slack <= max(2 * abs(weight) * field.step, _EXACT * spread)
            if field.name in candidates and is_exact and not field.closed:
                spreads[field.name] = spread
        if not spreads or not self.is_complete:
            return None
        return max(spreads, key=spreads.__getitem__)

    def derive(self, rows: Measures, name: Hashable) -> np.ndarray:
        place = self.names.index(name)
        others = self._excess({**rows, name: np.zeros(1)})
        return to_step(-others / self.weights[place], self.fields[place].step)

    def _excess(self, rows: Measures) -> np.ndarray:
        excess = self.constant - rows[self.fields[-1].name]
        for field, weight in zip(self.fields[:-1], self.weights, strict=False):
            excess = excess + weight * rows[field.name]
        return excess

    def repair(self, rows: Measures, choice: RepairChoice) -> Measures:
        """The total gives way first. What would take it out of its range passes to the parts."""
        cells = {name: rows[name] for name in self.names}
        terms = zip(self.fields, self.weights, strict=True)
        free = [(field, weight) for field, weight in terms if field.name not in choice.fixed]
        spared = np.where(choice.stuck, choice.uniform * len(free), 0).astype(int)
        for within_range in (True, False):  # fixed cells may leave no way but out of range
            for turn, (field, weight) in enumerate(reversed(free)):
                current = cells[field.name]
                wanted = current - self._excess(cells) / weight
                moves = self.broken(cells) & (turn >= spared)
                if within_range:
                    lowest = np.minimum(field.floor, current)
                    wanted = wanted.clip(lowest, np.maximum(field.ceiling, current))
                else:
                    moves &= ~choice.stuck
                cells[field.name] = np.where(moves, to_step(wanted, field.step), current)
        return {field.name: cells[field.name] for field, _ in free}

    def describe(self) -> str:
        *parts, total = self.fields
        if self.weights == (1, -1) and not self.constant:
            return f"{total.name} is a copy of {parts[0].name}."
        if set(self.weights) == {-1}:
            return f"{' + '.join(map(str, self.names))} is always {self.constant:.10g}."
        has_dates = total.kind != "number" or any(part.kind != "number" for part in parts)
        terms = [
            _term(weight, part.name) for part, weight in zip(parts, self.weights, strict=False)
        ]
        if self.constant:
            terms.append(f"{'−' if self.constant < 0 else '+'} {abs(self.constant):.10g}")
        formula = " ".join(sorted(terms, key=lambda term: term.startswith("−"))).removeprefix("+ ")
        return f"{total.name} is {formula}{', with dates in seconds' if has_dates else ''}."


def _term(weight: float, name: object) -> str:
    sign = "−" if weight < 0 else "+"
    size = abs(weight)
    if size == 1:
        return f"{sign} {name}"
    if size < 1 and (1 / size).is_integer():
        return f"{sign} {name} / {1 / size:.6g}"
    return f"{sign} {size:.6g} × {name}"


def learn_sums(columns: Sequence[TrainingColumn]) -> list[Sum]:
    numeric = [column for column in columns if is_measure(column)]
    sums: list[Sum] = []
    explained: set[Hashable] = set()
    for terms in dependent_sets(numeric, explained):
        if rule := _checked_sum(terms):
            sums.append(rule)
            explained.add(terms[-1].name)
    return sums


def _checked_sum(terms: list[TrainingColumn]) -> Sum | None:
    """The sum with the simplest weights that holds in every row, if there is one."""
    is_flag = [column.field.closed and len(column.field.values) <= 2 for column in terms]
    if len(terms) < 2 or all(is_flag):
        return None
    cells = np.column_stack([column.quantities for column in terms])
    cells = cells[~np.isnan(cells).any(axis=1)]
    # Measures that are all zero would fit any weights.
    if (cells != np.median(cells, axis=0)).sum(axis=0).min() < LEAST_EXPECTED:
        return None
    spread = cells.std(axis=0)
    scaled = (cells - cells.mean(axis=0)) / spread
    fitted = np.linalg.lstsq(scaled[:, :-1], scaled[:, -1])[0] * spread[-1] / spread[:-1]
    for digits in (1, 2, 3, 4, 6, 9, 15):
        weights = np.array([*(_simplified(weight, digits) for weight in fitted), -1])
        if rule := _with_weights(terms, cells, weights):
            return rule
    return None


def _simplified(weight: float, digits: int) -> float:
    usual = _USUAL_WEIGHTS[np.isclose(_USUAL_WEIGHTS, abs(weight), rtol=10.0**-digits / 5, atol=0)]
    return float(np.sign(weight) * usual[0]) if len(usual) else float(f"{weight:.{digits}g}")


def _with_weights(
    terms: list[TrainingColumn], cells: np.ndarray, weights: np.ndarray
) -> Sum | None:
    order = _total_last(weights)
    terms = [terms[index] for index in order]
    cells = cells[:, order]
    weights = weights[order] / -weights[order[-1]]

    sizes = np.abs(weights)
    precisions = np.array([column.precision for column in terms])
    float_error = 4 * len(terms) * (sizes * precisions) @ np.abs(cells).max(axis=0)
    slacks = [float_error]
    rounding = sizes @ [column.field.step for column in terms] / 2
    if rounding < ROUNDING_SHARE * (sizes * cells.std(axis=0)).max():
        slacks.append(float_error + rounding)

    shortfall = -(cells @ weights)
    middle = (shortfall.min() + shortfall.max()) / 2
    constants = [0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 16))]
    for slack in slacks:
        slack = float(f"{1.01 * slack:.3g}")
        if np.ptp(shortfall) > 2 * slack:
            continue
        for constant in constants:
            if np.abs(shortfall - constant).max() <= slack:
                fields = tuple(column.field for column in terms)
                return Sum(fields, tuple(weights.tolist()), constant, slack)
    return None


def _total_last(weights: np.ndarray) -> list[int]:
    """An order of the terms that ends in the total, wherever that stands in the table."""
    positions = list(range(len(weights)))
    positive = np.flatnonzero(weights > 0)
    if len(weights) > 2 and len(positive) == 1 and (np.abs(weights) == 1).all():
        positions.append(positions.pop(positive[0]))
    return positions
