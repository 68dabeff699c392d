"""Embeddings as a kind of array to audit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drip_tf.auditing.arrays import ArrayKind
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.records import AuditedRecords
from drip_tf.auditing.vectors.alignment import check_alignment
from drip_tf.auditing.vectors.attackers import Standardizer
from drip_tf.auditing.vectors.subject import VectorSubject
from drip_tf.data.vectors import check_vectors
from drip_tf.names import option


@dataclass(frozen=True)
class Vectors(ArrayKind):
    attackers: Any = None  # the user's own, besides the default ones

    noun = "vector"
    most_draws = 12

    def read(self, values: Any, name: str) -> np.ndarray:
        return check_vectors(values, name)

    def check_alignment(self, raw: np.ndarray, release: np.ndarray) -> list[str]:
        return check_alignment(Standardizer(raw).tamed(raw), Standardizer(release).tamed(release))

    def subject(
        self,
        audited: AuditedRecords,
        release: np.ndarray,
        record: np.ndarray,
        oracle: SanitizerOracle | None,
    ) -> VectorSubject:
        return VectorSubject(audited, check_vectors(release), record, oracle, self.attackers)

    def notes(self, *, has_groups: bool) -> list[str]:
        if has_groups:
            return []
        return [
            "No groups were given. If a person has several vectors, attackers can recognise the "
            "person instead of inferring the secret, or pool them. "
            f"Name the identities with {option('groups')}."
        ]
