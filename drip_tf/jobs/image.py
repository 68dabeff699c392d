"""The commands for a folder of images."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.auditing import AuditReport, audit
from drip_tf.data.notation.options import ReadOptions
from drip_tf.errors import DripError, notice
from drip_tf.io.image_labels import subfolder_labels
from drip_tf.io.images import ImageFolder, list_images, read_folder
from drip_tf.io.images_release import check_release, read_pair, write_release
from drip_tf.io.tables import read_table
from drip_tf.jobs.inputs import expecting
from drip_tf.jobs.job import Job
from drip_tf.jobs.settings import ApplySettings, AuditSettings, FitSettings
from drip_tf.names import find_column, listing
from drip_tf.sanitizers.image import ImageSanitizer

# The settings that go to the sanitizer under their own names.
_PASSED_ON = ("preset", "features", "max_leak", "lambda1", "method", "steps")


def fit(data: Path, settings: FitSettings, checkpoint: Path) -> ImageSanitizer:
    folder = read_folder(
        data,
        labels=_read_labels(data, settings.labels, settings.targets, settings.reading),
        side=settings.size,
        skip_unreadable=settings.skip_unreadable,
        verbose=True,
    )
    labels = _labels_of(folder, settings.targets)
    private = labels[list(settings.private)]
    public = None if settings.public is None else labels[settings.public]
    sanitizer = ImageSanitizer(**settings.arguments(*_PASSED_ON, checkpoint=checkpoint))
    sanitizer.fit(folder.pixels, private=private, public=public)
    sanitizer.file_bits_ = folder.bits
    return sanitizer


def apply(
    sanitizer: ImageSanitizer, model: Path, data: Path, output: Path, settings: ApplySettings
) -> int:
    if settings.shuffle and settings.keep_names:
        raise DripError(
            "--keep-names keeps the order that --shuffle would hide. Give one of the two."
        )
    check_release(output, map_file=settings.map_file, inputs=[model, data])
    folder = read_folder(
        data,
        shape=sanitizer.shape_,
        least_bits=sanitizer.file_bits_,
        skip_unreadable=settings.skip_unreadable,
        verbose=True,
    )
    pixels = sanitizer.transform(folder.pixels, seed=settings.seed)
    map_file = write_release(
        pixels,
        folder.names,
        output,
        map_file=settings.map_file,
        keep_names=settings.keep_names,
        bits=folder.bits,
    )
    if map_file is not None and settings.map_file is None:
        notice(
            f"The images have random names, and {map_file} links them to the raw ones. "
            "Keep it with the raw data."
        )
    return len(pixels)


def audit_folders(
    raw: Path, release: Path, sanitizer: ImageSanitizer | None, settings: AuditSettings
) -> AuditReport:
    before, after = read_pair(
        raw,
        release,
        labels=_read_labels(raw, settings.labels, settings.columns, settings.reading),
        map_file=settings.map_file,
        least_bits=None if sanitizer is None else sanitizer.file_bits_,
        skip_unreadable=settings.skip_unreadable,
        verbose=True,
    )
    labels = _labels_of(before, settings.columns)
    ranks_by_name = np.argsort(np.argsort(after.names))
    return audit(
        before.pixels,
        after.pixels,
        kind="image",
        private=labels[list(settings.private)],
        public=None if settings.public is None else labels[settings.public],
        sanitizer=sanitizer,
        train=_read_training(before, settings),
        groups=None if settings.groups is None else labels[settings.groups],
        features=settings.features,
        positions=ranks_by_name,
        max_leak=settings.max_leak,
        verbose=True,
    )


def _read_training(audited: ImageFolder, settings: AuditSettings) -> tuple[object, ...] | None:
    by_subfolders = settings.labels is None and settings.train_labels is None
    if not by_subfolders and (settings.train is None) != (settings.train_labels is None):
        raise DripError("give --train FOLDER and its labels, --train-labels FILE.csv, together.")
    if settings.train is None:
        return None
    names = [name for name in (*settings.private, settings.groups) if name is not None]
    folder = read_folder(
        settings.train,
        labels=_read_labels(settings.train, settings.train_labels, names, settings.reading),
        shape=audited.pixels.shape[1:],
        least_bits=audited.bits,
        skip_unreadable=settings.skip_unreadable,
        verbose=True,
    )
    labels = _labels_of(folder, names)
    groups = None if settings.groups is None else labels[settings.groups]
    return folder.pixels, labels[list(settings.private)], groups


def describe(sanitizer: ImageSanitizer) -> Iterator[str]:
    height, width, channels = sanitizer.shape_
    colour = "grey" if channels == 1 else "colour"
    yield f"A sanitizer for {colour} images of {width} × {height} pixels."
    yield f"Private: {listing(sanitizer.private_)}. Public: {sanitizer.public_ or 'none'}."
    yield f"Preset {sanitizer.preset}, method {sanitizer.method}, λ1 = {sanitizer.lambda1_:g}."


def _read_labels(
    folder: Path, path: Path | None, names: list[str], reading: ReadOptions
) -> pd.DataFrame:
    """The table of a folder's labels, with the wanted columns spelled as in `names`."""
    if path is None:
        return subfolder_labels(list_images(folder), names, folder)
    frame = read_table(path, options=reading, expected=expecting(names)).frame
    spellings = {find_column(name, frame.columns, str(path)): name for name in names}
    return frame.rename(columns=spellings)


def _labels_of(folder: ImageFolder, names: list[str]) -> pd.DataFrame:
    """A row for each image. The column of file names is gone by now, so it can be no label."""
    assert folder.labels is not None
    for name in names:
        find_column(name, folder.labels.columns, "the labels, besides the file names")
    return folder.labels


JOB = Job(
    noun="a folder of images",
    options={
        FitSettings: (*_PASSED_ON, "public", "reading", "labels", "size", "skip_unreadable"),
        ApplySettings: ("keep_names", "skip_unreadable"),
        AuditSettings: (
            "public",
            "groups",
            "reading",
            "labels",
            "features",
            "skip_unreadable",
            "model",
            "train",
            "train_labels",
        ),
    },
    aims_by_default=True,
    fit=fit,
    apply=apply,
    audit=audit_folders,
    describe=describe,
)
