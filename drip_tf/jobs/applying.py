"""`drip apply`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import atomic_file, check_output
from drip_tf.io.tables.options import ReadOptions
from drip_tf.io.tables.shuffling import draw_order, write_map
from drip_tf.io.tables.writing import check_table_name
from drip_tf.jobs.inputs import NOUNS, kind_of, refuse_options
from drip_tf.jobs.partitions import release_partitions
from drip_tf.jobs.table_release import open_for, write_release
from drip_tf.names import listing
from drip_tf.noise import fresh_seed
from drip_tf.progress import progress
from drip_tf.sanitizers import base
from drip_tf.sanitizers.loading import load


@dataclass(frozen=True, kw_only=True)
class ApplySettings:
    seed: int | None = None
    shuffle: bool = False
    map_file: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    exact: bool = False
    scheduler: str | None = None
    keep_names: bool = False
    skip_unreadable: bool = False


def apply_model(model: Path, data: Path, output: Path, settings: ApplySettings) -> int:
    """Write the release, and return the number of its records."""
    sanitizer, kind = load(model), kind_of(data)
    if kind != base.kind_of(sanitizer):
        raise DripError(
            f"{model} sanitizes {NOUNS[base.kind_of(sanitizer)]}, but {data} is {NOUNS[kind]}. Fit a model on such data."
        )
    if settings.seed is not None:
        notice(
            "The seed is a key: whoever knows or guesses it knows the noise. Keep it secret, or leave --seed out."
        )
    count = {"table": _table, "image": _images, "vector": _vectors}[kind](
        sanitizer, model, data, output, settings
    )
    if settings.map_file is not None:
        notice(
            f"{settings.map_file} links the release to the raw records. Keep it with the raw data."
        )
    return count


def _check_outputs(output: Path, inputs: list[Path], settings: ApplySettings) -> None:
    check_output(output, inputs=inputs)
    if settings.map_file is not None:
        if not settings.shuffle:
            raise DripError("--map records the order that --shuffle makes. Give both, or neither.")
        if settings.map_file.resolve() == output.resolve():
            raise DripError(
                f"the release and its map cannot both be {output}. Choose another path for one."
            )
        check_output(settings.map_file, inputs=inputs)
    elif settings.shuffle:
        notice("Without --map the order cannot be undone, so this release cannot be audited.")


def _table(sanitizer: Any, model: Path, data: Path, output: Path, settings: ApplySettings) -> int:
    refuse_options(
        "table", keep_names=settings.keep_names, skip_unreadable=settings.skip_unreadable
    )
    seed = fresh_seed() if settings.seed is None else settings.seed
    if data.is_dir():
        if settings.shuffle or settings.map_file:
            raise DripError(
                "--shuffle and --map take one file. Shuffle the data set before it is partitioned."
            )
        options: dict[str, Any] = {
            "reading": settings.reading,
            "exact": settings.exact,
            "scheduler": settings.scheduler,
        }
        return release_partitions(sanitizer, data, output, seed=seed, **options)
    if settings.scheduler is not None:
        raise DripError(
            f"--scheduler shares out a folder of Parquet or CSV files, and {data} is one file. Leave it out."
        )
    _check_outputs(output, [model, data], settings)
    check_table_name(output, data)
    stream = open_for(sanitizer, data, settings.reading, alone=True)
    places = draw_order(stream.rows, seed=settings.seed) if settings.shuffle else None
    with progress("Sanitizing", stream.rows) as advance:
        options = {"exact": settings.exact, "places": places, "map_file": settings.map_file}
        tally, notes = write_release(
            sanitizer, stream, output, seed=seed, advance=advance, **options
        )
    for text in (*notes, *tally.notices()):
        notice(text)
    return stream.rows


def _images(sanitizer: Any, model: Path, data: Path, output: Path, settings: ApplySettings) -> int:
    from drip_tf.io import images_release
    from drip_tf.io.images import read_folder

    refuse_options(
        "image", reading=settings.reading, exact=settings.exact, scheduler=settings.scheduler
    )
    if settings.shuffle and settings.keep_names:
        raise DripError(
            "--keep-names keeps the order that --shuffle would hide. Give one of the two."
        )
    images_release.check_release(output, map_file=settings.map_file, inputs=[model, data])
    folder = read_folder(
        data, shape=sanitizer.shape_, skip_unreadable=settings.skip_unreadable, verbose=True
    )
    pixels = sanitizer.transform(folder.pixels, seed=settings.seed)
    options: dict[str, Any] = {"map_file": settings.map_file, "keep_names": settings.keep_names}
    map_file = images_release.write_release(pixels, folder.names, output, **options)
    if map_file is not None and settings.map_file is None:
        notice(
            f"The images have random names, and {map_file} links them to the raw ones. Keep it with the raw data."
        )
    return len(pixels)


def _vectors(sanitizer: Any, model: Path, data: Path, output: Path, settings: ApplySettings) -> int:
    from drip_tf.io.vectors import label_names, read_vectors, write_vectors

    foreign = ("reading", "exact", "scheduler", "keep_names", "skip_unreadable")
    refuse_options("vector", **{name: getattr(settings, name) for name in foreign})
    if output.suffix.lower() != ".npz":
        raise DripError(
            f"a release of vectors is an .npz file. Name it {output.with_suffix('.npz').name}."
        )
    _check_outputs(output, [model, data], settings)
    release = sanitizer.transform(read_vectors(data)[0], seed=settings.seed)
    places = draw_order(len(release), seed=settings.seed) if settings.shuffle else None
    release = release if places is None else release[np.argsort(places)]
    if places is not None and settings.map_file is not None:
        with atomic_file(settings.map_file) as partial:
            write_map(partial, places)
            write_vectors(output, release)
    else:
        write_vectors(output, release)
    if others := label_names(data):
        notice(f"The release holds the vectors alone, without {listing(others)}.")
    return len(release)
