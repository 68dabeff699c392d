import numpy as np
import pytest

from drip_tf.auditing.closed.metrics import accuracy, privacy
from drip_tf.data.estimate import Estimate


def test_intervals_count_people_and_not_rows():
    person = np.arange(400)
    right = person % 2 == 0
    once = accuracy(right, person, seed=0)
    repeated = accuracy(right.repeat(9), person.repeat(9), seed=0)
    standard_error = 0.5 / np.sqrt(400)
    assert once.high - once.low == pytest.approx(2 * 1.96 * standard_error, rel=0.15)
    assert repeated == once


def test_privacy_is_the_least_that_any_algorithm_leaves():
    kept = privacy([Estimate(0.52, 0.45, 0.6), Estimate(0.5, 0.48, 0.52)], guess=0.5)
    assert kept.value == pytest.approx(0.96)
    assert (kept.low, kept.high) == pytest.approx((0.8, 1))
