import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from drip_tf import ClosedEnvironment, DripError
from drip_tf.auditing.closed.metrics import accuracy, privacy
from drip_tf.auditing.leak import Estimate

TREE = {"tree": DecisionTreeClassifier(max_depth=2, random_state=0)}


def vectors(seed, shares=(0.5, 0.5)):
    """The secret is the first coordinate, and the other six tell people apart."""
    generator, person = np.random.default_rng(seed), np.arange(400) // 2
    secret = np.repeat(np.arange(len(shares)), np.round(400 * np.array(shares)).astype(int))
    rest = generator.normal(size=(200, 6))[person] + 0.05 * generator.normal(size=(400, 6))
    return {
        "embedding": np.column_stack([secret, rest]),
        "gender": secret,
        "identity": person + 1000 * seed,
    }


def table(seed):
    generator = np.random.default_rng(seed)
    sex, pay = generator.choice(["F", "M"], 300), generator.normal(size=300)
    columns = {"title": np.where(sex == "F", "Ms", "Mr"), "pay": pay, "sex": sex, "rich": pay > 0.5}
    return pd.DataFrame(
        {**columns, "since": pd.to_datetime(generator.integers(9000, size=300), unit="D")}
    )


def environment(train, algorithms=TREE):
    return ClosedEnvironment(train, private="gender", groups="identity", algorithms=algorithms)


def first_coordinate(change):
    def sanitize(rows):
        rows[:, 0] = change(rows[:, 0])
        return rows

    return sanitize


def test_the_papers_algorithms_read_raw_vectors_and_not_erased_ones():
    test = vectors(1)
    certificate = environment(vectors(0), None).certify(first_coordinate(lambda x: 0), test)
    assert (
        certificate.raw_privacy.value == 0
        and certificate.privacy.value > 0.95
        and certificate.utility.value > 0.99
    )
    assert list(certificate.algorithms) == ["cosine", "svm", "forest"]
    assert "'C': [0.001, 0.1, 1, 100]" in certificate.algorithms["svm"]
    assert test["embedding"][:, 0].any(), (
        "a function that works in place must not reach the caller's data"
    )


@pytest.mark.parametrize(("flipped", "expected"), [(0, 0), (2, 0.4), (5, 1), (8, 0.4), (10, 0)])
def test_privacy_is_equation_10_and_being_always_wrong_is_not_private(flipped, expected):
    flip = first_coordinate(lambda x: np.where(np.arange(400) % 10 < flipped, 1 - x, x))
    certificate = environment(vectors(0), {**TREE, "dummy": DummyClassifier()}).certify(
        flip, vectors(1)
    )
    assert certificate.privacy.value == pytest.approx(expected)
    assert certificate.privacy.low <= certificate.privacy.value <= certificate.privacy.high


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.7, 0.2, 0.1)])
def test_always_naming_the_commonest_class_is_guessing(shares):
    certificate = environment(vectors(0, shares)).certify(
        first_coordinate(lambda x: 0), vectors(1, shares)
    )
    assert (certificate.raw_privacy.value, certificate.privacy.value) == pytest.approx((0, 1))
    assert certificate.scores[-1].guess == 1 / len(shares)


def test_a_mere_shift_is_certified_but_pointed_out():
    certificate = environment(vectors(0), [LogisticRegression()]).certify(
        first_coordinate(lambda x: x + 9), vectors(1)
    )
    assert certificate.privacy.value == 1 and certificate.scores[-1].leak.value > 0.99
    assert "Another threshold" in certificate.notes[0]


def test_intervals_count_people_and_not_rows():
    right = np.arange(400) % 2 == 0
    once, repeated = (
        accuracy(right, np.arange(400), seed=0),
        accuracy(right.repeat(9), np.arange(400).repeat(9), seed=0),
    )
    assert once.high - once.low == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15) and repeated == once
    kept = privacy([Estimate(0.52, 0.45, 0.6), Estimate(0.5, 0.48, 0.52)], 0.5)
    assert (kept.value, kept.low, kept.high) == pytest.approx((0.96, 0.8, 1))


def test_metrics_per_person_find_who_is_left_exposed():
    flip = first_coordinate(
        lambda x: np.where((np.arange(400) % 2 == 1) & (np.arange(400) > 1), 1 - x, x)
    )
    certificate = environment(vectors(0)).certify(flip, vectors(1), per_person=True)
    assert [entry.person for entry in certificate.people if entry.privacy < 1] == ["1000"]
    assert (
        certificate.people[0].utility > 0.99
        and "privacy of 200 people: least 0.000" in certificate.summary()
    )


def test_the_certificate_is_tied_to_its_data_and_states_its_limits(tmp_path):
    other = vectors(0)
    other["embedding"][7, 3] += 1e-9
    first, again, changed = (
        environment(train).certify(np.copy, vectors(1)) for train in (vectors(0), vectors(0), other)
    )
    assert first == again and first.sha256["train"] != changed.sha256["train"]
    assert first.sha256["test"] == changed.sha256["test"]
    first.to_json(tmp_path / "certificate.json")
    stored = json.loads((tmp_path / "certificate.json").read_text())
    assert stored["privacy"]["value"] == 0 and stored["threat_model"] == "closed"
    assert (
        "trains on sanitized records" in stored["not_covered"][0]
        and "trains on sanitized" in first.summary()
    )


def test_testing_on_the_training_set_is_pointed_out():
    notes = environment(vectors(0)).certify(np.copy, vectors(0)).notes
    assert "200 identities" in notes[0] and "100% of the test rows" in notes[1]


def test_tables_are_scored_by_the_best_algorithm_whatever_the_spelling():
    closed = ClosedEnvironment(
        table(0), private="Sex", public="rich", algorithms={**TREE, "dummy": DummyClassifier()}
    )
    test = table(1).assign(
        sex=lambda rows: rows["sex"].str.lower(), title=lambda rows: rows["title"].str.upper()
    )

    def without_title(rows):
        assert list(rows) == ["title", "pay", "since"]
        return rows[["since", "pay"]]

    certificate = closed.certify(FunctionTransformer(without_title), test)
    assert (
        certificate.utility.value > 0.97 and certificate.scores[0].guess == (~test["rich"]).mean()
    )
    assert (certificate.raw_privacy.value, certificate.privacy.value) == (0, 1)


def test_a_pipeline_can_encode_the_table_itself_and_names_stay_text():
    own = make_pipeline(make_column_transformer((OneHotEncoder(), ["title"])), LogisticRegression())
    closed = ClosedEnvironment(table(0), private="sex", public="rich", algorithms={"\x1b[2J": own})
    certificate = closed.certify(lambda rows: rows.assign(title="Mr"), table(1))
    assert (certificate.raw_privacy.value, certificate.privacy.value) == (
        0,
        1,
    ) and "\x1b" not in certificate.summary()


@pytest.mark.parametrize(
    ("sanitizer", "message"),
    [
        (lambda rows: rows[:-1], "399 rows"),
        (lambda rows: rows[::-1], "another row"),
        (lambda rows: rows[:, 1:], "6 dimensions, but 7"),
        (lambda rows: rows * np.nan, "the release has NaN"),
        ("mmd", "transform method"),
    ],
)
def test_a_release_that_does_not_fit_is_refused(sanitizer, message):
    with pytest.raises(DripError, match=message):
        environment(vectors(0)).certify(sanitizer, vectors(1))


@pytest.mark.parametrize(
    ("train", "options", "message"),
    [
        (vectors(0)["embedding"], {}, "must hold its labels"),
        (vectors(0), {"private": "sex"}, 'no column "sex"'),
        (vectors(0), {"private": np.zeros(400)}, "each name one column"),
        (vectors(0), {"groups": None}, "offers a service"),
        (vectors(0, (1,)), {}, "only one class"),
        ({**vectors(0), "gender": np.linspace(0, 1, 400)}, {}, "is a number"),
        (vectors(0), {"algorithms": ["knn"]}, "no algorithm"),
        (vectors(0), {"algorithms": [LinearRegression()]}, "no algorithm"),
        (vectors(0), {"algorithms": []}, "needs an algorithm"),
    ],
)
def test_a_bad_declaration_is_named(train, options, message):
    with pytest.raises(DripError, match=message):
        ClosedEnvironment(
            train, **{"private": "gender", "groups": "identity", "algorithms": TREE, **options}
        )


def test_the_papers_algorithms_serve_a_rare_label_no_worse_than_guessing():
    train, test = (
        table(seed).assign(rich=np.random.default_rng(9 + seed).random(300) < 0.1)
        for seed in (0, 1)
    )
    certificate = ClosedEnvironment(train, private="sex", public="rich", algorithms="svm").certify(
        lambda x: x, test
    )
    assert certificate.raw_utility.value == pytest.approx(certificate.scores[0].guess, abs=0.01)
