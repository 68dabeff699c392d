"""The commands for an `.npz` file of vectors."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from drip_tf.auditing.dispatch import audit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.tables.alignment import check_counts
from drip_tf.cli.kinds import DataKind
from drip_tf.cli.kinds.files import check_release_and_map
from drip_tf.cli.options import ApplyOptions, AuditOptions, FitOptions
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import atomic_file
from drip_tf.io.tables.shuffling import draw_order, read_map, write_map
from drip_tf.io.vectors import label_names, read_vectors, write_vectors
from drip_tf.names import listing
from drip_tf.sanitizers.vector import VectorSanitizer


def fit(data: Path, options: FitOptions, checkpoint: Path) -> VectorSanitizer:
    names = [name for name in (*options.private, options.groups) if name is not None]
    vectors, labels = read_vectors(data, labels=names)
    private = {name: labels[name] for name in options.private}
    groups = None if options.groups is None else labels[options.groups]
    sanitizer = VectorSanitizer(**options.arguments_for(VectorSanitizer, checkpoint))
    sanitizer.fit(vectors, private=private, groups=groups)
    for reason in sanitizer.reasons_:
        notice(reason)
    return sanitizer


def apply(
    sanitizer: VectorSanitizer, model: Path, data: Path, output: Path, options: ApplyOptions
) -> int:
    if output.suffix.lower() != ".npz":
        raise DripError(
            f"a release of vectors is an .npz file. Name it {output.with_suffix('.npz').name}."
        )
    check_release_and_map(output, [model, data], options)
    vectors, _ = read_vectors(data)
    release = sanitizer.transform(vectors, seed=options.seed)
    # The map takes its place only once the release is complete.
    with ExitStack() as outputs:
        if options.shuffle:
            places = draw_order(len(release), seed=options.seed)
            release = release[np.argsort(places)]
            if options.map_file is not None:
                partial_map = outputs.enter_context(atomic_file(options.map_file, private=True))
                write_map(partial_map, places)
        write_vectors(output, release)
    if others := label_names(data):
        notice(f"The release holds the vectors alone, without {listing(others)}.")
    return len(release)


def audit_arrays(
    raw: Path, release: Path, sanitizer: VectorSanitizer | None, options: AuditOptions
) -> AuditReport:
    before, labels = read_vectors(raw, labels=options.label_columns)
    after, _ = read_vectors(release)
    check_counts(len(before), len(after))
    places = None
    if options.map_file is not None:
        places = read_map(options.map_file, len(before))
        after = after[places]
    return audit(
        before,
        after,
        kind="vector",
        private={name: labels[name] for name in options.private},
        public=None if options.public is None else {options.public: labels[options.public]},
        groups=None if options.groups is None else labels[options.groups],
        sanitizer=sanitizer,
        train=_read_training(options),
        positions=places,
        max_leak=options.max_leak,
        verbose=True,
    )


def _read_training(options: AuditOptions) -> tuple[object, ...] | None:
    if options.train is None:
        return None
    names = [name for name in (*options.private, options.groups) if name is not None]
    vectors, labels = read_vectors(options.train, labels=names)
    private = {name: labels[name] for name in options.private}
    return vectors, private, None if options.groups is None else labels[options.groups]


def describe(sanitizer: VectorSanitizer) -> Iterator[str]:
    yield f"A sanitizer for vectors of {sanitizer.n_features_in_} dimensions."
    yield f"Private: {sanitizer.private_} ({listing(sanitizer.classes_, most=6)})."
    if sanitizer.rank_ is None:
        yield f"Method {sanitizer.method_}."
    else:
        yield f"Method {sanitizer.method_}, keeping {sanitizer.rank_} directions."


KIND = DataKind(
    name="vector",
    noun="a NumPy file of vectors",
    fit=fit,
    apply=apply,
    audit=audit_arrays,
    describe=describe,
)
