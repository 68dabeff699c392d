"""The commands for a folder of images."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.auditing.dispatch import audit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.cli.kinds import DataKind
from drip_tf.cli.kinds.files import expecting, given_key
from drip_tf.cli.options import ApplyOptions, AuditOptions, FitOptions
from drip_tf.data.notation.options import ReadOptions
from drip_tf.errors import DripError, LeakError, notice
from drip_tf.io.image_labels import subfolder_labels
from drip_tf.io.images import ImageFolder, list_images, read_folder
from drip_tf.io.images_release import check_release, read_pair, write_release
from drip_tf.io.tables import read_table
from drip_tf.names import find_column, listing
from drip_tf.sanitizers.image import ImageSanitizer


def fit(data: Path, options: FitOptions, checkpoint: Path) -> ImageSanitizer:
    folder = read_folder(
        data,
        labels=_read_labels(data, options.labels, options.label_columns, options.reading),
        side=options.size,
        skip_unreadable=options.skip_unreadable,
        verbose=True,
    )
    labels = _labels_of(folder, options.label_columns)
    private = labels[list(options.private)]
    public = None if options.public is None else labels[options.public]
    sanitizer = ImageSanitizer(**options.arguments_for(ImageSanitizer, checkpoint))
    groups = None if options.groups is None else labels[options.groups]
    sanitizer.fit(folder.pixels, private=private, public=public, groups=groups)
    sanitizer.file_bits_ = folder.bits
    return sanitizer


def apply(
    sanitizer: ImageSanitizer, model: Path, data: Path, output: Path, options: ApplyOptions
) -> int:
    if options.shuffle and options.keep_names:
        raise DripError(
            "--keep-names keeps the order that --shuffle would hide. Give one of the two."
        )
    if options.labels is not None and options.groups is None:
        raise DripError("--labels serves only to name each image's person. Add --groups COL.")
    inputs = [path for path in (model, data, options.labels, options.key_file) if path is not None]
    check_release(output, map_file=options.map_file, inputs=inputs)
    source = sanitizer._array_noise(options.seed, given_key(options))
    names = [] if options.groups is None else [options.groups]
    folder = read_folder(
        data,
        labels=_read_labels(data, options.labels, names, options.reading) if names else None,
        shape=sanitizer.shape_,
        least_bits=sanitizer.file_bits_,
        skip_unreadable=options.skip_unreadable,
        verbose=True,
    )
    groups = _labels_of(folder, names)[options.groups] if names else None
    pixels, order = sanitizer._release(folder.pixels, source, groups, folder.names)
    # Random names put the images in random order.
    if order is not None and options.keep_names:
        raise LeakError(
            f"{order}, so nothing was released. Give --shuffle in place of --keep-names."
        )
    map_file = write_release(
        pixels,
        folder.names,
        output,
        map_file=options.map_file,
        keep_names=options.keep_names,
        bits=folder.bits,
    )
    if map_file is not None and options.map_file is None:
        notice(
            f"The images have random names, and {map_file} links them to the raw ones. "
            "Keep it with the raw data."
        )
    return len(pixels)


def audit_folders(
    raw: Path, release: Path, sanitizer: ImageSanitizer | None, options: AuditOptions
) -> AuditReport:
    before, after = read_pair(
        raw,
        release,
        labels=_read_labels(raw, options.labels, options.label_columns, options.reading),
        map_file=options.map_file,
        least_bits=None if sanitizer is None else sanitizer.file_bits_,
        skip_unreadable=options.skip_unreadable,
        verbose=True,
    )
    labels = _labels_of(before, options.label_columns)
    ranks_by_name = np.argsort(np.argsort(after.names))
    return audit(
        before.pixels,
        after.pixels,
        kind="image",
        private=labels[list(options.private)],
        public=None if options.public is None else labels[options.public],
        sanitizer=sanitizer,
        train=_read_training(before, options),
        groups=None if options.groups is None else labels[options.groups],
        legacy=options.legacy,
        threshold=options.threshold,
        features=options.features,
        positions=ranks_by_name,
        max_leak=options.max_leak,
        verbose=True,
    )


def _read_training(audited: ImageFolder, options: AuditOptions) -> tuple[object, ...] | None:
    by_subfolders = options.labels is None and options.train_labels is None
    if not by_subfolders and (options.train is None) != (options.train_labels is None):
        raise DripError("give --train FOLDER and its labels, --train-labels FILE.csv, together.")
    if options.train is None:
        return None
    names = [name for name in (*options.private, options.groups) if name is not None]
    folder = read_folder(
        options.train,
        labels=_read_labels(options.train, options.train_labels, names, options.reading),
        shape=audited.pixels.shape[1:],
        least_bits=audited.bits,
        skip_unreadable=options.skip_unreadable,
        verbose=True,
    )
    labels = _labels_of(folder, names)
    groups = None if options.groups is None else labels[options.groups]
    return folder.pixels, labels[list(options.private)], groups


def describe(sanitizer: ImageSanitizer) -> Iterator[str]:
    height, width, channels = sanitizer.shape_
    colour = "grey" if channels == 1 else "colour"
    yield f"A sanitizer for {colour} images of {width} × {height} pixels."
    yield f"Private: {listing(sanitizer.private_)}. Public: {sanitizer.public_ or 'none'}."
    yield f"Preset {sanitizer.preset}, method {sanitizer.method}, λ1 = {sanitizer.lambda1_:g}."
    yield f"It holds {sanitizer.hold_:.0%} of an image's code, and draws the rest afresh."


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


KIND = DataKind(
    name="image",
    noun="a folder of images",
    fit=fit,
    apply=apply,
    audit=audit_folders,
    describe=describe,
)
