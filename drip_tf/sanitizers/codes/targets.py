"""What a coder is fitted to: the secrets as values, and regions of the reader's outputs."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from drip_tf.sanitizers.codes.coder import Partition

_RAREST_SHARE = 0.01  # a rarer class weighs as much as one of this share
_MOST_CLUSTERED = 20_000  # rows


@dataclass(frozen=True)
class SecretTargets:
    """A secret as values between 0 and 1: a class's indicator, or a number's rank and shapes of it.

    With its remoteness, the squared distance from the median, a band of it is hidden too. Its two
    tails count by themselves, since other columns often tell those alone, as school does the young.
    """

    expected: np.ndarray  # (population, values): what the teachers make of each row
    true: np.ndarray  # (its real rows, values), and NaN where the secret is unknown

    @property
    def scale(self) -> np.ndarray:
        return np.maximum(np.nanstd(self.true, axis=0), _RAREST_SHARE**0.5)

    def lean(self, values: np.ndarray) -> np.ndarray:
        """Standardised by the secret's own spread, so that 0 tells nothing."""
        return (values - np.nanmean(self.true, axis=0)) / self.scale


def partition(
    outputs: np.ndarray, own: slice, scale: np.ndarray | float, count: int, seed: int
) -> Partition:
    """Up to `count` regions, by k-means on the reader's outputs in `own`, divided by `scale`."""
    points = (outputs[:_MOST_CLUSTERED, own] / scale).astype("float64")
    count = min(count, len(np.unique(points.round(4), axis=0))) if points.size else 1
    if count == 1:
        return Partition(np.zeros((outputs.shape[1], 1), "float32"), np.zeros(1, "float32"))
    centres = KMeans(count, n_init=3, random_state=seed).fit(points).cluster_centers_
    # Threads sum in any order, and the same seed must give the same model.
    centres = centres[np.argsort(centres[:, 0])].round(5)
    # The nearest centre c is the one with the largest c·x − ‖c‖² / 2.
    kernel = np.zeros((outputs.shape[1], count), "float32")
    kernel[own] = (centres / scale).T
    return Partition(kernel, np.float32(-0.5) * np.sum(centres**2, axis=1, dtype="float32"))


def group_means(group: np.ndarray, values: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The mean of `values` in each group. `prior`, (groups, values), counts as one more row."""
    totals = prior.astype("float64")
    np.add.at(totals, group, values)
    return totals / (np.bincount(group, minlength=len(prior)) + 1)[:, None]
