"""One table file through a sanitizer, chunk by chunk."""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from drip_tf.errors import DripError
from drip_tf.io.atomic import atomic_file
from drip_tf.io.tables.options import Expected, Hint, ReadOptions
from drip_tf.io.tables.reading import Chunk, TableStream
from drip_tf.io.tables.shuffling import reorder, write_map
from drip_tf.io.tables.writing import table_writer
from drip_tf.names import fold, listing, match_column
from drip_tf.sanitizers.table.sanitizer import release_rows


def open_for(
    sanitizer: Any,
    path: Path,
    reading: ReadOptions,
    *,
    constants: Mapping[str, str] | None = None,
    alone: bool = False,
) -> TableStream:
    """Read as the model's columns were typed in training, however few rows this file has to show it."""
    hints = {}
    for name, column in sanitizer.columns_.items():
        categories = tuple(category for category in column.categories if isinstance(category, str))
        if column.role in ("sanitized", "kept", "filled") and (
            column.bins is not None or column.categories
        ):
            hints[str(name)] = Hint(
                column.kind, categories, binding=column.role == "sanitized" or column.kind == "text"
            )
        else:  # not released, or passed through unread, or empty in training
            hints[str(name)] = Hint("text")
    return TableStream(
        path,
        options=reading,
        expected=Expected(hints, others=Hint("text")),
        constants=constants,
        alone=alone,
    )


def write_release(
    sanitizer: Any,
    stream: TableStream,
    output: Path,
    *,
    seed: int,
    offset: int = 0,
    exact: bool = False,
    places: np.ndarray | None = None,
    map_file: Path | None = None,
    advance: Callable[[float], None] = lambda rows: None,
) -> tuple[Any, list[str]]:
    """Write the rows, each at its place in `places` if given. Returns the sanitizer's tally and the file's notes."""
    present = [column.name for column in stream.dialect.columns if column.name is not None]
    alike: dict[str, list[str]] = {}
    for name in present:
        alike.setdefault(fold(name), []).append(name)
    found = {
        name: match_column(str(name), alike.get(fold(name), [])) for name in sanitizer.columns_
    }
    roles = {name: column.role for name, column in sanitizer.columns_.items()}
    if absent := [
        name for name in found if found[name] is None and roles[name] in ("sanitized", "kept")
    ]:
        raise DripError(
            f"{stream.path} lacks columns that the model was fitted on: {listing(absent)}. It has {listing(present)}. "
            "Add them, or fit again with --drop."
        )
    kept = [str(found[name]) for name in found if roles[name] == "kept"]
    tallies = []
    with ExitStack() as outputs:
        # Both files are complete before either takes its place.
        if map_file is not None and places is not None:
            write_map(outputs.enter_context(atomic_file(map_file)), places)
        writer = outputs.enter_context(
            table_writer(output, stream.dialect, verbatim=kept, exact=exact)
        )

        def sanitize(chunk: Chunk) -> tuple[pa.RecordBatch, Any]:
            release, tally = release_rows(
                sanitizer, chunk.frame, seed=seed, offset=offset + chunk.start
            )
            return writer.encode(release, chunk.cells), tally

        def batches() -> Iterator[pa.RecordBatch]:
            for batch, tally in stream.map(sanitize):
                tallies.append(tally)
                advance(len(batch))
                yield batch

        for batch in (
            batches() if places is None else reorder(batches(), places, output.resolve().parent)
        ):
            writer.write(batch)
    return functools.reduce(operator.add, tallies), [*stream.dialect.notes, *writer.notes()]
