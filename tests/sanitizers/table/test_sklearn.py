import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from drip_tf import TableSanitizer

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
FRESH_NOISE = "compares two releases, and each has fresh noise"
CANNOT_PASS = {
    "check_estimators_pickle": FRESH_NOISE,
    "check_fit_idempotent": FRESH_NOISE,
}


@parametrize_with_checks(
    [TableSanitizer(lambda1=1, steps=1)], expected_failed_checks=lambda _: CANNOT_PASS
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_an_array_may_come_with_or_without_its_private_column_in_a_pipeline():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(90, 4))
    rows[:, 1], label = rows[:, 1] > 0, rows[:, 3] > 0
    pipeline = make_pipeline(
        TableSanitizer(private=1, keep=3, lambda1=0, steps=1), LogisticRegression()
    ).fit(rows, label)
    assert pipeline.score(rows, label) > 0.9
    with_secret, without = (
        pipeline[0].transform(part, seed=0) for part in (rows, rows[:, [0, 2, 3]])
    )
    assert with_secret.shape == (90, 3)
    np.testing.assert_array_equal(with_secret, without)
