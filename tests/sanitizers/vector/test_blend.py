"""Vectors with a task. Leaks are found by scikit-learn's models, and not by the audit."""

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neural_network import MLPClassifier
from tasks import task_vectors

from drip_tf import AuditReport, DripError, DripWarning, VectorSanitizer, noise
from drip_tf.errors import LeakError
from drip_tf.sanitizers.base import graph_of
from drip_tf.sanitizers.vector.fitting import VectorFitting

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")


def fitted(data, *, private="secret", public="task", scores=None, audit=False, **options):
    return VectorSanitizer(random_state=0, **options).fit(
        data["embedding"],
        private={name: data[name] for name in private.split()},
        public=data.get(public),
        scores=scores,
        groups=data["person"],
        audit=audit,
    )


def leak(vectors, secret):
    """The best attacker of Gaussian classes learns from one half, and is scored on the other."""
    half = len(secret) // 2
    scaled = vectors / vectors.std()
    attacker = QuadraticDiscriminantAnalysis(reg_param=0.01, tol=0).fit(
        scaled[:half], secret[:half]
    )
    return 2 * roc_auc_score(secret[half:], attacker.decision_function(scaled[half:])) - 1


@pytest.fixture(scope="module")
def train():
    return task_vectors(1500)


@pytest.fixture(scope="module")
def new():
    return task_vectors(20_000, seed=1)


@pytest.fixture(scope="module")
def service(train):
    return LogisticRegression().fit(train["embedding"], train["task"])


@pytest.fixture(scope="module")
def sanitizer(train, service):
    return fitted(train, legacy=service)


@pytest.fixture(scope="module")
def of_series():
    return fitted(task_vectors(400, each=5))


def test_the_service_decides_as_before_and_the_secret_is_hidden(sanitizer, service, new):
    raw = new["embedding"]
    release = sanitizer.transform(raw, seed=0)
    assert np.mean(service.predict(release) != service.predict(raw)) < 0.01
    assert leak(release, new["secret"]) < 0.1 < 0.9 < leak(raw, new["secret"])
    assert clone(sanitizer).legacy is service


def test_a_looser_limit_buys_likeness(sanitizer, train, service, new):
    raw = new["embedding"]
    looser = fitted(train, legacy=service, max_leak=0.4)
    tight, loose = (np.mean((s.transform(raw, seed=0) - raw) ** 2) for s in (sanitizer, looser))
    assert loose < 0.9 * tight and leak(looser.transform(raw, seed=0), new["secret"]) < 0.4


@pytest.mark.parametrize(("people", "each"), [(1500, 1), (14, 200)])
def test_models_that_it_never_saw_still_tell_six_classes_apart(people, each):
    train = task_vectors(people, each=each, classes=6, width=48)
    new = task_vectors(10_000, classes=6, width=48, seed=1)
    release = fitted(train).transform(new["embedding"], seed=0)
    for model in (LogisticRegression(), MLPClassifier((16,), alpha=1, random_state=0)):
        model.fit(train["embedding"], train["task"])
        assert model.score(release, new["task"]) > model.score(new["embedding"], new["task"]) - 0.04
    assert leak(release, new["secret"]) < 0.1


def test_an_answer_that_tells_the_secret_is_changed_as_far_as_the_limit_needs():
    train = task_vectors(3000, tie=0.3)
    new = task_vectors(20_000, tie=0.3, seed=1)
    service = LogisticRegression().fit(train["embedding"], train["task"])
    before = service.predict(new["embedding"])
    release = fitted(train, legacy=service).transform(new["embedding"], seed=0)
    assert 2 * roc_auc_score(new["secret"], before) - 1 > 0.3
    assert leak(release, new["secret"]) < 0.12
    assert 0.1 < np.mean(service.predict(release) != before) < 0.25


def test_a_number_is_hidden_beside_a_class(train, service, new):
    release = fitted(train, private="secret age", legacy=service).transform(
        new["embedding"], seed=0
    )
    attacker = Ridge().fit(release[:10_000], new["age"][:10_000])
    assert spearmanr(attacker.predict(release[10_000:]), new["age"][10_000:])[0] < 0.1
    assert leak(release, new["secret"]) < 0.1


@pytest.mark.parametrize("given_as", ["legacy", "scores"])
def test_decisions_are_kept_at_the_threshold(train, service, new, given_as):
    def chance(vectors):
        return service.predict_proba(vectors)[:, 1]

    given = {"legacy": chance} if given_as == "legacy" else {"scores": chance(train["embedding"])}
    release = fitted(train, public=None, threshold=0.8, **given).transform(new["embedding"], seed=0)
    assert np.mean((chance(release) >= 0.8) != (chance(new["embedding"]) >= 0.8)) < 0.01


def test_a_service_that_gives_a_number_keeps_it(train, service, new):
    score = service.decision_function
    release = fitted(train, public=None, legacy=score).transform(new["embedding"], seed=0)
    assert r2_score(score(new["embedding"]), score(release)) > 0.85


def test_a_network_as_the_service_keeps_most_decisions(train, new):
    network = MLPClassifier((32,), max_iter=60, random_state=0)
    network.fit(train["embedding"], train["task"])
    release = fitted(train, legacy=network).transform(new["embedding"], seed=0)
    assert np.mean(network.predict(release) != network.predict(new["embedding"])) < 0.03


def test_a_vector_has_one_release_wherever_it_stands(sanitizer, new):
    raw = new["embedding"][:200]
    release = sanitizer.transform(raw)
    np.testing.assert_allclose(sanitizer.transform(raw[:49:-1]), release[:49:-1], atol=1e-4)
    assert np.abs(sanitizer.transform(raw, key=bytes(range(32))) - release).mean() > 0.1


def test_pooling_a_persons_vectors_does_not_take_the_noise_away(of_series):
    new = task_vectors(6000, each=5, seed=1)
    for groups in (new["person"], None):
        series = of_series.transform(new["embedding"], groups=groups).reshape(6000, 5, -1)
        assert leak(series.mean(axis=1), new["secret"][::5]) < 0.12


def test_one_person_has_one_noise_in_every_spelling(of_series, new):
    raw = new["embedding"][:3]
    release = of_series.transform(raw, groups=[7, 7, 8])
    np.testing.assert_array_equal(of_series.transform(raw, groups=["007", "7.0", "8"]), release)
    assert (of_series.transform(raw, groups=[7, 7, 9]) != release).any(axis=1).tolist() == [0, 0, 1]
    with pytest.warns(DripWarning, match="nobody is named"):
        of_series.transform(raw)


def test_an_order_that_tells_the_secret_gets_a_notice(sanitizer, new):
    with pytest.warns(DripWarning, match="order of the records"):
        sanitizer.transform(new["embedding"][np.argsort(new["secret"][:1000])])


FORMS = {
    "unit": lambda x: x / np.linalg.norm(x, axis=1, keepdims=True),
    "int8": lambda x: np.rint(12 * x).clip(-100, 100).astype("int8"),
    "bits": lambda x: (x > 1).astype("uint8"),
    "signs": lambda x: np.sign(x - 1),
}


@pytest.mark.parametrize("options", [{}, {"rank": 6, "public": None}])
@pytest.mark.parametrize("form", FORMS)
def test_a_release_has_the_form_of_the_training_vectors(train, form, options):
    raw = FORMS[form](train["embedding"][:400])
    data = {name: own[:400] for name, own in train.items()} | {"embedding": raw}
    release = fitted(data, **options).transform(raw)
    assert release.dtype == raw.dtype and release.std(axis=0).mean() > 0.2 * raw.std(axis=0).mean()
    if form == "unit":
        np.testing.assert_allclose(np.linalg.norm(release, axis=1), 1, atol=1e-5)
    else:
        assert raw.min() <= release.min() and release.max() <= raw.max()
        assert form == "int8" or set(release.ravel()) == set(raw.ravel())


def test_packed_bits_are_refused_with_the_way_to_unpack_them(train):
    packed = np.packbits(train["embedding"] > 1, axis=1)
    with pytest.raises(DripError, match="unpackbits"):
        fitted(train | {"embedding": packed})


@pytest.mark.slow
@pytest.mark.parametrize("form", ["unit", "int8"])
def test_the_export_graph_equals_a_release(form):
    data = task_vectors(600, classes=3, tie=0.3)
    raw = data["embedding"] = FORMS[form](data["embedding"])
    sanitizer = fitted(data, private="secret age", max_leak=0.2)
    raw[0] = 0
    draws = noise.uniform(len(raw), 1 + sanitizer.rank_, seed=0)
    draws[:, 1:] = ndtri(draws[:, 1:])
    found = graph_of(sanitizer).model({"raw": raw.astype("float32"), "noise": draws})
    assert np.isclose(found, sanitizer.transform(raw, seed=0), atol=1e-4).mean() > 0.995


@pytest.mark.slow
def test_the_audit_is_of_unseen_people_and_says_what_the_answer_tells(monkeypatch):
    data = task_vectors(1000, tie=0.4)
    service = LogisticRegression().fit(data["embedding"], data["task"])
    attack = VectorFitting._attack

    def checked(fitting, result, known, unseen, max_leak):
        learned = set(map(bytes, fitting._blends.data.records.astype("float32")))
        assert len(learned) == 800 and learned.isdisjoint(map(bytes, unseen.records))
        return attack(fitting, result, known, unseen, max_leak)

    monkeypatch.setattr(VectorFitting, "_attack", checked)
    sanitizer = fitted(data, legacy=service, audit=True)
    report = AuditReport.from_dict(sanitizer.audit_.to_dict())
    told = 2 * roc_auc_score(data["secret"], service.predict(data["embedding"])) - 1
    assert report.secrets[0].from_answer.value == pytest.approx(told, abs=0.12)
    assert report.threat_model == "informed" and report.leak < told / 2
    brief = report.summary(details=False)
    order = ["existing model", "decisions changed", "answer alone", "cosine", "neighbours"]
    assert sorted(order, key=brief.index) == order

    series = task_vectors(60, each=100)
    with pytest.raises(LeakError, match="times as many"):
        sanitizer.accept_leak(0.001).transform(series["embedding"], groups=series["person"])


@pytest.mark.slow
def test_a_provable_release_holds_the_answer_alone_and_has_a_bound(service, hasty_attackers):
    data = task_vectors(3000, width=24)
    with hasty_attackers():
        sanitizer = fitted(data, legacy=service, provable=True, max_leak=0.25, audit=True)
    new = task_vectors(600, seed=2)
    release = sanitizer.transform(new["embedding"], seed=0)
    assert sanitizer.audit_.leak <= sanitizer.audit_.bound <= 0.25
    assert np.mean(service.predict(release) != service.predict(new["embedding"])) < 0.02
    unread = np.linalg.svd(sanitizer._map.reader.inflow.T)[2][-1].astype("float32")
    moved = sanitizer.transform(new["embedding"] + 5 * unread, seed=0)
    assert (moved == release).all(axis=1).mean() > 0.99
    with hasty_attackers():
        assert sanitizer.audit(new["embedding"], private=new["secret"]).bound < 0.5
