import subprocess
import sys

import numpy as np
import pytest
from closed.standin import standin_vectors
from sklearn.neighbors import KNeighborsClassifier

from drip_tf import AuditReport, DripError, audit
from drip_tf.auditing.vectors import attackers as attackers_module
from drip_tf.auditing.vectors import subject
from drip_tf.auditing.vectors.alignment import UNRELATED, check_alignment

pytestmark = pytest.mark.slow

GENERATOR = np.random.default_rng(0)
PERSON = np.arange(400) // 2
SECRET = GENERATOR.permutation(200)[PERSON] % 2
HARMLESS = GENERATOR.normal(size=(200, 6))[PERSON] + 0.1 * GENERATOR.normal(size=(400, 6))
RAW = np.column_stack([HARMLESS, 6.0 * SECRET + GENERATOR.normal(size=400)])
CLEAN = np.column_stack([HARMLESS, np.zeros(400)])


@pytest.fixture
def quick(monkeypatch):
    """Without the slow attackers."""

    def few(kind, seed):
        team = attackers_module.vector_attackers(kind, seed=seed)
        return {
            name: attacker
            for name, attacker in team.items()
            if "linear" in name or "kernel" in name
        }

    monkeypatch.setattr(subject, "vector_attackers", few)


def leaks(report):
    attacks = report.secrets[0].attacks
    return {
        a.attacker: a.leak.value
        for a in attacks
        if (a.threat_model, a.data) == ("retrained", "release")
    }


def test_a_clean_release_leaks_nothing_and_stays_useful():
    report = audit(
        RAW, CLEAN, private={"gender": SECRET}, public={"side": HARMLESS[:, 0] > 0}, groups=PERSON
    )
    assert {"linear", "boosting", "network", "kernel", "forest"} <= set(leaks(report))
    assert (
        report.secrets[0].strongest(data="raw").value > 0.98
        and report.leak < 0.25
        and not report.warnings
    )
    utility = {(entry.task, entry.metric): entry for entry in report.utility}
    assert utility["verification", "auc"].retrained > 0.99 and utility["side", "auc"].legacy > 0.98
    assert utility["verification", "auc"].legacy < utility["verification", "auc"].retrained
    assert AuditReport.from_dict(report.to_dict()).leak == pytest.approx(report.leak)
    assert "gender" in report.summary() and "gender" in report.to_html()


def test_a_secret_in_the_spread_needs_the_kernel(quick):
    found = leaks(audit(RAW, HARMLESS * (1 + 2 * SECRET[:, None]), private=SECRET, groups=PERSON))
    assert found["linear"] < 0.4 and found["kernel"] > 0.9


def test_a_secret_that_is_only_turned_down_is_found(quick):
    report = audit(RAW, RAW * ([1] * 6 + [1e-5]), private=SECRET, groups=PERSON)
    assert leaks(report)["linear"] < 0.25 and report.leak > 0.98
    assert report.secrets[0].strongest("closed").value < 0.25


def test_without_groups_attackers_recognise_people_and_the_report_says_so(quick):
    options = {"private": SECRET, "attackers": {"neighbour": KNeighborsClassifier(1)}}
    mixed, apart = (
        audit(RAW, CLEAN, **options),
        audit(RAW, CLEAN, groups=PERSON, **options),
    )
    assert leaks(mixed)["neighbour"] > 0.6 > 0.25 > leaks(apart)["neighbour"]
    assert "No groups" in mixed.notes[0] and not apart.notes


@pytest.mark.parametrize("share", [0.005, 0.6])
def test_fill_values_do_not_flatten_the_other_dimensions(quick, share):
    filled = RAW.copy()
    filled[np.random.default_rng(0).random(400) < share, 0] = 9.97e36
    assert leaks(audit(filled, filled, private=SECRET, groups=PERSON))["linear"] > 0.98


def test_the_informed_attacker_learns_from_other_people_what_few_vectors_cannot_teach(quick):
    generator = np.random.default_rng(0)
    raw = generator.normal(size=(2800, 30))
    secret = raw[:, 0] * raw[:, 1] > 0

    def noisy(vectors):
        return vectors + generator.normal(0, 0.2, vectors.shape)

    options = {"sanitizer": noisy, "train": (raw[150:], secret[150:])}
    report = audit(raw[:150], noisy(raw[:150]), private=secret[:150], **options)
    assert report.threat_model == "informed"
    assert report.secrets[0].strongest("retrained").value < 0.4 < 0.8 < report.leak


def test_a_numeric_secret_and_sorted_rows(quick):
    order = np.argsort(RAW[:, 0])
    report = audit(RAW[order], CLEAN[order], private={"age": RAW[order, 0]}, public=RAW[order, -1])
    assert report.leak > 0.98 and "Row order" in report.warnings[0]
    assert report.utility[0].raw > 0.99 and report.utility[0].retrained < 0.1


@pytest.fixture(scope="module")
def faces():
    data = standin_vectors(300, dimensions=48)
    raw = data["embedding"][np.argsort(data["identity"], kind="stable")]
    top = np.linalg.svd(raw - raw.mean(axis=0), full_matrices=False)[2][:12]
    noise = np.random.default_rng(0).normal(size=raw.shape)
    return raw, {"copy": raw, "low rank": raw @ top.T @ top, "noisy": raw + 0.1 * noise}


@pytest.mark.parametrize("kind", ["copy", "low rank", "noisy"])
def test_the_same_rows_in_another_order_are_refused(faces, kind):
    raw, release = faces[0], faces[1][kind]
    assert check_alignment(raw, release) == []
    third = len(raw) // 3
    for moved in (
        release[::-1],
        np.roll(release, 1, axis=0),
        np.vstack([release[:third][::-1], release[third:]]),
    ):
        with pytest.raises(DripError, match="another row"):
            check_alignment(raw, moved)


def test_an_unrelated_release_gets_a_warning_and_a_rotated_one_does_not(faces):
    raw, generator = faces[0], np.random.default_rng(1)
    for release in (
        generator.normal(size=raw.shape),
        np.ones_like(raw),
        generator.permutation(raw)[:, :20],
    ):
        assert check_alignment(raw, release) == [UNRELATED]
    for width in (48, 10):
        assert check_alignment(raw, raw @ generator.normal(size=(48, width))) == []


@pytest.mark.parametrize(
    ("release", "options", "message"),
    [
        (CLEAN[1:], {}, "399 rows and the raw data 400"),
        (CLEAN, {"private": SECRET[1:]}, "399 values for 400"),
        (CLEAN, {"private": np.zeros(400)}, "only one class"),
        (CLEAN, {"private": "gender"}, "Pass the labels"),
        (CLEAN, {"groups": PERSON[1:]}, "one identity for each"),
        (CLEAN * np.nan, {}, "the release has NaN"),
    ],
)
def test_bad_input_is_named(release, options, message):
    with pytest.raises(DripError, match=message):
        audit(RAW, release, kind="vector", **{"private": SECRET, **options})


def test_auditing_and_the_default_sanitizer_need_no_tensorflow():
    script = (
        "import sys, numpy as np, drip_tf, drip_tf.auditing.closed, drip_tf.auditing.vectors\n"
        "x = np.random.default_rng(0).normal(size=(40, 6))\n"
        "drip_tf.VectorSanitizer().fit(x, private=np.arange(40) % 2, audit=False).transform(x)\n"
        "assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
