import re

import numpy as np
import pytest
from sklearn.svm import SVC

from drip_tf.data.vectors import unit
from drip_tf.data.verification import Pairs


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 4])
def test_a_retrained_kernel_machine_fails_where_it_beats_the_projection(
    halves, fit, retrained, classes
):
    train, test = halves(500 * classes, classes=classes)
    sanitizers = fit(train, rank=16), fit(train, method="projection")
    ours, theirs = (
        retrained(SVC(C=3), s.transform(test["embedding"]), test) - 1 / classes for s in sanitizers
    )
    assert ours < 0.13 and theirs > 1.5 * ours


def test_gaussian_classes_of_different_shape_come_out_uniform_on_one_sphere(fit):
    generator = np.random.default_rng(0)
    classes = np.arange(8000) % 2
    shapes = np.array([[3, 1, 1, 0.5], [0.5, 1, 3, 1]]) / 100
    raw = np.column_stack(
        [np.ones(8000), 0.4 * classes, generator.normal(size=(8000, 4)) * shapes[classes]]
    )
    release = fit({"embedding": raw, "gender": classes, "identity": None}, rank=4).transform(raw)
    code = unit(release[:, 2:] - release[:, 2:].mean(axis=0))
    for label in (0, 1):
        assert np.cov(code[classes == label].T) == pytest.approx(np.eye(4) / 4, abs=0.02)


def test_the_automatic_rank_keeps_verification_against_either_gallery(halves, fit):
    train, test = halves(600, dimensions=96)
    sanitizer = fit(train, rank="auto")
    raw = test["embedding"]
    person = test["identity"]
    release = sanitizer.transform(raw)
    before = Pairs.of(raw, person)
    after = Pairs.of(release, person)
    assert np.linalg.matrix_rank(release - release.mean(axis=0), tol=1e-3) == sanitizer.rank_ < 70
    assert after.true_accepts() > 0.75 * before.true_accepts() and after.auc > before.auc - 0.015
    assert Pairs.of(release, person, gallery=raw).auc > 0.98
    assert after.impostor.mean() == pytest.approx(before.impostor.mean(), abs=0.02)


def test_only_a_vectors_direction_counts(faces, fit):
    sanitizer = fit(faces[0], rank="auto")
    raw = faces[1]["embedding"]
    assert sanitizer.transform(1000 * raw) == pytest.approx(sanitizer.transform(raw), abs=1e-4)


@pytest.mark.slow
def test_a_tighter_limit_keeps_fewer_directions(halves, fit):
    train, _ = halves(1000)
    tight, loose = (fit(train, max_leak=limit) for limit in (0.3, 0.8))
    assert tight.rank_ < loose.rank_ and tight.signal_ == loose.signal_ == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
def test_where_little_verification_is_left_that_comes_first_with_the_limit_that_keeps_it(
    faces, fit
):
    sanitizer = fit(faces[0], audit=True)
    first = sanitizer.audit_.warnings[0]
    assert first.startswith("little is left under the limit of 0.1: verification accepts")
    limit = float(re.search(r"max_leak=([\d.]+\d)", first)[1])
    test = faces[1]
    looser = fit(faces[0], max_leak=limit)
    before, little, kept = (
        Pairs.of(vectors, test["identity"]).true_accepts()
        for vectors in (
            test["embedding"],
            sanitizer.transform(test["embedding"], groups=test["identity"]),
            looser.transform(test["embedding"]),
        )
    )
    assert little < before / 2 < kept
