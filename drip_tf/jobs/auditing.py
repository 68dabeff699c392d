"""`drip audit`."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing import AuditReport, audit, check_limit
from drip_tf.errors import DripError
from drip_tf.io.atomic import check_output
from drip_tf.io.tables import read_table
from drip_tf.io.tables.options import Expected, Hint, ReadOptions
from drip_tf.io.tables.reading import Table
from drip_tf.io.tables.shuffling import read_map
from drip_tf.jobs.inputs import NOUNS, expecting, kind_of, read_labels, refuse_options
from drip_tf.limits import MAX_CATEGORIES
from drip_tf.names import find_column


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    private: tuple[str, ...]
    public: str | None = None
    max_leak: float | None = None
    map_file: Path | None = None
    groups: str | None = None
    json: Path | None = None
    html: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    labels: Path | None = None
    features: str | None = None
    skip_unreadable: bool = False

    @property
    def columns(self) -> list[str]:
        return [name for name in (*self.private, self.public, self.groups) if name is not None]


def audit_files(raw: Path, release: Path, settings: AuditSettings) -> AuditReport:
    """Audit, and write the reports that were asked for."""
    kind, other = kind_of(raw), kind_of(release)
    if kind != other:
        raise DripError(
            f"{raw} is {NOUNS[kind]}, but {release} is {NOUNS[other]}. Give the release of this raw data."
        )
    check_limit(settings.max_leak)
    inputs = [raw, release, *filter(None, [settings.map_file, settings.labels])]
    reports = [
        check_output(path, inputs=inputs).resolve()
        for path in (settings.json, settings.html)
        if path
    ]
    if len(set(reports)) < len(reports):
        raise DripError(
            f"--json and --html cannot both be {settings.json}. Choose another path for one."
        )
    report = {"table": _tables, "image": _images, "vector": _vectors}[kind](raw, release, settings)
    if settings.json:
        report.to_json(settings.json)
    if settings.html:
        report.to_html(settings.html)
    return report


def _tables(raw: Path, release: Path, settings: AuditSettings) -> AuditReport:
    refuse_options(
        "table",
        labels=settings.labels,
        features=settings.features,
        skip_unreadable=settings.skip_unreadable,
    )
    before = read_table(
        raw, options=settings.reading, expected=expecting(settings.columns), sample=True
    )
    for name in settings.columns:
        find_column(name, before.frame.columns, str(raw))
    places = (
        before.positions
        if settings.map_file is None
        else read_map(settings.map_file, before.total)[before.positions]
    )
    after = _read_release(release, before, np.sort(places), settings.reading)
    if after.total != before.total:
        raise DripError(
            f"{raw} has {before.total:,} rows and {release} has {after.total:,}. An audit needs the rows that the "
            "release was made from, one for one."
        )
    report = audit(
        before.frame,
        after.frame.iloc[np.searchsorted(after.positions, places)].reset_index(drop=True),
        private=list(settings.private),
        public=settings.public,
        groups=settings.groups,
        max_leak=settings.max_leak,
        positions=None if settings.map_file is None else np.argsort(np.argsort(places)),
    )
    if len(before.frame) < before.total:
        sampled = f"This audit is of a uniform sample of {len(before.frame):,} of the {before.total:,} rows."
        return replace(report, notes=(sampled, *report.notes))
    return report


def _read_release(path: Path, raw: Table, positions: np.ndarray, reading: ReadOptions) -> Table:
    """Typed like the raw table where that fits: another tool may give numbers for categories, or the reverse."""
    hints = {
        column.name: Hint(column.notation.kind, _categories(raw.frame[column.name]), binding=False)
        for column in raw.dialect.columns
        if column.name is not None
    }
    # The raw file's sheet and header row need not be the release's, and the known names find those.
    options = replace(reading, sheet=None, header_row=None)
    return read_table(path, options=options, expected=Expected(hints), positions=positions)


def _categories(cells: pd.Series) -> tuple[str, ...]:
    distinct = cells.dropna().unique() if pd.api.types.is_string_dtype(cells) else ()
    return tuple(distinct) if len(distinct) <= MAX_CATEGORIES else ()


def _images(raw: Path, release: Path, settings: AuditSettings) -> AuditReport:
    from drip_tf.io.images_release import read_pair

    refuse_options("image", groups=settings.groups)
    labels = read_labels(settings.labels, settings.columns, settings.reading)
    options: dict[str, Any] = {
        "map_file": settings.map_file,
        "skip_unreadable": settings.skip_unreadable,
    }
    before, after = read_pair(raw, release, labels=labels, verbose=True, **options)
    assert before.labels is not None
    for name in settings.columns:
        find_column(name, before.labels.columns, "the labels, besides the file names")
    return audit(
        before.pixels,
        after.pixels,
        kind="image",
        private=before.labels[list(settings.private)],
        public=None if settings.public is None else before.labels[settings.public],
        features=settings.features,
        positions=np.argsort(np.argsort(after.names)),
        max_leak=settings.max_leak,
        verbose=True,
    )


def _vectors(raw: Path, release: Path, settings: AuditSettings) -> AuditReport:
    from drip_tf.auditing import check_counts
    from drip_tf.io.vectors import read_vectors

    foreign = ("reading", "labels", "features", "skip_unreadable")
    refuse_options("vector", **{name: getattr(settings, name) for name in foreign})
    (before, arrays), (after, _) = read_vectors(raw, labels=settings.columns), read_vectors(release)
    check_counts(len(before), len(after))
    places = None if settings.map_file is None else read_map(settings.map_file, len(before))
    return audit(
        before,
        after if places is None else after[places],
        kind="vector",
        private={name: arrays[name] for name in settings.private},
        public=None if settings.public is None else {settings.public: arrays[settings.public]},
        groups=None if settings.groups is None else arrays[settings.groups],
        positions=places,
        max_leak=settings.max_leak,
        verbose=True,
    )
