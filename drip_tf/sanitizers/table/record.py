"""One record through a mechanism, without the cost of a DataFrame.

Each step mirrors one of `Mechanism.release`, and reads the same part of the noise.
"""

import functools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from drip_tf import noise
from drip_tf.errors import DripError
from drip_tf.names import find_column, match_column
from drip_tf.sanitizers.table.cell import ABSENT, Cell, CellCoder, coder_for, is_gap
from drip_tf.sanitizers.table.encoded import Encoded
from drip_tf.sanitizers.table.matching import left_out, match, released_order
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.people import check_groups_for_key, check_not_a_label, person_name
from drip_tf.sanitizers.table.provable.core import Provable
from drip_tf.sanitizers.table.tally import Tally

Record = Mapping[Any, Any]

_LAYOUTS = 64  # that are remembered. A service's callers can send any keys.


@dataclass(frozen=True)
class _Layout:
    """What follows from a record's keys alone."""

    found: dict[Hashable, Hashable]  # the record's key for each column that it has
    released: list[tuple[Hashable, Hashable]]  # each column's name and its key, in order
    person: Hashable | None  # the key that names the record's person
    notices: list[str]


class RecordRelease:
    """It changes nothing after it is made but its cache, so threads can share it."""

    def __init__(self, mechanism: Mechanism) -> None:
        schema = mechanism.schema
        self._mechanism = mechanism
        self._inputs = [coder_for(column) for column in schema.inputs]
        self._filled = [coder_for(column) for column in schema.filled]
        self._secrets = [coder_for(column) for column in schema.secrets]
        self._kept = schema.named("kept")
        self._layout = functools.lru_cache(_LAYOUTS)(self._lay_out)

    def __call__(
        self,
        record: Record,
        *,
        seed: int | None,
        offset: int,
        key: bytes | None,
        groups: Hashable | None,
    ) -> tuple[dict[Any, Any], list[str]]:
        """The released record, and the notices about it."""
        if not isinstance(record, Mapping):
            raise DripError(
                f"transform_record takes one record as a dict, not {type(record).__name__}. "
                "For a table, call transform."
            )
        layout = self._layout(tuple(record), groups, key is not None)
        raw = {name: record[theirs] for name, theirs in layout.found.items()}
        uniform = self._noise(record, layout.person, seed, offset, key)
        tally = Tally()
        release = self._sanitize(raw, uniform, tally, exact=layout.person is None)
        for name in self._kept:
            release[name] = raw[name]
        if self._mechanism.rules:
            release = self._mechanism.rules.mend_record(release, fixed=self._kept)
        ordered = {theirs: release[name] for name, theirs in layout.released}
        return ordered, tally.notices() + layout.notices

    def _lay_out(self, keys: tuple[Hashable, ...], groups: Hashable | None, keyed: bool) -> _Layout:
        schema = self._mechanism.schema
        if keyed:
            person = find_column(check_groups_for_key(groups), keys, "the record")
        else:
            person = None if groups is None else match_column(groups, keys)
        found = match(schema, keys)
        check_not_a_label(schema, person)
        tally = left_out(schema, keys, found)
        if person is not None:
            tally.forget(str(person))
        elif groups is not None:
            tally.absent_groups = (str(groups),)
        released = [(name, found.get(name, name)) for name in released_order(schema, keys, found)]
        return _Layout(found, released, person, tally.notices())

    def _noise(
        self,
        record: Record,
        person: Hashable | None,
        seed: int | None,
        offset: int,
        key: bytes | None,
    ) -> np.ndarray:
        width = self._mechanism.noise_width
        if person is None:
            return noise.uniform(1, width, seed=seed, offset=offset)
        name = "" if is_gap(record[person]) else person_name(record[person])
        if key is None:
            key = noise.key_from(noise.fresh_seed() if seed is None else seed)
            name = name or f"ROW {offset}"
        elif not name:
            raise DripError(
                f'"{person}" is empty, and a keyed release needs the record\'s person. Fill it in.'
            )
        return noise.Keyed(key, [name]).uniform(slice(None), width)

    def _sanitize(
        self, raw: dict[Hashable, Any], uniform: np.ndarray, tally: Tally, *, exact: bool
    ) -> dict[Hashable, Any]:
        core = self._mechanism.core
        count = len(self._inputs)
        for_columns = uniform[0, core.noise_width :].tolist()
        for_value = for_columns[count : 2 * count]
        for_fill = for_columns[2 * count :]
        cells = [
            coder.encode(raw[coder.column.name], for_invalid)
            for coder, for_invalid in zip(self._inputs, for_columns, strict=False)
        ]
        row = Encoded(
            level=np.array([[cell.level for cell in cells]]),
            rank=np.array([[cell.rank for cell in cells]], dtype="float32"),
            secret=np.array([[_secret_level(coder, raw) for coder in self._secrets]], dtype=int),
        )
        tally.count_unread(self._mechanism.schema.secrets, row.secret)
        keep, drawn = core.choose(row, uniform[:, : core.noise_width])
        choices = zip(self._inputs, cells, keep[0].tolist(), drawn[0].tolist(), strict=True)
        if isinstance(core, Provable):
            # The type of a released cell follows the raw one's, and so could tell of a gap.
            raw = {}
        release = {}
        for index, (coder, cell, kept, level) in enumerate(choices):
            name = coder.column.name
            if coder.column.role != "sanitized":
                continue
            level = cell.level if kept else level
            own = _kept_cell(coder, cell, kept) if exact else None
            release[name] = coder.decode(level, for_value[index], raw.get(name, ABSENT), own)
            if not cell.valid:
                tally.invalid[str(name)] += 1
        for index, coder in enumerate(self._filled):
            name = coder.column.name
            level = coder.draw_level(for_fill[2 * index])
            release[name] = coder.fill(level, for_fill[2 * index + 1], raw)
        return release


def _kept_cell(coder: CellCoder, cell: Cell, kept: bool) -> Cell | None:
    """The cell, if its exact value is released."""
    return cell if kept and cell.valid and not coder.column.blurred else None


def _secret_level(coder: CellCoder, raw: dict[Hashable, Any]) -> int:
    value = raw.get(coder.column.name)
    if is_gap(value):
        return -1
    cell = coder.encode(value, 0.0)
    return cell.level if cell.valid else -1
