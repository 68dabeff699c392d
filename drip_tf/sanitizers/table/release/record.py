"""One record through a mechanism, without the cost of a DataFrame."""

import functools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from drip_tf import noise
from drip_tf.data.columns.base import UNKNOWN
from drip_tf.data.columns.cells import is_gap
from drip_tf.data.people import person_name
from drip_tf.errors import DripError
from drip_tf.sanitizers.keys import content_names, pseudonyms
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Values
from drip_tf.sanitizers.table.release.frames import MANY_TWINS, content_of, seeded_name
from drip_tf.sanitizers.table.release.matching import ColumnMatch, NoiseSource
from drip_tf.sanitizers.table.release.mechanism import Mechanism
from drip_tf.sanitizers.table.release.stats import ReleaseStats, replaced_notice

_MATCHES = 64  # that are remembered. A service's callers can send any keys.


class RecordRelease:
    """It changes nothing after it is made but its cache, so threads can share it."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism = mechanism
        self._schema = mechanism.schema
        self._match = functools.lru_cache(_MATCHES)(functools.partial(ColumnMatch.of, self._schema))

    def __call__(
        self, record: Mapping[Any, Any], source: NoiseSource, offset: int
    ) -> tuple[dict[Any, Any], list[str]]:
        """The released record, and the notices about it."""
        if not isinstance(record, Mapping):
            raise DripError(
                f"transform_record takes one record as a dict, not {type(record).__name__}. "
                "For a table, call transform."
            )
        match = self._match(tuple(record), source.without_secrets())
        values, dtypes, notices = self._read(record, match)
        cell = None if match.person is None else record[match.person]
        person = "" if is_gap(cell) else person_name(cell)
        uniform = self._noise(source, match, person, values, offset)
        released = self._mechanism(values, uniform, dtypes)
        digits = self._mechanism.digit_noise(uniform)

        release = {}
        for name, theirs in match.released:
            if theirs == match.person and source.pseudonym_key is not None:
                (release[theirs],) = pseudonyms(source.pseudonym_key, [person])
            elif name in released and (own := self._schema.by_name[name].type) is not None:
                value = released[name].item()
                release[theirs] = own.write_cell(value, dtypes.get(name), digits[name].item())
            else:
                release[theirs] = record[theirs]
        return release, [*notices, *match.notices]

    def _read(
        self, record: Mapping[Any, Any], match: ColumnMatch
    ) -> tuple[Values, dict[Hashable, Any], list[str]]:
        schema = self._schema
        values = {}
        dtypes = {}
        invalid = {}
        for column in (*schema.read, *schema.secrets):
            if column.type is None or column.name not in match.found:
                continue
            cell = record[match.found[column.name]]
            value = column.type.read_cell(cell)
            values[column.name] = np.array([value])
            dtypes[column.name] = column.type.dtype_of(cell)
            if column.role == "sanitized" and not column.takes(value):
                _refuse_unreadable(column, cell, value)
                invalid[column.name] = 1
        notices = [replaced_notice(invalid)] if invalid else []
        if schema.secrets:
            stats = ReleaseStats()
            stats.count_unread(schema.secrets, values, 1)
            notices += stats.notices() if stats.unread else []
        return values, dtypes, notices

    def _noise(
        self, source: NoiseSource, match: ColumnMatch, person: str, values: Values, offset: int
    ) -> np.ndarray:
        width = self._mechanism.noise_width
        if source.key is None:
            if match.person is None or not match.follows_person:
                return noise.uniform(1, width, seed=source.seed, offset=offset)
            key = noise.key_from(source.seed or 0)
            return noise.keyed_uniform(key, [seeded_name(person, offset)], width)
        if person:
            return noise.keyed_uniform(source.key, [seeded_name(person, offset)], width)
        if self._schema.twins > MANY_TWINS:
            # Many people would send this very record, and one answer for all of them is a cipher.
            return noise.uniform(1, width, seed=None)
        names = content_names(content_of(self._schema, values), 0)
        return noise.keyed_uniform(source.key, names, width)


def _refuse_unreadable(column: Column, cell: Any, value: float) -> None:
    """A caller never sees the log. An unseen category is readable, and is replaced."""
    assert column.type is not None
    is_plain = isinstance(cell, str | bytes | int | float | np.generic)
    if value == UNKNOWN and not (column.kind == "text" and column.categories and is_plain):
        # The cell is not shown, since errors end up in logs.
        raise DripError(
            f'"{column.name}" is not like the cells that the model was fitted on '
            f"({column.type.noun}). Mend it, or send None if it has no value."
        )
