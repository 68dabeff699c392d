"""Audit a release of images, whichever tool made it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from drip_tf.auditing.arrays import Labelled
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.images.alignment import check_alignment
from drip_tf.auditing.images.subject import ImageSubject
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.provenance import provenance
from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.training_records import NO_TRAINING_RECORDS, Training
from drip_tf.auditing.trial import Trial, with_order
from drip_tf.data.images import as_pixels, finer_levels
from drip_tf.data.labels import Label
from drip_tf.errors import DripError, notice

MOST_IMAGES = 10_000
FEATURES = ("imagenet", "identity")
_FOLDS = 3  # each costs a training of every network
_CROSS_FITTED_UNDER = 3000  # with more images, scoring a third of them is precise enough
_NO_RESNET = (
    'With features "identity" the ResNet-18 attacker, which starts from ImageNet weights, '
    "did not take part."
)


def check_features(features: str) -> None:
    if features not in FEATURES:
        raise DripError(f'unknown features "{features}". Choose from {", ".join(FEATURES)}.')


def audit_images(
    raw: Any,
    sanitized: Any,
    *,
    private: Any,
    public: Any = None,
    sanitizer: Any = None,
    train: Any = None,
    groups: Any = None,
    features: str = "imagenet",
    positions: Any = None,
    max_leak: float | None = None,
    verbose: bool = False,
    random_state: int = 0,
) -> AuditReport:
    """Audit `sanitized`, whose images are those of `raw`. `drip_tf.audit` describes the options."""
    check_limit(max_leak)
    check_features(features)
    given = raw if isinstance(raw, np.ndarray) else None
    raw = as_pixels(raw, "the raw images")
    release = as_pixels(sanitized, "the released images")
    training = Training.of(train, sanitizer)
    everyone = Labelled.of(
        raw,
        private=private,
        public=public,
        groups=groups,
        training=training,
        read=as_pixels,
        noun="image",
        seed=random_state,
    )
    warnings = check_alignment(raw, release)
    for warning in warnings:
        notice(warning)
    data, rows = everyone.sample(MOST_IMAGES, "image")
    if len(rows) >= _CROSS_FITTED_UNDER:
        data, order = _scoring_a_third(data)
        rows = rows[order]
    oracle = None
    if sanitizer is not None:
        oracle = _holder(sanitizer, _like(given, data.raw), random_state)
        if training is None:
            data.notes.append(NO_TRAINING_RECORDS)

    hashed = {**everyone.by_role(), "release": release, "model": sanitizer}
    finer = finer_levels(np.asarray(sanitized)[rows])
    report = _report(data, release[rows], oracle, features, max_leak, verbose, hashed, finer)
    report = replace(
        report,
        warnings=(*warnings, *report.warnings),
        records_given=len(raw) if data.cohort.held_out else None,
    )
    secrets = everyone.audited(everyone.secrets)
    people = everyone.cohort.people[: len(raw)]
    return with_order(report, secrets, positions=positions, groups=people, seed=random_state)


def audit_image_sanitizer(
    raw: np.ndarray,
    held_out: int,
    release: Callable[[np.ndarray], np.ndarray],
    *,
    secrets: Sequence[Label],
    tasks: Sequence[Label],
    features: str,
    max_leak: float | None,
    records_given: int,
    verbose: bool,
    seed: int,
) -> AuditReport:
    """A sanitizer's own audit. The first `held_out` images are scored, and the others teach."""
    everyone = np.arange(len(raw))
    cohort = Cohort(everyone, everyone < held_out, seed, held_out=True)
    data = Labelled(raw, list(secrets), list(tasks), cohort, [])
    oracle = _holder(release, raw, seed)
    hashed = data.by_role()
    report = _report(data, oracle.release(everyone), oracle, features, max_leak, verbose, hashed)
    return replace(report, records_given=records_given)


def _holder(sanitizer: Any, images: np.ndarray, seed: int) -> SanitizerOracle:
    return SanitizerOracle(
        sanitizer, images, partial(as_pixels, name="the sanitizer's images"), seed
    )


def _like(given: np.ndarray | None, pixels: np.ndarray) -> np.ndarray:
    """The images in the caller's own shape and number type, which its sanitizer expects."""
    if given is None:
        return pixels
    pixels = pixels.reshape(-1, *given.shape[1:])
    if given.dtype.kind == "f":
        return pixels.astype(given.dtype) / 255
    return pixels.astype(given.dtype) * 257 if given.dtype == np.uint16 else pixels


def _scoring_a_third(data: Labelled) -> tuple[Labelled, np.ndarray]:
    """One fold is scored, and comes first. Also returns the new order of the audited images."""
    audited = np.flatnonzero(data.cohort.audited)
    folds = replace(data.cohort, folds=_FOLDS).split(data.secrets[0]).folds
    order = np.argsort(folds[audited], kind="stable")
    rows = np.concatenate([audited[order], np.flatnonzero(~data.cohort.audited)])
    third = data.take(rows)
    cohort = replace(third.cohort, audited=folds[rows] == 0, held_out=True)
    return replace(third, cohort=cohort), order


def _report(
    data: Labelled,
    release: np.ndarray,
    oracle: SanitizerOracle | None,
    features: str,
    max_leak: float | None,
    verbose: bool,
    hashed: dict[str, Any],
    finer: np.ndarray | None = None,
) -> AuditReport:
    data = replace(data, cohort=replace(data.cohort, folds=_FOLDS))
    notes = [*data.notes, _NO_RESNET] if features == "identity" else list(data.notes)
    subject = ImageSubject(data, release, oracle, features, finer)
    report = Trial(subject, data.secrets, data.tasks, max_leak, verbose, notes).report()
    audited = provenance(data.cohort.seed, hashed, **data.settings(), features=features)
    return replace(report, provenance=audited)
