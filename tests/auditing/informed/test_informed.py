"""The attacker who holds the sanitizer, against sanitizers whose leak is known."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from drip_tf import AuditReport, DripError, audit
from drip_tf.auditing.informed.ensemble import Ensemble
from drip_tf.auditing.informed.oracle import SanitizerOracle
from drip_tf.auditing.tables.audit import TableJudge
from drip_tf.auditing.tables.inputs import AuditedTable
from drip_tf.auditing.training_records import Training
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label

pytestmark = pytest.mark.slow

INPUTS = list("abcdef")


def table(rows, seed):
    """The secret is whether a, b and c have an odd number of ones: no pair of them tells."""
    bits = np.random.default_rng(seed).integers(2, size=(rows, len(INPUTS)))
    return pd.DataFrame(bits, columns=INPUTS).assign(secret=bits[:, :3].sum(axis=1) % 2)


def flipping(chance, seed=0):
    """Its leak is (1 − 2·chance)³."""
    generator = np.random.default_rng(seed)
    return lambda rows: rows[INPUTS] ^ (generator.random((len(rows), len(INPUTS))) < chance)


def judge(rows, known, private, **options):
    data = Dataset.of(rows, [Label.of(rows[private], private)])
    return TableJudge(*map(data.take, np.split(np.arange(len(rows)), [known])), **options)


@pytest.fixture(scope="module")
def report():
    raw = table(500, 0)
    sanitizer = flipping(0.18)
    return audit(raw, sanitizer(raw), private="secret", sanitizer=sanitizer, train=table(2500, 1))


def test_many_releases_find_the_true_leak_that_one_release_misses(report):
    assert report.leak == pytest.approx(0.64**3, abs=0.04)
    assert (report.threat_model, report.verdict()) == ("informed", "fail")
    assert report.secrets[0].strongest("retrained").value < report.leak - 0.05
    assert report.secrets[0].rows == 500


def test_the_report_says_what_was_audited_and_comes_back_whole_from_json(report):
    provenance = report.provenance
    assert set(provenance.sha256) == {"raw", "release", "training"}
    assert {len(digest) for digest in provenance.sha256.values()} == {
        hashlib.sha256().digest_size * 2
    }
    for view in (report.summary(), report.to_html()):
        assert provenance.sha256["raw"] in view
        assert provenance.date in view
    assert AuditReport.from_dict(json.loads(report.to_json())) == report


def test_without_training_records_the_audited_ones_teach_fold_by_fold():
    raw = table(500, 0)
    sanitizer = flipping(0.18)
    report = audit(raw, sanitizer(raw), private="secret", sanitizer=sanitizer)
    assert report.leak == pytest.approx(0.64**3, abs=0.05)
    assert "train=" in report.notes[0]


def test_a_sanitizer_that_reads_the_secret_cannot_mislead_the_soft_labels():
    """The raw x rises with the secret, and so does the released one. The released y falls."""
    generator = np.random.default_rng(0)
    secret = generator.integers(2, size=4000)
    rows = pd.DataFrame({"x": generator.normal(secret, 1), "secret": secret})

    def sanitizer(rows):
        shift = generator.normal(0.6 * rows.secret, 1)
        return pd.DataFrame({"x": rows.x - rows.secret, "y": -shift})

    leak = judge(rows, 3000, "secret")(sanitizer)
    assert leak.value == pytest.approx(2 * norm.cdf(0.6 / 2**0.5) - 1, abs=0.04)


def test_the_judge_scores_the_bands_of_a_number():
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({"age": generator.uniform(20, 80, 900)})
    rows["distance"] = np.abs(rows.age - 50)
    assert judge(rows, 600, "age")(lambda rows: rows[["distance"]]).value > 0.9


def test_a_function_with_a_fixed_seed_still_gives_each_release_its_own_noise():
    def sanitizer(rows):
        return rows + np.random.default_rng(0).normal(size=rows.shape)

    holder = SanitizerOracle(
        sanitizer, np.arange(100.0)[:, None] * 100, lambda release: release, seed=0
    )
    first, second = holder.release(np.tile(np.arange(100), 2)).reshape(2, 100)
    assert holder.is_random
    assert np.abs(first - np.arange(100) * 100).max() < 5
    assert np.mean(first != second) > 0.9


def test_a_release_of_another_sanitizer_is_warned_of_and_judged_as_it_is():
    raw = table(300, 0)
    options = {"sanitizer": flipping(0.5), "train": table(2500, 1)}
    report = audit(raw, raw[INPUTS], private="secret", **options)
    assert report.leak > 0.9
    assert "does not look like one of this sanitizer's" in report.warnings[0]


@pytest.fixture
def rows():
    return table(200, 0).assign(a=np.arange(200) / 7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda rows: {"train": rows}, "Give that too"),
        (lambda rows: {"sanitizer": "model.drip"}, "drip_tf.load"),
        (lambda rows: {"sanitizer": lambda part: part[:5]}, "each record that it is given"),
        (lambda rows: {"sanitizer": abs, "train": rows}, "among the training records too"),
        (lambda rows: {"sanitizer": abs, "train": rows.drop(columns="b")}, "lacks columns"),
        (lambda rows: {"sanitizer": abs, "train": rows[INPUTS] + 1}, "lacks secret"),
        (lambda rows: {"sanitizer": abs, "train": (rows[::-1], rows.secret)}, "another order"),
        (lambda rows: {"sanitizer": abs, "train": rows + 5}, "no training record has the class"),
    ],
)
def test_what_would_weaken_the_attacker_is_refused(rows, options, message):
    with pytest.raises(DripError, match=message):
        audit(rows, rows[INPUTS], private="secret", **options(rows))


@pytest.mark.usefixtures("in_haste")
def test_training_rows_of_audited_people_are_left_out():
    generator = np.random.default_rng(0)
    person = np.tile(np.arange(120), 3)
    secret = generator.integers(2, size=120)[person]
    visits = pd.DataFrame(
        {"person": person, "secret": secret, "x": generator.normal(size=120)[person]}
    )
    raw = visits[:120][:80]
    options = {"sanitizer": lambda rows: rows[["x"]], "train": visits[120:], "groups": raw.person}
    report = audit(raw, raw[["x"]], private="secret", **options)
    assert "160 training records are of audited people" in report.notes[0]
    assert report.leak_interval[0] == 0


def test_an_attacker_that_is_still_rising_under_the_limit_plays_a_last_round(monkeypatch):
    scores = iter([0.02, 0.04, 0.06, 0.08])
    settle = Ensemble.settle
    monkeypatch.setattr(Ensemble, "settle", lambda self: 0 * settle(self) + next(scores))
    rows = table(90, 0)
    judge(rows, 60, "secret", rounds=None)(flipping(0.2))
    assert next(scores, None) is None


def test_copies_of_a_person_do_not_share_noise_though_the_sanitizer_would_let_them():
    generator = np.random.default_rng(0)

    def by_person(rows):
        return rows + generator.normal(size=50)[rows.astype(int)]

    holder = SanitizerOracle(
        by_person, np.arange(50.0)[:, None], lambda release: release, 0, own=True
    )
    first, second = holder.release(np.tile(np.arange(50), 2)).reshape(2, 50)
    assert (first != second).all()


def test_the_sanitizer_gets_training_labels_that_came_apart_and_an_index_without_repeats(rows):
    train = table(100, 1).assign(a=np.arange(100) + 0.01)
    training = Training(train[INPUTS], train.secret)
    given = AuditedTable.of(
        rows, training, private="secret", public=None, groups=None, seed=0
    ).given
    assert given.secret.tolist() == [*rows.secret, *train.secret]
    assert given.index.is_unique


def test_the_attacker_pools_a_persons_releases():
    """Nine releases with a shift of 0.3 tell as much as one with a shift of 0.9."""
    generator = np.random.default_rng(0)
    person = np.repeat(np.arange(900), 9)
    rows = pd.DataFrame({"secret": person % 2, "x": 0.3 * (person % 2)})
    data = Dataset.of(rows, [Label.of(rows["secret"], "secret")], people=person)
    known, unseen = map(data.take, np.split(np.arange(len(rows)), [4500]))
    leak = TableJudge(known, unseen, rounds=1)(
        lambda rows: rows[["x"]] + generator.normal(size=(len(rows), 1))
    )
    assert leak.value == pytest.approx(2 * norm.cdf(0.9 / 2**0.5) - 1, abs=0.05)
