"""The commands for an `.npz` file of vectors."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from drip_tf.auditing import AuditReport, audit, check_counts
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import atomic_file
from drip_tf.io.tables.shuffling import draw_order, read_map, write_map
from drip_tf.io.vectors import label_names, read_vectors, write_vectors
from drip_tf.jobs.job import Job
from drip_tf.jobs.outputs import check_release_and_map
from drip_tf.jobs.settings import ApplySettings, AuditSettings, FitSettings
from drip_tf.names import listing
from drip_tf.sanitizers.vector import VectorSanitizer

# The settings that go to the sanitizer under their own names.
_PASSED_ON = ("max_leak", "method", "rank")


def fit(data: Path, settings: FitSettings, checkpoint: Path) -> VectorSanitizer:
    names = [name for name in (*settings.private, settings.groups) if name is not None]
    vectors, labels = read_vectors(data, labels=names)
    private = {name: labels[name] for name in settings.private}
    groups = None if settings.groups is None else labels[settings.groups]
    sanitizer = VectorSanitizer(**settings.arguments(*_PASSED_ON, checkpoint=checkpoint))
    sanitizer.fit(vectors, private=private, groups=groups)
    for reason in sanitizer.reasons_:
        notice(reason)
    return sanitizer


def apply(
    sanitizer: VectorSanitizer, model: Path, data: Path, output: Path, settings: ApplySettings
) -> int:
    if output.suffix.lower() != ".npz":
        raise DripError(
            f"a release of vectors is an .npz file. Name it {output.with_suffix('.npz').name}."
        )
    check_release_and_map(output, [model, data], settings)
    vectors, _ = read_vectors(data)
    release = sanitizer.transform(vectors, seed=settings.seed)
    # The map takes its place only once the release is complete.
    with ExitStack() as outputs:
        if settings.shuffle:
            places = draw_order(len(release), seed=settings.seed)
            release = release[np.argsort(places)]
            if settings.map_file is not None:
                partial_map = outputs.enter_context(atomic_file(settings.map_file, private=True))
                write_map(partial_map, places)
        write_vectors(output, release)
    if others := label_names(data):
        notice(f"The release holds the vectors alone, without {listing(others)}.")
    return len(release)


def audit_arrays(
    raw: Path, release: Path, sanitizer: VectorSanitizer | None, settings: AuditSettings
) -> AuditReport:
    before, labels = read_vectors(raw, labels=settings.columns)
    after, _ = read_vectors(release)
    check_counts(len(before), len(after))
    places = None
    if settings.map_file is not None:
        places = read_map(settings.map_file, len(before))
        after = after[places]
    return audit(
        before,
        after,
        kind="vector",
        private={name: labels[name] for name in settings.private},
        public=None if settings.public is None else {settings.public: labels[settings.public]},
        groups=None if settings.groups is None else labels[settings.groups],
        sanitizer=sanitizer,
        train=_read_training(settings),
        positions=places,
        max_leak=settings.max_leak,
        verbose=True,
    )


def _read_training(settings: AuditSettings) -> tuple[object, ...] | None:
    if settings.train is None:
        return None
    names = [name for name in (*settings.private, settings.groups) if name is not None]
    vectors, labels = read_vectors(settings.train, labels=names)
    private = {name: labels[name] for name in settings.private}
    return vectors, private, None if settings.groups is None else labels[settings.groups]


def describe(sanitizer: VectorSanitizer) -> Iterator[str]:
    yield f"A sanitizer for vectors of {sanitizer.n_features_in_} dimensions."
    yield f"Private: {sanitizer.private_} ({listing(sanitizer.classes_, most=6)})."
    if sanitizer.rank_ is None:
        yield f"Method {sanitizer.method_}."
    else:
        yield f"Method {sanitizer.method_}, keeping {sanitizer.rank_} directions."


JOB = Job(
    noun="an .npz file of vectors",
    options={
        FitSettings: (*_PASSED_ON, "groups"),
        ApplySettings: (),
        AuditSettings: ("public", "groups", "model", "train"),
    },
    aims_by_default=False,
    fit=fit,
    apply=apply,
    audit=audit_arrays,
    describe=describe,
)
