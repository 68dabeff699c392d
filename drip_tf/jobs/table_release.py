"""One table file through a sanitizer, chunk by chunk."""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.data.notation.options import Expected, Hint, ReadOptions
from drip_tf.errors import DripError
from drip_tf.io.atomic import atomic_file, real_path
from drip_tf.io.tables.dialect import ParquetStyle
from drip_tf.io.tables.reading import Chunk, TableStream
from drip_tf.io.tables.shuffling import reorder, write_map
from drip_tf.io.tables.writing import table_writer
from drip_tf.jobs.settings import ApplySettings
from drip_tf.names import column_listing, fold, listing, match_column
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.sanitizer import (
    TableSanitizer,
    is_provable,
    read_secrets,
    release_rows,
)
from drip_tf.sanitizers.table.tally import Tally

_NEEDED = ("sanitized", "kept")  # the roles of the columns that a file must have


@dataclass(frozen=True, repr=False)
class Noise:
    """Where a release's noise comes from: the key, or without one the seed. Both are secret."""

    seed: int
    key: bytes | None


class Written(NamedTuple):
    tally: Tally  # what the sanitizer could not take as it came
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
    columns = [*sanitizer.columns_.values(), *read_secrets(sanitizer)]
    hints = {str(column.name): _hint(column) for column in columns}
    unneeded = (name for name, column in sanitizer.columns_.items() if column.role not in _NEEDED)
    expected = Expected(hints, others=Hint("text"), withheld=tuple(map(str, unneeded)))
    return TableStream(path, options=reading, expected=expected, constants=constants, alone=alone)


def _hint(column: Column) -> Hint:
    # What is left out has no levels, nor has a kept identifier or a column that was empty.
    if column.bins is None and not column.categories:
        return Hint("text")
    if column.form == "time":
        return Hint("text")
    if column.form == "duration":
        return Hint()  # a number of seconds or of a stored unit, or text such as 2 days 01:00:00
    categories = tuple(category for category in column.categories if isinstance(category, str))
    binding = column.role == "sanitized" or column.kind == "text"
    return Hint(column.kind, categories, binding=binding)


def write_release(
    sanitizer: TableSanitizer,
    stream: TableStream,
    output: Path,
    settings: ApplySettings,
    *,
    noise: Noise,
    offset: int = 0,
    places: np.ndarray | None = None,
    advance: Callable[[float], None] = lambda rows: None,
) -> Written:
    """Write the rows, each at its place in `places` if that is given."""
    kept = _check_columns(sanitizer, stream)
    # A bound counts a kept cell's value, so its spelling in the file must not come along.
    verbatim = [] if is_provable(sanitizer) else kept
    units = _duration_units(sanitizer, stream)
    tallies = []
    with ExitStack() as outputs:
        # Both files are complete before either takes its place.
        if settings.map_file is not None and places is not None:
            partial_map = outputs.enter_context(atomic_file(settings.map_file, private=True))
            write_map(partial_map, places)
        writer = outputs.enter_context(
            table_writer(output, stream.dialect, verbatim=verbatim, exact=settings.exact)
        )

        def sanitize(chunk: Chunk) -> tuple[pa.RecordBatch, Tally]:
            start = offset + chunk.start
            release, tally = release_rows(
                sanitizer,
                _as_durations(chunk.frame, units),
                seed=noise.seed,
                offset=start,
                key=noise.key,
                groups=settings.groups,
            )
            return writer.encode(_as_ticks(release, units), chunk.cells), tally

        def sanitized() -> Iterator[pa.RecordBatch]:
            for batch, tally in stream.map(sanitize):
                tallies.append(tally)
                advance(len(batch))
                yield batch

        batches = sanitized()
        if places is not None:
            batches = reorder(batches, places, real_path(output).parent)
        for batch in batches:
            writer.write(batch)
    notes = [*stream.dialect.notes, *writer.notes()]
    return Written(functools.reduce(operator.add, tallies), notes)


def _duration_units(sanitizer: TableSanitizer, stream: TableStream) -> dict[str, str]:
    """The reader gives a Parquet duration as ticks, which a model fitted on durations must not take
    for seconds. Returns the unit of each such column."""
    style = stream.dialect.style
    if not isinstance(style, ParquetStyle):
        return {}
    columns = sanitizer.columns_.values()
    durations = {fold(column.name) for column in columns if column.form == "duration"}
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


def _check_columns(sanitizer: TableSanitizer, stream: TableStream) -> list[str]:
    """Refuse a file that lacks a column of the model. Returns its names for the kept columns."""
    present = [column.name for column in stream.dialect.columns if column.name is not None]
    # Grouped once, or a wide table would take time by the square of its columns.
    alike: dict[str, list[str]] = {}
    for spelling in present:
        alike.setdefault(fold(spelling), []).append(spelling)
    absent = []
    kept = []
    for name, column in sanitizer.columns_.items():
        found = match_column(str(name), alike.get(fold(name), []))
        if found is None and column.role in _NEEDED:
            absent.append(name)
        elif column.role == "kept":
            kept.append(str(found))
    if absent:
        raise DripError(
            f"{stream.path} lacks columns that the model was fitted on: {listing(absent)}. "
            f"It has {column_listing(present)}. Add them, or fit again with --drop."
        )
    return kept
