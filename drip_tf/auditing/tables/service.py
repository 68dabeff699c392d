"""What the real service makes of a released table."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from drip_tf.auditing.tables.inputs import labels_of
from drip_tf.auditing.tables.subject import TableSubject
from drip_tf.auditing.utility import Usefulness, service_usefulness
from drip_tf.data.labels import Label
from drip_tf.data.service import Service
from drip_tf.data.service.text import FileText
from drip_tf.data.tables import as_label, column_of, with_named_index
from drip_tf.names import pair_columns


class OwnCells(NamedTuple):
    """A row for each audited record, as files spell it. Either table may lack columns."""

    raw: pd.DataFrame
    release: pd.DataFrame


def table_service(
    model: Any,
    raw: pd.DataFrame,
    *,
    private: Any,
    public: Any,
    groups: Any,
    threshold: float | None,
    file: FileText | None = None,
) -> Service:
    """The user's model, from the options of an audit."""
    tasks = labels_of(public, raw, "public")
    labels = [as_label(values, name) for name, values in tasks.items()]
    is_column = groups is not None and not pd.api.types.is_list_like(groups)
    return Service.of(
        model,
        raw,
        task=next(iter(labels), None),
        threshold=threshold,
        private=labels_of(private, raw, "private"),
        public=[*tasks, *([column_of(groups, with_named_index(raw))] if is_column else [])],
        file=file,
    )


def table_usefulness(
    subject: TableSubject,
    service: Service,
    task: Label | None,
    secrets: Sequence[Label],
    cells: OwnCells | None,
) -> Usefulness:
    audited = subject.cohort.audited
    record = subject.released.record
    before = np.empty((len(audited), service.rule.outputs))
    before[audited] = service.scores(subject.records[audited], cells and cells.raw)
    before[~audited] = service.scores(subject.records[~audited])
    spelled = None if cells is None else cells.release.iloc[record[audited[record]]]
    after = service.scores(_completed(subject, service), spelled)
    return service_usefulness(subject, service, before, after, task, secrets)


def absent_columns(service: Service, released: Iterable[Hashable]) -> list[Hashable]:
    """Those that the service reads and the release lacks."""
    present = pair_columns(service.columns, released)
    return [name for name in service.columns if name not in present]


def _completed(subject: TableSubject, service: Service) -> pd.DataFrame:
    """The audited rows of the release, with random raw values in the columns that it lacks."""
    generator = np.random.default_rng(subject.cohort.seed)
    rows = subject.release[subject.cohort.audited[subject.released.record]].reset_index(drop=True)
    for name in absent_columns(service, rows.columns):
        donors = generator.integers(len(subject.records), size=len(rows))
        rows[name] = subject.records[name].array.take(donors)
    return rows
