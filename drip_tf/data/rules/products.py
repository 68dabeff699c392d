"""One column is a product or a quotient of others: pay, a price per unit, a body mass index."""

import dataclasses
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from drip_tf.data.rules.dependence import dependent_sets, is_measure
from drip_tf.data.rules.fields import Field, Measures, to_step
from drip_tf.data.rules.rule import RepairChoice, Rule
from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn

_POWERS = {1: "", 2: "²", 3: "³"}
_USUAL_FACTORS = (1, *(1 / divisor for divisor in (3, 6, 7, 12, 52, 60, 365, 3600)))


@dataclass(frozen=True)
class Product(Rule):
    """The last field is `factor` times the others to their `powers`, rounded as that field is."""

    powers: tuple[int, ...]  # of every field but the last
    factor: float
    precision: float  # the relative error that floats may add

    def broken(self, rows: Measures) -> np.ndarray:
        result = self.fields[-1]
        wanted = self.value(rows)
        slack = result.step / 2 + self.precision * abs(wanted)
        broken = abs(wanted - rows[result.name]) > slack
        for field in self.fields:
            broken = broken & field.is_quantity(rows[field.name])
        return broken

    def value(self, rows: Measures) -> np.ndarray:
        """It is infinite or NaN where a divisor is 0, and such a row breaks nothing."""
        product = np.asarray(self.factor)
        with np.errstate(all="ignore"):
            for field, power in zip(self.fields, self.powers, strict=False):
                product = product * np.power(rows[field.name], float(power))
        return product

    def derivable(self, candidates: Container[Hashable]) -> Hashable | None:
        return self.names[-1] if self.names[-1] in candidates and self.is_complete else None

    def derive(self, rows: Measures, name: Hashable) -> np.ndarray:
        product = self.value(rows)
        return np.where(np.isfinite(product), to_step(product, self.fields[-1].step), rows[name])

    def repair(self, rows: Measures, choice: RepairChoice) -> Measures:
        """The result gives way. If it is fixed, or would leave its range, the others move first."""
        cells = {name: rows[name] for name in self.names}
        result = self.fields[-1]
        current = cells[result.name]
        is_fixed = result.name in choice.fixed
        lowest = current if is_fixed else np.minimum(result.floor, current)
        highest = current if is_fixed else np.maximum(result.ceiling, current)
        for field, power in zip(self.fields, self.powers, strict=False):
            if field.name not in choice.fixed:
                product = self.value(cells)
                with np.errstate(all="ignore"):
                    scale = (product.clip(lowest, highest) / product) ** (1 / power)
                cells[field.name] = _scaled(field, cells[field.name], scale)
        if not is_fixed:
            cells[result.name] = self.derive(cells, result.name)
        return {name: cells[name] for name in self.names if name not in choice.fixed}

    def describe(self) -> str:
        terms = sorted(zip(self.fields, self.powers, strict=False), key=lambda term: term[1] < 0)
        words = [f"{self.factor:.6g}"]
        for field, power in terms:
            words.append(f"{'×' if power > 0 else '/'} {field.name}{_POWERS[abs(power)]}")
        return f"{self.fields[-1].name} is {' '.join(words).removeprefix('1 × ')}."


def _scaled(field: Field, cells: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Within the field's range, and rounded away from `cells`, so that the move is far enough."""
    wanted = cells * np.where(np.isfinite(scale), scale, 1)
    wanted = wanted.clip(np.minimum(field.floor, cells), np.maximum(field.ceiling, cells))
    moved = np.where(wanted > cells, field.snap(wanted, 1), field.snap(wanted, -1))
    return np.where(wanted == cells, cells, moved)


def learn_products(
    columns: Sequence[TrainingColumn], derived: Container[Hashable]
) -> list[Product]:
    """A product is a sum of logarithms. The columns in `derived` have a rule already."""
    numbers = {
        column.name: column
        for column in columns
        if column.field.kind == "number" and column.name not in derived and is_measure(column)
    }
    logarithms = [_in_logarithms(column) for column in numbers.values()]
    products: list[Product] = []
    explained: set[Hashable] = set()
    for terms in dependent_sets(logarithms, explained):
        members = [numbers[term.name] for term in terms]
        if rule := _checked_product(members, np.column_stack([term.cells for term in terms])):
            products.append(rule)
            explained.add(rule.names[-1])
    return products


def _in_logarithms(column: TrainingColumn) -> TrainingColumn:
    sizes = np.abs(column.quantities)
    field = dataclasses.replace(column.field, sentinels=())
    return dataclasses.replace(column, field=field, cells=np.log(np.where(sizes, sizes, np.nan)))


def _checked_product(terms: list[TrainingColumn], logarithms: np.ndarray) -> Product | None:
    """Any term may be the result. The most finely rounded is tried first, as it says the most."""
    logarithms = logarithms[~np.isnan(logarithms).any(axis=1)]
    unusual_rows = (logarithms != np.median(logarithms, axis=0)).sum(axis=0)
    if len(terms) < 2 or unusual_rows.min() < LEAST_EXPECTED:
        return None
    centred = logarithms - logarithms.mean(axis=0)
    coarseness = [term.field.step for term in terms] / np.exp(logarithms.mean(axis=0))
    for index in sorted(range(len(terms)), key=lambda index: (coarseness[index], -index)):
        others = np.delete(centred, index, axis=1)
        powers = np.linalg.lstsq(others, centred[:, index])[0].round().astype(int).tolist()
        if all(abs(power) in _POWERS for power in powers):
            ordered = [*terms[:index], *terms[index + 1 :], terms[index]]
            if rule := _with_powers(ordered, tuple(powers)):
                return rule
    return None


def _with_powers(terms: list[TrainingColumn], powers: tuple[int, ...]) -> Product | None:
    """The rule with the simplest factor that holds in every row, if there is one."""
    fields = tuple(column.field for column in terms)
    cells = {column.name: column.quantities for column in terms}
    precision = 4 * len(terms) * max(map(abs, powers)) * max(term.precision for term in terms)
    unscaled = Product(fields, powers, 1.0, precision)
    with np.errstate(all="ignore"):
        ratios = cells[fields[-1].name] / unscaled.value(cells)
    ratio = np.median(ratios[np.isfinite(ratios)])
    for factor in (*_USUAL_FACTORS, *(float(f"{ratio:.{digits}g}") for digits in range(1, 7))):
        rule = dataclasses.replace(unscaled, factor=float(factor))
        if not rule.broken(cells).any():
            return rule
    return None
