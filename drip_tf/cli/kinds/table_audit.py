"""`drip audit` of a table: read the same rows of both files, and line them up."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.auditing.dispatch import audit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.tables.service import OwnCells, table_service
from drip_tf.cli.kinds.files import expecting
from drip_tf.cli.options import AuditOptions
from drip_tf.data.notation.options import Expected, Hint
from drip_tf.data.service import Service
from drip_tf.errors import DripError
from drip_tf.io.tables import read_table
from drip_tf.io.tables.reading import FileTable
from drip_tf.io.tables.shuffling import read_map
from drip_tf.limits import MAX_CATEGORIES
from drip_tf.names import find_column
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

    # Where each sampled raw row stands in the release, and its rank among those.
    places = before.positions
    ranks = None
    if options.map_file is not None:
        places = read_map(options.map_file, before.total)[before.positions]
        ranks = np.argsort(np.argsort(places))

    after = _read_release(release, before, np.sort(places), options)
    if after.total != before.total:
        raise DripError(
            f"{raw} has {before.total:,} rows and {release} has {after.total:,}. "
            "An audit needs the rows that the release was made from, one for one."
        )
    raw_order = np.searchsorted(after.positions, places)
    service = _service(before, options)
    cells = None
    if before.cells is not None and after.cells is not None:
        cells = OwnCells(before.cells, after.cells.iloc[raw_order])
    report = audit(
        before.frame,
        after.frame.iloc[raw_order].reset_index(drop=True),
        private=list(options.private),
        public=options.public,
        sanitizer=sanitizer,
        train=_read_training(before, options),
        legacy=service,
        cells=cells,
        threshold=options.threshold,
        groups=options.groups,
        max_leak=options.max_leak,
        positions=ranks,
        verbose=True,
    )
    if len(before.frame) == before.total:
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
    path: Path, raw: FileTable, positions: np.ndarray, options: AuditOptions
) -> FileTable:
    expected = replace(_typed_like(raw), withheld=tuple(options.label_columns))
    # The raw file's sheet and header row need not be the release's. The known names find those.
    reading = replace(options.reading, sheet=None, header_row=None)
    return read_table(
        path,
        options=reading,
        expected=expected,
        positions=positions,
        with_cells=raw.cells is not None,
    )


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
