"""One table file through a sanitizer, chunk by chunk."""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from drip_tf.errors import DripError
from drip_tf.io.atomic import atomic_file
from drip_tf.io.tables.options import Expected, Hint, ReadOptions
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
                chunk.frame,
                seed=noise.seed,
                offset=start,
                key=noise.key,
                groups=settings.groups,
            )
            return writer.encode(release, chunk.cells), tally

        def sanitized() -> Iterator[pa.RecordBatch]:
            for batch, tally in stream.map(sanitize):
                tallies.append(tally)
                advance(len(batch))
                yield batch

        batches = sanitized()
        if places is not None:
            batches = reorder(batches, places, output.resolve().parent)
        for batch in batches:
            writer.write(batch)
    notes = [*stream.dialect.notes, *writer.notes()]
    return Written(functools.reduce(operator.add, tallies), notes)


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
