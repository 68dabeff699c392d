import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from drip_tf import DripError, DripWarning, VectorSanitizer, load
from drip_tf.io.model_file import read_model, write_model
from drip_tf.sanitizers.base import graph_of

METHODS = ["drip", "projection", "mmd"]
MECHANISMS = {
    "blend": {"max_leak": 0.02},
    "transport": {"rank": "auto"},
    "projection": {"method": "projection"},
    "mmd": {"method": "mmd"},
}
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]


@pytest.fixture(scope="module", params=MECHANISMS)
def sanitizer(request, faces, fit):
    return fit(faces[0], **MECHANISMS[request.param])


def test_a_saved_or_pickled_sanitizer_gives_the_same_release(sanitizer, faces, tmp_path):
    raw = faces[1]["embedding"][:50]
    sanitizer.save(tmp_path / "model.drip")
    for copy in (load(tmp_path / "model.drip"), pickle.loads(pickle.dumps(sanitizer))):
        assert (copy.transform(raw, seed=1) == sanitizer.transform(raw, seed=1)).all()
        assert (copy.get_params(), copy.rank_, copy.classes_) == (
            sanitizer.get_params(),
            sanitizer.rank_,
            ("0", "1"),
        )


def test_only_mmd_stores_training_vectors(sanitizer, faces, tmp_path):
    sanitizer.save(tmp_path / "model.drip")
    raw = faces[0]["embedding"]
    known = Normalizer().fit_transform(np.vstack([raw, raw - raw.mean(axis=0)]))
    stored = [np.atleast_2d(array) for array in read_model(tmp_path / "model.drip")[1].values()]
    rows = np.vstack(
        [np.moveaxis(a, a.shape.index(32), -1).reshape(-1, 32) for a in stored if 32 in a.shape]
    )
    assert ((Normalizer().fit_transform(rows) @ known.T).max() > 0.999) == (
        sanitizer.method == "mmd"
    )


def test_weights_that_do_not_fit_the_schema_are_a_damaged_file(sanitizer, tmp_path):
    sanitizer.save(path := tmp_path / "model.drip")
    manifest, arrays = read_model(path)
    write_model(path, {**manifest, "schema": {**manifest["schema"], "dimensions": 31}}, arrays)
    with pytest.raises(DripError, match="damaged"):
        load(path)


def test_chunks_do_not_change_a_seeded_release(sanitizer, faces):
    raw = faces[1]["embedding"][:300]
    chunks = [
        sanitizer.transform(raw[a:b], seed=5, offset=a)
        for a, b in ((0, 1), (1, 1), (1, 170), (170, 300))
    ]
    assert np.vstack(chunks) == pytest.approx(sanitizer.transform(raw, seed=5), abs=1e-6)


def test_float16_stays_float16_and_zero_stays_zero(sanitizer, faces):
    raw = faces[1]["embedding"][:20].astype(np.float16)
    raw[3] = 0
    release = sanitizer.transform(raw, seed=0)
    assert release.dtype == np.float16 and np.flatnonzero(~release.any(axis=1)).tolist() == [3]
    assert release == pytest.approx(sanitizer.transform(raw.astype(float), seed=0), abs=1e-3)


def test_nan_and_the_wrong_width_are_refused(sanitizer):
    with pytest.raises(DripError, match="31 dimensions, but 32"):
        sanitizer.transform(np.ones((2, 31)))
    with pytest.raises(DripError, match="NaN"):
        sanitizer.transform(np.full((2, 32), np.nan))


@pytest.mark.parametrize("method", METHODS)
def test_fewer_rows_than_dimensions_and_zero_vectors_can_be_fitted(method):
    generator = np.random.default_rng(0)
    labels = pd.Series(["f", " M", "F", "m"] * 6, name="gender")
    raw = generator.normal(size=(24, 200)) + 2 * (np.arange(24) % 2)[:, None]
    raw[0] = 0
    with pytest.warns(DripWarning) as notices:
        sanitizer = VectorSanitizer(method=method, random_state=0).fit(
            raw.astype(np.float16), private=labels
        )
    assert "are zero" in str(notices[0].message) and "too few" in str(notices[1].message)
    assert (sanitizer.private_, sanitizer.classes_, sanitizer.audit_) == (
        "gender",
        ("f", "M"),
        None,
    )
    secret = np.arange(200) % 2
    fresh = generator.normal(size=(200, 200)) + 2 * secret[:, None]
    release = sanitizer.transform(fresh, seed=0)
    before, after = (
        np.linalg.norm(r[secret == 1].mean(axis=0) - r[secret == 0].mean(axis=0))
        for r in (fresh, release)
    )
    assert after < 0.5 * before


@pytest.mark.parametrize("name", ["transport", "projection"])
def test_the_export_graph_equals_transform(faces, fit, name):
    sanitizer = fit(faces[0], **MECHANISMS[name])
    raw = faces[1]["embedding"][:20].copy()
    raw[0] = 0
    model, _ = graph_of(sanitizer)
    assert np.array(model({"raw": raw, "noise": np.ones((20, 1))})) == pytest.approx(
        sanitizer.transform(raw), abs=1e-5
    )


def test_it_clones_and_sits_in_a_pipeline(faces):
    train = faces[0]
    raw = faces[1]["embedding"]
    sanitizer = VectorSanitizer(rank=8, random_state=0)
    with pytest.raises(NotFittedError):
        sanitizer.transform(raw)
    labels = {"vectorsanitizer__private": train["gender"], "vectorsanitizer__audit": False}
    pipeline = make_pipeline(clone(sanitizer), Normalizer()).fit(train["embedding"], **labels)
    alone = sanitizer.fit(train["embedding"], private=train["gender"], audit=False).transform(raw)
    assert pipeline.transform(raw) == pytest.approx(Normalizer().fit_transform(alone))


def test_y_alone_is_the_secret_and_a_notice_says_so(faces):
    raw = faces[0]["embedding"]
    gender = faces[0]["gender"]
    sanitizer = VectorSanitizer(rank=8, random_state=0)
    with pytest.warns(DripWarning, match="y is the secret"):
        by_y = clone(sanitizer).fit(raw, gender, audit=False)
    by_name = sanitizer.fit(raw, private=gender, audit=False)
    np.testing.assert_array_equal(by_y.transform(raw), by_name.transform(raw))


@pytest.mark.filterwarnings("error::drip_tf.DripWarning")
def test_a_supervised_pipeline_keeps_its_label_and_hides_the_secret(faces):
    raw = faces[0]["embedding"]
    gender = faces[0]["gender"]
    alone = VectorSanitizer(rank=8, random_state=0).fit(raw, private=gender, audit=False)
    release = alone.transform(raw)
    task = release[:, 0] > np.median(release[:, 0])
    pipeline = make_pipeline(clone(alone), LogisticRegression(C=100))
    pipeline.fit(raw, task, vectorsanitizer__private=gender, vectorsanitizer__audit=False)
    np.testing.assert_array_equal(pipeline[0].transform(raw), release)
    assert pipeline.score(raw, task) > 0.9


def test_a_rare_class_is_left_out_of_the_model(faces):
    labels = faces[0]["gender"].astype(str).astype(object)
    labels[0] = "one of a kind"
    with pytest.warns(DripWarning, match="not hidden: one of a kind"):
        assert VectorSanitizer().fit(
            faces[0]["embedding"], private=labels, audit=False
        ).classes_ == ("0", "1")


@pytest.mark.parametrize(
    ("options", "private", "message"),
    [
        ({}, None, "needs the secret"),
        ({}, ["f"] * 40, "only one class"),
        ({}, ["f"] * 39 + ["m"], "only one class"),
        ({"method": "projection"}, np.linspace(0, 1, 40), "one secret with classes"),
        ({"rank": 2}, {"a": [0, 1] * 20, "b": [0, 1] * 20}, "one secret"),
        ({"provable": True}, [0, 1] * 20, "needs a service"),
        ({"threshold": 0.5}, [0, 1] * 20, "is the service's"),
        ({"method": "leace"}, [0, 1] * 20, "Choose from drip, projection, mmd"),
        ({"method": "mmd", "max_leak": 0.1}, [0, 1] * 20, "has no max_leak"),
        ({"method": "mmd", "sigma": 0}, [0, 1] * 20, "above 0"),
        ({"rank": 2.5}, [0, 1] * 20, "whole number"),
        ({"rank": 9}, [0, 1] * 20, "have 8 dimensions"),
        ({"rank": 2, "max_leak": 0.1}, [0, 1] * 20, "one of the two"),
    ],
)
def test_bad_labels_and_options_are_named(options, private, message):
    with pytest.raises(DripError, match=message):
        VectorSanitizer(**options).fit(
            np.random.default_rng(0).normal(size=(40, 8)), private=private
        )
