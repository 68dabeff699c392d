"""The raw records of an audit, of any kind, with their labels and their people."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.training_records import check_same_classes
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.data.splits import check_rows


@dataclass(frozen=True)
class AuditedRecords:
    """The audited records come first, and then those that the attacker holds."""

    data: Dataset
    cohort: Cohort
    notes: list[str]

    @staticmethod
    def held_out(known: Dataset, unseen: Dataset, seed: int) -> "AuditedRecords":
        """For a sanitizer's own audit. The attacker holds `known`, and is scored on `unseen`."""
        data = unseen + known
        cohort = Cohort(data.people, np.arange(len(data)) < len(unseen), seed, held_out=True)
        return AuditedRecords(data, cohort, [])

    def take(self, rows: np.ndarray) -> Self:
        data = self.data.take(rows)
        return replace(self, data=data, cohort=replace(self.cohort[rows], people=data.people))

    def audited_secrets(self) -> list[Label]:
        return [secret[self.cohort.audited] for secret in self.data.private]

    def audited_people(self) -> np.ndarray:
        return self.cohort.people[self.cohort.audited]

    def check_labels(self) -> None:
        """Refuse labels with which a low leak would mean nothing."""
        audited = self.cohort.audited
        for label in (*self.data.private, *self.data.public):
            check_rows(label[audited])
        for label in self.data.private:
            check_same_classes(label, audited)

    def settings(self) -> dict[str, Any]:
        """For a report's provenance."""
        return {
            "private": [secret.name for secret in self.data.private],
            "public": [task.name for task in self.data.public] or None,
            "people": len(np.unique(self.audited_people())) if self.cohort.grouped else None,
        }
