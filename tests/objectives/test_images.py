from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from drip_tf.objectives.images import ClassMMD, Euclidean, MeanGap, PairwiseKL, PriorKL

RNG = np.random.default_rng(0)
MEAN, LOG_VARIANCE = RNG.normal(size=(2, 12, 3)).astype("float32")


def kl(mean, variance, other_mean, other_variance):
    spread = variance + (mean - other_mean) ** 2
    return 0.5 * np.sum(np.log(other_variance / variance) + spread / other_variance - 1)


def test_both_divergences_are_means_of_the_gaussian_formula():
    batch = {"mean": MEAN, "log_variance": LOG_VARIANCE}
    rows = list(zip(MEAN, np.exp(LOG_VARIANCE), strict=True))
    to_prior = np.mean([kl(*row, 0, 1) for row in rows])
    to_each_other = np.mean([kl(*first, *second) for first, second in product(rows, rows)])
    assert float(PriorKL()(batch)) == pytest.approx(to_prior, rel=1e-5)
    assert float(PairwiseKL()(batch)) == pytest.approx(to_each_other, rel=1e-5)


def test_class_mmd_is_the_mmd_between_two_unequal_classes():
    kernel = np.exp(-cdist(MEAN, MEAN, "sqeuclidean") / (2 * MEAN.var(axis=0).sum()))
    expected = kernel[:4, :4].mean() - 2 * kernel[:4, 4:].mean() + kernel[4:, 4:].mean()
    private = np.eye(2, dtype="float32")[[0] * 4 + [1] * 8]
    value = ClassMMD()({"code": MEAN, "private": private})
    assert float(value) == pytest.approx(expected, rel=1e-4)


def test_euclidean_is_the_mean_length_not_its_square():
    batch = {"raw": np.zeros((2, 2)), "sanitized": np.array([[3.0, 4], [0, 1]])}
    assert float(Euclidean()(batch)) == pytest.approx(3)


@pytest.mark.parametrize("gap", [0, 1])
def test_mean_gap_finds_gaps_that_cancel_between_public_classes_and_has_no_bias(gap):
    rng = np.random.default_rng(0)
    secret, public = rng.integers(2, size=(2, 4000))
    code = rng.normal(size=(4000, 100))
    code[:, 0] = gap * (secret - 0.5) * (2 * public - 1) + 5 * public
    batch = {"code": code, "private": np.eye(2)[secret], "public": np.eye(2)[public]}
    # The biased statistic would add 0.05.
    assert float(MeanGap(label="private")(batch)) == pytest.approx(gap**2 / 4, abs=0.02)
