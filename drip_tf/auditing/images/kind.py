"""Images as a kind of array to audit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drip_tf.auditing.arrays import ArrayKind
from drip_tf.auditing.images.alignment import check_alignment
from drip_tf.auditing.images.subject import ImageSubject
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.records import AuditedRecords
from drip_tf.data.images import as_pixels, finer_levels, shaped_like
from drip_tf.errors import DripError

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


@dataclass(frozen=True)
class Images(ArrayKind):
    features: str = "imagenet"

    noun = "image"
    most_draws = 6

    def __post_init__(self) -> None:
        check_features(self.features)

    def read(self, values: Any, name: str) -> np.ndarray:
        return as_pixels(values, name)

    def check_alignment(self, raw: np.ndarray, release: np.ndarray) -> list[str]:
        return check_alignment(raw, release)

    def subject(
        self,
        audited: AuditedRecords,
        release: np.ndarray,
        record: np.ndarray,
        oracle: SanitizerOracle | None,
    ) -> ImageSubject:
        audited = replace(audited, cohort=replace(audited.cohort, folds=_FOLDS))
        finer = finer_levels(release)
        return ImageSubject(audited, as_pixels(release), record, oracle, self.features, finer)

    def arranged(self, audited: AuditedRecords) -> tuple[AuditedRecords, np.ndarray]:
        """Of many images, one fold is scored, and comes first."""
        cohort = audited.cohort
        places = np.flatnonzero(cohort.audited)
        if len(places) < _CROSS_FITTED_UNDER:
            return audited, places
        folds = replace(cohort, folds=_FOLDS).split(audited.data.private[0]).folds
        places = places[np.argsort(folds[places], kind="stable")]
        rows = np.concatenate([places, np.flatnonzero(~cohort.audited)])
        third = audited.take(rows)
        cohort = replace(third.cohort, audited=folds[rows] == 0, held_out=True)
        return replace(third, cohort=cohort), places

    def as_given(self, records: np.ndarray, given: Any) -> np.ndarray:
        return shaped_like(records, given) if isinstance(given, np.ndarray) else records

    def notes(self, *, has_groups: bool) -> list[str]:
        return [_NO_RESNET] if self.features == "identity" else []

    def settings(self) -> dict[str, Any]:
        return {"features": self.features}
