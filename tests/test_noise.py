import numpy as np
import pytest
from scipy import stats

from drip_tf import DripError, noise


def test_noise_has_its_distribution_and_no_pattern():
    values = noise.uniform(5000, 11, seed=0)
    assert stats.kstest(values.ravel(), "uniform").pvalue > 0.01
    assert stats.kstest(noise.normal(5000, 3, seed=0).ravel(), "norm").pvalue > 0.01
    neighbours = np.hstack([values[1:], values[:-1], noise.uniform(4999, 11, seed=1)])
    assert np.abs(np.corrcoef(neighbours.T) - np.eye(33)).max() < 0.06


def test_a_rows_noise_depends_on_the_seed_and_its_position_alone():
    np.testing.assert_array_equal(
        noise.uniform(3, 11, seed=5, offset=97), noise.uniform(100, 11, seed=5)[97:]
    )
    assert not np.array_equal(noise.uniform(3, 11, seed=None), noise.uniform(3, 11, seed=None))
    with pytest.raises(DripError, match="seed must be a whole number"):
        noise.uniform(3, 11, seed=-1)
