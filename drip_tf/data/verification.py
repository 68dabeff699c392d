"""Verification by cosine similarity, over all pairs: the closed-environment paper's eq. 11."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from drip_tf.data.estimate import RESAMPLES, Estimate
from drip_tf.data.people import resample_people, sample_people
from drip_tf.data.vectors import unit
from drip_tf.errors import DripError

FALSE_ACCEPTS = 1e-3  # the rate at which face verification is usually reported
MOST_ROWS = 4000  # eight million pairs; a larger set is scored on a sample of its people


def can_verify(person: np.ndarray) -> bool:
    """Whether there is both a pair of one person and a pair of two."""
    return 1 < len(np.unique(person)) < len(person)


@dataclass(frozen=True)
class Pairs:
    """The cosines of all pairs of rows: `genuine` of one person, and `impostor` of two, sorted."""

    genuine: np.ndarray
    impostor: np.ndarray
    cosines: np.ndarray  # (rows, rows)
    person: np.ndarray

    @classmethod
    def of(
        cls, probes: np.ndarray, person: np.ndarray, *, gallery: np.ndarray | None = None
    ) -> Self:
        """Row i of `probes` meets every later row of `gallery`, or else of the probes."""
        rows = sample_people(person, MOST_ROWS, np.random.default_rng(0))
        person = person[rows]
        if not can_verify(person):
            raise DripError(
                "verification needs two people or more, and two vectors of one. "
                "Check the identities."
            )
        left = unit(probes[rows]).astype(np.float32)
        right = left if gallery is None else unit(gallery[rows]).astype(np.float32)
        cosines = left @ right.T
        same_person = person[:, None] == person
        later_row = ~np.tri(len(rows), dtype=bool)
        genuine = np.sort(cosines[later_row & same_person])
        impostor = np.sort(cosines[later_row & ~same_person])
        return cls(genuine, impostor, cosines, person)

    @property
    def auc(self) -> float:
        return float(_share_below(self.impostor, self.genuine).mean())

    def threshold(self, false_accepts: float = FALSE_ACCEPTS) -> float:
        """The cosine that no more than this share of impostors exceed."""
        accepted = int(false_accepts * len(self.impostor))
        highest_rejected = max(len(self.impostor) - 1 - accepted, 0)
        return float(self.impostor[highest_rejected])

    def true_accepts(self, false_accepts: float = FALSE_ACCEPTS) -> float:
        return float((self.genuine > self.threshold(false_accepts)).mean())

    def auc_by_person(self) -> dict[int, float]:
        """Each person's own genuine pairs against all impostors, for those who have such a pair."""
        auc_sums, pair_counts = self._sums_by_person(genuine=True)
        has_pair = pair_counts > 0
        people = np.unique(self.person)[has_pair]
        aucs = auc_sums[has_pair] / pair_counts[has_pair]
        return dict(zip(people.tolist(), aucs.tolist(), strict=True))

    def auc_interval(self, generator: np.random.Generator) -> Estimate:
        """A bootstrap over people, to first order: a person's weight scales each of their pairs."""
        genuine_sums, genuine_counts = self._sums_by_person(genuine=True)
        impostor_sums, impostor_counts = self._sums_by_person(genuine=False)
        weights = resample_people(len(genuine_counts), RESAMPLES, generator)
        has_genuine_pair = weights @ genuine_counts > 0
        weights = weights[has_genuine_pair]

        auc = self.auc
        over_genuine = weights @ genuine_sums / (weights @ genuine_counts)
        over_impostors = weights @ impostor_sums / (weights @ impostor_counts)
        # An impostor pair has two people in it, hence the 2.
        resampled = over_genuine + 2 * (over_impostors - auc)
        low, high = np.clip(np.percentile(resampled, [2.5, 97.5]), 0, 1).tolist()
        return Estimate(auc, min(low, auc), max(high, auc))

    def _sums_by_person(self, *, genuine: bool) -> tuple[np.ndarray, np.ndarray]:
        """For each person, the sum of their pairs' own AUCs, and the number of those pairs.

        A pair's own AUC is the share of the pairs of the other kind that it is ranked rightly with.
        """
        people, person = np.unique(self.person, return_inverse=True)
        sums = np.zeros(len(people))
        counts = np.zeros(len(people))
        for row, own in enumerate(person):
            later_rows = np.arange(row + 1, len(person))
            same_person = person[later_rows] == own
            if genuine:
                partners = later_rows[same_person]
                aucs = _share_below(self.impostor, self.cosines[row, partners])
            else:
                partners = later_rows[~same_person]
                aucs = 1 - _share_below(self.genuine, self.cosines[row, partners])
            sums += np.bincount(person[partners], aucs, len(people))
            counts += np.bincount(person[partners], minlength=len(people))
            sums[own] += aucs.sum()
            counts[own] += len(partners)
        return sums, counts


def _share_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each of `values`, the share of `ordered` that is under it. Ties count half."""
    under = np.searchsorted(ordered, values, "left")
    under_or_tied = np.searchsorted(ordered, values, "right")
    return (under + under_or_tied) / (2 * len(ordered))
