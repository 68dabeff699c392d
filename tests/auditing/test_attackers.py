import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from drip_tf import DripError
from drip_tf.auditing.attackers import Lookup, default_attackers, extended
from drip_tf.auditing.leak import point
from drip_tf.auditing.learners import Boosting, Network, Trained
from drip_tf.data.labels import Label
from drip_tf.data.splits import assign_folds


def leaks(attacks):
    return {attack.attacker: attack.leak.value for attack in attacks}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["classes", "number"])
def test_a_planted_interaction_is_found_by_all_but_the_linear_attacker(cross_fit, kind):
    x = np.random.default_rng(0).normal(size=(1000, 4))
    product = x[:, 0] * x[:, 1]
    secret = Label.of(product > 0 if kind == "classes" else product)
    found = leaks(cross_fit(x, secret))
    assert found["linear"] < 0.2
    assert min(found["boosting"], found["network"]) > 0.85


@pytest.mark.slow
def test_on_independent_data_the_interval_holds_zero_at_about_its_nominal_rate(cross_fit):
    held = []
    for seed in range(200):
        generator = np.random.default_rng(seed)
        x, secret = generator.normal(size=(200, 3)), Label.of(generator.normal(size=200))
        held.append(
            cross_fit(x, secret, attackers={"linear": LinearRegression()}, seed=seed)[0].leak.low
            == 0
        )
    assert 0.92 <= np.mean(held) <= 0.995


@pytest.mark.slow
def test_a_constant_release_leaks_exactly_nothing(cross_fit):
    secret = Label.of(np.random.default_rng(0).random(203) < 0.3)
    assert set(leaks(cross_fit(np.ones((203, 2)), secret)).values()) == {0}


def test_recognising_a_person_is_no_leak_when_people_are_kept_together(cross_fit):
    generator = np.random.default_rng(0)
    person = np.repeat(np.arange(150), 4)
    x = generator.normal(size=(150, 5))[person] + generator.normal(0, 0.01, (600, 5))
    secret, nearest = (
        Label.of(generator.integers(2, size=150)[person]),
        {"nearest": KNeighborsClassifier(1)},
    )
    assert cross_fit(x, secret, attackers=nearest)[0].leak.value > 0.9
    assert cross_fit(x, secret, attackers=nearest, groups=person)[0].leak.low == 0


def test_folds_share_out_each_class_evenly():
    secret = Label.of(np.repeat(["a", "b"], [90, 10]))
    assert list(np.bincount(assign_folds(secret)[90:])) == [2] * 5


def test_the_closed_attacker_is_fooled_by_a_swap_that_the_retrained_one_sees_through(cross_fit):
    generator = np.random.default_rng(0)
    secret = Label.of(generator.integers(2, size=600))
    raw = np.column_stack(
        [3 * secret.values + generator.normal(size=600), generator.normal(size=600)]
    )
    release, linear = raw[:, ::-1], {"linear": LogisticRegression()}
    assert (
        cross_fit(raw, secret, views={("closed", "release"): release}, attackers=linear)[
            0
        ].leak.value
        < 0.4
    )
    assert cross_fit(release, secret, attackers=linear)[0].leak.value > 0.9


@pytest.mark.parametrize("attacker", [Boosting, Network])
def test_draws_of_a_row_do_not_fool_early_stopping(attacker):
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(1400, 12)), generator.integers(2, size=1400)
    record = np.tile(np.arange(400), 13)
    trained = Trained(attacker("classes"), x[record], Label.of(y[record]), record)
    # There is nothing to learn, so an attacker that stopped in time has no strong opinion.
    assert np.abs(trained.predict(x[400:])[:, 1] - 0.5).mean() < 0.15


def test_the_network_learns_a_weak_leak_of_a_rare_class():
    generator = np.random.default_rng(0)
    secret = Label.of(generator.random(8000) < 0.1)
    x = generator.normal(size=(8000, 5))
    x[:, 0] *= 1 + 0.8 * secret.values
    guess = Trained(Network("classes"), x[:4000], secret[:4000]).predict(x[4000:])
    assert point(secret[4000:], guess) > 0.8 * point(secret[4000:], np.abs(x[4000:, 0]))


@pytest.mark.parametrize("classes", [2, 3, 50])
def test_lookup_finds_a_secret_that_goes_with_exact_values(classes):
    generator = np.random.default_rng(0)
    code = generator.integers(800, size=5000)
    secret, x = Label.of(generator.integers(classes, size=800)[code]), code[:, None] / 800
    guess = Trained(Lookup(secret.kind, keys=(0,)), x[:4000], secret[:4000]).predict(x[4000:])
    assert point(secret[4000:], guess) > 0.95


@pytest.mark.parametrize("attacker", [LinearSVC(), RidgeClassifier(), KNeighborsClassifier()])
def test_scores_belong_to_the_right_class_when_one_is_absent_from_training(attacker):
    truth = np.tile([0, 2, 3], 30)
    secret = Label("s", truth.astype(float), ("a", "b", "c", "d"))
    x = np.eye(4)[truth]
    assert (Trained(attacker, x, secret).predict(x).argmax(axis=1) == truth).all()


def test_users_attackers_extend_the_defaults_and_never_replace_one():
    defaults, forest = default_attackers("classes"), RandomForestClassifier()
    team = extended(defaults, {"linear": forest, "for numbers": LinearRegression()}, "classes")
    assert team == {**defaults, "linear 2": forest}
    assert list(extended(defaults, [forest], "classes"))[-1] == "RandomForestClassifier"
    with pytest.raises(DripError, match="not an estimator"):
        extended(defaults, [RandomForestClassifier], "classes")
