import shutil

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from drip_tf import ClosedEnvironment, DripWarning
from drip_tf.auditing.closed.algorithms import paper_algorithm
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.sanitizers.vector import projection


def labelled(vectors, classes):
    return Dataset.of(vectors, [Label.of(classes, "gender")], [], np.arange(len(vectors)))


def test_it_equals_the_appendix_done_literally(faces):
    train = faces[0]
    matrix = np.eye(32)
    raw = train["embedding"].astype(float)
    for _ in range(3):
        weights = (
            paper_algorithm("svm", seed=0)
            .fit(raw @ matrix.T, train["gender"])
            .best_estimator_.coef_
        )
        matrix = (np.eye(32) - weights.T @ weights / (weights @ weights.T)) @ matrix
    data = labelled(raw, train["gender"])
    assert projection.fit_projection(data, rank=29, seed=0).apply(np.eye(32)) == pytest.approx(
        matrix.T, abs=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_the_declared_svm_is_left_guessing(halves, fit, classes):
    train, test = halves(600, classes=classes)
    sanitizer = fit(train, method="projection")
    matrix = sanitizer.transform(np.eye(32))
    assert matrix @ matrix == pytest.approx(matrix, abs=1e-9) and np.trace(matrix) == pytest.approx(
        sanitizer.rank_
    )
    certificate = ClosedEnvironment(
        train, private="gender", groups="identity", algorithms="svm"
    ).certify(sanitizer, test)
    assert (
        certificate.raw_privacy.value < 0.2
        and certificate.privacy.value > 0.85
        and certificate.utility.value > 0.98
    )


def test_tiny_vectors_do_not_end_it_early(faces, fit, retrained):
    train, test = ({**data, "embedding": 1e-4 * data["embedding"]} for data in faces)
    assert (
        retrained(LinearSVC(), fit(train, method="projection").transform(test["embedding"]), test)
        < 0.8
    )


def test_an_interrupted_fit_resumes_to_the_same_result(faces, fit, tmp_path, monkeypatch):
    options = {"method": "projection", "rank": 26, "random_state": None}
    rounds = []

    def counted(*args, **kwargs):
        rounds.append(None)
        if len(rounds) == 5:
            raise KeyboardInterrupt
        return paper_algorithm(*args, **kwargs)

    whole = fit(faces[0], checkpoint=tmp_path / "whole", **options)
    (tmp_path / "cut").mkdir()
    shutil.copy(tmp_path / "whole" / "seed", tmp_path / "cut")
    monkeypatch.setattr(projection, "paper_algorithm", counted)
    with pytest.raises(KeyboardInterrupt):
        fit(faces[0], checkpoint=tmp_path / "cut", **options)
    resumed = fit(faces[0], checkpoint=tmp_path / "cut", **options)
    assert len(rounds) == 5 + 2
    assert (resumed.transform(np.eye(32)) == whole.transform(np.eye(32))).all()
    next((tmp_path / "cut").glob("*.*")).write_bytes(b"torn")
    with pytest.warns(DripWarning, match="damaged"):
        fit(faces[0], checkpoint=tmp_path / "cut", **options)
    fit(faces[1], checkpoint=tmp_path / "cut", **options)
    assert len(rounds) == 7 + 6 + 6, (
        "neither a torn checkpoint nor one of other data may be resumed from"
    )


def test_a_lucky_validation_never_leaves_the_vectors_raw():
    raw = np.random.default_rng(0).normal(size=(40, 6))
    data = labelled(raw, np.arange(40) % 2)
    assert max(projection.fit_projection(data, rank=None, seed=seed).rank for seed in range(5)) == 5
