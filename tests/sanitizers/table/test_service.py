"""The ways to say what the service is, and what `fit` says when it cannot be kept."""

import warnings

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, TableSanitizer
from drip_tf.sanitizers.table.dial import SearchPoint
from drip_tf.sanitizers.table.reasons import service_lost


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
def test_a_column_of_scores_is_never_released_or_needed(people, barely_fitted):
    frame = people(90).assign(risk=lambda rows: np.log(rows["income"]))
    sanitizer = barely_fitted(frame, scores="risk", public="approved", threshold=10.5)
    release = sanitizer.transform(frame, seed=0)
    assert not {"risk", "approved"} & set(release)
    pd.testing.assert_frame_equal(sanitizer.transform(frame.drop(columns="risk"), seed=0), release)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": "job"}, "holds none"),
        ({"scores": "income", "legacy": len}, "Give one"),
        ({"threshold": 0.5}, "Give legacy.?, scores.? or public"),
        ({"threshold": 50, "public": "approved"}, "between 0 and 1"),
        ({"threshold": -1, "scores": "income"}, "scores run from"),
        ({"legacy": lambda rows: rows["age"] * 0}, "the same answer"),
        ({"threshold": 0.5, "public": "job"}, "one score, or two classes"),
        ({"threshold": "high", "public": "approved"}, "must be a number"),
        ({"reads_secret": True, "method": "hsic"}, "only the chain"),
        ({"groups": "sex"}, "cannot be private"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(people, options, message):
    with pytest.raises(DripError, match=message):
        TableSanitizer(private="sex", steps=1, **options).fit(people(90))


@pytest.mark.slow
def test_a_service_that_reads_only_the_secret_is_lost_and_fit_says_so_first(hasty_attackers):
    rng = np.random.default_rng(0)
    male = rng.integers(2, size=900)
    frame = pd.DataFrame({"size": 4 * male + rng.integers(4, size=900), "male": male})
    frame["note"] = [f"text {row}" for row in range(900)]

    def service(rows):
        return (rows["size"] > 3) + rows["size"] / 100

    sanitizer = TableSanitizer(private="male", legacy=service, steps=60, random_state=0)
    with warnings.catch_warnings(record=True) as caught, hasty_attackers():
        warnings.simplefilter("always")
        sanitizer.fit(frame)
    said = [str(warning.message) for warning in caught if "legacy model reads" not in str(warning)]
    assert said[0].startswith("the release is of little use")
    assert "A looser limit" in said[0] or "A larger max_leak" in said[0]
    assert sanitizer.audit_.warnings[0] == said[0]


def test_the_warning_names_the_tightest_limit_that_keeps_the_service():
    tried = [(20, 0.08, 0.2), (5, 0.3, 0.45), (2, 0.4, 0.6), (1, 0.7, 0.9)]
    search = [SearchPoint(lambda1, leak, 0, 0.3, lift) for lambda1, leak, lift in tried]
    warning = service_lost(None, search[0], search)
    assert "keeps 20%" in warning
    assert "at a leak of 0.40, about 60% was left" in warning
    assert service_lost(None, search[2], search) is None


@pytest.mark.slow
def test_a_dropped_column_is_not_counted_as_utility_that_the_sanitizer_lost(people, barely_fitted):
    frame = people(600)[["height", "age", "sex", "approved"]]
    frame = frame.assign(answer=frame["approved"])
    sanitizer = barely_fitted(frame, public="approved", drop="answer")
    auc = next(entry for entry in sanitizer.audit_.utility if entry.metric == "auc")
    assert auc.raw < 0.75
