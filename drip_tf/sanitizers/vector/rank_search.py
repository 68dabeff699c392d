"""How many directions the transport keeps: the fewest that still verify, or the most that meet a leak limit."""

from typing import Any

import numpy as np

from drip_tf.auditing import quick_vector_leak
from drip_tf.progress import progress
from drip_tf.records.people import sample_people
from drip_tf.records.verification import Pairs
from drip_tf.sanitizers.vector.training_set import TrainingSet
from drip_tf.sanitizers.vector.transport import Moments

KEPT_ACCEPTS = 0.8  # of the raw vectors' true accepts at 0.1% false accepts
LOST_AUC = 0.01
KEPT_VARIANCE = 2 / 3  # where there are too few pairs to measure verification
_FEWEST_PAIRS, _MOST_ROWS, _SPLITS = 25, 2000, 3

Search = list[dict[str, Any]]
"""Each rank tried, with what was measured there."""


def ladder(most: int) -> list[int]:
    """Ranks from 2 up, about 6% apart. A code of rank 1 is a single bit."""
    return sorted({min(round(2 * 1.06**step), most) for step in range(100)})


def rank_by_variance(moments: Moments) -> int:
    held = np.cumsum(moments.variances) / moments.variances.sum()
    return min(max(int(np.searchsorted(held, KEPT_VARIANCE)) + 1, 2), moments.most_rank)


def rank_that_verifies(data: TrainingSet, generator: np.random.Generator) -> tuple[int, Search]:
    """The lowest rank that keeps verification, on people whom the transport was not fitted to."""
    trials = [
        trial for _ in range(_SPLITS) for trial in _trials(data, generator) if _has_pairs(trial[1])
    ]
    if not trials:
        return rank_by_variance(Moments.of(data)), []

    def scores(releases: list[np.ndarray]) -> dict[str, float]:
        found = [
            Pairs.of(release, held.person)
            for release, (_, held) in zip(releases, trials, strict=True)
        ]
        auc, accepts = np.mean(
            [(pairs.auc, pairs.true_accepts()) for pairs in found], axis=0
        ).tolist()
        return {"auc": auc, "true_accepts": accepts}

    def keeps(point: dict[str, Any], goal: dict[str, float]) -> bool:
        return (
            point["true_accepts"] >= KEPT_ACCEPTS * goal["true_accepts"]
            and point["auc"] >= goal["auc"] - LOST_AUC
        )

    raw, search = scores([held.vectors for _, held in trials]), []
    for rank in ladder(min(moments.most_rank for moments, _ in trials)):
        search.append(
            {"rank": rank, **scores([m.transport(rank).apply(held.vectors) for m, held in trials])}
        )
        if keeps(search[-1], raw):
            return rank, search
    # No rank does it, as when the secret itself was what told people apart. Come close to the best there is.
    best = {metric: max(point[metric] for point in search) for metric in raw}
    close = [point for point in search if keeps(point, best)]
    return int((close[0] if close else max(search, key=lambda point: point["auc"]))["rank"]), search


def rank_under_limit(
    data: TrainingSet, max_leak: float, generator: np.random.Generator, *, label: str | None
) -> tuple[int, Search]:
    """The highest rank that leaks under the limit, by bisection. Each half of the people attacks the other's fit."""
    trials = _trials(data, generator)
    if not trials or not all(can_audit(held) for _, held in trials):
        return rank_that_verifies(data, generator)
    ranks, search = ladder(min(moments.most_rank for moments, _ in trials)), []
    low, high = 0, len(ranks) - 1
    with progress(label, len(ranks).bit_length()) as advance:
        while low < high:
            middle = (low + high + 1) // 2
            leaks = [
                quick_vector_leak(
                    moments.transport(ranks[middle]).apply(held.vectors), held.secret, held.person
                )
                for moments, held in trials
            ]
            leak, reach = np.mean([(e.value, e.high - e.value) for e in leaks], axis=0).tolist()
            search.append({"rank": ranks[middle], "leak": leak})
            # The audit has twice these rows. Leave room for its interval, unless no rank could get that under.
            room = reach / np.sqrt(2)
            fits = leak + (room if room < 0.75 * max_leak else 0) <= max_leak
            low, high = (middle, high) if fits else (low, middle - 1)
            advance(1)
    return ranks[low], search


def can_audit(data: TrainingSet) -> bool:
    """Whether every class has people enough to be in each fold."""
    people = [
        len(np.unique(data.person[data.classes == label]))
        for label in range(len(data.secret.counts()))
    ]
    return min(people) >= 5 and len(data) >= 40


def _trials(data: TrainingSet, generator: np.random.Generator) -> list[tuple[Moments, TrainingSet]]:
    """What each half of the people teaches, with the other half to try it on."""
    halves = data.split(0.5, generator)
    orders = () if halves is None else (halves, halves[::-1])
    return [
        (Moments.of(seen), held[sample_people(held.person, _MOST_ROWS, generator)])
        for seen, held in orders
    ]


def _has_pairs(data: TrainingSet) -> bool:
    sizes = np.bincount(data.person)
    return bool((sizes * (sizes - 1) // 2).sum() >= _FEWEST_PAIRS and (sizes > 0).sum() > 1)
