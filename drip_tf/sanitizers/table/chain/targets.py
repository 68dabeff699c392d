"""What the reader learns of each row: the service's score, and what the row tells of a secret."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata
from sklearn.cluster import KMeans

from drip_tf.data.labels import Label
from drip_tf.sanitizers.table.chain.coder import Partition
from drip_tf.sanitizers.table.teaching.population import Population

_TAILS = (0.5, 99.5)  # percentiles of a score, beyond which it counts as no larger
_DECISION_WEIGHT = 0.5  # of the side of the threshold, against the score itself
_RAREST_SHARE = 0.01  # a rarer class weighs as much as one of this share
_TAIL_SHARE = 0.03  # of the rows, over which a tail fades: about the thinnest band that is audited
_MOST_CLUSTERED = 20_000  # rows
_UNIT_RANK = 12**0.5  # times a centred rank has unit variance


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


def secret_targets(population: Population, index: int) -> SecretTargets:
    secret = population.secrets[index]
    expected = population.labels[index]
    if secret.classes is None:
        return _number_targets(population, secret, expected)
    true = secret.values[:, None] == np.arange(len(secret.classes))
    true = np.where(secret.known[:, None], true, np.nan)
    first = 1 if len(secret.classes) == 2 else 0  # one of two classes says it all
    return SecretTargets(expected[:, first:], true[population.labelled, first:])


def _number_targets(population: Population, secret: Label, expected: np.ndarray) -> SecretTargets:
    rank = secret.values / _UNIT_RANK + 0.5
    remoteness = (2 * rank - 1) ** 2
    shapes = [remoteness, np.exp(-rank / _TAIL_SHARE), np.exp((rank - 1) / _TAIL_SHARE)]
    guesses = [expected / _UNIT_RANK + 0.5]
    for shape in shapes:
        teacher = population.teach(replace(secret, values=shape))
        guesses.append(teacher.scores(population.frame))
    true = np.column_stack([rank, *shapes])
    return SecretTargets(np.hstack(guesses).clip(0, 1), true[population.labelled])


def score_targets(population: Population) -> np.ndarray:
    """(rows, outputs) between 0 and 1, on a scale on which a shift costs its square.

    It is half the score and half its rank, since services are judged by both. With a threshold,
    or with margins, the scale has a step where the decision changes.
    """
    answers = population.answers
    if answers is None:
        return np.zeros((len(population.frame), 0))
    rule = answers.service.rule
    scores = answers.values
    if len(rule.classes or ()) == 2:
        scores = scores[:, 1:]
    low, high = np.percentile(scores, _TAILS, axis=0)
    scaled = (scores.clip(low, high) - low) / np.maximum(high - low, 1e-12)
    rank = (rankdata(scores, axis=0) - 0.5) / len(scores)
    targets = (scaled + rank) / 2
    if rule.cut is None and not rule.margins:
        return targets
    stepped = [1] if scores.shape[1] == 1 else np.arange(rule.outputs)
    decision = answers.decisions[:, None] == stepped
    return (1 - _DECISION_WEIGHT) * targets + _DECISION_WEIGHT * decision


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
