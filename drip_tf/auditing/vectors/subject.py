"""What embeddings bring to an audit."""

from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing import attackers as teams
from drip_tf.auditing.attackers import Attackers
from drip_tf.auditing.attempts import AttackSuite, Attempt
from drip_tf.auditing.features.attack import AttackFeatures
from drip_tf.auditing.folds import Rows
from drip_tf.auditing.informed import search
from drip_tf.auditing.informed.attacker import Informed
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.learners import Boosting
from drip_tf.auditing.records import AuditedRecords
from drip_tf.auditing.report.data import RETRAINED, Proxy, Utility, View
from drip_tf.auditing.subject import Subject
from drip_tf.auditing.vectors.attackers import Standardizer, vector_attackers
from drip_tf.auditing.vectors.likeness import likeness
from drip_tf.data.labels import Label
from drip_tf.data.verification import FALSE_ACCEPTS, Pairs, can_verify
from drip_tf.errors import DripError

_SHARE_TYPED = 0.2  # of a dimension's values with few decimals, which no embedding has
_KERNEL_ROWS = 8000  # of releases, since a kernel machine's time grows with their square


class VectorSubject(Subject):
    """`release` has a row for each of `record`. Each record's first release is in its place."""

    kind = "vector"
    noun = "vector"
    attacks_answer = True

    def __init__(
        self,
        audited: AuditedRecords,
        release: np.ndarray,
        record: np.ndarray,
        oracle: SanitizerOracle | None,
        extra_attackers: Any,
    ) -> None:
        raw = audited.data.records
        self.cohort = audited.cohort
        self.vectors = raw[self.cohort.audited]
        self.release = release[: len(self.vectors)]
        self.oracle = oracle
        self.extra_attackers = extra_attackers
        self.comparable = self.release.shape == self.vectors.shape
        raw_scale = Standardizer(raw)
        self.scale = Standardizer(release)
        self.raw = Rows(raw_scale(raw), np.arange(len(raw)))
        self.released = Rows(self.scale(release), record)
        # A model of raw vectors reads the release on the raw scale, as an existing one would.
        self.closed = Rows(raw_scale(release), record) if self.comparable else None

    def attackers(self, secret: Label, view: View) -> Attackers:
        defaults = vector_attackers(secret.kind, seed=self.cohort.seed)
        return teams.extended(defaults, self.extra_attackers, secret.kind)

    def band_attackers(self) -> Attackers:
        return teams.band_attackers(len(self.release), seed=self.cohort.seed)

    def informed_suites(self, secret: Label, limit: float) -> list[AttackSuite]:
        if self.oracle is None:
            return []
        is_random = self.oracle.is_random
        records = search.teaching_records(self.cohort, secret)
        record = search.repeated(records, _KERNEL_ROWS, is_random=is_random)
        taught = Rows(self._fresh(record), record, self._fresh)
        ensemble = Informed(self.raw.features, is_random, seed=self.cohort.seed, limit=limit)
        # The ensemble has a linear model, boosting and a network of its own.
        defaults = vector_attackers(secret.kind, seed=self.cohort.seed)
        others = {name: defaults[name] for name in defaults if "kernel" in name or "white" in name}
        others = teams.extended(others, self.extra_attackers, secret.kind)
        return search.informed_suites(ensemble, self.cohort, secret, taught, self.released, others)

    def own_findings(self, secret: Label) -> tuple[list[Proxy], list[Attempt]]:
        """An array of floats may be a table of amounts, whose digits can tell."""
        if self.cohort.held_out:  # a sanitizer's own release, whose digits are noise
            return [], []
        typed = (self.release != 0) & np.isclose(self.release, self.release.round(3), 1e-7, 0)
        columns = pd.DataFrame(self.release[:, typed.mean(axis=0) > _SHARE_TYPED].astype(float))
        audited = self.cohort.audited
        clues = AttackFeatures(columns, [secret[audited]], self.cohort.people[audited])
        if not (clues.telling or clues.telling_together):
            return [], []
        features = np.hstack([self.released.features, clues.transform(columns)])
        rows = Rows(features, self.released.record)
        team = AttackSuite(
            {"digits": Boosting(secret.kind, self.cohort.seed)}, rows, {RETRAINED: rows}
        )
        return [], team.attempts(self.cohort.split(secret))

    def stand_in(self, task: Label) -> Any:
        """A linear model, which is how embeddings are most often read."""
        return teams.linear_attacker(task.kind)

    def fidelity(self) -> dict[str, float]:
        if not self.comparable:
            return {}
        return likeness(self.vectors, self.release)

    def own_utility(self) -> list[Utility]:
        """Verification. `legacy` has a raw gallery, and `retrained` releases both sides."""
        person = self.cohort.people[self.cohort.audited]
        if not can_verify(person):
            return []
        raw = Pairs.of(self.vectors, person)
        both = Pairs.of(self.release, person)
        mixed = Pairs.of(self.release, person, gallery=self.vectors) if self.comparable else None
        auc = None if mixed is None else mixed.auc
        accepts = None if mixed is None else mixed.true_accepts()
        return [
            Utility("verification", "auc", 0.5, raw.auc, auc, both.auc),
            Utility(
                "verification",
                "true_accepts",
                FALSE_ACCEPTS,
                raw.true_accepts(),
                accepts,
                both.true_accepts(),
            ),
        ]

    def _fresh(self, record: np.ndarray) -> np.ndarray:
        assert self.oracle is not None
        release = self.oracle.release(record)
        if release.shape[1] != self.release.shape[1]:
            raise DripError(
                f"the sanitizer gives vectors of {release.shape[1]} dimensions, and the release "
                f"has {self.release.shape[1]}. Give the sanitizer that made it."
            )
        return self.scale(release)
