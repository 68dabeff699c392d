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

TREE = {"tree": DecisionTreeClassifier(max_depth=2, random_state=0)}
TREE_AND_DUMMY = {**TREE, "dummy": DummyClassifier()}
ROWS = np.arange(400)


def vectors(seed, shares=(0.5, 0.5)):
    """The secret is the first coordinate, and the other six tell people apart."""
    generator = np.random.default_rng(seed)
    person = ROWS // 2
    class_sizes = [round(len(ROWS) * share) for share in shares]
    secret = np.repeat(np.arange(len(shares)), class_sizes)
    centres = generator.normal(size=(200, 6))
    noise = 0.05 * generator.normal(size=(400, 6))
    return {
        "embedding": np.column_stack([secret, centres[person] + noise]),
        "gender": secret,
        "identity": person + 1000 * seed,
    }


def table(seed):
    generator = np.random.default_rng(seed)
    sex = generator.choice(["F", "M"], 300)
    pay = generator.normal(size=300)
    since = pd.to_datetime(generator.integers(9000, size=300), unit="D")
    title = np.where(sex == "F", "Ms", "Mr")
    return pd.DataFrame({"title": title, "pay": pay, "sex": sex, "rich": pay > 0.5, "since": since})


def environment(train, algorithms=TREE):
    return ClosedEnvironment(train, private="gender", groups="identity", algorithms=algorithms)


def erase_secret(embedding):
    embedding[:, 0] = 0
    return embedding


def shift_secret(embedding):
    embedding[:, 0] += 9
    return embedding


def flip_secret_of(rows):
    def sanitize(embedding):
        embedding[rows, 0] = 1 - embedding[rows, 0]
        return embedding

    return sanitize


@pytest.mark.slow
def test_the_papers_algorithms_read_raw_vectors_and_not_erased_ones():
    test = vectors(1)
    certificate = environment(vectors(0), algorithms=None).certify(erase_secret, test)
    assert certificate.raw_privacy.value == 0
    assert certificate.privacy.value > 0.95
    assert certificate.utility.value > 0.99
    assert list(certificate.algorithms) == ["cosine", "svm", "forest"]
    assert "'C': [0.001, 0.1, 1, 100]" in certificate.algorithms["svm"]
    # A function that works in place must not reach the caller's data.
    assert test["embedding"][:, 0].any()


@pytest.mark.parametrize(("tenths", "expected"), [(0, 0), (2, 0.4), (5, 1), (8, 0.4), (10, 0)])
def test_privacy_is_equation_10_and_being_always_wrong_is_not_private(tenths, expected):
    closed = environment(vectors(0), TREE_AND_DUMMY)
    flipped = np.arange(400) % 10 < tenths
    certificate = closed.certify(flip_secret_of(flipped), vectors(1))
    assert certificate.privacy.value == pytest.approx(expected)
    assert certificate.privacy.low <= certificate.privacy.value <= certificate.privacy.high


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.7, 0.2, 0.1)])
def test_always_naming_the_commonest_class_is_guessing(shares):
    certificate = environment(vectors(0, shares)).certify(erase_secret, vectors(1, shares))
    assert certificate.raw_privacy.value == pytest.approx(0)
    assert certificate.privacy.value == pytest.approx(1)
    assert certificate.scores[-1].guess == 1 / len(shares)


def test_a_mere_shift_is_certified_but_pointed_out():
    closed = environment(vectors(0), [LogisticRegression()])
    certificate = closed.certify(shift_secret, vectors(1))
    assert certificate.privacy.value == 1
    assert certificate.scores[-1].leak.value > 0.99
    assert "Another threshold" in certificate.notes[0]


def test_metrics_per_person_find_who_is_left_exposed():
    # One of everybody's two rows is flipped, but for the first person's.
    sanitizer = flip_secret_of(ROWS[3::2])
    certificate = environment(vectors(0)).certify(sanitizer, vectors(1), per_person=True)
    exposed = [entry.person for entry in certificate.people if entry.privacy < 1]
    assert exposed == ["1000"]
    assert certificate.people[0].utility > 0.99
    assert "privacy of 200 people: least 0.000" in certificate.summary()


def test_the_certificate_is_tied_to_its_data_and_states_its_limits(tmp_path):
    other = vectors(0)
    other["embedding"][7, 3] += 1e-9
    first = environment(vectors(0)).certify(np.copy, vectors(1))
    again = environment(vectors(0)).certify(np.copy, vectors(1))
    changed = environment(other).certify(np.copy, vectors(1))
    assert first == again
    assert first.sha256["train"] != changed.sha256["train"]
    assert first.sha256["test"] == changed.sha256["test"]

    first.to_json(tmp_path / "certificate.json")
    stored = json.loads((tmp_path / "certificate.json").read_text())
    assert stored["privacy"]["value"] == 0
    assert stored["threat_model"] == "closed"
    assert "trains on sanitized records" in stored["not_covered"][0]
    assert "trains on sanitized" in first.summary()


def test_testing_on_the_training_set_is_pointed_out():
    notes = environment(vectors(0)).certify(np.copy, vectors(0)).notes
    assert "200 identities" in notes[0]
    assert "100% of the test rows" in notes[1]


def test_tables_are_scored_by_the_best_algorithm_whatever_the_spelling():
    closed = ClosedEnvironment(table(0), private="Sex", public="rich", algorithms=TREE_AND_DUMMY)
    test = table(1)
    test["sex"] = test["sex"].str.lower()
    test["title"] = test["title"].str.upper()

    def without_title(rows):
        assert list(rows) == ["title", "pay", "since"]
        return rows[["since", "pay"]]

    certificate = closed.certify(FunctionTransformer(without_title), test)
    assert certificate.utility.value > 0.97
    assert certificate.scores[0].guess == (~test["rich"]).mean()
    assert certificate.raw_privacy.value == 0
    assert certificate.privacy.value == 1


def test_a_table_whose_rows_turn_into_common_ones_is_not_taken_for_a_shuffled_one():
    generator = np.random.default_rng(0)

    def answers():
        columns = ["sex", "rich", "a", "b", "c", "d", "e"]
        return pd.DataFrame(generator.choice(["x", "y", "z"], (300, 7)), columns=columns)

    closed = ClosedEnvironment(answers(), private="sex", public="rich", algorithms=TREE)
    test = answers()
    certificate = closed.certify(lambda rows: answers().assign(a=rows["a"])[list(rows)], test)
    assert not any("unrelated" in note for note in certificate.notes)
    with pytest.raises(DripError, match="another order"):
        closed.certify(lambda rows: rows[::-1], test)


def test_a_pipeline_can_encode_the_table_itself_and_names_stay_text():
    encoder = make_column_transformer((OneHotEncoder(), ["title"]))
    algorithms = {"\x1b[2J": make_pipeline(encoder, LogisticRegression())}
    closed = ClosedEnvironment(table(0), private="sex", public="rich", algorithms=algorithms)
    certificate = closed.certify(lambda rows: rows.assign(title="Mr"), table(1))
    assert certificate.raw_privacy.value == 0
    assert certificate.privacy.value == 1
    assert "\x1b" not in certificate.summary()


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
    usual = {"private": "gender", "groups": "identity", "algorithms": TREE}
    with pytest.raises(DripError, match=message):
        ClosedEnvironment(train, **(usual | options))


def test_the_papers_algorithms_serve_a_rare_label_no_worse_than_guessing():
    train = table(0).assign(rich=np.random.default_rng(9).random(300) < 0.1)
    test = table(1).assign(rich=np.random.default_rng(10).random(300) < 0.1)
    closed = ClosedEnvironment(train, private="sex", public="rich", algorithms="svm")
    certificate = closed.certify(lambda rows: rows, test)
    assert certificate.raw_utility.value == pytest.approx(certificate.scores[0].guess, abs=0.01)
