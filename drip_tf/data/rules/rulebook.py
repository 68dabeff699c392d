"""The rules of one table, for DataFrames and single records."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from drip_tf.data.rules import cells, learning
from drip_tf.data.rules.fields import Field, Rows, as_tuples
from drip_tf.data.rules.flags import OneHot
from drip_tf.data.rules.mending import Mender
from drip_tf.data.rules.orders import Order
from drip_tf.data.rules.pairs import Follows, Never, Pair
from drip_tf.data.rules.products import Product
from drip_tf.data.rules.rule import Rule
from drip_tf.data.rules.sums import Sum
from drip_tf.names import fold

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

    Headers and categories match through `fold`. A rule whose columns a frame lacks is skipped.
    """

    rules: tuple[Rule, ...] = ()

    @classmethod
    def learn(cls, frame: pd.DataFrame, *, people: np.ndarray | pd.Series | None = None) -> Self:
        """With each row's person in `people`, a value is stored only if five people have it."""
        codes = None
        if people is not None:
            codes = pd.factorize(np.asarray(people), use_na_sentinel=False)[0]
        return cls(tuple(learning.learn(frame, codes)))

    def __len__(self) -> int:
        return len(self.rules)

    def describe(self) -> list[str]:
        return [rule.describe() for rule in self.rules]

    def broken(self, frame: pd.DataFrame) -> np.ndarray:
        """Whether each row breaks any rule."""
        broken = np.zeros(len(frame), dtype=bool)
        rows = self._encode(frame)
        for rule in self._applicable(rows):
            broken |= rule.broken(rows)
        return broken

    def broken_by_rule(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each rule's sentence, and whether each row breaks it."""
        rows = self._encode(frame)
        return {rule.describe(): rule.broken(rows) for rule in self._applicable(rows)}

    def mend(self, release: pd.DataFrame, *, fixed: Iterable[Hashable] = ()) -> pd.DataFrame:
        """The release with as few cells changed as it takes to keep the rules.

        Each row's result depends on that row alone. The columns in `fixed` never change, so a
        rule stays broken where their cells leave no way to keep it.
        """
        headers = self._match(release.columns)
        rows = self._encode(release)
        mended = release.copy(deep=False)
        for name, after in self._mend_floats(rows, fixed).items():
            changed = np.flatnonzero(_differ(rows[name], after))
            if len(changed):
                column = release[headers[name]]
                field = self._fields[name]
                mended[headers[name]] = cells.rewrite(field, column, changed, after[changed])
        return mended

    def mend_record(
        self, record: Mapping[Hashable, object], *, fixed: Iterable[Hashable] = ()
    ) -> dict[Hashable, object]:
        """`mend` for one row. One that keeps the rules is checked without NumPy's overhead."""
        headers = self._match(record)
        row: dict[Hashable, Any] = {
            name: cells.encode_cell(self._fields[name], record[header])
            for name, header in headers.items()
        }
        mended = dict(record)
        if not any(rule.broken(row) for rule in self._applicable(row)):
            return mended
        rows = {name: np.array([number]) for name, number in row.items()}
        for name, after in self._mend_floats(rows, fixed).items():
            if _differ(rows[name], after)[0]:
                header = headers[name]
                mended[header] = cells.decode_cell(self._fields[name], after[0], record[header])
        return mended

    @property
    def pairs(self) -> list[tuple[Hashable, ...]]:
        """The pairs of columns of which some values never meet."""
        return list(dict.fromkeys(rule.names for rule in self.rules if isinstance(rule, Pair)))

    def forbidden(
        self,
        first: Hashable,
        first_values: Sequence[object] | pd.Series,
        second: Hashable,
        second_values: Sequence[object] | pd.Series,
    ) -> np.ndarray:
        """(first values, second values): whether a rule between just these columns parts them."""
        forbidden = np.zeros((len(first_values), len(second_values)), dtype=bool)
        for rule in self.rules:
            if set(rule.names) == {first, second}:
                grid = {
                    first: cells.encode(self._fields[first], pd.Series(first_values))[:, None],
                    second: cells.encode(self._fields[second], pd.Series(second_values))[None, :],
                }
                forbidden |= rule.broken(grid)
        return forbidden

    @cached_property
    def derived(self) -> dict[Hashable, tuple[Hashable, ...]]:
        """The columns that others determine, each with those others. None depends on itself."""
        derived: dict[Hashable, tuple[Hashable, ...]] = {}
        for rule in self.rules:
            if rule.determines_last:
                sources = rule.names[:-1]
                target = rule.names[-1]
                if target not in derived and not _depends_on(sources, target, derived):
                    derived[target] = sources
        return derived

    @property
    def computed(self) -> list[Hashable]:
        """The columns that are a sum or a product of others."""
        return [rule.names[-1] for rule in self.rules if isinstance(rule, Sum | Product)]

    @property
    def orders(self) -> list[tuple[Hashable, ...]]:
        """The names of each lower column and its upper one."""
        return [rule.names for rule in self.rules if isinstance(rule, Order)]

    @property
    def one_hots(self) -> list[tuple[tuple[Hashable, ...], bool]]:
        """The names in each group of flags, and whether one of them must be set."""
        return [(rule.names, rule.exactly) for rule in self.rules if isinstance(rule, OneHot)]

    def to_manifest(self) -> dict[str, Any]:
        """Values that JSON can hold."""
        positions = {name: position for position, name in enumerate(self._fields)}
        entries = []
        for rule in self.rules:
            entry = {part.name: getattr(rule, part.name) for part in dataclasses.fields(rule)}
            entry["fields"] = [positions[name] for name in rule.names]
            entries.append({"kind": _KIND_NAMES[type(rule)], **entry})
        fields = [field.to_manifest() for field in self._fields.values()]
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

    @cached_property
    def _fields(self) -> dict[Hashable, Field]:
        return {field.name: field for rule in self.rules for field in rule.fields}

    def _match(self, headers: Iterable[Hashable]) -> dict[Hashable, Hashable]:
        """The header of each field that is among `headers`."""
        present = list(headers)
        found = {header: header for header in present if header in self._fields}
        if len(found) < len(self._fields):
            spare = {fold(header): header for header in present if header not in found}
            for name in self._fields:
                if name not in found and fold(name) in spare:
                    found[name] = spare[fold(name)]
        return found

    def _encode(self, frame: pd.DataFrame) -> Rows:
        headers = self._match(frame.columns.drop_duplicates(keep=False))
        return {
            name: cells.encode(self._fields[name], frame[header])
            for name, header in headers.items()
        }

    def _applicable(self, rows: Rows) -> Sequence[Rule]:
        if len(rows) == len(self._fields):
            return self.rules
        return [rule for rule in self.rules if all(name in rows for name in rule.names)]

    def _mend_floats(self, rows: Rows, fixed: Iterable[Hashable]) -> Rows:
        return Mender(self._applicable(rows), self._match(fixed)).mend(rows)


def _differ(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return (before != after) & ~(np.isnan(before) & np.isnan(after))


def _depends_on(
    names: Iterable[Hashable], target: Hashable, derived: Mapping[Hashable, Sequence[Hashable]]
) -> bool:
    return any(
        name == target or _depends_on(derived.get(name, ()), target, derived) for name in names
    )


def _rule_from(entry: Mapping[str, Any], fields: Sequence[Field]) -> Rule:
    parts = {key: as_tuples(value) for key, value in entry.items() if key != "kind"}
    parts["fields"] = tuple(fields[position] for position in entry["fields"])
    return _KINDS[entry["kind"]](**parts)
