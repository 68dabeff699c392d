"""The commands for a file of vectors."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.auditing.report.views import AuditReport
from drip_tf.cli.kinds import DataKind
from drip_tf.cli.kinds.files import check_release_and_map, expecting
from drip_tf.cli.kinds.vector_release import write_release
from drip_tf.cli.options import ApplyOptions, AuditOptions, FitOptions
from drip_tf.data.notation.options import ReadOptions
from drip_tf.data.vectors import check_not_packed, check_vectors
from drip_tf.errors import DripError, notice
from drip_tf.io.tables.reading import TableStream, read_table
from drip_tf.io.tables.shuffling import read_map
from drip_tf.io.vectors import check_vectors_name, open_vectors
from drip_tf.io.vectors.base import VectorFile
from drip_tf.io.vectors.parquet import ParquetVectors
from drip_tf.names import find_column, fold, listing, match_column
from drip_tf.sanitizers.vector import VectorSanitizer


def fit(data: Path, options: FitOptions, checkpoint: Path) -> VectorSanitizer:
    source = open_vectors(data)
    names = [*options.label_columns, *filter(None, [options.scores])]
    labels = _labels(source, names, options.labels, options.reading)
    others = [name for name in source.names if fold(name) not in map(fold, names)]
    if others and isinstance(source, ParquetVectors):
        notice(
            f'The vectors in "{source.field.name}" are sanitized, and {listing(others)} left out. '
            f"To sanitize the rest as a table, give --drop {source.field.name}."
        )
    sanitizer = VectorSanitizer(**options.arguments_for(VectorSanitizer, checkpoint))
    return sanitizer.fit(
        source.read(),
        private={name: labels[name] for name in options.private},
        public=_named(labels, options.public),
        scores=_named(labels, options.scores),
        groups=_named(labels, options.groups),
    )


def apply(
    sanitizer: VectorSanitizer, model: Path, data: Path, output: Path, options: ApplyOptions
) -> int:
    check_vectors_name(output)
    inputs = [path for path in (model, data, options.key_file, options.labels) if path is not None]
    check_release_and_map(output, inputs, options)
    source = open_vectors(data)
    check_vectors(np.empty((0, source.width)), str(data), width=sanitizer.n_features_in_)

    present = source.names
    if options.labels is not None:
        columns = TableStream(options.labels, options=options.reading).dialect.columns
        present = [column.name for column in columns if column.name is not None]
    person = options.groups
    if person is None and sanitizer._person and match_column(sanitizer._person, present):
        person = sanitizer._person
    if person is None and options.pseudonym:
        raise DripError("--pseudonym needs each vector's person. Name that column with --groups.")
    secrets = [name for name in sanitizer._secrets if match_column(name, present)]
    labels = _labels(source, [*secrets, *filter(None, [person])], options.labels, options.reading)

    known = {name: labels[name] for name in secrets}
    write_release(sanitizer, source, output, options, _named(labels, person), known)
    replaced = fold(person) if options.pseudonym else None
    if others := [name for name in source.names if fold(name) != replaced]:
        notice(f"The release holds the vectors, without {listing(others)}.")
    return source.rows


def audit_vectors(
    raw: Path, release: Path, sanitizer: VectorSanitizer | None, options: AuditOptions
) -> AuditReport:
    # `apply` does not wait for the attackers' libraries.
    from drip_tf.auditing.dispatch import audit
    from drip_tf.auditing.tables.alignment import check_counts
    from drip_tf.cli.changes import check_decides, numbered, write_changes
    from drip_tf.data.labels import Label
    from drip_tf.data.service import Service

    source = open_vectors(raw)
    labels = _labels(source, options.label_columns, options.labels, options.reading)
    before = source.read()
    check_not_packed(before)
    after = open_vectors(release).read()
    check_counts(len(before), len(after))
    places = np.arange(len(before))
    if options.map_file is not None:
        places = read_map(options.map_file, len(before))
        after = after[places]
    service = None
    if options.legacy is not None:
        task = None if options.public is None else Label.of(labels[options.public], options.public)
        service = Service.of(options.legacy, before, task=task, threshold=options.threshold)
        if options.changes is not None:
            check_decides(service)
    report = audit(
        before,
        after,
        kind="vector",
        private={name: labels[name] for name in options.private},
        public=_named(labels, options.public),
        groups=_named(labels, options.groups),
        sanitizer=sanitizer,
        train=_read_training(options),
        legacy=service,
        threshold=options.threshold,
        positions=places,
        max_leak=options.max_leak,
        verbose=True,
    )
    if service is not None and options.changes is not None:
        flips = service.rule.flips(service.scores(before), service.scores(after))
        if options.groups is not None:
            flips.insert(0, options.groups, labels[options.groups][flips.index])
        write_changes(options.changes, numbered(flips, np.arange(len(before)), places))
    return report


def _read_training(options: AuditOptions) -> tuple[object, ...] | None:
    if options.train is None:
        return None
    source = open_vectors(options.train)
    names = [*options.private, *filter(None, [options.groups])]
    labels = _labels(source, names, options.train_labels, options.reading, "--train-labels")
    private = {name: labels[name] for name in options.private}
    return source.read(), private, _named(labels, options.groups)


def _labels(
    source: VectorFile,
    names: Iterable[str],
    table: Path | None,
    reading: ReadOptions,
    flag: str = "--labels",
) -> dict[str, np.ndarray]:
    """From the `table` that has a row for each vector, or else from the vectors' own file."""
    names = list(names)
    if table is None:
        if names and not source.names:
            raise DripError(
                f'{source.path} holds vectors alone, and no "{names[0]}". '
                f"Give {flag} FILE.csv, a table with a row for each vector, in their order."
            )
        return source.labels(names)
    frame = read_table(table, options=reading, expected=expecting(names)).frame
    if len(frame) != source.rows:
        raise DripError(
            f"{table} has {len(frame):,} rows, and {source.path} has {source.rows:,} vectors. "
            "Give a row for each vector, in their order."
        )
    columns = {name: frame[find_column(name, frame.columns, str(table))] for name in names}
    return {name: cells.to_numpy(object, na_value=None) for name, cells in columns.items()}


def _named(labels: dict[str, np.ndarray], name: str | None) -> pd.Series | None:
    return None if name is None else pd.Series(labels[name], name=name)


def describe(sanitizer: VectorSanitizer) -> Iterator[str]:
    yield f"A sanitizer for vectors of {sanitizer.n_features_in_} dimensions."
    classes = f" ({listing(sanitizer.classes_, most=6)})" if sanitizer.classes_ else ""
    yield f"Private: {listing([sanitizer.private_ + classes, *sanitizer._other_secrets])}."
    if sanitizer.provable:
        yield "It is provable: a vector is drawn afresh from a code for the service's answer."
    elif sanitizer.rank_ is None:
        yield f"Method {sanitizer.method_}."
    else:
        signal = "" if sanitizer.signal_ == 1 else f", at a signal of {sanitizer.signal_:.2f}"
        yield f"Method {sanitizer.method_}, keeping {sanitizer.rank_} directions{signal}."
    if sanitizer._person is not None:
        yield f"The column {sanitizer._person} names each vector's person."


KIND = DataKind(
    name="vector",
    noun="a file of vectors",
    fit=fit,
    apply=apply,
    audit=audit_vectors,
    describe=describe,
)
