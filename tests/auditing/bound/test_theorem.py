from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from drip_tf.auditing.bound.theorem import MISS, best_leak, margin, upper_bound

pytestmark = pytest.mark.slow


def test_best_leak_is_that_of_the_best_of_all_rankings():
    inside = np.array([0.1, 0.0, 0.5, 0.4, 0.0])
    outside = np.array([0.3, 0.2, 0.0, 0.5, 0.0])
    weights = np.concatenate([inside, outside])
    signs = [np.sign(np.subtract.outer(rank, rank)) for rank in permutations(range(5))]
    best = max(inside @ sign @ outside for sign in signs)
    auc = roc_auc_score([1] * 5 + [0] * 5, [1, 0, 3, 2, 0] * 2, sample_weight=weights)
    assert best_leak(inside, outside) == pytest.approx(best)
    assert best == pytest.approx(2 * auc - 1)


@pytest.mark.parametrize(("leak", "sides"), [(0.0, (3, 40)), (0.1, (30, 30)), (0.7, (12, 50))])
def test_margin_is_the_expected_shortfall_of_the_theorem(leak, sides):
    generator = np.random.default_rng(0)
    shortfall = 2 * leak
    for people in sides:
        shape = (40_000, people)
        draws = np.where(generator.random(shape) < leak, 1, generator.uniform(-1, 1, shape))
        shortfall = shortfall - draws.mean(axis=1)
    highest = np.sort(shortfall)[-int(MISS * len(shortfall)) :].mean()
    remainder = np.sqrt(19 / (sides[0] * sides[1]))
    assert margin(leak, sides) - remainder == pytest.approx(highest, rel=0.02)


def test_margin_of_a_large_sample_is_the_normal_one():
    error = np.sqrt(2 / 3 / 1_000_000)
    assert margin(0.0, (1_000_000, 1_000_000)) == pytest.approx(2.063 * error, rel=0.005)


@pytest.mark.parametrize("sides", [(1, 1), (4, 900), (60, 60), (5000, 10_000)])
@pytest.mark.parametrize("estimate", [0.0, 0.3, 0.97])
def test_every_leak_over_the_bound_is_ruled_out(estimate, sides):
    bound = upper_bound(estimate, sides)
    assert estimate < bound <= 1
    if bound < 1:
        assert all(leak - margin(leak, sides) > estimate for leak in np.linspace(bound, 1, 30))
        assert bound - margin(bound, sides) < estimate + 0.05 * (bound - estimate)


def test_nothing_is_proven_of_a_class_without_people():
    assert upper_bound(0.0, (0, 1000)) == 1


@pytest.mark.parametrize(
    ("inside", "outside", "sides"),
    [
        ([0.3, 0.7], [0.6, 0.4], (400, 400)),
        ([0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1], (20, 2000)),  # a rare class
        ([0.9, 0.1], [0.999, 0.001], (50, 50)),  # a rare code that gives its people away
        ([0.0, 0.05, 0.95], [0.9, 0.1, 0.0], (100, 300)),
    ],
)
def test_the_bound_fails_in_at_most_one_run_in_twenty(inside, outside, sides):
    generator = np.random.default_rng(0)
    truth = best_leak(np.array(inside), np.array(outside))
    group = generator.multinomial(sides[0], inside, 4000) / sides[0]
    rest = generator.multinomial(sides[1], outside, 4000) / sides[1]
    unlucky = np.quantile(best_leak(group, rest), MISS, method="lower")
    assert unlucky < truth <= upper_bound(unlucky, sides)
