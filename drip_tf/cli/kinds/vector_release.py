"""One file of vectors through a sanitizer, block by block."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.cli.kinds.files import check_order, given_key, noise_seed
from drip_tf.cli.options import ApplyOptions
from drip_tf.io.atomic import atomic_file, real_path
from drip_tf.io.tables.dialect import Dialect
from drip_tf.io.tables.shuffling import draw_order, map_lines, reorder
from drip_tf.io.tables.writing import table_writer
from drip_tf.io.vectors import vector_writer
from drip_tf.io.vectors.base import VectorFile
from drip_tf.progress import progress
from drip_tf.sanitizers.arrays import ArraySamples, people_named
from drip_tf.sanitizers.vector import VectorSanitizer


def write_release(
    sanitizer: VectorSanitizer,
    source: VectorFile,
    output: Path,
    options: ApplyOptions,
    groups: pd.Series | None,
    secrets: dict[str, np.ndarray],
) -> None:
    """It is refused if it would leak too much. `secrets` serve only to judge the order."""
    key = given_key(options)
    samples = ArraySamples(sanitizer._secrets)
    release = sanitizer._begin_release(samples, noise_seed(options), key, named=groups is not None)

    def sanitized() -> Iterator[np.ndarray]:
        start = 0
        with progress("Sanitizing", source.rows) as advance:
            for block in source.blocks():
                rows = slice(start, start + len(block))
                people = None if groups is None else people_named(groups.iloc[rows], len(block))
                yield release(block, people, {name: own[rows] for name, own in secrets.items()})
                start = rows.stop
                advance(len(block))

    blocks = sanitized()
    origins = np.arange(source.rows if options.pseudonym or options.map_file else 0)
    if options.shuffle and source.rows:
        places = draw_order(source.rows, seed=options.seed)
        blocks = _reordered(blocks, places, real_path(output).parent)
        origins = np.argsort(places)
    links = map_lines(np.arange(len(origins)), origins)
    labels = {}
    if options.pseudonym and groups is not None:
        groups_in_order = groups.iloc[origins]
        stand_ins = sanitizer.pseudonyms(groups_in_order, key=key)
        labels[str(groups.name)] = stand_ins.tolist()
        links["pseudonym"] = stand_ins
        links[str(groups.name)] = groups_in_order.to_numpy()

    with ExitStack() as outputs:  # both files are complete before either takes its place
        if options.map_file is not None:
            partial_map = outputs.enter_context(atomic_file(options.map_file, private=True))
            with table_writer(partial_map, Dialect()) as way_back:
                way_back.write(way_back.encode(links))
        write = outputs.enter_context(vector_writer(output, source, labels))
        for block in blocks:
            write(block)
        sanitizer._check_series(samples.series)
        if not options.shuffle:
            check_order(sanitizer, samples.order)


def _reordered(
    blocks: Iterable[np.ndarray], places: np.ndarray, folder: Path
) -> Iterator[np.ndarray]:
    batches = (
        pa.record_batch({"vector": pa.FixedSizeListArray.from_arrays(own.ravel(), own.shape[1])})
        for own in blocks
    )
    for batch in reorder(batches, places, folder):
        yield batch["vector"].flatten().to_numpy(zero_copy_only=False).reshape(len(batch), -1)
