"""Audit a release of images, whichever tool made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from drip_tf.auditing.images.alignment import check_alignment
from drip_tf.auditing.images.fidelity import match_rate, psnr
from drip_tf.auditing.images.models import Labelled, NetworkModel, PixelModel
from drip_tf.auditing.report.data import Attack, AuditReport, SecretAudit, Utility, check_limit
from drip_tf.auditing.retrained import score
from drip_tf.auditing.tables.audit import with_order
from drip_tf.auditing.tables.utility import metrics
from drip_tf.errors import DripError, notice
from drip_tf.records.images import as_pixels, read_labels, targets
from drip_tf.records.secrets import Secret
from drip_tf.records.splits import FEWEST_ROWS

MOST_IMAGES = 10_000
FEATURES = ("imagenet", "identity")
_CROSS_FITTED_UNDER = 3_000
_RAW, _CLOSED, _RETRAINED = ("retrained", "raw"), ("closed", "release"), ("retrained", "release")
_NO_RESNET = 'With features "identity" the ResNet-18 attacker, which starts from ImageNet weights, did not take part.'

Model = PixelModel | NetworkModel
Predictions = dict[tuple[str, str], np.ndarray]


def check_features(features: str) -> None:
    if features not in FEATURES:
        raise DripError(f'unknown features "{features}". Choose from {", ".join(FEATURES)}.')


def audit_images(
    raw: Any,
    sanitized: Any,
    *,
    private: Any,
    public: Any = None,
    features: str = "imagenet",
    positions: Any = None,
    max_leak: float | None = None,
    verbose: bool = False,
    random_state: int = 0,
) -> AuditReport:
    """Train fresh attackers on `sanitized`, which holds `raw`'s images in order, and score them on other images.

    `private` and `public` are labels: an array, a Series, a DataFrame or a dict of arrays. The attackers are a
    linear model, a CNN and, unless `features` is "identity", ImageNet ResNet-18. `positions` gives each image's
    place in the release as it is handed out, and then the audit also says what that order gives away.
    """
    check_limit(max_leak)
    check_features(features)
    raw, release = as_pixels(raw, "the raw images"), as_pixels(sanitized, "the released images")
    secrets = read_labels(private, len(raw), "private")
    tasks = [] if public is None else read_labels(public, len(raw), "public")
    for label in [*secrets, *tasks]:
        if label.known.sum() < FEWEST_ROWS:
            raise DripError(
                f'"{label.name}" is known for {label.known.sum()} images. An audit needs {FEWEST_ROWS}.'
            )
    for warning in (warnings := check_alignment(raw, release)):
        notice(warning)

    shuffled = np.random.default_rng(random_state).permutation(len(raw))[:MOST_IMAGES]
    rows = shuffled[np.argsort(secrets[0].values[shuffled], kind="stable")]
    folds = np.arange(len(rows)) % 3
    notes = [f"The audit used {len(rows):,} of the {len(raw):,} images, drawn at random."] * (
        len(rows) < len(raw)
    )
    # With many images one split gives a narrow enough interval, in a third of the time.
    folds = folds if len(rows) < _CROSS_FITTED_UNDER else np.where(folds == 0, 0, -1)
    trial = Trial(raw[rows], release[None, rows], folds, features, verbose, random_state)
    report = trial.report(
        [s[rows] for s in secrets], [task[rows] for task in tasks], max_leak, notes, warnings
    )
    return with_order(report, secrets, positions=positions, seed=random_state)


@dataclass
class Trial:
    """`draws` is (D, N, H, W, C). Each fold is scored by models that trained on the rest, and fold −1 only trains."""

    raw: np.ndarray
    draws: np.ndarray
    folds: np.ndarray
    features: str
    verbose: bool
    seed: int

    def __post_init__(self) -> None:
        self._teams: dict[int, dict[str, Model]] = {}

    def report(
        self,
        secrets: Sequence[Secret],
        tasks: Sequence[Secret],
        max_leak: float | None,
        notes: Sequence[str] = (),
        warnings: Sequence[str] = (),
        *,
        unseen: bool = False,
    ) -> AuditReport:
        """`unseen` adds a linear attacker that never meets fold −1, for when the sanitizer was trained on that."""
        scored = self.folds >= 0
        raw, release, audits, notes = self.raw[scored], self.draws[0, scored], [], list(notes)
        for secret in secrets:
            attacks = [
                score(name, view, secret[scored], prediction, folds=self.folds[scored])
                for name, model in self._team(secret).items()
                for view, prediction in self._predict(name, model, secret).items()
            ]
            attacks += self._unseen_attack(secret) if unseen else []
            audits.append(SecretAudit.of(secret[scored], attacks))
            if not secret.known.all():
                notes.append(
                    f'"{secret.name}" is missing for {np.sum(~secret.known):,} images, which were left out.'
                )
        utility = [row for task in tasks for row in self._utility(task)]
        fidelity = {"psnr": psnr(raw, release), "match_rate": match_rate(raw, release)}
        notes += [_NO_RESNET] * (self.features == "identity")
        details: dict[str, Any] = {
            "notes": tuple(notes),
            "warnings": tuple(warnings),
            "max_leak": max_leak,
        }
        return AuditReport("image", tuple(audits), tuple(utility), fidelity, **details)

    def _team(self, label: Secret) -> dict[str, Model]:
        """Kept by the number of classes, since a network that is fitted again need not be traced again."""
        classes = len(label.classes or ())
        if classes not in self._teams:
            self._teams[classes] = {
                "linear": PixelModel(classes),
                "cnn": NetworkModel(classes, seed=self.seed),
            }
            if self.features == "imagenet":
                self._teams[classes]["resnet18"] = NetworkModel(
                    classes, "resnet18", True, patience=3, seed=self.seed
                )
        return self._teams[classes]

    def _utility(self, task: Secret) -> list[Utility]:
        found, held = self._predict("cnn", self._team(task)["cnn"], task), task[self.folds >= 0]
        columns = [
            metrics(held, None),
            *(metrics(held, found[view]) for view in (_RAW, _CLOSED, _RETRAINED)),
        ]
        return [
            Utility(task.name, metric, *(column[metric] for column in columns))
            for metric in columns[0]
        ]

    def _unseen_attack(self, secret: Secret) -> list[Attack]:
        scored = np.flatnonzero(self.folds >= 0)
        folds = np.argsort(np.argsort(secret.values[scored], kind="stable")) % 5
        trial = Trial(
            self.raw[scored], self.draws[:, scored], folds, self.features, False, self.seed
        )
        found = trial._out_of_fold(
            self._team(secret)["linear"], secret[scored], trial.draws, {_RETRAINED: trial.draws[0]}
        )
        return [score("linear-unseen", _RETRAINED, secret[scored], found[_RETRAINED], folds=folds)]

    def _predict(self, name: str, model: Model, label: Secret) -> Predictions:
        found: Predictions = {}
        for source, draws, views in (
            ("raw images", self.raw[None], {_RAW: self.raw, _CLOSED: self.draws[0]}),
            ("the release", self.draws, {_RETRAINED: self.draws[0]}),
        ):
            if isinstance(model, NetworkModel) and self.verbose:
                model.label = f'Learning "{label.name}" from {source} ({name})'
            found |= self._out_of_fold(model, label, draws, views)
        return found

    def _out_of_fold(
        self, model: Model, label: Secret, draws: np.ndarray, views: Predictions
    ) -> Predictions:
        found = {view: np.zeros((len(label), model.classes or 1)) for view in views}
        generator = np.random.default_rng(self.seed)
        for fold in np.unique(self.folds[self.folds >= 0]):
            held = self.folds == fold
            rest = generator.permutation(np.flatnonzero(~held & label.known))
            rest = rest[np.argsort(label.values[rest], kind="stable")]
            validation, train = rest[::6], np.delete(rest, np.s_[::6])
            model.fit(
                *(Labelled(draws[:, rows], targets(label[rows])) for rows in (train, validation))
            )
            for view, images in views.items():
                found[view][held] = model.scores(images[held])
        scored = self.folds >= 0
        return {
            view: scores[scored] if model.classes else scores[scored, 0]
            for view, scores in found.items()
        }


def audit_held_out_images(
    raw: np.ndarray,
    draws: np.ndarray,
    held_out: np.ndarray,
    *,
    secrets: Sequence[Secret],
    tasks: Sequence[Secret],
    features: str,
    max_leak: float | None,
    verbose: bool,
    seed: int,
) -> AuditReport:
    trial = Trial(raw, draws, np.where(held_out, 0, -1), features, verbose, seed)
    return trial.report(secrets, tasks, max_leak, unseen=True)
