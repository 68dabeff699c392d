"""The rules of one table, and how they are learned and stored."""

import dataclasses
import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from drip_tf.data.columns.base import ColumnType, as_tuples
from drip_tf.data.rules.bands import find_bands
from drip_tf.data.rules.fields import Field, Measures
from drip_tf.data.rules.flags import OneHot, learn_one_hots
from drip_tf.data.rules.orders import Order, learn_orders
from drip_tf.data.rules.pairs import Follows, Never, learn_pairs
from drip_tf.data.rules.products import Product, learn_products
from drip_tf.data.rules.rule import Rule
from drip_tf.data.rules.sums import Sum, learn_sums
from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn

# Model files hold these names.
_KINDS: dict[str, type[Rule]] = {
    "follows": Follows,
    "never": Never,
    "one-hot": OneHot,
    "order": Order,
    "product": Product,
    "sum": Sum,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}


@dataclass(frozen=True)
class Rules:
    """What held between the columns of every training row, beyond what chance explains.

    Rules work on *measures*: the floats that `ColumnType.to_measure` gives.
    """

    rules: tuple[Rule, ...] = ()

    @classmethod
    def learn(
        cls, types: Mapping[Hashable, ColumnType], rows: Measures, people: np.ndarray | None = None
    ) -> Self:
        """`people` numbers each row's person. A value is stored only if five people have it."""
        if not types or len(rows[next(iter(types))]) < LEAST_EXPECTED:
            return cls()
        surveyed = (
            TrainingColumn.survey(name, column_type, rows[name], people)
            for name, column_type in types.items()
        )
        return cls(tuple(_learn(surveyed)))

    def __len__(self) -> int:
        return len(self.rules)

    @cached_property
    def fields(self) -> dict[Hashable, Field]:
        return {field.name: field for rule in self.rules for field in rule.fields}

    def describe(self) -> list[str]:
        return [rule.describe() for rule in self.rules]

    def broken(self, rows: Measures) -> dict[str, np.ndarray]:
        """Each rule's sentence, and whether each row breaks it."""
        return {rule.describe(): rule.broken(rows) for rule in self.rules}

    def derivations(
        self, candidates: Collection[Hashable], steady: Collection[Hashable] = ()
    ) -> dict[Hashable, int]:
        """Those of `candidates` that a rule computes from other columns, and the rule's place.

        They are in the order in which to compute them. One in `steady` follows only from others.
        """
        free = set(candidates)
        derivations = {}
        for place, rule in enumerate(self.rules):
            allowed = free if set(rule.names) <= set(steady) else free - set(steady)
            if (name := rule.derivable(allowed)) is not None:
                derivations[name] = place
                free -= set(rule.names)
        return derivations

    def to_manifest(self) -> dict[str, Any]:
        """Values that JSON can hold."""
        positions = {name: position for position, name in enumerate(self.fields)}
        entries = []
        for rule in self.rules:
            entry = {part.name: getattr(rule, part.name) for part in dataclasses.fields(rule)}
            entry["fields"] = [positions[name] for name in rule.names]
            entries.append({"kind": _KIND_NAMES[type(rule)], **entry})
        fields = [field.to_manifest() for field in self.fields.values()]
        return {"fields": fields, "rules": entries}

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> Self:
        """Raises a ValueError if the entries do not fit together, as in a damaged file."""
        try:
            fields = [Field.from_manifest(entry) for entry in manifest["fields"]]
            loaded = cls(tuple(_rule_from(entry, fields) for entry in manifest["rules"]))
            # Tables are built on first use, and a damaged one must fail here, not in a release.
            for rule in loaded.rules:
                rule.broken({name: np.full(1, np.nan) for name in rule.names})
        except (KeyError, IndexError, TypeError) as error:
            raise ValueError("the rules do not fit their columns") from error
        return loaded


def _rule_from(entry: Mapping[str, Any], fields: Sequence[Field]) -> Rule:
    parts = {key: as_tuples(value) for key, value in entry.items() if key != "kind"}
    parts["fields"] = tuple(fields[position] for position in entry["fields"])
    return _KINDS[entry["kind"]](**parts)


def _learn(surveyed: Iterable[TrainingColumn | None]) -> list[Rule]:
    """Every kind of rule, in the order in which they are best repaired."""
    by_name = {column.name: column for column in surveyed if column}
    if len(by_name) < 2:
        return []
    # Bands come first, since their cuts add levels that all later rules share.
    all_bands = list(find_bands(list(by_name.values())))
    for bands in all_bands:
        source = by_name[bands.source]
        by_name[bands.source] = source.cut(source.field.cuts + bands.cuts)
    band_rules = [
        bands.as_rule(by_name[bands.source], by_name[bands.target]) for bands in all_bands
    ]

    columns = list(by_name.values())
    one_hots = list(learn_one_hots(columns))
    sums = learn_sums(columns)
    copies = [rule for rule in sums if len(rule.fields) == 2]
    pairs = list(learn_pairs(columns, _pairs_within([*one_hots, *copies]), band_rules))
    follows = [rule for rule in pairs if isinstance(rule, Follows)]
    never = [rule for rule in pairs if not isinstance(rule, Follows)]
    products = learn_products(columns, {rule.names[-1] for rule in copies})
    orders = learn_orders(columns, _pairs_within([*copies, *follows]))

    # A derived column is set before the rules that read it are checked.
    rules = [*one_hots, *follows, *products, *sums, *orders, *never]
    cells = {column.name: column.cells for column in columns}
    return [rule for rule in rules if not rule.broken(cells).any()]


def _pairs_within(rules: Iterable[Rule]) -> set[frozenset[Hashable]]:
    pairs: set[frozenset[Hashable]] = set()
    for rule in rules:
        pairs.update(map(frozenset, itertools.combinations(rule.names, 2)))
    return pairs
