"""Privacy and utility as the rank falls, for the paper's projection and for the transport."""

import numpy as np
from common.results import Scores

from closed.data import Sets
from closed.scoring import brief_leak, verification_scores
from drip_tf import ClosedEnvironment
from drip_tf.data.dataset import Dataset
from drip_tf.sanitizers.fitting import labelled_array
from drip_tf.sanitizers.vector.projection import Projection, fit_projection
from drip_tf.sanitizers.vector.transport import Moments, Transport

_MOST_REMOVED_PER_POINT = 8
_LOWEST_RANK = 4

RankCurves = dict[str, list[Scores]]


def rank_curves(environment: ClosedEnvironment, sets: Sets, *, points: int) -> RankCurves:
    train = sets.train
    vectors = train["embedding"].astype("float64")
    labels = {"private": train["gender"], "public": None, "groups": train["identity"]}
    data = labelled_array(vectors, vectors, **labels, noun="vector")
    projections = _projections(data, points)
    transports = _transports(data, points)
    return {
        "projection": [_point(each, environment, sets) for each in projections],
        "drip-tuned": [_point(each, environment, sets) for each in transports],
    }


def _projections(data: Dataset, points: int) -> list[Projection]:
    lowest_rank = max(data.records.shape[1] - _MOST_REMOVED_PER_POINT * points, 1)
    removed = fit_projection(data, rank=lowest_rank, seed=0).removed
    counts = [0, *_log_spaced(1, len(removed), points)]
    return [Projection(removed[:count]) for count in counts]


def _transports(data: Dataset, points: int) -> list[Transport]:
    moments = Moments.of(data)
    ranks = _log_spaced(min(_LOWEST_RANK, moments.most_rank), moments.most_rank, points)
    return [moments.transport(rank) for rank in reversed(ranks)]


def _log_spaced(first: int, last: int, count: int) -> list[int]:
    """Up to `count` different whole numbers."""
    return sorted({round(value) for value in np.geomspace(first, last, count)})


def _point(sanitizer: Projection | Transport, environment: ClosedEnvironment, sets: Sets) -> Scores:
    unseen = sets.unseen
    certificate = environment.certify(sanitizer.apply, unseen)
    release = sanitizer.apply(unseen["embedding"])
    scores = {
        "leak": brief_leak(sanitizer.apply, sets),
        **verification_scores(release, unseen),
        "rank": sanitizer.rank,
        "utility": certificate.utility.value,
        "privacy": certificate.privacy.value,
    }
    return {metric: round(value, 5) for metric, value in scores.items()}
