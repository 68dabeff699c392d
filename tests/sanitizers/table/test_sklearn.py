import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from drip_tf import TableSanitizer

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]
CANNOT_PASS = {"check_fit_idempotent": "two fits have two keys, and so give two releases"}


@parametrize_with_checks(
    [TableSanitizer(lambda1=1, steps=1)], expected_failed_checks=lambda _: CANNOT_PASS
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def rows():
    """Column 1 is the secret."""
    rows = np.random.default_rng(0).normal(size=(90, 4))
    rows[:, 1] = rows[:, 1] > 0
    return rows


@pytest.fixture(scope="module")
def pipeline(rows):
    sanitizer = TableSanitizer(private=1, lambda1=0, steps=60, random_state=0)
    return make_pipeline(sanitizer, LogisticRegression()).fit(rows, rows[:, 3] > 0)


@pytest.mark.slow
def test_a_pipeline_predicts_from_a_sanitized_column(pipeline, rows):
    assert pipeline.score(rows, rows[:, 3] > 0) > 0.85


@pytest.mark.slow
def test_an_array_may_come_with_or_without_its_private_column(pipeline, rows):
    with_secret = pipeline[0].transform(rows, seed=0)
    without = pipeline[0].transform(rows[:, [0, 2, 3]], seed=0)
    assert with_secret.shape == (90, 3)
    np.testing.assert_array_equal(with_secret, without)
