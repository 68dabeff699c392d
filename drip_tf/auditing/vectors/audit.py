"""Audit a release of embeddings, whichever tool made it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from drip_tf.auditing.arrays import Labelled
from drip_tf.auditing.attempts import AttackSuite, as_attacks
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.folds import Rows
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.leak import strongest
from drip_tf.auditing.provenance import provenance
from drip_tf.auditing.report.data import INFORMED, check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.training_records import NO_TRAINING_RECORDS, Training
from drip_tf.auditing.trial import Trial, with_order
from drip_tf.auditing.vectors.alignment import check_alignment
from drip_tf.auditing.vectors.attackers import Standardizer, standardize, vector_attackers
from drip_tf.auditing.vectors.subject import VectorSubject
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label, paired
from drip_tf.data.people import number_people
from drip_tf.data.vectors import check_vectors

MOST_VECTORS = 10_000  # a kernel machine's time grows with the square of the rows
_NO_GROUPS = (
    "No groups were given. If a person has several vectors, attackers can recognise the person "
    "instead of inferring the secret, or pool them. Name the identities with groups (--groups)."
)


def audit_vectors(
    raw: Any,
    sanitized: Any,
    *,
    private: Any,
    public: Any = None,
    sanitizer: Any = None,
    train: Any = None,
    groups: Any = None,
    attackers: Any = None,
    positions: Any = None,
    max_leak: float | None = None,
    verbose: bool = False,
    random_state: int = 0,
) -> AuditReport:
    """Audit `sanitized`, whose rows are those of `raw`. `drip_tf.audit` describes the options."""
    check_limit(max_leak)
    index = raw.index if hasattr(raw, "columns") else None
    raw = check_vectors(raw, "the raw data")
    release = check_vectors(sanitized, "the release")
    training = Training.of(train, sanitizer)
    everyone = Labelled.of(
        raw,
        private=paired(private, index, "private"),
        public=paired(public, index, "public"),
        groups=paired(groups, index, "groups"),
        training=training,
        read=check_vectors,
        noun="vector",
        seed=random_state,
    )
    warnings = check_alignment(Standardizer(raw).tamed(raw), Standardizer(release).tamed(release))
    if sanitizer is not None and training is None:
        everyone.notes.append(NO_TRAINING_RECORDS)
    if groups is None:
        everyone.notes.insert(0, _NO_GROUPS)
    report = _report(everyone, release, sanitizer, attackers, max_leak, verbose)
    return with_order(
        replace(report, warnings=(*warnings, *report.warnings)),
        everyone.audited(everyone.secrets),
        positions=positions,
        groups=everyone.cohort.people[: len(raw)],
        seed=random_state,
    )


def audit_vector_sanitizer(
    raw: np.ndarray,
    held_out: int,
    release: Callable[[np.ndarray], np.ndarray],
    *,
    secret: Label,
    people: np.ndarray | None,
    max_leak: float | None,
    verbose: bool,
    seed: int,
) -> AuditReport:
    """A sanitizer's own audit. It was fitted on all but the first `held_out` vectors."""
    audited = np.arange(len(raw)) < held_out
    cohort = Cohort(number_people(people, len(raw)), audited, seed)
    data = Labelled(raw, [secret], [], cohort, [_NO_GROUPS] if people is None else [])
    report = _report(data, release(raw[audited]), release, None, max_leak, verbose)
    return replace(report, records_given=len(raw))


def _report(
    everyone: Labelled,
    release: np.ndarray,
    sanitizer: Any,
    attackers: Any,
    max_leak: float | None,
    verbose: bool,
) -> AuditReport:
    seed = everyone.cohort.seed
    data, rows = everyone.sample(MOST_VECTORS, "vector")
    oracle = None
    if sanitizer is not None:
        read = partial(check_vectors, source="the sanitizer's release")
        oracle = SanitizerOracle(sanitizer, data.raw, read, seed)
    subject = VectorSubject(data, release[rows], oracle, attackers)
    report = Trial(subject, data.secrets, data.tasks, max_leak, verbose, list(data.notes)).report()
    hashed = {**everyone.by_role(), "release": release, "model": sanitizer}
    return replace(
        report,
        utility=(*subject.verification(), *report.utility),
        provenance=provenance(seed, hashed, **data.settings()),
    )


def quick_vector_leak(
    release: np.ndarray, secret: Label, person: np.ndarray, held_out: np.ndarray
) -> Estimate:
    """For a search: a linear model and a kernel machine, who hold a sanitizer without noise.

    They learn from all other people's vectors, and are scored on those that are `held_out`.
    """
    team = vector_attackers(secret.kind)
    attackers = {name: team[name] for name in ("linear", "kernel")}
    rows = Rows(standardize(release), np.arange(len(release)))
    split = Cohort(person, held_out, seed=0).informed_split(secret)
    attempts = AttackSuite(attackers, rows, {INFORMED: rows}).attempts(split)
    return strongest(attack.leak for attack in as_attacks(attempts))
