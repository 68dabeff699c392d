"""A release on arrays: values → levels → released levels → values → repair."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from drip_tf.data.columns.base import UNKNOWN
from drip_tf.data.rules import Rules
from drip_tf.data.rules.repair import Repairer
from drip_tf.sanitizers.table.core import Core
from drip_tf.sanitizers.table.decoder.decoder import Decoder
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Schema, Values

# Rows that go through the networks at once: enough to spread NumPy's overhead, and few enough for
# the processor's cache.
_BLOCK_ROWS = 1024
_WIDE = 512  # encoded values in a row, over which a block has half as many rows

Dtypes = Mapping[Hashable, Any]


@dataclass(frozen=True)
class Mechanism:
    """A trained sanitizer of tables. Raw values reach nothing here but `core`, and kept columns.

    Without a `decoder`, as in formats 1 and 2, each number is drawn by itself within its bin.
    """

    schema: Schema
    core: Core
    rules: Rules
    decoder: Decoder | None = None

    @cached_property
    def noise_width(self) -> int:
        return int(self._noise_ends[-1])

    def __call__(
        self, values: Values, uniform: np.ndarray, dtypes: Dtypes, offset: int = 0
    ) -> Values:
        """The sanitized and filled columns of rows that stand at `offset` in their table.

        `uniform` is (rows, `noise_width`). `dtypes` has the pandas type that each column came in.
        """
        schema = self.schema
        for_core, for_unread, for_value, for_fill, for_decoder = self._split(uniform)
        rows = schema.encode(values, for_unread)
        kept = {name: values[name] for name in self._kept}
        blocks = []
        for block, real in self._blocks(len(uniform), offset):
            level = self.core.choose(rows.take(block), for_core[block])
            partners = {name: own[block] for name, own in kept.items()}
            decoded = self._decode(level, partners, for_value[block], for_decoder[block])
            blocks.append(decoded[:, real])
        released = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        release = dict(zip(self._sanitized, released, strict=True))

        for index, column in enumerate([*schema.filled, *schema.derived]):
            level = column.draw_level(for_fill[:, 2 * index])
            release[column.name] = column.draw_value(level, for_fill[:, 2 * index + 1])
        return release | self._repaired(release | kept, dtypes)

    def digit_noise(self, uniform: np.ndarray) -> Values:
        """For each released column, the noise from which to draw digits that a float lacks."""
        return {name: uniform[:, place] for name, place in self._digit_places.items()}

    @cached_property
    def _noise_ends(self) -> np.ndarray:
        """Noise for the core, for cells without a level, for values, for columns that are filled
        or derived, and for the decoder."""
        inputs = len(self.schema.inputs)
        drawn = len(self.schema.filled) + len(self.schema.derived)
        for_decoder = 0 if self.decoder is None else self.decoder.noise_width
        return np.cumsum([self.core.noise_width, inputs, inputs, 2 * drawn, for_decoder])

    def _split(self, uniform: np.ndarray) -> list[np.ndarray]:
        return [uniform[:, part] for part in self._noise_parts]

    @cached_property
    def _noise_parts(self) -> list[slice]:
        ends = self._noise_ends.tolist()
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def _digit_places(self) -> dict[Hashable, int]:
        _, for_value, for_fill, _, _ = self._noise_ends.tolist()
        places = {column.name: for_value + at for at, column in enumerate(self.schema.inputs)}
        drawn = [*self.schema.filled, *self.schema.derived]
        return places | {column.name: for_fill + 2 * at + 1 for at, column in enumerate(drawn)}

    @cached_property
    def _kept(self) -> list[Hashable]:
        return [column.name for column in self.schema.inputs if column.role == "kept"]

    @cached_property
    def _sanitized(self) -> dict[Hashable, int]:
        """Each sanitized input's place among the inputs."""
        inputs = enumerate(self.schema.inputs)
        return {column.name: place for place, column in inputs if column.role == "sanitized"}

    def _blocks(self, count: int, offset: int) -> list[tuple[Any, Any]]:
        """The rows of each block, and which of those are not padding.

        Matrix products round differently by shape. Blocks of one size, aligned to the row's
        position in the whole table, make a row's result independent of chunks to the last bit.
        """
        if count == 1:
            return [(slice(None), slice(None))]
        size = _BLOCK_ROWS if self.schema.width <= _WIDE else _BLOCK_ROWS // 2
        blocks: list[tuple[Any, Any]] = []
        for start in range(-(offset % size), count, size):
            if start >= 0 and start + size <= count:
                blocks.append((slice(start, start + size), slice(None)))
            else:
                wanted = np.arange(start, start + size)
                rows = wanted.clip(0, count - 1)
                blocks.append((rows, rows == wanted))
        return blocks

    def _decode(
        self, level: np.ndarray, kept: Values, for_value: np.ndarray, for_decoder: np.ndarray
    ) -> np.ndarray:
        """(sanitized inputs, rows) values."""
        amounts = {} if self.decoder is None else self.decoder(level, kept, for_decoder)
        values = np.empty((len(self._sanitized), len(level)))
        for row, (name, place) in enumerate(self._sanitized.items()):
            if name in amounts:
                values[row] = amounts[name]
            else:
                column = self.schema.inputs[place]
                values[row] = column.draw_value(level[:, place], for_value[:, place])
        return values

    def _repaired(self, release: Values, dtypes: Dtypes) -> Values:
        """The columns that rules derive, and those that had to change to keep a rule."""
        measures = {
            name: self._to_measure(self.schema.by_name[name], release[name], dtypes.get(name))
            for name in self.rules.fields
        }
        before = dict(measures)
        for column in self.schema.derived:
            derived = self.rules.rules[column.derived_by or 0].derive(measures, column.name)
            measures[column.name] = self._within_range(column, derived, measures[column.name])
        for repairer in self._repairers:
            measures |= repairer(measures)

        repaired = {}
        for name, after in measures.items():
            if after is not before[name] and name not in self._kept:
                values = self._from_measure(self.schema.by_name[name], after, dtypes.get(name))
                repaired[name] = np.where(after == before[name], release[name], values)
        return repaired

    def _within_range(self, column: Column, derived: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Repair then moves the rule's other columns to fit. `drawn` serves where one is unread."""
        field = self.rules.fields[column.name]
        if field.closed:
            return derived
        inside = np.minimum(np.maximum(derived, field.floor), field.ceiling)
        return np.where(np.abs(derived) < -UNKNOWN / 1e100, inside, drawn)

    @cached_property
    def _repairers(self) -> list[Repairer]:
        """A steady column is repaired from steady columns alone, or it would change with others."""
        steady = {column.name for column in self.schema.columns if column.steady}
        repairers = [Repairer(self.rules.rules, [*self._kept, *steady])]
        if own_rules := [rule for rule in self.rules.rules if steady.issuperset(rule.names)]:
            repairers.insert(0, Repairer(own_rules, self._kept))
        return repairers

    @cached_property
    def _category_measures(self) -> dict[Hashable, np.ndarray]:
        """For the columns whose rules number the categories otherwise, as in format 2 some do."""
        tables = {}
        for name, field in self.rules.fields.items():
            if categories := self.schema.by_name[name].categories:
                table = field.measures_of(categories)
                if not np.array_equal(table, np.arange(len(categories))):
                    tables[name] = table
        return tables

    def _to_measure(self, column: Column, values: np.ndarray, dtype: Any) -> np.ndarray:
        assert column.type is not None
        if column.role == "kept":
            values = np.where(np.isinf(values), UNKNOWN, values)
        if (table := self._category_measures.get(column.name)) is None:
            return column.type.to_measure(values, dtype)
        return np.where(values >= 0, table[np.where(values >= 0, values, 0).astype(int)], values)

    def _from_measure(self, column: Column, measures: np.ndarray, dtype: Any) -> np.ndarray:
        assert column.type is not None
        if (table := self._category_measures.get(column.name)) is None:
            return column.type.from_measure(measures, dtype)
        nearest = np.abs(measures[:, None] - table).argmin(axis=1)
        return np.where(np.isnan(measures), np.nan, nearest)
