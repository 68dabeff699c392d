"""`drip audit` of a table: read the same rows of both files, and line them up."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.auditing.dispatch import audit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.tables.changes import changed_columns
from drip_tf.auditing.tables.service import OwnCells, absent_columns, table_service
from drip_tf.cli.changes import check_decides, numbered, write_changes
from drip_tf.cli.kinds.files import expecting
from drip_tf.cli.options import AuditOptions
from drip_tf.data.notation.options import Expected, Hint
from drip_tf.data.service import Service
from drip_tf.errors import DripError
from drip_tf.io.tables import read_table
from drip_tf.io.tables.reading import FileTable
from drip_tf.io.tables.shuffling import read_map
from drip_tf.limits import MAX_CATEGORIES
from drip_tf.names import find_column, listing
from drip_tf.sanitizers.base import Sanitizer


def audit_tables(
    raw: Path, release: Path, sanitizer: Sanitizer | None, options: AuditOptions
) -> AuditReport:
    expected = replace(expecting(options.label_columns), others=Hint(intact=True))
    with_cells = options.legacy is not None
    before = read_table(
        raw, options=options.reading, expected=expected, sample=True, with_cells=with_cells
    )
    for name in options.label_columns:
        find_column(name, before.frame.columns, str(raw))

    # Where each raw row stands in the release.
    places = None if options.map_file is None else read_map(options.map_file, before.total)
    after = _read_release(release, before, places, options)
    if after.total != before.total:
        raise DripError(
            f"{raw} has {before.total:,} rows and {release} has {after.total:,}. "
            "An audit needs the rows that the release was made from, one for one."
        )
    service = _service(before, options)
    if service is not None and options.changes is not None:
        _check_changes(service, after)
    cells = None
    if before.cells is not None and after.cells is not None:
        cells = OwnCells(before.cells, after.cells)
    report = audit(
        before.frame,
        after.frame,
        private=list(options.private),
        public=options.public,
        sanitizer=sanitizer,
        train=_read_training(before, options),
        legacy=service,
        cells=cells,
        threshold=options.threshold,
        groups=options.groups,
        max_leak=options.max_leak,
        positions=None if places is None else np.argsort(np.argsort(after.positions)),
        verbose=True,
    )
    is_whole = len(before.frame) == before.total
    if service is not None and options.changes is not None:
        pairs = [(before, after)] if is_whole else _blocks(raw, release, before, places, options)
        flips = [_flips(service, *pair, options.groups) for pair in pairs]
        write_changes(options.changes, pd.concat(flips))
    if is_whole:
        return report
    sampled = f"{len(before.frame):,} of the {before.total:,} rows"
    return replace(
        report, notes=(f"This audit is of a uniform sample of {sampled}.", *report.notes)
    )


def _service(raw: FileTable, options: AuditOptions) -> Service | None:
    if options.legacy is None:
        return None
    return table_service(
        options.legacy,
        raw.frame,
        private=list(options.private),
        public=options.public,
        groups=options.groups,
        threshold=options.threshold,
        file=raw.text(),
    )


def _read_release(
    path: Path, raw: FileTable, places: np.ndarray | None, options: AuditOptions
) -> FileTable:
    """The release of the raw table's rows, in their order if it has them all."""
    wanted = raw.positions if places is None else places[raw.positions]
    expected = replace(_typed_like(raw), withheld=tuple(options.label_columns))
    # The raw file's sheet and header row need not be the release's. The known names find those.
    reading = replace(options.reading, sheet=None, header_row=None)
    with_cells = raw.cells is not None
    table = read_table(
        path, options=reading, expected=expected, positions=np.sort(wanted), with_cells=with_cells
    )
    if table.total != raw.total:
        return table
    order = np.searchsorted(table.positions, wanted)
    frame = table.frame.iloc[order].reset_index(drop=True)
    cells = None if table.cells is None else table.cells.iloc[order]
    return replace(table, frame=frame, cells=cells, positions=wanted)


def _blocks(
    raw: Path, release: Path, sample: FileTable, places: np.ndarray | None, options: AuditOptions
) -> Iterator[tuple[FileTable, FileTable]]:
    """All rows of both files, as many at a time as the sample has."""
    size = len(sample.frame)
    for start in range(0, sample.total, size):
        before = read_table(
            raw,
            options=options.reading,
            expected=_typed_like(sample),
            positions=np.arange(start, min(start + size, sample.total)),
            with_cells=True,
        )
        yield before, _read_release(release, before, places, options)


def _check_changes(service: Service, release: FileTable) -> None:
    check_decides(service)
    if absent := absent_columns(service, release.frame.columns):
        raise DripError(
            f"the legacy model reads {listing(absent)}, which the release lacks, so it has no "
            "decisions on it to list. Fit with --legacy, which fills such columns."
        )


def _flips(
    service: Service, raw: FileTable, release: FileTable, person: str | None
) -> pd.DataFrame:
    before = service.scores(raw.frame, raw.cells)
    after = service.scores(release.frame, release.cells)
    flips = numbered(service.rule.flips(before, after), raw.positions, release.positions)
    rows = raw.frame.iloc[flips.index]
    if person is not None:
        flips.insert(2, "person", rows[find_column(person, rows.columns, "the raw data")])
    changed = changed_columns(rows[service.columns], release.frame.iloc[flips.index])
    return flips.assign(changed_columns=changed)


def _read_training(raw: FileTable, options: AuditOptions) -> pd.DataFrame | None:
    if options.train is None:
        return None
    expected = _typed_like(raw)
    table = read_table(options.train, options=options.reading, expected=expected, sample=True)
    return table.frame


def _typed_like(raw: FileTable) -> Expected:
    """But only where that fits: a tool may give numbers for categories."""
    hints = {}
    for column in raw.dialect.columns:
        if column.name is not None:
            categories = _categories(raw.frame[column.name])
            hints[column.name] = Hint(column.notation.kind, categories, binding=False, intact=True)
    return Expected(hints, others=Hint(intact=True))


def _categories(cells: pd.Series) -> tuple[str, ...]:
    if not pd.api.types.is_string_dtype(cells):
        return ()
    distinct = cells.dropna().unique()
    return tuple(distinct) if len(distinct) <= MAX_CATEGORIES else ()
