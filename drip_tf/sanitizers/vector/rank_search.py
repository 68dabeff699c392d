"""How many directions the transport keeps: the fewest that verify, or the most under a limit."""

from typing import NamedTuple

import numpy as np

from drip_tf.auditing.vectors.attackers import quick_vector_leak
from drip_tf.data.estimate import Estimate
from drip_tf.data.people import sample_people
from drip_tf.data.verification import Pairs
from drip_tf.progress import progress
from drip_tf.sanitizers.vector.training_set import TrainingSet
from drip_tf.sanitizers.vector.transport import Moments

KEPT_ACCEPTS = 0.8  # of the raw vectors' true accepts at 0.1% false accepts
LOST_AUC = 0.01
KEPT_VARIANCE = 2 / 3  # where there are too few pairs to measure verification
_FEWEST_PAIRS = 25  # of one person's vectors, to measure verification by
_MOST_ROWS = 2000  # in a trial, since verification scores every pair
_SPLITS = 3  # true accepts at 0.1% vary much from one split to the next
_FEWEST_PEOPLE = 5  # of each class in an audit: one for each fold
_FEWEST_VECTORS = 40  # in an audit
_RUNG = 1.06
_MOST_ROOM = 0.75  # of the limit. A wider interval would hardly fit under it at any rank.

Scores = dict[str, float]
Search = list[Scores]
"""Each rank tried, with what was measured there."""


class _Trial(NamedTuple):
    """What one half of the people teaches, and the other half to try it on."""

    moments: Moments
    seen: TrainingSet
    held: TrainingSet

    def release(self, rank: int) -> np.ndarray:
        return self.moments.transport(rank).apply(self.held.vectors)

    def leak(self, rank: int) -> Estimate:
        vectors = np.concatenate([self.held.vectors, self.seen.vectors])
        return quick_vector_leak(
            self.moments.transport(rank).apply(vectors),
            self.held.secret.followed_by(self.seen.secret),
            np.concatenate([self.held.person, self.seen.person]),
            held_out=np.arange(len(vectors)) < len(self.held),
        )


def ladder(most: int) -> list[int]:
    """Ranks from 2 up, about 6% apart. A code of rank 1 is a single bit."""
    ranks = {round(2 * _RUNG**step) for step in range(100)}
    return sorted({min(rank, most) for rank in ranks})


def rank_by_variance(moments: Moments) -> int:
    held = np.cumsum(moments.variances) / moments.variances.sum()
    rank = int(np.searchsorted(held, KEPT_VARIANCE)) + 1
    return min(max(rank, 2), moments.most_rank)


def rank_that_verifies(data: TrainingSet, generator: np.random.Generator) -> tuple[int, Search]:
    """The lowest rank that keeps verification, on people whom the transport was not fitted to."""
    trials = []
    for _ in range(_SPLITS):
        trials += [trial for trial in _trials(data, generator) if _has_pairs(trial.held)]
    if not trials:
        return rank_by_variance(Moments.of(data)), []

    raw = _verification([Pairs.of(trial.held.vectors, trial.held.person) for trial in trials])
    search: Search = []
    for rank in _ranks(trials):
        pairs = [Pairs.of(trial.release(rank), trial.held.person) for trial in trials]
        scores = _verification(pairs)
        search.append({"rank": rank, **scores})
        if _comes_close(scores, raw):
            return rank, search

    # No rank does it, as when the secret was what told people apart. Come close to the best.
    best = {metric: max(point[metric] for point in search) for metric in raw}
    close = [point for point in search if _comes_close(point, best)]
    chosen = close[0] if close else max(search, key=lambda point: point["auc"])
    return int(chosen["rank"]), search


def _verification(found: list[Pairs]) -> Scores:
    each = [(pairs.auc, pairs.true_accepts()) for pairs in found]
    auc, accepts = np.mean(each, axis=0).tolist()
    return {"auc": auc, "true_accepts": accepts}


def _comes_close(scores: Scores, goal: Scores) -> bool:
    accepts_enough = scores["true_accepts"] >= KEPT_ACCEPTS * goal["true_accepts"]
    return accepts_enough and scores["auc"] >= goal["auc"] - LOST_AUC


def rank_under_limit(
    data: TrainingSet, max_leak: float, generator: np.random.Generator, *, label: str | None
) -> tuple[int, Search]:
    """The highest rank that leaks under the limit, by bisection."""
    trials = _trials(data, generator)
    if not trials or not all(can_audit(trial.held) for trial in trials):
        return rank_that_verifies(data, generator)
    ranks = _ranks(trials)
    search: Search = []
    low = 0
    high = len(ranks) - 1
    with progress(label, len(ranks).bit_length()) as advance:
        while low < high:
            middle = (low + high + 1) // 2
            estimates = [trial.leak(ranks[middle]) for trial in trials]
            leak = float(np.mean([estimate.value for estimate in estimates]))
            reach = float(np.mean([estimate.high - estimate.value for estimate in estimates]))
            search.append({"rank": ranks[middle], "leak": leak})
            if leak + _room_for_interval(reach, max_leak) <= max_leak:
                low = middle
            else:
                high = middle - 1
            advance(1)
    return ranks[low], search


def _room_for_interval(reach: float, max_leak: float) -> float:
    """How far the audit's interval will reach over its estimate, unless that is past all help."""
    room = reach / np.sqrt(2)  # the audit has twice a trial's rows
    return room if room < _MOST_ROOM * max_leak else 0


def can_audit(data: TrainingSet) -> bool:
    """Whether every class has people enough to be in each fold."""
    labels = range(len(data.secret.counts()))
    people = [len(np.unique(data.person[data.classes == label])) for label in labels]
    return min(people) >= _FEWEST_PEOPLE and len(data) >= _FEWEST_VECTORS


def _trials(data: TrainingSet, generator: np.random.Generator) -> list[_Trial]:
    """Each half of the people in each role, or none if they are too few to halve."""
    halves = data.split(0.5, generator)
    if halves is None:
        return []
    trials = []
    for seen, held in (halves, halves[::-1]):
        sample = sample_people(held.person, _MOST_ROWS, generator)
        known = sample_people(seen.person, _MOST_ROWS, np.random.default_rng(0))
        trials.append(_Trial(Moments.of(seen), seen[known], held[sample]))
    return trials


def _ranks(trials: list[_Trial]) -> list[int]:
    return ladder(min(trial.moments.most_rank for trial in trials))


def _has_pairs(data: TrainingSet) -> bool:
    sizes = np.bincount(data.person)
    true_pairs = (sizes * (sizes - 1) // 2).sum()
    return bool(true_pairs >= _FEWEST_PAIRS and np.count_nonzero(sizes) > 1)
