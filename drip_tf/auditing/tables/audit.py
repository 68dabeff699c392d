"""The audit of a table, from any tool. It needs no TensorFlow."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.proxies import order_leak, order_warning
from drip_tf.auditing.report.data import (
    AuditReport,
    ColumnChange,
    SecretAudit,
    Utility,
    check_limit,
)
from drip_tf.auditing.splits import Split
from drip_tf.auditing.tables.alignment import check_alignment, check_counts
from drip_tf.auditing.tables.subject import TableTrial
from drip_tf.auditing.tables.utility import change
from drip_tf.errors import DripError, notice
from drip_tf.names import fold, listing
from drip_tf.records.features import pair_columns
from drip_tf.records.secrets import FEWEST_IN_CLASS, Secret
from drip_tf.records.service import Legacy
from drip_tf.records.splits import check_rows
from drip_tf.records.tables import Label, as_frame, one_per_row, read_groups, read_labels

_FEWEST_TO_NAME = 5  # rows of a class


def audit_table(
    raw: Any,
    release: Any,
    *,
    private: Any,
    public: Any = None,
    legacy: Any = None,
    groups: Any = None,
    attackers: Any = None,
    max_leak: float | None = None,
    positions: Any = None,
    random_state: int = 0,
) -> AuditReport:
    """Audit `release`, whose rows are those of `raw`, in order. `drip_tf.audit` describes the options."""
    check_limit(max_leak)
    raw = as_frame(raw, "the raw data")
    secrets, tasks = _labels(raw, private, public)
    release = as_frame(
        release, "the release", like=raw, without=tuple(label.column for label in secrets + tasks)
    )
    check_counts(len(raw), len(release))
    for label in secrets + tasks:
        check_rows(label.secret)
    people = read_groups(groups, raw)
    positions = (
        None
        if positions is None
        else np.asarray(one_per_row(positions, raw, "positions"), dtype=int)
    )
    unrelated = check_alignment(raw, release, ignore=[label.column for label in secrets])
    if unrelated:
        notice(unrelated)
    trial = TableTrial(
        raw,
        release,
        np.arange(len(raw)),
        labels=secrets + tasks,
        people=people,
        held_out=None,
        seed=random_state,
    )
    report = _report(
        trial, secrets, tasks, legacy=legacy, attackers=attackers, max_leak=max_leak, full=True
    )
    report = replace(report, warnings=(unrelated, *report.warnings)) if unrelated else report
    return with_order(
        report,
        [label.secret for label in secrets],
        positions=positions,
        groups=people,
        seed=random_state,
    )


def audit_held_out(
    train_raw: pd.DataFrame,
    train_releases: list[pd.DataFrame],
    test_raw: pd.DataFrame,
    test_releases: list[pd.DataFrame],
    *,
    private: Any,
    public: Any = None,
    legacy: Any = None,
    max_leak: float | None = None,
    seed: int = 0,
    full: bool = True,
) -> AuditReport:
    """Attackers train on several releases of the training rows, and are scored on those of the test rows.

    Without `full` the report has only what a search needs: the retrained leak, legacy utility and the changes.
    """
    check_limit(max_leak)
    raw = pd.concat([train_raw, test_raw], ignore_index=True)
    held_out = np.arange(len(raw)) >= len(train_raw)
    record = []
    for rows, releases in ((~held_out, train_releases), (held_out, test_releases)):
        for release in releases:
            check_counts(int(rows.sum()), len(release))
            record.append(np.flatnonzero(rows))
    secrets, tasks = _labels(raw, private, public)
    trial = TableTrial(
        raw,
        pd.concat([*train_releases, *test_releases], ignore_index=True),
        np.concatenate(record),
        labels=secrets + tasks,
        people=np.arange(len(raw)),
        held_out=held_out,
        seed=seed,
    )
    return _report(
        trial, secrets, tasks, legacy=legacy, attackers=None, max_leak=max_leak, full=full
    )


def with_order(
    report: AuditReport,
    secrets: list[Any],
    *,
    positions: Any = None,
    groups: Any = None,
    seed: int = 0,
) -> AuditReport:
    """The report with the leak of row order. `secrets` holds each private column, in the order of the rows."""
    leaks = [
        order_leak(secret, positions=positions, groups=groups, seed=seed) for secret in secrets
    ]
    audits = tuple(
        replace(audit, from_order=leak) for audit, leak in zip(report.secrets, leaks, strict=True)
    )
    found = [order_warning(audit.name, leak) for audit, leak in zip(audits, leaks, strict=True)]
    return replace(report, secrets=audits, warnings=(*report.warnings, *filter(None, found)))


def _labels(raw: pd.DataFrame, private: Any, public: Any) -> tuple[list[Label], list[Label]]:
    secrets, tasks = read_labels(private, raw, "private"), read_labels(public, raw, "public")
    if not secrets:
        raise DripError("an audit needs a private column. Name the one that should stay secret.")
    if both := [
        task.column for task in tasks if any(task.column == label.column for label in secrets)
    ]:
        raise DripError(f"{listing(both)} cannot be both private and public. Choose one role.")
    return secrets, tasks


def _report(
    trial: TableTrial,
    secrets: list[Label],
    tasks: list[Label],
    *,
    legacy: Any,
    attackers: Any,
    max_leak: float | None,
    full: bool,
) -> AuditReport:
    notes: list[str] = []
    warnings: list[str] = []
    # First, so that a legacy model that cannot read the rows fails before the attackers have trained.
    utility = _utility(trial, secrets, tasks, legacy, full, notes)
    audits = []
    for secret in (label.secret for label in secrets):
        split, details = trial.split(secret), {}
        attacks = trial.attack_release(split, attackers)
        if full:
            proxies = trial.proxies(secret)
            copies = trial.copies(secret, proxies)
            warnings += [
                _copy_warning(column, secret.name, copy.leak.value)
                for column, copy in copies.items()
            ]
            attacks += sorted(copies.values(), key=lambda copy: copy.leak.value)[-1:]
            with_public = trial.with_public(split, tasks, attacks, attackers) if tasks else None
            details = {"proxies": tuple(proxies), "with_public": with_public}
            attacks += trial.attack_raw(split, attackers)
        scored = split.labels(split.scored(np.arange(len(secret))))
        audits.append(SecretAudit.of(scored, attacks, **details))
        notes += _coverage(split, scored)
    changes = _changes(trial)
    fidelity = {}
    if changes:
        fidelity["cells_changed"] = float(np.mean([column.changed for column in changes]))
        fidelity["marginal_distance"] = float(
            np.mean([column.marginal_distance for column in changes])
        )
    released = pair_columns(trial.raw.columns, trial.release.columns)
    if absent := [name for name in trial.inputs.columns if name not in released]:
        notes.append(f"Columns that are not in the release: {listing(absent)}.")
    notes += [
        f'The public column "{t.column}" is in the release, so attackers see it.'
        for t in tasks
        if t.column in released
    ]
    return AuditReport(
        "table",
        tuple(audits),
        tuple(utility),
        fidelity,
        changes,
        tuple(notes),
        max_leak,
        tuple(warnings),
    )


def _utility(
    trial: TableTrial,
    secrets: list[Label],
    tasks: list[Label],
    model: Any,
    full: bool,
    notes: list[str],
) -> list[Utility]:
    utility = []
    if model is not None:
        roles = {
            "private": [label.column for label in secrets],
            "public": [label.column for label in tasks],
        }
        legacy = model if isinstance(model, Legacy) else Legacy(model, trial.raw, **roles)
        utility += trial.legacy_utility(legacy, tasks[0] if tasks else None, retrain=full)
        present = pair_columns(legacy.columns, trial.release.columns)
        if absent := [name for name in legacy.columns if name not in present]:
            notes.append(
                f"The legacy model reads {listing(absent)}, which the release lacks. It got random raw values."
            )
    for task in tasks if model is None else tasks[1:]:
        utility += trial.utility(task, retrain=full)
        notes.append(
            f'The legacy model for "{task.secret.name}" is gradient boosting, trained here on raw rows.'
        )
    return utility


def _changes(trial: TableTrial) -> tuple[ColumnChange, ...]:
    rows = slice(None) if trial.held_out is None else trial.held_out
    before, after = trial.inputs.iloc[rows], trial.first_draw.iloc[rows]
    return tuple(
        change(name, before[name], after[twin])
        for name, twin in pair_columns(before, after).items()
    )


def _copy_warning(column: str, secret: str, leak: float) -> str:
    if fold(column) == fold(secret):
        return f'The secret "{secret}" itself is in the release: leak {leak:.2g}. Leave that column out.'
    return (
        f'The released column "{column}" gives "{secret}" away by itself, as a copy would: leak {leak:.2g}. '
        "Leave it out, or sanitize it."
    )


def _coverage(split: Split, scored: Secret) -> list[str]:
    """What the figures do not speak for."""
    notes, name = [], scored.name
    if missing := int((~split.secret.known).sum()):
        notes.append(
            f'"{name}" is missing in {missing:,} of {len(split.secret):,} rows, which the leak leaves out.'
        )
    if scored.classes is not None:
        counts = scored.counts()
        covered = counts >= FEWEST_IN_CLASS if len(counts) == 2 else counts >= scored.enough_rows()
        # A report is passed around, and stored in the model. The name of a rarer class could single out a person.
        named = split.secret.counts() >= _FEWEST_TO_NAME
        rare = [f'"{scored.classes[c]}" ({counts[c]})' for c in np.flatnonzero(~covered & named)]
        unnamed = int((~covered & ~named).sum())
        parts = [listing(rare)] * bool(rare) + [
            f"{unnamed} unnamed, with under {_FEWEST_TO_NAME} rows"
        ] * bool(unnamed)
        if parts:
            notes.append(
                f'The audit does not cover these rare classes of "{name}": {", and ".join(parts)}.'
            )
    return notes
