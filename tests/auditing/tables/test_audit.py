import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp, norm
from sklearn.neighbors import KNeighborsClassifier

from drip_tf import DripError, DripWarning, audit
from drip_tf.auditing.report.data import RETRAINED
from drip_tf.auditing.tables.audit import audit_held_out
from drip_tf.auditing.tables.changes import change
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label

pytestmark = pytest.mark.slow

HEIGHT_LEAK = 2 * norm.cdf(2**0.5) - 1


def held_out(rows, known, release, private, public=()):
    """Attackers learn from the first `known` rows, and are scored on the others."""
    labels = ([Label.of(rows[name], name) for name in names] for names in ([private], public))
    data = Dataset.of(rows.assign(row=rows.index), *labels)
    parts = np.split(np.arange(len(rows)), [known])
    return audit_held_out(*map(data.take, parts), release)


@pytest.fixture(scope="module")
def report(people, release):
    shouted = release.rename(columns=str.upper).assign(HOME=release.home.str.upper())
    return audit(
        people,
        shouted,
        private=" Sex",
        public="approved",
        attackers={"nearest": KNeighborsClassifier()},
    )


def test_the_leak_before_is_the_planted_one_and_none_is_left(report):
    (sex,) = report.secrets
    assert sex.strongest("retrained", "raw").value == pytest.approx(HEIGHT_LEAK, abs=0.06)
    assert sex.leak.low == sex.strongest("closed", "release").low == 0
    assert report.verdict() == "inconclusive"
    assert not report.warnings


def test_every_attacker_is_scored_under_both_threat_models(report):
    views = [("retrained", "raw"), ("retrained", "release"), ("closed", "release")]
    expected = {
        (name, *view) for name in ("linear", "boosting", "network", "nearest") for view in views
    }
    assert {(a.attacker, a.threat_model, a.data) for a in report.secrets[0].attacks} == expected


def test_utility_stands_beside_raw_data_and_guessing(report, people):
    auc, accuracy = report.utility
    assert auc.guess == 0.5
    assert accuracy.guess == people.approved.value_counts(normalize=True).max()
    assert auc.raw > 0.88
    assert [auc.legacy, auc.retrained] == pytest.approx([auc.raw] * 2, abs=0.03)


def test_columns_show_what_leaked_and_what_changed(report):
    height = next(proxy for proxy in report.secrets[0].proxies if proxy.column == "height")
    assert height.before == pytest.approx(HEIGHT_LEAK, abs=0.06)
    assert height.after < 0.2
    assert {c.column: c.changed for c in report.changes} == {"height": 1, "income": 0, "home": 0}
    assert report.fidelity["cells_changed"] == pytest.approx(1 / 3)


def test_changes_are_kolmogorov_smirnov_for_numbers_and_total_variation_for_categories(
    people, release
):
    expected = ks_2samp(people.height, release.height).statistic
    assert change("height", people.height, release.height).marginal_distance == pytest.approx(
        expected
    )
    moved = change("job", pd.Series(["a", "a", "b", None]), pd.Series(["A", "c", "c", None]))
    assert (moved.changed, moved.marginal_distance) == (0.5, 0.5)


def test_a_rescaled_column_breaks_the_legacy_model_but_not_a_retrained_one(people, release):
    r2 = audit(
        people.assign(tax=people.income / 4),
        release.assign(income=release.income / 1000),
        private="sex",
        public="tax",
    ).utility[0]
    assert r2.legacy < 0 == r2.guess
    assert min(r2.raw, r2.retrained) > 0.9


def test_the_leak_with_a_public_column_that_is_tied_to_the_secret(people, release):
    (sex,) = audit(
        people.assign(pension=people.sex == "male"), release, private="sex", public="pension"
    ).secrets
    assert sex.leak.low == 0
    assert sex.with_public.value == 1


def test_the_secret_itself_and_its_copy_are_named_and_leak_fully(people):
    raw = people.assign(title=people.sex.map({"male": "Mr", "female": "Ms"}))
    report = audit(raw, raw, private="sex", public="approved")
    assert (report.leak, report.verdict()) == (1, "fail")
    assert 'secret "sex" itself is in the release' in report.summary()
    assert 'column "title" gives "sex" away' in report.summary()
    assert report.utility[0].retrained < 0.97, (
        "the retrained model read the answer from the release"
    )


def test_a_secret_column_filled_at_random_is_no_copy(people, release):
    filled = release.assign(sex=np.random.default_rng(2).choice(["male", "female"], 400))
    report = audit(people, filled, private="sex")
    assert report.leak_interval[0] == 0
    assert not report.warnings


def test_the_worst_of_several_secrets_counts(people, release):
    report = audit(people.assign(tax=np.log(people.income)), release, private=["sex", "tax"])
    assert [(secret.kind, secret.leak.value == 1) for secret in report.secrets] == [
        ("classes", False),
        ("number", True),
    ]
    assert report.leak == 1


def test_a_sorted_table_fails_by_its_order(people, release):
    order = people.sex.argsort()
    report = audit(people.iloc[order], release.iloc[order], private="sex")
    assert (report.verdict(), report.leak) == ("fail", pytest.approx(1, abs=0.02))
    assert "in random order" in report.warnings[0]


def test_missing_secrets_are_counted_and_rare_classes_named(people, release):
    sex = (
        people.sex.mask(people.index < 40)
        .mask(people.index >= 390, "other")
        .mask(people.index >= 398, "intersex")
    )
    report = audit(people.assign(sex=sex), release, private="sex")
    assert report.secrets[0].rows == 360
    assert "missing in 40 of 400 rows" in report.summary()
    assert 'rare classes of "sex": "other" (8), and 1 unnamed' in report.summary()
    assert "intersex" not in report.to_json()


def test_a_postcode_is_looked_up():
    generator = np.random.default_rng(0)
    code = generator.integers(500, size=1500)
    raw = pd.DataFrame(
        {"postcode": [f"{n:05}" for n in code], "group": generator.integers(2, size=500)[code]}
    )
    report = held_out(raw, 1200, lambda rows: rows[["postcode"]], "group")
    attacks = report.secrets[0].attacks
    leaks = {attack.attacker: attack.leak.value for attack in attacks if attack.view == RETRAINED}
    assert leaks["lookup"] > 0.95 > leaks["linear"]


@pytest.mark.usefixtures("in_haste")
def test_groups_keep_a_person_on_one_side():
    generator = np.random.default_rng(0)
    person = generator.permutation(np.repeat(np.arange(50), 4))
    visits = pd.DataFrame(
        {"person": person, "doctor": [f"Dr {n}" for n in person], "sex": person % 2}
    )
    release = visits[["doctor"]]
    assert audit(visits, release, private="sex", groups=np.arange(200)).leak > 0.9
    assert audit(visits, release, private="sex", groups="person").leak_interval[0] == 0
    assert audit(visits, release, private="sex").leak_interval[0] == 0  # found by its name


def test_arrays_with_column_positions_are_tables(people):
    raw = np.column_stack([people.sex == "male", people.height, people.income])
    report = audit(raw, raw[:, 1:], private=0)
    assert report.kind == "table"
    assert report.leak == pytest.approx(HEIGHT_LEAK, abs=0.06)
    assert report.fidelity["cells_changed"] == 0


def test_an_unrelated_release_is_warned_of_in_python_and_in_the_report(people):
    with pytest.warns(DripWarning, match="unrelated"):
        report = audit(people, pd.DataFrame({"height": np.full(400, 170)}), private=people.sex)
    assert report.leak == 0
    assert "unrelated" in report.warnings[0]


def test_held_out_rows_alone_are_scored_and_their_draws_count_once(people):
    generator = np.random.default_rng(0)

    def unchanged(rows):
        return rows[["height", "income"]]

    def jittered(rows):
        return unchanged(rows) + generator.normal(0, 1e-3, (len(rows), 2))

    once, often = (
        held_out(people, 300, release, "sex", ["approved"]) for release in (unchanged, jittered)
    )
    assert once.secrets[0].rows == often.secrets[0].rows == 100
    assert once.leak == pytest.approx(HEIGHT_LEAK, abs=0.12)
    assert often.leak_interval == pytest.approx(once.leak_interval, abs=0.03)
    assert often.utility[0].legacy == pytest.approx(once.utility[0].legacy, abs=0.005)


def test_a_leak_in_the_training_rows_alone_is_not_a_held_out_leak(people, release):
    memorised = release.assign(height=release.height.mask(people.index < 300, people.height))
    report = held_out(people, 300, lambda rows: memorised.loc[rows["row"]], "sex")
    assert report.secrets[0].strongest("informed").low == 0


def test_rows_that_break_a_rule_are_counted_and_a_detector_sees_them(people, release):
    raw = people.assign(rent=np.where(people.home == "rent", "pays", "none"))
    honest = audit(raw, raw[["home", "rent", "income"]], private="sex").realism
    assert (honest.broken, honest.raw_broken) == (0, 0)
    assert honest.detector_auc < 0.6
    garbled = raw[["home", "rent", "income"]].assign(rent=raw.rent.mask(raw.index < 300, "pays"))
    found = audit(raw, garbled, private="sex").realism
    assert found.broken == np.mean((raw.home == "own") & (raw.index < 300))
    assert found.detector_auc > 0.62
    assert "rent" in found.most_broken


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"private": "gender"}, "Columns: height, income, home, sex, approved"),
        ({"private": []}, "needs a private column"),
        ({"private": "sex", "public": "SEX"}, "both private and public"),
        ({"private": np.arange(399) % 2}, "each of the 400 rows"),
        ({"private": "sex", "max_leak": 10}, "at most 1"),
        ({"private": "sex", "random_state": -1}, "whole number"),
        ({"private": "sex", "kind": "sound"}, "kind must be"),
        ({"private": "sex", "features": "identity"}, "no option features"),
    ],
)
def test_bad_options_name_their_cause(people, release, options, message):
    with pytest.raises(DripError, match=message):
        audit(people, release, **options)


def test_too_few_rows_and_twin_headers_are_refused(people, release):
    with pytest.raises(DripError, match="needs 20 or more"):
        audit(people[:12], release[:12], private="sex")
    with pytest.raises(DripError, match="more than one column named income"):
        audit(people, release[["income", "income"]], private="sex")


def test_the_smallest_table_is_audited_and_not_passed(people, release):
    assert (
        audit(people[:20], people[["height"]][:20], private="sex", public="approved").verdict()
        != "pass"
    )


def test_an_audit_and_its_views_never_import_tensorflow():
    script = """
import sys, numpy as np, drip_tf
raw = np.random.default_rng(0).integers(2, size=(40, 4))
report = drip_tf.audit(raw, raw[:, 1:], private=0)
report.summary(), report.to_html(), report.to_json()
sys.exit("tensorflow" in sys.modules or "keras" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
