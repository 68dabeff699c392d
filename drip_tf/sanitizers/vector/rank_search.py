"""How many directions the transport keeps: the fewest that verify, or the most under a limit."""

from typing import NamedTuple

import numpy as np

from drip_tf.auditing.vectors.attackers import quick_vector_leak
from drip_tf.data.dataset import Dataset
from drip_tf.data.estimate import Estimate
from drip_tf.data.people import sample_people
from drip_tf.data.verification import Pairs
from drip_tf.progress import progress
from drip_tf.sanitizers.vector.task import Search, classes_of, split_in_two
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


class _Trial(NamedTuple):
    """What one half of the people teaches, and the other half to try it on."""

    moments: Moments
    seen: Dataset
    held: Dataset

    def release(self, rank: int) -> np.ndarray:
        return self.moments.transport(rank).apply(self.held.records)

    def leak(self, rank: int) -> Estimate:
        both = self.held + self.seen
        release = self.moments.transport(rank).apply(both.records)
        held_out = np.arange(len(both)) < len(self.held)
        return quick_vector_leak(release, both.private[0], both.people, held_out)


def ladder(most: int) -> list[int]:
    """Ranks from 2 up, about 6% apart. A code of rank 1 is a single bit."""
    ranks = {round(2 * _RUNG**step) for step in range(100)}
    return sorted({min(rank, most) for rank in ranks})


def rank_by_variance(moments: Moments) -> int:
    held = np.cumsum(moments.variances) / moments.variances.sum()
    rank = int(np.searchsorted(held, KEPT_VARIANCE)) + 1
    return min(max(rank, 2), moments.most_rank)


def rank_that_verifies(data: Dataset, generator: np.random.Generator) -> tuple[int, Search]:
    """The lowest rank that keeps verification, on people whom the transport was not fitted to."""
    trials = []
    for _ in range(_SPLITS):
        trials += [trial for trial in _trials(data, generator) if has_pairs(trial.held)]
    if not trials:
        return rank_by_variance(Moments.of(data)), []

    raw = _verification([Pairs.of(trial.held.records, trial.held.people) for trial in trials])
    search: Search = []
    for rank in _ranks(trials):
        pairs = [Pairs.of(trial.release(rank), trial.held.people) for trial in trials]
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
    data: Dataset, max_leak: float, generator: np.random.Generator, label: str | None
) -> tuple[int | None, Search]:
    """The highest rank that leaks under the limit, by bisection. None if no rank is shown to."""
    trials = _trials(data, generator)
    if not trials or not all(_can_audit(trial.held) for trial in trials):
        return None, []
    ranks = _ranks(trials)
    search: Search = []
    low = -1
    high = len(ranks) - 1
    with progress(label, len(ranks).bit_length()) as advance:
        while low < high:
            middle = (low + high + 1) // 2
            leak, reach = _leak(trials, ranks[middle])
            search.append({"rank": ranks[middle], "leak": leak})
            if leak + _room_for_interval(reach, max_leak) <= max_leak:
                low = middle
            else:
                high = middle - 1
            advance(1)
    return (ranks[low] if low >= 0 else None), search


def limit_that_verifies(data: Dataset, generator: np.random.Generator) -> float | None:
    """About the lowest limit under which `rank_under_limit` would keep verification."""
    trials = _trials(data, generator)
    if not trials or not all(_can_audit(trial.held) for trial in trials):
        return None
    leak, reach = _leak(trials, rank_that_verifies(data, generator)[0])
    return leak + reach


def _leak(trials: list[_Trial], rank: int) -> tuple[float, float]:
    """The mean leak, and how far the interval of one trial reaches over it."""
    estimates = [trial.leak(rank) for trial in trials]
    leak = float(np.mean([estimate.value for estimate in estimates]))
    return leak, float(np.mean([estimate.high for estimate in estimates])) - leak


def _room_for_interval(reach: float, max_leak: float) -> float:
    """How far the audit's interval will reach over its estimate, unless that is past all help."""
    return reach if reach < _MOST_ROOM * max_leak else 0


def _can_audit(data: Dataset) -> bool:
    """Whether every class has people enough to be in each fold."""
    labels = range(len(data.private[0].counts()))
    people = [len(np.unique(data.people[classes_of(data) == label])) for label in labels]
    return min(people) >= _FEWEST_PEOPLE and len(data) >= _FEWEST_VECTORS


def _trials(data: Dataset, generator: np.random.Generator) -> list[_Trial]:
    """Each half of the people in each role, or none if they are too few to halve."""
    halves = split_in_two(data, 0.5, generator)
    if halves is None:
        return []
    trials = []
    for seen, held in (halves, halves[::-1]):
        sample = sample_people(held.people, _MOST_ROWS, generator)
        known = sample_people(seen.people, _MOST_ROWS, np.random.default_rng(0))
        trials.append(_Trial(Moments.of(seen), seen.take(known), held.take(sample)))
    return trials


def _ranks(trials: list[_Trial]) -> list[int]:
    return ladder(min(trial.moments.most_rank for trial in trials))


def has_pairs(data: Dataset) -> bool:
    sizes = np.bincount(data.people)
    true_pairs = (sizes * (sizes - 1) // 2).sum()
    return bool(true_pairs >= _FEWEST_PAIRS and np.count_nonzero(sizes) > 1)
