"""What a release holds: valid values of the input's types, and nothing raw unasked."""

import datetime
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtri

from drip_tf import DripError, DripWarning, TableSanitizer, load, noise
from drip_tf.sanitizers.table.game.network import logit_network, trainable_sanitizer

pytestmark = pytest.mark.filterwarnings("ignore:replaced unseen")
seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)


COLUMNS = {
    "int": lambda rng, n: rng.integers(-50, 50, n),
    "uint8": lambda rng, n: rng.integers(0, 256, n).astype("uint8"),
    "thousands": lambda rng, n: rng.integers(0, 40, n) * 1000.0,
    "spike": lambda rng, n: np.where(rng.random(n) < 0.8, 0, rng.lognormal(5, 2, n).round(2)),
    "float32": lambda rng, n: rng.normal(size=n).round(1).astype("float32"),
    "real": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n) * 1e-12),
    "Int64": lambda rng, n: pd.array(rng.choice([1, 2, 7, None], n), "Int64"),
    "Float64": lambda rng, n: pd.array(rng.choice([0.5, 2.25, None], n), "Float64"),
    "bool": lambda rng, n: rng.random(n) < 0.5,
    "boolean": lambda rng, n: pd.array(rng.choice([True, False, None], n), "boolean"),
    "str": lambda rng, n: pd.array(rng.choice(["None", "é", None], n), "str"),
    "string": lambda rng, n: pd.array(rng.choice(["007", "=1", None], n), "string"),
    "object": lambda rng, n: pd.Series(rng.choice(np.array(["a", 1, None]), n), dtype=object),
    "category": lambda rng, n: pd.Categorical(rng.choice([3, 1, 2], n), [3, 2, 1], ordered=True),
    "arrow": lambda rng, n: pd.array(rng.choice([1, 5, None], n), "int64[pyarrow]"),
    "days": lambda rng, n: pd.to_datetime(
        np.where(rng.random(n) < 0.1, np.nan, rng.integers(0, 9999, n)), unit="D"
    ),
    "zoned": lambda rng, n: pd.to_datetime(
        rng.integers(0, 10**6, n), unit="s", utc=True
    ).tz_convert("Asia/Tokyo"),
    "dates": lambda rng, n: [
        datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 99, n)
    ],
    "constant": lambda rng, n: ["NL"] * n,
    "empty": lambda rng, n: np.full(n, np.nan),
    "empty text": lambda rng, n: pd.array([None] * n, "str"),
}
AMOUNTS = [
    "base",
    "int",
    "uint8",
    "thousands",
    "spike",
    "float32",
    "real",
    "days",
    "zoned",
    "dates",
]


@st.composite
def tables(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(60, 700))
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=9, unique=True))
    return pd.DataFrame(
        {"base": rng.normal(size=rows), **{name: COLUMNS[name](rng, rows) for name in names}}
    ).set_axis(rng.permutation(rows))


@seeded
@given(tables(), st.integers(0, 99))
def test_any_release_is_valid_for_its_schema(untrained_sanitizer, frame, seed):
    release = untrained_sanitizer(frame, seed=seed).transform(frame, seed=seed)
    pd.testing.assert_series_equal(release.dtypes, frame.dtypes)
    pd.testing.assert_index_equal(release.index, frame.index)
    for name, raw in frame.items():
        known, out = raw.dropna(), release[name].dropna()
        assert raw.hasnans or not release[name].hasnans
        if name in AMOUNTS:
            assert out.between(known.min(), known.max()).all()
        else:
            assert set(out) <= set(known)
        if step := {"thousands": 1000, "spike": 0.01}.get(name):
            np.testing.assert_allclose(out / step, (out / step).round(), atol=1e-4)
        if name == "days":
            assert (out == out.dt.normalize()).all()


@seeded
@given(tables())
def test_a_sanitizer_that_keeps_every_level_returns_the_categories_and_close_numbers(
    untrained_sanitizer, frame
):
    release = untrained_sanitizer(frame, keep_logit=99).transform(frame, seed=0)
    assert release.isna().equals(frame.isna())
    exact = frame.columns.difference(AMOUNTS)
    pd.testing.assert_frame_equal(release[exact], frame[exact], check_exact=True)
    for name in frame.columns.intersection(AMOUNTS):
        assert release[name].rank().corr(frame[name].rank()) > 0.9


@pytest.mark.slow
@seeded
@given(tables(), st.integers(0, 2**70), st.data())
def test_with_a_seed_chunking_never_changes_a_rows_result(untrained_sanitizer, frame, seed, data):
    sanitizer, cut = untrained_sanitizer(frame), data.draw(st.integers(0, len(frame)))
    parts = [
        sanitizer.transform(rows, seed=seed, offset=at)
        for at, rows in ((0, frame[:cut]), (cut, frame[cut:]))
    ]
    pd.testing.assert_frame_equal(
        pd.concat(parts), sanitizer.transform(frame, seed=seed), check_exact=True
    )


def test_redrawn_cells_follow_the_training_distribution(untrained_sanitizer, people):
    frame = people(4000)
    roles = dict.fromkeys(["income", "job", "bonus"], "filled")
    release = untrained_sanitizer(frame, roles).transform(frame, seed=0)
    quantiles = [0.1, 0.5, 0.9]
    np.testing.assert_allclose(
        release["income"].quantile(quantiles), frame["income"].quantile(quantiles), rtol=0.03
    )
    assert release["bonus"].isna().mean() == pytest.approx(frame["bonus"].isna().mean(), abs=0.03)
    assert abs(release["income"].corr(frame["income"])) < 0.05


def test_numpy_and_keras_choose_alike_on_the_same_noise(untrained_sanitizer, people):
    frame = people(500)
    mechanism = untrained_sanitizer(frame, {"sex": "private", "age": "kept"})._mechanism
    schema = mechanism.schema
    network = logit_network(schema, (16, 16), seed=0)
    network.set_weights([(5 if own.ndim == 2 else 1) * own for own in network.get_weights()])
    core = replace(mechanism.core, weights=tuple(network.get_weights()))
    rows = schema.levels_of(frame, np.random.default_rng(0))
    uniform = noise.uniform(500, core.noise_width, seed=0)
    level = core.choose(rows, uniform)
    inputs = {"raw": schema.vectors(rows), "noise": ndtri(uniform)}
    trained = trainable_sanitizer(schema, network)(inputs)["sanitized"].numpy()
    assert 0.2 < np.mean(level == rows.level) < 0.9
    np.testing.assert_allclose(trained, schema.vectors(rows._replace(level=level)), atol=1e-6)


def test_columns_are_matched_by_name_in_any_order_and_spelling(model, people):
    frame = people(50, seed=1).drop(columns=["sex", "approved"])
    other = (
        frame.iloc[:, ::-1]
        .assign(job=" " + frame["job"].str.upper())
        .rename(columns=lambda name: f"{name.title()} ")
    )
    release = model.transform(other, seed=3)
    assert list(release.columns) == list(other.columns)
    pd.testing.assert_frame_equal(
        release.iloc[:, ::-1].set_axis(frame.columns, axis=1), model.transform(frame, seed=3)
    )
    with pytest.raises(DripError, match="lacks columns that the model was fitted on: height"):
        model.transform(frame.drop(columns="height"))


def test_unseen_values_and_columns_never_pass_through(untrained_sanitizer, people):
    sanitizer = untrained_sanitizer(people(300), keep_logit=99)
    frame = people(300).assign(
        job="astronaut", income=[1e9, np.inf, -1] * 100, age="n/k", notes="private"
    )
    with pytest.warns(DripWarning) as caught:
        release = sanitizer.transform(frame, seed=0)
    said = " ".join(str(warning.message) for warning in caught)
    assert set(release["job"]) == {"driver", "nurse", "clerk", "None"}
    assert release["income"].between(*people(300)["income"].agg(["min", "max"])).all()
    assert release["income"][::3].min() > release["income"][2::3].max()
    assert pd.to_numeric(release["age"]).between(18, 69).all()
    assert "notes" not in release
    assert "300 in age, 300 in job, 300 in income" in said
    assert "never seen: notes" in said


@pytest.mark.slow
def test_roles(people, barely_fitted):
    frame = people(90).assign(
        id=np.arange(90), note=[f"text {i}" for i in range(90)], name=[f"n{i}" for i in range(90)]
    )
    sanitizer = barely_fitted(
        frame, public="approved", keep=["height", "name"], drop="owner", fill="sex"
    )
    with pytest.warns(DripWarning, match="left out identifiers and free text: note. .* keep="):
        release = sanitizer.transform(frame.drop(columns="sex"))
    assert list(release.columns) == [
        "age",
        "job",
        "height",
        "income",
        "sex",
        "bonus",
        "since",
        "name",
    ]
    assert list(release.columns) == list(sanitizer.get_feature_names_out())
    pd.testing.assert_frame_equal(release[["height", "name"]], frame[["height", "name"]])
    assert set(release["sex"]) == {"male", "female"}


@pytest.mark.slow
def test_a_model_file_holds_no_rare_category_and_no_seed(people, barely_fitted, tmp_path):
    frame = people(300)
    frame.loc[:3, "job"], frame.loc[4:5, "sex"] = "lighthouse keeper", "undisclosed-x"
    barely_fitted(frame, random_state=987654321).save(tmp_path / "model.drip")
    with zipfile.ZipFile(tmp_path / "model.drip") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"nurse" in content
    assert not [word for word in (b"lighthouse", b"undisclosed", b"987654321") if word in content]


@pytest.mark.slow
def test_a_model_works_pickled_and_in_another_process_without_tensorflow(model, people, tmp_path):
    frame = people(200, seed=1)
    expected = model.transform(frame, seed=7)
    model.save(tmp_path / "model.drip")
    frame.to_pickle(tmp_path / "rows.pkl")
    script = """
import sys, pandas as pd, drip_tf
model, rows = drip_tf.load("model.drip"), pd.read_pickle("rows.pkl")
pd.to_pickle([model.transform(rows, seed=7), model.transform(rows)], "out.pkl")
assert "tensorflow" not in sys.modules and "keras" not in sys.modules
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], cwd=tmp_path, check=True)
    with_seed, without = pd.read_pickle(tmp_path / "out.pkl")
    pd.testing.assert_frame_equal(with_seed, expected)
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(model)).transform(frame, seed=7), expected
    )
    pd.testing.assert_frame_equal(without, model.transform(frame))
    assert load(tmp_path / "model.drip").audit_ == model.audit_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"private": "gender"}, 'no column "gender".*Columns: age, job'),
        ({"keep": "sex"}, "both private= and keep="),
        ({"public": "sex"}, "both private= and public="),
        ({"max_leak": 0.1, "lambda1": 2}, "Give one of the two"),
        ({"max_leak": 10}, "at most 1"),
        ({"method": "magic"}, "Choose from auto"),
        ({"private": "height", "method": "ace"}, "needs a secret with classes"),
        ({"private": "constant"}, "only one class"),
        ({"private": "name"}, "no two classes of 10 rows"),
        ({"fill": "name"}, "cannot be filled"),
        ({"random_state": -1}, "seed must be"),
    ],
)
def test_bad_settings_get_a_message_that_names_the_fix(people, options, message):
    frame = people(120).assign(constant=1, name=[f"n{i}" for i in range(120)])
    with pytest.raises(DripError, match=message):
        TableSanitizer(**{"private": "sex", "steps": 1, **options}).fit(frame)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_chunk_without_rows_keeps_its_columns_types(untrained_sanitizer, name):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"base": rng.normal(size=100), name: COLUMNS[name](rng, 100)})
    pd.testing.assert_frame_equal(
        untrained_sanitizer(frame).transform(frame[:0], seed=0), frame[:0]
    )
