"""The audit of vectors or images, from any tool. An `ArrayKind` supplies what differs."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from drip_tf.auditing import training_records
from drip_tf.auditing.bound.proof import Codes, prove
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.informed.search import scored_records
from drip_tf.auditing.provenance import provenance
from drip_tf.auditing.records import AuditedRecords
from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.subject import Subject
from drip_tf.auditing.training_records import Training, no_training_records
from drip_tf.auditing.trial import Trial, with_order
from drip_tf.auditing.utility import Usefulness, service_usefulness
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label, labels_beside, named_labels, paired
from drip_tf.data.people import sample_people
from drip_tf.data.service import Service
from drip_tf.errors import DripError, notice
from drip_tf.names import option

MOST_RECORDS = 10_000  # that are audited, and as many that the attacker holds

Release = Callable[..., np.ndarray]
"""From raw records to their release, with fresh noise at each call. If it takes `groups`, it gets
each record's person."""


class ArrayKind(ABC):
    """Vectors or images. A subclass is a dataclass, whose fields are its own options of `audit`."""

    noun: ClassVar[str]
    # The most releases on which a held-out record is scored. Each narrows the interval.
    most_draws: ClassVar[int]

    @abstractmethod
    def read(self, values: Any, name: str) -> np.ndarray:
        """Check what a caller or a sanitizer hands over, and bring it into one form."""

    @abstractmethod
    def check_alignment(self, raw: np.ndarray, release: np.ndarray) -> list[str]:
        """Refuse a release of another size or order. Return a warning if it looks unrelated."""

    @abstractmethod
    def subject(
        self,
        audited: AuditedRecords,
        release: np.ndarray,
        record: np.ndarray,
        oracle: SanitizerOracle | None,
    ) -> Subject:
        """`release` is as it was handed over, and has a row for each of `record`."""

    def arranged(self, audited: AuditedRecords) -> tuple[AuditedRecords, np.ndarray]:
        """The records as the attackers take them, and the former place of each audited one."""
        return audited, np.flatnonzero(audited.cohort.audited)

    def as_given(self, records: np.ndarray, given: Any) -> np.ndarray:
        """The inverse of `read`: records like those `given`, which the caller's functions take."""
        return records

    def notes(self, *, has_groups: bool) -> list[str]:
        return []

    def settings(self) -> dict[str, Any]:
        """For a report's provenance."""
        return {}


def audit_array(
    kind: ArrayKind,
    raw: Any,
    sanitized: Any,
    *,
    private: Any,
    public: Any = None,
    sanitizer: Any = None,
    train: Any = None,
    groups: Any = None,
    legacy: Any = None,
    threshold: float | None = None,
    max_leak: float | None = None,
    positions: Any = None,
    verbose: bool = False,
    random_state: int = 0,
) -> AuditReport:
    """Audit `sanitized`, whose records are those of `raw`. `drip_tf.audit` has the options."""
    check_limit(max_leak)
    records = kind.read(raw, f"the raw {kind.noun}s")
    release = kind.read(sanitized, "the release")
    training = Training.of(train, sanitizer)
    index = raw.index if hasattr(raw, "columns") else None
    everyone = _labelled(
        kind,
        records,
        training,
        private=paired(private, index, "private"),
        public=paired(public, index, "public"),
        groups=paired(groups, index, "groups"),
        seed=random_state,
    )
    warnings = kind.check_alignment(records, release)
    for warning in warnings:
        notice(warning)

    sample, sampled = _sample(everyone, kind.noun)
    audited, order = kind.arranged(sample)
    as_given = kind.as_given(audited.data.records, raw)
    oracle = None if sanitizer is None else _oracle(kind, sanitizer, as_given, audited)
    service = None
    if legacy is not None:
        task = next(iter(audited.data.public), None)
        service = Service.of(legacy, as_given, task=task, threshold=threshold)
    handed_over = (release if issparse(sanitized) else np.asarray(sanitized))[sampled[order]]
    subject = kind.subject(audited, handed_over, np.arange(len(order)), oracle)
    notes = [*kind.notes(has_groups=groups is not None), *audited.notes]
    if oracle is not None and training is None:
        notes.append(no_training_records())
    data = audited.data
    trial = Trial(subject, data.private, data.public, max_leak, verbose, notes, warnings)
    held = None if training is None else everyone.data.records[len(records) :]
    hashed = {"raw": records, "training": held, "release": release, "model": sanitizer}
    use = _usefulness(service, subject, audited, as_given, handed_over)
    report = _with_provenance(trial.report(service=use, threshold=threshold), kind, audited, hashed)
    if hasattr(sanitizer, "_codes") and (codes := sanitizer._codes(raw)) is not None:
        report = _with_bound(report, codes, everyone)
    if audited.cohort.held_out:
        report = replace(report, records_given=len(records))
    secrets = everyone.audited_secrets()
    people = everyone.audited_people()
    return with_order(report, secrets, positions=positions, groups=people, seed=random_state)


def audit_held_out(
    kind: ArrayKind,
    known: Dataset,
    unseen: Dataset,
    release: Release,
    *,
    service: Service | None = None,
    threshold: float | None = None,
    has_groups: bool = False,
    max_leak: float | None = None,
    verbose: bool = False,
    seed: int = 0,
) -> AuditReport:
    """A sanitizer's own audit: attackers learn from `known`, and only `unseen` is scored."""
    check_limit(max_leak)
    audited, _ = _sample(AuditedRecords.held_out(known, unseen, seed), kind.noun)
    data = audited.data
    oracle = _oracle(kind, release, data.records, audited, own=True)
    # Every record's first release is in its place, and further ones follow.
    record = np.arange(len(data))
    scored = scored_records(audited.cohort, is_random=oracle.is_random)
    count = np.count_nonzero(audited.cohort.audited)
    record = np.concatenate([record, scored[count : kind.most_draws * count]])
    released = oracle.release(record)
    subject = kind.subject(audited, released, record, oracle)
    notes = [*kind.notes(has_groups=has_groups), *audited.notes]
    trial = Trial(subject, data.private, data.public, max_leak, verbose, notes)
    use = _usefulness(service, subject, audited, data.records, released)
    hashed = {"raw": unseen.records, "training": known.records}
    return _with_provenance(trial.report(service=use, threshold=threshold), kind, audited, hashed)


def _usefulness(
    service: Service | None,
    subject: Subject,
    audited: AuditedRecords,
    raw: np.ndarray,
    release: np.ndarray,
) -> Usefulness | None:
    """What the user's model makes of `release`, which has the rows of `subject.released`."""
    if service is None:
        return None
    if subject.closed is None:
        raise DripError(
            f"the release has another shape than the raw {subject.noun}s, so the legacy model "
            f"cannot read it. Leave out {option('legacy')}."
        )
    after = service.scores(release[subject.cohort.audited[subject.released.record]])
    data = audited.data
    task = next(iter(data.public), None)
    return service_usefulness(subject, service, service.scores(raw), after, task, data.private)


def _with_bound(report: AuditReport, codes: Codes, everyone: AuditedRecords) -> AuditReport:
    """Of the audited records alone. The attacker's own may have trained the sanitizer."""
    objection = codes.objection
    if codes.people_unknown and not everyone.cohort.grouped:
        objection = f"people had several records in training. Give {option('groups')}."
    if objection:
        return replace(report, notes=(f"There is no bound here, since {objection}", *report.notes))
    people = everyone.audited_people()
    proof = prove([codes], everyone.audited_secrets(), people, everyone.cohort.seed)
    return replace(report, proof=proof)


def _with_provenance(
    report: AuditReport, kind: ArrayKind, audited: AuditedRecords, hashed: dict[str, Any]
) -> AuditReport:
    settings = audited.settings() | kind.settings()
    return replace(report, provenance=provenance(audited.cohort.seed, hashed, **settings))


def _oracle(
    kind: ArrayKind,
    sanitizer: Any,
    records: np.ndarray,
    audited: AuditedRecords,
    *,
    own: bool = False,
) -> SanitizerOracle:
    read = partial(kind.read, name="the sanitizer's release")
    people = audited.data.people if audited.data.grouped else None
    return SanitizerOracle(sanitizer, records, read, audited.cohort.seed, own=own, people=people)


def _labelled(
    kind: ArrayKind,
    raw: np.ndarray,
    training: Training | None,
    *,
    private: Any,
    public: Any,
    groups: Any,
    seed: int,
) -> AuditedRecords:
    noun = kind.noun
    labels_beside(private, len(raw), "private", noun=noun)
    secrets = named_labels(private, "private", noun)
    tasks = {}
    if public is not None:
        labels_beside(public, len(raw), "public", noun=noun)
        tasks = named_labels(public, "public", noun)
    more = raw[:0]
    known: dict[Any, Any] = {}
    if training is not None:
        known = training.secrets(list(secrets), noun)
        more = kind.read(training.records, f"the training {noun}s")
        _check_training(raw, more, noun)
    training_groups = None if training is None else training.groups
    cohort, kept = training_records.joined_cohort(
        len(raw), groups, len(more), training_groups, seed
    )

    def joined(labels: dict[str, Any], of_training: dict[Any, Any]) -> list[Label]:
        columns = training_records.joined_labels(labels, of_training, len(more))
        return [Label.of(values[kept], name) for name, values in columns.items()]

    records = np.concatenate([raw, more])[kept] if len(more) else raw
    data = Dataset.of(records, joined(secrets, known), joined(tasks, {}), cohort.people)
    notes = training_records.notes(kept, groups, training, training_groups)
    audited = AuditedRecords(data, cohort, notes)
    audited.check_labels()
    return audited


def _check_training(raw: np.ndarray, training: np.ndarray, noun: str) -> None:
    if training.shape[1:] != raw.shape[1:]:
        raise DripError(
            f"a training {noun} has the shape {training.shape[1:]}, and an audited one "
            f"{raw.shape[1:]}. Give {noun}s of one shape."
        )
    training_records.check_unseen(_hashes(raw), _hashes(training.astype(raw.dtype)))


def _hashes(records: np.ndarray) -> np.ndarray:
    return np.array(
        [hashlib.blake2b(record.tobytes(), digest_size=8).digest() for record in records]
    )


def _sample(everyone: AuditedRecords, noun: str) -> tuple[AuditedRecords, np.ndarray]:
    """Few enough records to audit, of whole people, and the former place of each audited one."""
    cohort = everyone.cohort
    generator = np.random.default_rng(cohort.seed)
    parts = []
    for records in (np.flatnonzero(cohort.audited), np.flatnonzero(~cohort.audited)):
        parts.append(records[sample_people(cohort.people[records], MOST_RECORDS, generator)])
    rows = np.concatenate(parts)
    if len(rows) == len(everyone.data):
        return everyone, parts[0]
    note = f"The audit used {len(rows):,} of the {len(everyone.data):,} {noun}s, drawn at random."
    return replace(everyone.take(rows), notes=[*everyone.notes, note]), parts[0]
