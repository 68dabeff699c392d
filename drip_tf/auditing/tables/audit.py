"""The audit of a table, from any tool. It needs no TensorFlow."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.informed.search import FeatureJudge, scored_records
from drip_tf.auditing.provenance import provenance
from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.tables.alignment import check_alignment, check_counts
from drip_tf.auditing.tables.bound import CodesOf, with_bound
from drip_tf.auditing.tables.inputs import AuditedTable, repeated_person
from drip_tf.auditing.tables.realism import realism
from drip_tf.auditing.tables.service import (
    OwnCells,
    absent_columns,
    table_service,
    table_usefulness,
)
from drip_tf.auditing.tables.subject import TableSubject, clues_of, lookup
from drip_tf.auditing.training_records import Training, no_training_records
from drip_tf.auditing.trial import Trial, with_order
from drip_tf.data.dataset import Dataset
from drip_tf.data.estimate import Estimate
from drip_tf.data.service import Service
from drip_tf.data.tables import as_frame, one_per_row, with_named_index
from drip_tf.errors import DripError, notice
from drip_tf.names import listing, option, pair_columns

Release = Callable[[pd.DataFrame], pd.DataFrame]
"""From raw rows, labels and all, to their release, with fresh noise at each call."""

_OTHER_SANITIZER = (
    "The release does not look like one of this sanitizer's: it has other columns, or other shares "
    "of changed cells. The informed figure then means little. Give the model that made it."
)


def audit_table(
    raw: Any,
    release: Any,
    *,
    private: Any,
    public: Any = None,
    sanitizer: Any = None,
    train: Any = None,
    legacy: Any = None,
    threshold: float | None = None,
    groups: Any = None,
    attackers: Any = None,
    max_leak: float | None = None,
    positions: Any = None,
    cells: OwnCells | None = None,
    verbose: bool = False,
    random_state: int = 0,
) -> AuditReport:
    """Audit `release`, whose rows are those of `raw`. `drip_tf.audit` describes the options.

    `cells` are for the service's text inputs, where the tables were read from files.
    """
    check_limit(max_leak)
    raw = as_frame(raw, "the raw data")
    training = Training.of(train, sanitizer)
    found = repeated_person(raw, private, sanitizer) if groups is None else None
    groups = groups if found is None else found
    table = AuditedTable.of(
        raw, training, private=private, public=public, groups=groups, seed=random_state
    )
    release = table.as_release(release)
    check_counts(len(raw), len(release))
    table.check()
    if positions is not None:
        positions = np.asarray(one_per_row(positions, raw, "positions"), dtype=int)
    secret_columns = table.columns_of(table.data.private)
    unrelated = check_alignment(with_named_index(raw), release, ignore=secret_columns)
    if unrelated:
        notice(unrelated)

    service = None
    if legacy is not None:
        roles = {"private": private, "public": public, "groups": groups}
        service = table_service(legacy, raw, threshold=threshold, **roles)
    oracle = None if sanitizer is None else table.oracle(sanitizer)
    seen = table.with_telling_index(release)
    subject = TableSubject(table, seen, np.arange(len(raw)), oracle, attackers)
    trial = _trial(subject, max_leak, verbose)
    if found is not None:
        trial.notes.append(f'"{found}" names people with several rows, so attackers pool those.')
    if unrelated:
        trial.warnings.append(unrelated)
    if oracle is not None and not subject.made_by_oracle:
        trial.warnings.append(_OTHER_SANITIZER)
    if oracle is not None and training is None:
        trial.notes.append(no_training_records())
    training_rows = None if training is None else table.given[~table.cohort.audited]
    data = {"raw": raw, "release": release, "training": training_rows, "model": sanitizer}
    report = _report(trial, subject, service, threshold, cells, data)
    # A sanitizer's bound says nothing of a release that another one made.
    if hasattr(sanitizer, "codes") and subject.made_by_oracle:
        report = with_bound(report, subject, sanitizer.codes)
    people = table.audited_people()
    secrets = table.audited_secrets()
    return with_order(report, secrets, positions=positions, groups=people, seed=random_state)


def audit_held_out(
    known: Dataset,
    unseen: Dataset,
    release: Release,
    *,
    legacy: Service | None = None,
    threshold: float | None = None,
    cells: OwnCells | None = None,
    max_leak: float | None = None,
    codes: CodesOf | None = None,
    verbose: bool = False,
    seed: int = 0,
) -> AuditReport:
    """A sanitizer's own audit: attackers learn from `known`, and only `unseen` is scored.

    With `codes`, which says all that a release depends on, the report has a bound.
    """
    check_limit(max_leak)
    table = AuditedTable.held_out(known, unseen, seed)
    oracle = table.oracle(release)
    scored = scored_records(table.cohort, is_random=oracle.is_random)
    record = np.concatenate([scored, np.flatnonzero(~table.cohort.audited)])
    subject = TableSubject(table, oracle.release(record), record, oracle)
    data = {"raw": unseen.records, "training": known.records}
    report = _report(_trial(subject, max_leak, verbose), subject, legacy, threshold, cells, data)
    return report if codes is None else with_bound(report, subject, codes)


class TableJudge:
    """The informed leak on `unseen` alone, for a search that tries many sanitizers.

    With `rounds`, the attacker stops after that many rounds of releases.
    """

    def __init__(
        self, known: Dataset, unseen: Dataset, *, seed: int = 0, rounds: int | None = 2
    ) -> None:
        self._table = table = AuditedTable.held_out(known, unseen, seed)
        self._everyone = np.arange(len(table.records))
        self._judge = FeatureJudge(
            clues_of(table, table.inputs, self._everyone).transform(table.inputs),
            table.data.private,
            table.cohort.audited,
            table.cohort.people,
            seed,
            rounds,
        )

    def __call__(self, release: Release) -> Estimate:
        oracle = self._table.oracle(release)
        clues = clues_of(self._table, oracle.release(self._everyone), self._everyone)
        return self._judge(
            lambda record: clues.transform(oracle.release(record)),
            is_random=oracle.is_random,
            categories=clues.categories(),
            others=[lookup(clues, secret, self._judge.seed) for secret in self._judge.secrets],
        )


def _trial(subject: TableSubject, max_leak: float | None, verbose: bool) -> Trial:
    table = subject.table
    secrets = table.data.private
    tasks = table.data.public
    trial = Trial(subject, secrets, tasks, max_leak, verbose, list(table.notes))
    released = pair_columns(table.records.columns, subject.release.columns)
    if absent := [name for name in subject.inputs.columns if name not in released]:
        trial.notes.append(f"Columns that are not in the release: {listing(absent)}.")
    for name in table.columns_of(tasks):
        if name in released:
            trial.notes.append(
                f'The public column "{name}" is in the release, so attackers see it.'
            )
    return trial


def _report(
    trial: Trial,
    subject: TableSubject,
    service: Service | None,
    threshold: float | None,
    cells: OwnCells | None,
    data: dict[str, Any],
) -> AuditReport:
    cohort = subject.cohort
    if threshold is not None and service is None and not trial.tasks:
        services = f"{option('legacy')} or {option('public')}"
        raise DripError(f"a threshold is that of a service. Give {services} too.")
    usefulness = None
    # First, so that a service that cannot read the rows fails before the attackers have trained.
    if service is not None:
        task = trial.tasks[0] if trial.tasks else None
        usefulness = table_usefulness(subject, service, task, trial.secrets, cells)
        if absent := absent_columns(service, subject.release.columns):
            trial.notes.append(
                f"The legacy model reads {listing(absent)}, which the release lacks. "
                "It got random raw values."
            )
        data = {**data, "service": service.model and service.model.path}
    report = trial.report(service=usefulness, threshold=threshold)
    looks = realism(
        subject.inputs, subject.audited_release, cohort.audited, cohort.people, cohort.seed
    )
    audited = provenance(cohort.seed, data, **subject.table.settings(), threshold=threshold)
    return replace(report, changes=subject.changes, realism=looks, provenance=audited)
