"""The arguments of an audit of images or vectors, checked and brought into one form."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from drip_tf.auditing import training_records
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.training_records import Training
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label, labels_beside, named_labels
from drip_tf.data.people import sample_people
from drip_tf.data.splits import check_rows
from drip_tf.errors import DripError


@dataclass(frozen=True)
class Labelled:
    """Raw records, the audited ones first, and the labels of each."""

    raw: np.ndarray
    secrets: list[Label]
    tasks: list[Label]
    cohort: Cohort
    notes: list[str]

    @classmethod
    def of(
        cls,
        raw: np.ndarray,
        *,
        private: Any,
        public: Any,
        groups: Any,
        training: Training | None,
        read: Callable[[Any, str], np.ndarray],
        noun: str,
        seed: int,
    ) -> Self:
        """`read` checks the training records, as `raw` has been checked."""
        given = {"private": private} if public is None else {"private": private, "public": public}
        for role, labels in given.items():
            for label in labels_beside(labels, len(raw), role, noun=noun):
                check_rows(label)
        private = named_labels(private, "private", noun)
        public = {} if public is None else named_labels(public, "public", noun)
        more = raw[:0]
        known: dict[Any, Any] = {}
        if training is not None:
            known = training.secrets(list(private), noun)
            more = read(training.records, f"the training {noun}s")
            _check_training(raw, more, noun)
        training_groups = None if training is None else training.groups
        cohort, kept = training_records.joined_cohort(
            len(raw), groups, len(more), training_groups, seed
        )

        def joined(labels: dict[str, Any], of_training: dict[Any, Any]) -> list[Label]:
            columns = training_records.joined_labels(labels, of_training, len(more))
            return [Label.of(values[kept], name) for name, values in columns.items()]

        secrets = joined(private, known)
        for secret in secrets:
            training_records.check_same_classes(secret, cohort.audited)
        records = np.concatenate([raw, more])[kept] if len(more) else raw
        notes = training_records.notes(kept, groups, training, training_groups)
        data = Dataset.of(records, secrets, joined(public, {}), cohort.people)
        return cls(records, list(data.private), list(data.public), cohort, notes)

    def sample(self, most: int, noun: str) -> tuple[Self, np.ndarray]:
        """At most `most` audited records and as many for training, and which audited ones."""
        generator = np.random.default_rng(self.cohort.seed)
        parts = []
        for records in (np.flatnonzero(self.cohort.audited), np.flatnonzero(~self.cohort.audited)):
            parts.append(records[sample_people(self.cohort.people[records], most, generator)])
        rows = np.concatenate(parts)
        if len(rows) == len(self.raw):
            return self, parts[0]
        note = f"The audit used {len(rows):,} of the {len(self.raw):,} {noun}s, drawn at random."
        return replace(self.take(rows), notes=[*self.notes, note]), parts[0]

    def take(self, rows: np.ndarray) -> Self:
        secrets = [secret[rows] for secret in self.secrets]
        tasks = [task[rows] for task in self.tasks]
        return type(self)(self.raw[rows], secrets, tasks, self.cohort[rows], self.notes)

    def audited(self, labels: list[Label]) -> list[Label]:
        return [label[self.cohort.audited] for label in labels]

    def by_role(self) -> dict[str, np.ndarray | None]:
        audited = self.cohort.audited
        return {"raw": self.raw[audited], "training": None if audited.all() else self.raw[~audited]}

    def settings(self) -> dict[str, Any]:
        return {
            "private": [secret.name for secret in self.secrets],
            "public": [task.name for task in self.tasks] or None,
        }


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
