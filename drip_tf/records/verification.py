"""Verification by cosine similarity, scored over all pairs: the closed-environment paper's eq. 11."""

from dataclasses import dataclass

import numpy as np

from drip_tf.auditing.leak import RESAMPLES, Estimate
from drip_tf.errors import DripError
from drip_tf.records.people import resample_people, sample_people
from drip_tf.records.vectors import unit

FALSE_ACCEPTS = 1e-3
MOST_ROWS = 4000  # eight million pairs; a larger set is scored on a sample of its people


def can_verify(person: np.ndarray) -> bool:
    """Whether there is both a pair of one person and a pair of two."""
    return 1 < len(np.unique(person)) < len(person)


@dataclass(frozen=True)
class Pairs:
    """The cosines of all pairs of rows: `genuine` of one person, `impostor` of two. Both are sorted."""

    genuine: np.ndarray
    impostor: np.ndarray
    cosines: np.ndarray  # (rows, rows)
    person: np.ndarray

    @classmethod
    def of(
        cls, probes: np.ndarray, person: np.ndarray, *, gallery: np.ndarray | None = None
    ) -> "Pairs":
        """Row i of `probes` meets every later row of `gallery`, which by default is the probes themselves."""
        rows = sample_people(person, MOST_ROWS, np.random.default_rng(0))
        person = person[rows]
        if not can_verify(person):
            raise DripError(
                "verification needs two people or more, and two vectors of one. Check the identities."
            )
        left = unit(probes[rows]).astype(np.float32)
        cosines = left @ (left if gallery is None else unit(gallery[rows]).astype(np.float32)).T
        same, later = person[:, None] == person, ~np.tri(len(rows), dtype=bool)
        return cls(np.sort(cosines[later & same]), np.sort(cosines[later & ~same]), cosines, person)

    @property
    def auc(self) -> float:
        return float(_share_below(self.impostor, self.genuine).mean())

    def threshold(self, false_accepts: float = FALSE_ACCEPTS) -> float:
        """The cosine that no more than this share of impostors exceed."""
        return float(
            self.impostor[max(len(self.impostor) - 1 - int(false_accepts * len(self.impostor)), 0)]
        )

    def true_accepts(self, false_accepts: float = FALSE_ACCEPTS) -> float:
        return float((self.genuine > self.threshold(false_accepts)).mean())

    def auc_by_person(self) -> dict[int, float]:
        """Each person's own genuine pairs against all impostors, for those who have such a pair."""
        people, wins, pairs = self._placements(genuine=True)
        return {
            int(name): float(won / count)
            for name, won, count in zip(people, wins, pairs, strict=True)
            if count
        }

    def auc_interval(self, generator: np.random.Generator) -> Estimate:
        """A bootstrap over people, to first order: a person's weight scales each pair that they are in."""
        (people, wins, pairs), (_, losses, others) = (
            self._placements(genuine=True),
            self._placements(genuine=False),
        )
        weights, auc = resample_people(len(people), RESAMPLES, generator), self.auc
        weights = weights[weights @ pairs > 0]
        # An impostor pair has two people in it, hence the 2.
        resampled = weights @ wins / (weights @ pairs) + 2 * (
            weights @ losses / (weights @ others) - auc
        )
        low, high = np.clip(np.percentile(resampled, [2.5, 97.5]), 0, 1)
        return Estimate(auc, min(float(low), auc), max(float(high), auc))

    def _placements(self, *, genuine: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The people, the sum of each one's pairs' own AUCs, and the number of those pairs."""
        people, person = np.unique(self.person, return_inverse=True)
        total, count = np.zeros(len(people)), np.zeros(len(people))
        for row, own in enumerate(person):
            others = row + 1 + np.flatnonzero((person[row + 1 :] == own) == genuine)
            scores = self.cosines[row, others]
            aucs = (
                _share_below(self.impostor, scores)
                if genuine
                else 1 - _share_below(self.genuine, scores)
            )
            total += np.bincount(person[others], aucs, len(people))
            count += np.bincount(person[others], minlength=len(people))
            total[own] += aucs.sum()
            count[own] += len(others)
        return people, total, count


def _share_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Ties count half."""
    return (
        np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    ) / (2 * len(ordered))
