"""One table file through a sanitizer, chunk by chunk."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.cli.kinds.files import check_order
from drip_tf.cli.options import ApplyOptions
from drip_tf.data.columns.times import Duration
from drip_tf.data.notation.column import FileColumn, Notation
from drip_tf.data.notation.options import Expected, Hint, ReadOptions
from drip_tf.errors import DripError
from drip_tf.io.atomic import atomic_file, real_path
from drip_tf.io.tables.dialect import Dialect, ParquetStyle, TextStyle
from drip_tf.io.tables.reading import Chunk, TableStream, map_in_order, thread_count
from drip_tf.io.tables.shuffling import map_lines, reorder
from drip_tf.io.tables.writing import table_writer
from drip_tf.names import column_listing, fold, listing, pair_columns
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.release.frames import ReadRows, TableRelease
from drip_tf.sanitizers.table.release.matching import NoiseSource
from drip_tf.sanitizers.table.release.stats import ReleaseStats
from drip_tf.sanitizers.table.sanitizer import TableSanitizer

_NEEDED = ("sanitized", "kept")  # the roles of the columns that a file must have
_LINKS = "\0links"  # a row's line of the map goes with it, so that both come out in one order


class Written(NamedTuple):
    stats: ReleaseStats
    notes: list[str]  # of the reader and the writer


def open_for(
    sanitizer: TableSanitizer,
    path: Path,
    reading: ReadOptions,
    *,
    constants: Mapping[str, str] | None = None,
    alone: bool = False,
) -> TableStream:
    """Read as the model's columns were typed in training, however few rows this file has."""
    columns = [*sanitizer.columns_.values(), *sanitizer._mechanism.schema.secrets]
    hints = {str(column.name): _hint(column) for column in columns}
    unneeded = (name for name, column in sanitizer.columns_.items() if column.role not in _NEEDED)
    expected = Expected(hints, others=Hint("text"), withheld=tuple(map(str, unneeded)))
    return TableStream(path, options=reading, expected=expected, constants=constants, alone=alone)


def _hint(column: Column) -> Hint:
    """What is left out is not parsed, nor is a kept identifier or a column that was empty."""
    if column.type is None or not (column.bins or column.categories):
        return Hint("text")
    hint = column.type.hint
    return replace(hint, binding=column.role == "sanitized" or hint.kind == "text")


def write_release(
    sanitizer: TableSanitizer,
    stream: TableStream,
    output: Path,
    options: ApplyOptions,
    source: NoiseSource,
    *,
    offset: int = 0,
    places: np.ndarray | None = None,
    advance: Callable[[float], None] = lambda rows: None,
    check: bool = False,
) -> Written:
    """Write the rows, each at its place in `places` if that is given.

    With `check` they are the whole release, which is refused if it would leak too much.
    """
    verbatim = _verbatim(sanitizer, stream, source)
    units = _duration_units(sanitizer, stream)
    table = TableRelease(sanitizer._mechanism, source, offset)
    stats = ReleaseStats()
    with ExitStack() as outputs:
        # Both files are complete before either takes its place.
        way_back = None
        if options.map_file is not None:
            partial_map = outputs.enter_context(atomic_file(options.map_file, private=True))
            way_back = outputs.enter_context(
                table_writer(partial_map, Dialect(), exact=options.exact)
            )
        dialect = _spelled(sanitizer, stream.dialect)
        writer = outputs.enter_context(
            table_writer(output, dialect, verbatim=verbatim, exact=options.exact)
        )

        def read(chunk: Chunk) -> tuple[ReadRows, Chunk]:
            frame = _as_durations(with_zones(chunk.frame, stream.dialect), units)
            return table.read(frame, offset + chunk.start), chunk

        def sanitize(named: tuple[ReadRows, Chunk]) -> tuple[pa.RecordBatch, ReleaseStats]:
            rows, chunk = named
            counted = table.count(rows)
            release = _as_ticks(table.write(rows), units)
            batch = writer.encode(release, chunk.cells)
            if way_back is not None:
                links = _links(rows, release, places, with_people=options.pseudonym)
                batch = batch.append_column(_LINKS, way_back.encode(links).to_struct_array())
            return batch, counted

        def sanitized() -> Iterator[pa.RecordBatch]:
            nonlocal stats
            named = ((table.name(rows), chunk) for rows, chunk in stream.map(read))
            threads = thread_count() if check else 1
            for batch, counted in map_in_order(sanitize, named, threads):
                stats += counted
                advance(len(batch))
                yield batch

        batches = sanitized()
        if places is not None:
            batches = reorder(batches, places, real_path(output).parent)
        for batch in batches:
            if way_back is not None:
                way_back.write(pa.RecordBatch.from_struct_array(batch[_LINKS]))
                batch = batch.drop_columns(_LINKS)
            writer.write(batch)
        if check:
            sanitizer._check_series(stats.series)
            if not options.shuffle:
                check_order(sanitizer, stats.order)
    return Written(stats, [*stream.dialect.notes, *writer.notes()])


def with_zones(frame: pd.DataFrame, dialect: Dialect) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for column in dialect.columns:
        if column.name is not None:
            frame[column.name] = column.in_zone(frame[column.name])
    return frame


def _links(
    rows: ReadRows, release: pd.DataFrame, places: np.ndarray | None, *, with_people: bool
) -> pd.DataFrame:
    """These rows' part of the map."""
    raw_row = rows.offset + np.arange(len(release))
    release_row = raw_row if places is None else places[raw_row]
    links = map_lines(release_row, raw_row)
    if with_people:
        links["pseudonym"] = release[rows.match.person]
        links[rows.match.person] = rows.frame[rows.match.person].array
    return links


def _spelled(sanitizer: TableSanitizer, dialect: Dialect) -> Dialect:
    """The file's dialect, with each released column spelled as in training."""
    style = dialect.style
    is_text = isinstance(style, TextStyle)
    # A file with commas between its cells has points in its numbers, whether it shows that or not.
    is_open = isinstance(style, TextStyle) and style.separator != ","
    decimal = dialect.decimal or (None if is_open else ".")
    columns = sanitizer.columns_.values()
    written = {fold(own.name): own for own in columns if own.role in ("sanitized", "filled")}

    def spelled(theirs: FileColumn) -> FileColumn:
        own = written.get(fold(theirs.name))
        if own is None or own.type is None or not isinstance(theirs.notation, Notation):
            return theirs
        if own.type.spelling is not None:
            return own.type.spelling.in_file(theirs, decimal, is_text=is_text)
        # Formats 1 and 2 know how training spelled the categories, and no more.
        return replace(theirs, notation=own.type.notation) if own.kind == "text" else theirs

    return replace(dialect, columns=tuple(map(spelled, dialect.columns)))


def _duration_units(sanitizer: TableSanitizer, stream: TableStream) -> dict[str, str]:
    """The reader gives a Parquet duration as ticks, which a model fitted on durations must not take
    for seconds. Returns the unit of each such column."""
    style = stream.dialect.style
    if not isinstance(style, ParquetStyle):
        return {}
    columns = sanitizer.columns_.values()
    durations = {fold(column.name) for column in columns if type(column.type) is Duration}
    return {
        str(column.name): stored.unit
        for column, stored in zip(stream.dialect.columns, style.types, strict=False)
        if pa.types.is_duration(stored) and fold(column.name) in durations
    }


def _as_durations(frame: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, unit in units.items():
        ticks = pa.array(frame[name], from_pandas=True).cast(pa.int64())
        frame[name] = ticks.cast(pa.duration(unit)).to_numpy(zero_copy_only=False)
    return frame


def _as_ticks(release: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    for name in units:
        ticks = pa.array(release[name]).cast(pa.int64())
        release[name] = pd.arrays.ArrowExtensionArray(ticks)
    return release


def _verbatim(sanitizer: TableSanitizer, stream: TableStream, source: NoiseSource) -> list[str]:
    """The file's names for the columns to copy as they are spelled. None may be absent."""
    present = [column.name for column in stream.dialect.columns if column.name is not None]
    schema = sanitizer._mechanism.schema
    found = pair_columns(map(str, schema.by_name), present)
    if absent := [name for name in schema.named(*_NEEDED) if str(name) not in found]:
        raise DripError(
            f"{stream.path} lacks columns that the model was fitted on: {listing(absent)}. "
            f"It has {column_listing(present)}. Add them, or fit again with --drop."
        )
    if sanitizer._is_provable:
        return []  # a bound counts a kept cell's value, so its spelling must not come along
    kept = [str(found[str(name)]) for name in schema.named("kept")]
    replaced = None if source.pseudonym_key is None else source.groups or sanitizer._person
    return [name for name in kept if replaced is None or fold(name) != fold(replaced)]
