"""A table through a mechanism: it is read, its rows get their noise, and it is written."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from drip_tf import noise
from drip_tf.data.hashing import hash_rows
from drip_tf.data.people import person_names
from drip_tf.errors import DripError
from drip_tf.names import fold, option
from drip_tf.sanitizers.keys import CopyCounter, pseudonyms, record_names
from drip_tf.sanitizers.order import OrderSample
from drip_tf.sanitizers.series import SeriesSample
from drip_tf.sanitizers.table.levels.schema import Schema, Values
from drip_tf.sanitizers.table.release.drift import LevelCounts
from drip_tf.sanitizers.table.release.matching import ColumnMatch, NoiseSource
from drip_tf.sanitizers.table.release.mechanism import Mechanism
from drip_tf.sanitizers.table.release.stats import ReleaseStats

# The share of people with a twin from which content alone is no safe source of noise.
MANY_TWINS = 0.1

_NOISE_VALUES = 2**19  # drawn at a time
# Rows that share their noise show an attacker that noise. So one name may have this many rows, or
# this many times the most that a person had in training.
_CROWD = 100
_CROWD_FACTOR = 10


@dataclass(frozen=True)
class ReadRows:
    """Some rows of a table, read. `offset` is the first one's position in the whole table."""

    frame: pd.DataFrame
    offset: int
    match: ColumnMatch
    values: Values
    content: np.ndarray  # a hash of each row's values
    people: np.ndarray | None  # each row's person, and "" where nobody is named
    names: Sequence[bytes] | None = None  # what each row's noise follows, unless that is position


class TableRelease:
    """One release of one table, which may come in chunks.

    Each chunk goes through `read`, `name` and `write`. Threads may share the first and the last,
    but `name` takes the chunks in their order, since it numbers equal rows.
    """

    def __init__(self, mechanism: Mechanism, source: NoiseSource, offset: int = 0) -> None:
        self._mechanism = mechanism
        self._schema = mechanism.schema
        self._source = source
        self._offset = offset
        # Parts of a table that are released apart must not number their equal rows alike.
        self._copies = CopyCounter(offset if self._schema.twins > MANY_TWINS else 0)

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The release of a whole table, with nothing checked or counted."""
        return self.write(self.name(self.read(frame, self._offset)))

    def read(self, frame: pd.DataFrame, offset: int) -> ReadRows:
        schema = self._schema
        match = ColumnMatch.of(schema, tuple(frame.columns), self._source)
        values = schema.values({name: frame[theirs] for name, theirs in match.found.items()})
        people = None if match.person is None else person_names(frame[match.person])
        return ReadRows(frame, offset, match, values, content_of(schema, values), people)

    def name(self, rows: ReadRows) -> ReadRows:
        if self._source.key is not None:
            return replace(rows, names=record_names(rows.people, rows.content, self._copies))
        if rows.people is None or not rows.match.follows_person:
            return rows
        positions = range(rows.offset, rows.offset + len(rows.frame))
        pairs = zip(rows.people, positions, strict=True)
        return replace(rows, names=[seeded_name(person, place) for person, place in pairs])

    def write(self, rows: ReadRows) -> pd.DataFrame:
        """The release, with the table's own names and order of columns, and an index from 0."""
        mechanism = self._mechanism
        found = rows.match.found
        dtypes = {name: rows.frame[theirs].dtype for name, theirs in found.items()}
        released, digits = self._released(rows, dtypes)
        columns = {}
        for name, theirs in rows.match.released:
            column = mechanism.schema.by_name.get(name)
            if theirs == rows.match.person and self._source.pseudonym_key is not None:
                assert rows.people is not None
                cells = pd.Series(pseudonyms(self._source.pseudonym_key, rows.people), dtype="str")
            elif column is not None and column.type is not None and name in released:
                cells = column.type.write(released[name], dtypes.get(name), digits[name])
            else:
                cells = rows.frame[theirs].reset_index(drop=True)
            columns[theirs] = cells
        return pd.DataFrame(columns, copy=False)

    def count(self, rows: ReadRows) -> ReleaseStats:
        """What the user should know of these rows. A crowd under one name is refused."""
        schema = self._schema
        person = rows.content
        series = SeriesSample()
        people = len(person)
        if rows.people is not None:
            named = rows.people != ""
            person = np.where(named, pd.util.hash_array(rows.people, categorize=False), person)
            if rows.match.follows_person:
                _refuse_crowds(schema, rows)
            series = SeriesSample.of(person[named], rows.content[named])
            people += len(pd.unique(person[named])) - int(named.sum())
        stats = ReleaseStats(
            fixed_notices=rows.match.notices,
            counts={column.name: LevelCounts.of(column, rows.values) for column in schema.read},
            series=series,
            order=self._order(rows, person),
            rows=len(person),
            people=people,
        )
        stats.count_unread(schema.secrets, rows.values, len(rows.frame))
        return stats

    def _released(self, rows: ReadRows, dtypes: dict[Hashable, object]) -> tuple[Values, Values]:
        """The released values, and the noise for their last digits."""
        mechanism = self._mechanism
        width = mechanism.noise_width
        step = max(_NOISE_VALUES // width // 1024, 1) * 1024
        key = self._source.key or noise.key_from(self._source.seed or 0)
        released = []
        digits = []
        for start in range(0, len(rows.frame), step):
            part = slice(start, start + step)
            count = min(step, len(rows.frame) - start)
            place = 0
            if rows.names is None:
                place = rows.offset + start
                uniform = noise.uniform(count, width, seed=self._source.seed, offset=place)
            else:
                uniform = noise.keyed_uniform(key, rows.names[part], width)
            values = {name: own[part] for name, own in rows.values.items()}
            released.append(mechanism(values, uniform, dtypes, place))
            digits.append({n: own.copy() for n, own in mechanism.digit_noise(uniform).items()})
        names = self._schema.named("sanitized", "filled")
        return _joined(names, released), _joined(names, digits)

    def _order(self, rows: ReadRows, person: np.ndarray) -> OrderSample:
        schema = self._schema
        position = rows.offset + np.arange(len(rows.frame))
        chosen = OrderSample.choose(position)
        values = {name: own[chosen] for name, own in rows.values.items()}
        levels = schema.encode(values, np.full((len(chosen), len(schema.inputs)), 0.5))
        found = rows.match.found
        secrets = {
            str(name): rows.frame[found[name]].iloc[chosen]
            for name in schema.private
            if name in found
        }
        guesses = self._mechanism.core.guess(levels)
        return OrderSample.of(position[chosen], person[chosen], secrets, guesses, schema.private)


def content_of(schema: Schema, values: Values) -> np.ndarray:
    """A hash of each row, which is the same however its cells are spelled."""
    return hash_rows([column.canonical(values[column.name]) for column in schema.read])


def seeded_name(person: str, position: int) -> bytes:
    """Names are folded to lower case, so no person has that of a row without one."""
    return (person or f"ROW {position}").encode(errors="surrogatepass")


def safe_index(
    frame: pd.DataFrame, hidden: Sequence[Hashable], offset: int
) -> tuple[pd.Index, list[str]]:
    """The index without the levels that hold a `hidden` column, and the names of those columns."""
    index = frame.index
    if isinstance(index, pd.RangeIndex) and index.name is None:
        return index, []
    names = {fold(name) for name in hidden}
    columns = [name for name in frame.columns if fold(name) in names]
    held = {}
    for position in range(index.nlevels):
        level = index.get_level_values(position)
        if level.name is not None and fold(level.name) in names:
            held[position] = str(level.name)
        elif copied := [name for name in columns if _is_copy(level, frame[name])]:
            held[position] = str(copied[0])
    if len(held) == index.nlevels:
        return pd.RangeIndex(offset, offset + len(frame)), list(held.values())
    return index.droplevel(list(held)), list(held.values())


def _is_copy(level: pd.Index, cells: pd.Series) -> bool:
    # The numbers of a few rows can equal a column by chance.
    row_numbers = pd.api.types.is_integer_dtype(level) and level.is_unique
    return not row_numbers and len(level) > 0 and level.equals(pd.Index(cells))


def _joined(names: list[Hashable], parts: list[Values]) -> Values:
    return {name: np.concatenate([np.empty(0), *(part[name] for part in parts)]) for name in names}


def _refuse_crowds(schema: Schema, rows: ReadRows) -> None:
    """Copies of a row count once, since they come out alike."""
    most = max(_CROWD, _CROWD_FACTOR * schema.most_rows_each)
    sizes = pd.Series(rows.people, dtype=object).value_counts().drop("", errors="ignore")
    for name in sizes.index[sizes > most]:
        distinct = len(np.unique(rows.content[rows.people == name]))
        if distinct > most:
            raise DripError(
                f'{distinct:,} rows have "{name}" in "{rows.match.person}", and no person had over '
                f"{schema.most_rows_each:,} in training. So many rows with the same noise would "
                "give the secret away. If it is a placeholder, leave those cells empty. If it is "
                f"one person, fit with {option('groups')} on rows like these."
            )
