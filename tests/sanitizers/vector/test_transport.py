import numpy as np
import pytest
from sklearn.svm import SVC

from drip_tf import DripWarning
from drip_tf.auditing.vectors import attackers as vector_attackers
from drip_tf.auditing.vectors import subject
from drip_tf.data.vectors import unit
from drip_tf.data.verification import Pairs


@pytest.fixture
def kernel_only(monkeypatch):
    kernel = {"kernel": vector_attackers.vector_attackers("classes")["kernel"]}
    monkeypatch.setattr(subject, "vector_attackers", lambda *_, **__: kernel)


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


def test_the_default_rank_keeps_verification_against_either_gallery(halves, fit):
    train, test = halves(600, dimensions=96)
    sanitizer = fit(train)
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
    sanitizer = fit(faces[0])
    raw = faces[1]["embedding"]
    assert sanitizer.transform(1000 * raw) == pytest.approx(sanitizer.transform(raw), abs=1e-4)


@pytest.mark.filterwarnings("ignore:Under this leak limit")
@pytest.mark.slow
def test_a_tighter_limit_keeps_fewer_directions(halves, fit, kernel_only):
    train, _ = halves(1000)
    tight, loose = (fit(train, max_leak=limit, audit=True) for limit in (0.15, 0.8))
    assert tight.rank_ < loose.rank_ and tight.audit_.leak < loose.audit_.leak
    assert loose.audit_.verdict() == "pass" and loose.reasons_ == ()


@pytest.mark.slow
def test_a_limit_that_the_rows_cannot_prove_comes_with_a_reason(faces, fit, kernel_only):
    with pytest.warns(DripWarning, match="Raise the limit"):
        sanitizer = fit(faces[0], max_leak=0.01, audit=True)
    assert sanitizer.audit_.verdict() != "pass" and len(sanitizer.reasons_) == 1


@pytest.mark.slow
def test_the_stored_audit_is_of_people_whom_its_sanitizer_never_saw(
    faces, fit, kernel_only, monkeypatch
):
    from drip_tf.sanitizers.vector import sanitizer, transport

    learned = []
    attacked = []
    moments = transport.Moments.of
    attack = sanitizer.audit_held_out

    def learning(data):
        learned.append(set(map(bytes, data.vectors)))
        return moments(data)

    def attacking(kind, known, unseen, release, **options):
        attacked.append(set(map(bytes, unseen.records)))
        return attack(kind, known, unseen, release, **options)

    monkeypatch.setattr(transport.Moments, "of", learning)
    monkeypatch.setattr(sanitizer, "audit_held_out", attacking)
    report = fit(faces[0], audit=True).audit_
    *searched, final, audited = learned
    assert (
        set().union(*searched) == audited == final - attacked[0]
        and "half of the people" in report.notes[0]
    )
