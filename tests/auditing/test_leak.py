from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, spearmanr
from sklearn.metrics import roc_auc_score

from drip_tf import DripError
from drip_tf.auditing.leak import measure, point, strongest
from drip_tf.auditing.statistics import gini, rank_correlation
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label


def noisy_scores(rows, shift, seed=0):
    generator = np.random.default_rng(seed)
    truth = generator.integers(2, size=rows)
    return truth, shift * truth + generator.normal(size=rows)


def test_two_classes_give_twice_the_auc_less_one_also_with_ties():
    truth, score = noisy_scores(500, 1.0)
    score = score.round()
    assert measure(Label.of(truth), score).value == pytest.approx(
        2 * roc_auc_score(truth, score) - 1
    )


def test_a_number_gives_the_rank_correlation_also_with_ties():
    generator = np.random.default_rng(0)
    truth = generator.integers(40, size=500)
    guess = (truth + generator.normal(0, 15, 500)).round(-1)
    assert measure(Label.of(truth), guess).value == pytest.approx(spearmanr(truth, guess).statistic)


def test_the_worst_class_counts_but_not_a_rare_one():
    generator = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2, 3], [900, 900, 200, 8])
    scores = generator.normal(size=(len(truth), 4))
    scores[:, 2] += truth == 2
    scores[:, 3] += 50 * (truth == 3)
    assert measure(Label.of(truth), scores).value == pytest.approx(
        2 * roc_auc_score(truth == 2, scores[:, 2]) - 1
    )


def test_folds_are_scored_apart_so_a_constant_per_fold_leaks_nothing():
    truth, _ = noisy_scores(300, 0)
    folds = np.arange(300) % 3
    priors = np.array([truth[folds != fold].mean() for fold in range(3)])[folds]
    assert 2 * roc_auc_score(truth, priors) - 1 < -0.03
    assert measure(Label.of(truth), priors, folds=folds) == Estimate(0, 0, 0)


@pytest.mark.slow
def test_the_interval_covers_a_known_leak_at_about_its_nominal_rate():
    exact = 2 * norm.cdf(1 / np.sqrt(2)) - 1
    leaks = [
        measure(Label.of(t), s) for t, s in (noisy_scores(200, 1.0, seed) for seed in range(300))
    ]
    assert 0.91 <= np.mean([leak.low <= exact <= leak.high for leak in leaks]) <= 0.98


def test_a_reliably_wrong_attacker_leaks_and_an_unlucky_one_does_not():
    truth, score = noisy_scores(1000, 1.0)
    right, wrong = measure(Label.of(truth), score), measure(Label.of(truth), -score)
    assert (wrong.value, wrong.low, wrong.high) == pytest.approx(
        (right.value, right.low, right.high)
    )
    truth, score = noisy_scores(200, 0, seed=1)
    score = score * -np.sign(point(Label.of(truth), score))
    assert point(Label.of(truth), score) < 0
    assert measure(Label.of(truth), score).value == 0


def test_copies_of_a_person_do_not_narrow_the_interval():
    truth, score = noisy_scores(150, 1.0)
    once = measure(Label.of(truth), score)
    copies = Label.of(truth).repeated(9), np.tile(score, 9)
    grouped, ungrouped = measure(*copies, groups=np.tile(np.arange(150), 9)), measure(*copies)
    assert grouped.high - grouped.low == pytest.approx(once.high - once.low, rel=0.15)
    assert ungrouped.high - ungrouped.low == pytest.approx((once.high - once.low) / 3, rel=0.25)


def test_noise_draws_do_not_make_a_rare_class_common():
    secret = Label.of(np.repeat(["a", "b", "c"], [1500, 1500, 30]))
    assert list(secret.repeated(8).scored_classes()) == [0, 1]


def test_a_handful_of_records_in_a_class_proves_nothing():
    assert measure(Label.of(np.arange(3000) < 4), np.zeros(3000)).high == 1


def test_rows_without_a_secret_are_left_out():
    truth, score = noisy_scores(300, 1.0)
    gaps = np.where(np.arange(300) < 50, np.nan, truth)
    without = measure(Label.of(truth[50:]), score[50:])
    assert vars(measure(Label.of(gaps), score)) == pytest.approx(vars(without), abs=1e-12)


def test_scores_that_are_not_numbers_are_never_a_low_leak():
    with pytest.raises(DripError, match="not numbers"):
        measure(Label.of(np.arange(40) % 2), np.full(40, np.nan))


def test_the_strongest_is_under_a_limit_only_if_all_are():
    assert strongest([Estimate(0.08, 0.07, 0.09), Estimate(0.05, 0.0, 0.2)]) == Estimate(
        0.08, 0.07, 0.2
    )


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (["Male", " male", "Female", None], ("Female", "Male")),
        ([1, 2, 2, 1], ("1", "2")),
        (pd.array([True, False, None], dtype="boolean"), ("False", "True")),
        ([0.5, 1.5, 2.5], None),
        (list(range(18, 60)), None),
        (pd.date_range("2020-01-01", periods=30), None),
        (pd.date_range("2020-01-01", periods=30).date, None),
        ([Decimal(number) / 4 for number in range(30)], None),
    ],
)
def test_labels_of_any_type_are_classes_or_numbers(values, classes):
    assert Label.of(values).classes == classes


def test_one_class_is_refused():
    with pytest.raises(DripError, match="only one class"):
        Label.of(["a", "A ", None])


@pytest.mark.parametrize("statistic", [gini, rank_correlation])
def test_a_rows_influence_is_what_leaving_it_out_changes(statistic):
    truth, score = noisy_scores(600, 1.0)
    truth = truth == 1 if statistic is gini else (truth + np.arange(600) % 7).astype(float)
    value, influence = statistic(truth, score.round(1))
    left_out = [statistic(np.delete(truth, i), np.delete(score.round(1), i))[0] for i in range(40)]
    np.testing.assert_allclose(value - np.array(left_out), influence[:40], atol=5e-5)


@pytest.mark.slow
def test_the_worst_of_twenty_classes_of_noise_is_rarely_shown_to_leak():
    generator = np.random.default_rng(0)
    secret = Label.of([f"class {number % 20}" for number in range(2000)])
    scores = generator.normal(size=(60, 2000, 20))
    leaks = [measure(secret, noise) for noise in scores]
    assert np.mean([leak.low > 0 for leak in leaks]) <= 0.07
    luckiest = np.mean([point(secret, noise) for noise in scores])
    assert np.mean([leak.value for leak in leaks]) < luckiest / 2


def test_a_class_too_rare_to_be_cleared_still_counts_if_it_is_plainly_exposed():
    truth = np.repeat(["a", "b", "c"], [1480, 1480, 40])
    scores = np.random.default_rng(0).normal(size=(3000, 3))
    assert measure(Label.of(truth), scores).high < 0.12
    scores[:, 2] += 4 * (truth == "c")
    assert measure(Label.of(truth), scores).low > 0.85
