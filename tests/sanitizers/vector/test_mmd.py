import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC

from drip_tf import ClosedEnvironment, DripError, DripWarning, noise
from drip_tf.sanitizers.base import graph_of


def literal(x, target, train, *, sigma, iterations, step_size=None, margin=None):
    """Eq. 16 to 19 for one vector, in float64, with θ written out."""
    atoms = train["embedding"].astype(float)
    dictionary = (atoms - atoms.mean(axis=0)).T
    theta = np.zeros(len(atoms))
    longest = 0.1 * np.sqrt(atoms.var(axis=0).sum())

    def term(label):
        gaps = atoms[train["gender"] == label] - (x + dictionary @ theta)
        kernel = np.exp(-(gaps**2).sum(axis=1) / (2 * sigma**2))
        return kernel.mean(), dictionary.T @ (kernel @ gaps) / (len(gaps) * sigma**2)

    for _ in range(iterations):
        (own, own_gradient) = term(target)
        (other, other_gradient) = term(1 - target)
        if step_size is not None:
            theta += step_size * (own_gradient - other_gradient)
        else:
            gradient = own_gradient / own - other_gradient / other
            newton = (margin - np.log(own / other)) / (gradient @ gradient)
            theta += np.clip(newton, 0, longest / np.linalg.norm(dictionary @ gradient)) * gradient
    return x + dictionary @ theta


@pytest.mark.slow
@pytest.mark.parametrize("step_size", [0.05, None])
def test_the_batched_ascent_equals_a_literal_one(faces, fit, step_size):
    train = faces[0]
    raw = faces[1]["embedding"][:8].astype(float)
    options = {"sigma": 0.9, "iterations": 12, "step_size": step_size}
    sanitizer = fit(train, method="mmd", **options)
    targets = noise.uniform(8, 1, seed=3)[:, 0] >= 0.5
    margin = sanitizer._map.margin
    expected = [
        literal(x, int(t), train, margin=margin, **options)
        for x, t in zip(raw, targets, strict=True)
    ]
    assert np.abs(expected - raw).max() > 0.05
    assert sanitizer.transform(raw, seed=3) == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_classifiers_of_raw_vectors_name_the_class_that_was_drawn(halves, fit, classes):
    train, test = halves(500, classes=classes)
    sanitizer = fit(train, method="mmd")
    drawn = (noise.uniform(len(test["gender"]), 1, seed=1)[:, 0] * classes).astype(int)
    named = (
        LinearSVC()
        .fit(train["embedding"], train["gender"])
        .predict(sanitizer.transform(test["embedding"], seed=1))
    )
    assert (named == drawn).mean() > 0.9
    forest = RandomForestClassifier(25, random_state=0)
    closed = ClosedEnvironment(
        train, private="gender", groups="identity", algorithms=["svm", forest]
    )
    certificate = closed.certify(lambda rows: sanitizer.transform(rows, seed=1), test)
    assert certificate.privacy.value > 0.88 and certificate.utility.value > 0.9


def test_draws_follow_the_key(faces, fit):
    sanitizer = fit(faces[0], method="mmd")
    raw = faces[1]["embedding"][:100]
    assert (sanitizer.transform(raw) == sanitizer.transform(raw)).all()
    assert (sanitizer.transform(raw) != sanitizer.transform(raw, key=bytes(range(32)))).any()


def test_the_papers_sigma_underflows_with_a_notice_unless_in_logarithms(faces, fit):
    raw = faces[1]["embedding"][:50]
    with pytest.warns(DripWarning, match="underflows"):
        plain = fit(faces[0], method="mmd", sigma=0.001, step_size=0.05, iterations=3)
    assert (plain.transform(raw) == raw).all()
    assert (fit(faces[0], method="mmd", sigma=0.001).transform(raw, seed=0) != raw).any(
        axis=1
    ).mean() > 0.4


def test_saving_says_that_training_vectors_are_inside_and_export_is_refused(faces, fit, tmp_path):
    sanitizer = fit(faces[0], method="mmd")
    with pytest.warns(DripWarning, match=f"holds {len(faces[0]['gender'])} training vectors"):
        sanitizer.save(tmp_path / "mmd.drip")
    with pytest.raises(DripError, match="cannot be exported"):
        graph_of(sanitizer)
