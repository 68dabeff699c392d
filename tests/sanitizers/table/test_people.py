"""People with several rows: identifiers, splits and keyed releases."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, DripWarning, TableSanitizer
from drip_tf.data.dataset import Dataset
from drip_tf.data.identifiers import find_identifiers
from drip_tf.data.labels import Label

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
KEY = bytes(range(32))


def visits(people=12, each=8):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), each)
    return pd.DataFrame(
        {
            "contact": [f"p{index}@example.org" for index in person],
            "chart": rng.integers(10**8, 10**9, people)[person],
            "tax": [f"000-11-{1000 + index}" for index in person],
            "who": [f"Alex {chr(65 + index % 26)}{index}" for index in person],
            "age": rng.permutation(np.arange(20, 20 + 3 * people, 3))[person],
            "ward": rng.choice(["north", "south", "east"], len(person)),
            "pulse": rng.integers(50, 110, len(person)),
            "status": np.where(person % 2, "pos", "neg"),
        }
    )


@pytest.mark.parametrize("options", [{}, {"groups": "who"}, {"keep": "contact"}])
def test_an_identifier_with_many_rows_is_never_a_category(barely_fitted, tmp_path, options):
    frame = visits()
    sanitizer = barely_fitted(frame, private="status", **options)
    kept = [options["keep"]] if "keep" in options else []
    assert list(sanitizer.transform(frame)) == [*kept, "age", "ward", "pulse"]
    sanitizer.save(tmp_path / "model.drip")
    with zipfile.ZipFile(tmp_path / "model.drip") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"north" in content
    chart = np.float64(frame["chart"].min()).tobytes()
    assert not [word for word in (b"example.org", b"000-11", b"Alex", chart) if word in content]


@pytest.mark.parametrize("name", ["contact", "chart", "tax", "who"])
def test_each_kind_of_identifier_is_found_by_itself(name):
    frame = visits()
    secrets = [Label.of(frame["status"])]
    found = find_identifiers(frame[[name, "age", "ward", "pulse"]], secrets, None)
    assert (found.columns, found.person) == ([name], name)
    assert found.people.tolist() == np.repeat(np.arange(12), 8).tolist()


def test_ordinary_columns_with_suggestive_names_are_no_identifiers():
    rng = np.random.default_rng(0)
    ranges = {"account_balance": 900, "week_number": 52, "store_id": 20, "phone": 2, "age": 60}
    frame = pd.DataFrame({name: rng.integers(top, size=2000) for name, top in ranges.items()})
    frame["birth_year"] = 2020 - frame["age"]
    frame["day"] = rng.choice(["2020-01-01", "2021-12-31"], 2000)
    secrets = [Label.of(frame.pop("age"))]
    assert find_identifiers(frame, secrets, None) == ([], None, None)


def test_without_groups_an_identifier_that_repeats_names_the_people():
    frame = visits().drop(columns=["chart", "tax", "who"])
    with pytest.warns(DripWarning, match='"contact" is taken to name each row'):
        sanitizer = TableSanitizer(private="status", lambda1=1, steps=1).fit(frame)
    with pytest.raises(DripError, match='lacks "contact"'):
        sanitizer.transform(frame.drop(columns="contact"))


def test_a_column_that_never_changes_within_a_person_does_not_in_their_releases(barely_fitted):
    frame = visits(people=40, each=4)
    release = barely_fitted(frame, private="status", groups="who", lambda1=50).transform(frame)
    changes = release.groupby(frame["who"]).nunique()
    assert (changes["age"] == 1).all()
    assert (changes["pulse"] > 1).mean() > 0.5
    assert (release["age"] != frame["age"]).mean() > 0.5


def test_a_split_never_divides_a_person():
    people = np.repeat(np.arange(2000), 3)
    data = Dataset.of(people, [Label.of(people % 2)], people=people)
    parts = data.split([0.15, 0.15], np.random.default_rng(0))
    own = [set(people[part]) for part in parts]
    assert [len(part) for part in own] == pytest.approx([300, 300, 1400], abs=3)
    assert len(set.union(*own)) == sum(map(len, own))


@pytest.fixture(scope="module")
def month(people):
    return people(1500, seed=1).assign(customer=np.arange(1500))


def test_with_a_key_an_unchanged_record_comes_out_the_same_in_any_order(model, month):
    first = model.transform(month, key=KEY, groups="customer")
    later = month.sample(700, random_state=0).iloc[:, ::-1]
    later["customer"] = later["customer"].map("{:06}".format)
    second = model.transform(later, key=KEY, groups="customer")
    pd.testing.assert_frame_equal(second[first.columns], first.loc[later.index])
    assert "customer" not in first


def test_an_identifier_that_training_lacked_names_the_people(model, month):
    with pytest.warns(DripWarning, match='"customer" is taken to name'):
        release = model.transform(month)
    pd.testing.assert_frame_equal(release, model.transform(month, groups="customer"))


def test_another_key_or_another_person_gets_other_noise(model, month):
    release = model.transform(month, key=KEY, groups="customer")
    other_key = model.transform(month, key=KEY[::-1], groups="customer")
    others = model.transform(month.eval("customer = customer + 1"), key=KEY, groups="customer")
    assert not release.equals(other_key)
    assert not release.equals(others)


def test_with_a_key_a_small_change_moves_little(model, month):
    first = model.transform(month, key=KEY, groups="customer")
    older = model.transform(month.assign(age=month["age"] + 1), key=KEY, groups="customer")
    assert (older["height"] == first["height"]).mean() > 0.9


def test_with_a_key_a_change_within_a_level_does_not_show(model, month):
    later = month.assign(income=month["income"] + 0.01)
    first = model.transform(month, key=KEY, groups="customer")
    second = model.transform(later, key=KEY, groups="customer")
    assert (first["income"] == second["income"]).mean() > 0.99


@pytest.mark.parametrize("spelling", ["{:.2f}", "{:,}"])
def test_an_identifier_in_a_number_format_is_the_same_person(model, month, spelling):
    spelled = month.assign(customer=month["customer"].map(spelling.format))
    pd.testing.assert_frame_equal(
        model.transform(spelled, key=KEY, groups="customer"),
        model.transform(month, key=KEY, groups="customer"),
    )


def test_a_placeholder_that_a_crowd_shares_is_refused(model, month):
    names = month["customer"].astype(str).mask(month.index < 700, "Unknown")
    with pytest.raises(DripError, match='700 rows have "unknown"'):
        model.transform(month.assign(customer=names), key=KEY, groups="customer")
    copies = model.transform(month.iloc[[0] * 700], key=KEY, groups="customer")
    assert len(copies.drop_duplicates()) == 1


def test_a_person_may_have_many_rows_if_those_in_training_had(people, barely_fitted, tmp_path):
    frame = people(600).assign(customer=np.arange(600) // 20)
    barely_fitted(frame, groups="customer").save(tmp_path / "model.drip")
    sanitizer = TableSanitizer.load(tmp_path / "model.drip")
    assert len(sanitizer.transform(frame[:200].assign(customer=1), key=KEY)) == 200
    with pytest.raises(DripError, match="no person had over 20 in training"):
        sanitizer.transform(frame[:201].assign(customer=1), key=KEY)


def test_under_a_seed_a_persons_rows_share_their_noise_too(people, barely_fitted):
    frame = people(90).assign(customer=np.arange(90))
    sanitizer = barely_fitted(frame, groups="customer", lambda1=50)
    twice = sanitizer.transform(pd.concat([frame, frame], ignore_index=True), seed=1)
    pd.testing.assert_frame_equal(twice[:90], twice[90:].reset_index(drop=True))
    assert not twice[:90].equals(sanitizer.transform(frame, seed=2))
    with pytest.warns(DripWarning, match='the rows lack "customer"'):
        sanitizer.transform(frame.drop(columns="customer"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": b"hunter2", "groups": "customer"}, "too short"),
        ({"key": b"h" * 40, "groups": "customer"}, "too regular"),
        ({"key": "hunter2" * 9, "groups": "customer"}, "must be bytes"),
        ({"key": KEY, "groups": "client"}, 'no column "client"'),
        ({"key": KEY, "groups": "sex"}, "cannot name the people"),
        ({"key": KEY, "groups": "approved"}, "cannot name the people"),
        ({"key": KEY, "groups": "customer", "seed": 1}, "one of the two"),
    ],
)
def test_a_key_that_cannot_work_is_refused_and_never_shown(model, month, options, message):
    with pytest.raises(DripError, match=message) as caught:
        model.transform(month, **options)
    assert "hunter2" not in str(caught.value)


def test_a_keyed_release_on_dask_is_that_of_pandas(model, month):
    dd = pytest.importorskip("dask.dataframe")
    options = {"key": KEY, "groups": "customer"}
    found = model.transform(dd.from_pandas(month, npartitions=3), **options).compute()
    pd.testing.assert_frame_equal(found, model.transform(month, **options), check_dtype=False)
