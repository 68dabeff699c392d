"""What images bring to an audit."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from drip_tf.auditing.attackers import Attackers, linear_attacker
from drip_tf.auditing.attempts import AttackSuite, Attempt
from drip_tf.auditing.effort import current_effort
from drip_tf.auditing.folds import Learner, Predictor, Rows, Split
from drip_tf.auditing.images.alignment import thumbnails
from drip_tf.auditing.images.fidelity import match_rate, psnr
from drip_tf.auditing.images.models import MOST_ROUNDS, Labelled, NetworkModel, PixelModel
from drip_tf.auditing.informed import search
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.learners import validation_rows
from drip_tf.auditing.records import AuditedRecords
from drip_tf.auditing.report.data import INFORMED, RETRAINED, Proxy, View
from drip_tf.auditing.subject import Subject
from drip_tf.data.images import targets
from drip_tf.data.labels import Label
from drip_tf.data.splits import assign_folds
from drip_tf.errors import DripError

_LINEAR_DRAWS = 4  # releases of each image, for the linear model of an informed attacker
_RESNET_PATIENCE = 3
_BRIEF_ROUNDS = 2  # of the stand-in, which is the one network of a brief audit
_POOLED_COMPONENTS = 32


@dataclass
class ImageLearner(Learner):
    """One of the image models, with the validation images that it stops on."""

    model: PixelModel | NetworkModel
    seed: int

    def train(self, rows: Rows, split: Split) -> Predictor:
        rows = rows[split.secret.known[rows.record] & (rows.draw == 0)]
        labels = targets(split.secret[rows.record])
        held = validation_rows(labels, split.people[rows.record], self.seed)
        validation = Labelled(rows.features[None, held], labels[held])
        draws = [rows.features[~held]]
        fresh = None if rows.fresh is None else partial(rows.fresh, rows.record[~held])
        if isinstance(self.model, NetworkModel):
            self.model.fit(Labelled(np.stack(draws), labels[~held]), validation, fresh=fresh)
        else:
            while fresh is not None and len(draws) < _LINEAR_DRAWS:
                draws.append(fresh())
            self.model.fit(Labelled(np.stack(draws), labels[~held]), validation)
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        scores = self.model.scores(features)
        return scores if self.model.classes else scores[:, 0]


@dataclass
class _SliceLearner(Learner):
    """A number's slices are counted only when they are cut, so the model is chosen then."""

    subject: "ImageSubject"
    name: str

    def train(self, rows: Rows, split: Split) -> Predictor:
        return self.subject.attackers(split.secret, RETRAINED)[self.name].train(rows, split)


class ImageSubject(Subject):
    """`release` has an image for each of `record`. Each record's first release is in its place.

    `finer` is what that release holds beyond 256 levels.
    """

    kind = "image"
    noun = "image"
    pools = False

    def __init__(
        self,
        audited: AuditedRecords,
        release: np.ndarray,
        record: np.ndarray,
        oracle: SanitizerOracle | None,
        features: str,
        finer: np.ndarray | None,
    ) -> None:
        self.cohort = audited.cohort
        self.oracle = oracle
        self.features = features
        self.finer = finer
        self.raw = Rows(audited.data.records, np.arange(len(audited.data)))
        self.released = self.closed = Rows(release, record)
        self._teams: dict[int, Attackers] = {}

    def attackers(self, secret: Label, view: View) -> Attackers:
        models = self._models(secret)
        return {"linear": models["linear"]} if current_effort().linear_only else models

    def band_attackers(self) -> Attackers:
        names = ("linear",) if current_effort().linear_only else ("linear", "cnn")
        return {name: _SliceLearner(self, name) for name in names}

    def informed_suites(self, secret: Label, limit: float) -> list[AttackSuite]:
        if self.oracle is None:
            return []
        record = search.teaching_records(self.cohort, secret)
        taught = Rows(self._fresh(record), record, self._fresh if self.oracle.is_random else None)
        bands = self.band_attackers() if secret.classes is None else {}
        attackers = self.attackers(secret, INFORMED)
        return [AttackSuite(attackers, taught, {INFORMED: self.released}, bands)]

    def stand_in(self, task: Label) -> Any:
        return self._models(task)["cnn"]

    def fidelity(self) -> dict[str, float]:
        audited = np.count_nonzero(self.cohort.audited)
        raw = self.raw.features[:audited]
        release = self.released.features[:audited]
        return {"psnr": psnr(raw, release), "match_rate": match_rate(raw, release)}

    def own_findings(self, secret: Label) -> tuple[list[Proxy], list[Attempt]]:
        attempts = self._on_finer_levels(secret) + self._on_unseen_alone(secret)
        return [], attempts + self._on_whole_people(secret)

    def _models(self, label: Label) -> Attackers:
        """Kept by the number of classes, since a network fitted again needs no new trace."""
        classes = len(label.classes or ())
        seed = self.cohort.seed
        if classes not in self._teams:
            rounds = _BRIEF_ROUNDS if current_effort().linear_only else MOST_ROUNDS
            models: dict[str, PixelModel | NetworkModel] = {
                "linear": PixelModel(classes),
                "cnn": NetworkModel(classes, most_rounds=rounds, seed=seed),
            }
            if self.features == "imagenet":
                models["resnet18"] = NetworkModel(
                    classes, "resnet18", imagenet=True, patience=_RESNET_PATIENCE, seed=seed
                )
            self._teams[classes] = {name: ImageLearner(m, seed) for name, m in models.items()}
        return self._teams[classes]

    def _on_whole_people(self, secret: Label) -> list[Attempt]:
        """Noise that a person's images share leaves the differences between them to be seen."""
        if not self.cohort.grouped:
            return []
        small = thumbnails(self.released.features)
        count = min(_POOLED_COMPONENTS, *small.shape)
        components = PCA(count, random_state=self.cohort.seed).fit_transform(small)
        rows = Rows(components / (components.std(axis=0) + 1e-6), self.released.record)
        attackers = {"components": linear_attacker(secret.kind)}
        suite = AttackSuite(attackers, rows, {RETRAINED: rows}, pools=True)
        attempts = suite.attempts(self.cohort.split(secret))
        return [attempt for attempt in attempts if attempt.attacker != "pooled scores"]

    def _on_finer_levels(self, secret: Label) -> list[Attempt]:
        if self.finer is None:
            return []
        rows = Rows(self.finer, self.released.record)
        models = self.attackers(secret, RETRAINED)
        attackers = {f"{name} on finer levels": models[name] for name in self.band_attackers()}
        return AttackSuite(attackers, rows, {RETRAINED: rows}).attempts(self.cohort.split(secret))

    def _on_unseen_alone(self, secret: Label) -> list[Attempt]:
        """A sanitizer evens out the images that it trains on, so one attacker never meets those."""
        if not self.cohort.held_out:
            return []
        audited = self.cohort.audited
        rows = self.released[audited[self.released.record]]
        folds = assign_folds(
            secret[audited], groups=self.cohort.people[audited], seed=self.cohort.seed
        )
        split = Split(secret[audited], folds, self.cohort.people[audited])
        attackers = {"linear-unseen": self.attackers(secret, RETRAINED)["linear"]}
        return AttackSuite(attackers, rows, {RETRAINED: rows}).attempts(split)

    def _fresh(self, record: np.ndarray) -> np.ndarray:
        assert self.oracle is not None
        release = self.oracle.release(record)
        if release.shape[1:] != self.released.features.shape[1:]:
            raise DripError(
                f"the sanitizer gives images of the shape {release.shape[1:]}, and the release has "
                f"{self.released.features.shape[1:]}. Give the sanitizer that made it."
            )
        return release
