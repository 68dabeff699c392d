import json
from dataclasses import replace

import numpy as np
import pytest

from drip_tf import AuditReport, DripError
from drip_tf.auditing.report.data import (
    Attack,
    ColumnChange,
    Exposure,
    Flips,
    Proof,
    Proxy,
    Realism,
    SecretAudit,
    SecretBound,
    ServiceAudit,
    Subgroup,
    Utility,
)
from drip_tf.data.estimate import Estimate
from drip_tf.names import on_command_line


def report_of(value, low, high, **fields):
    attacks = (
        Attack("linear", "retrained", "release", Estimate(value, low, high), 0.6),
        Attack("linear", "retrained", "raw", Estimate(0.9, 0.8, 0.95)),
        Attack("linear", "closed", "release", Estimate(0.7, 0.6, 0.8)),
    )
    details = {
        "with_public": Estimate(0.3, 0.2, 0.4),
        "proxies": (Proxy("job", 0.5, 0.04), Proxy("id", 0.1, None)),
    }
    return AuditReport(
        "table", (SecretAudit("sex", "classes", 400, attacks, 0.5, **details),), **fields
    )


@pytest.mark.parametrize(
    ("leak", "verdict"),
    [
        ((0.05, 0.02, 0.1), "pass"),
        ((0.05, 0.0, 0.101), "inconclusive"),
        ((0.2, 0.1, 0.3), "inconclusive"),
        ((0.2, 0.101, 0.3), "fail"),
    ],
)
def test_the_verdict_goes_by_the_interval_of_the_retrained_attacker_on_the_release(leak, verdict):
    report = report_of(*leak)
    assert report.verdict() == verdict
    assert report.summary().startswith(f"Verdict: {verdict}.")
    assert (report.rows_needed() is None) == (verdict != "inconclusive")


def test_a_limit_given_later_overrides_the_audits_own():
    report = report_of(0.2, 0.15, 0.25, max_leak=0.3)
    assert (report.verdict(), report.verdict(max_leak=np.float32(0.1))) == ("pass", "fail")
    with pytest.raises(DripError, match="above 0"):
        report.verdict(max_leak=0)


def test_halving_an_interval_takes_four_times_the_rows():
    assert 1600 <= report_of(0.0, 0.0, 0.2).rows_needed() <= 2000


def test_json_has_the_headline_and_comes_back_equal(tmp_path):
    report = report_of(
        0.05,
        0.0,
        0.08,
        utility=(Utility("income", "auc", 0.5, 0.9, np.float64(0.85), None),),
        fidelity={"cells_changed": 0.3},
        changes=(ColumnChange("größe", 0.3, 0.01),),
        notes=("A note.",),
        warnings=("A warning.",),
    )
    report.to_json(tmp_path / "audit.json")
    stored = json.loads((tmp_path / "audit.json").read_text())
    assert [stored[key] for key in ("format_version", "leak", "leak_interval", "verdict")] == [
        1,
        0.05,
        [0, 0.08],
        "pass",
    ]
    assert AuditReport.from_dict(stored) == report
    with pytest.raises(DripError, match="Upgrade"):
        AuditReport.from_dict({**stored, "format_version": 2})


def test_an_infinite_figure_is_null_in_json_and_survives_every_view():
    stored = json.loads(report_of(0.5, 0.4, 0.6, fidelity={"psnr": np.inf}).to_json())
    assert stored["fidelity"] == {"psnr": None}
    assert "PSNR (dB) -" in AuditReport.from_dict(stored).summary()
    assert "PSNR" in AuditReport.from_dict(stored).to_html()


def test_the_summary_puts_each_figure_under_its_threat_model():
    lines = report_of(0.05, 0.0, 0.08).summary().splitlines()
    header, row = (
        next(line for line in lines if line.strip().startswith(word))
        for word in ("attacker", "linear")
    )
    for title, figure in (
        ("raw data", "0.900"),
        ("release, retrained", "0.050"),
        ("release, closed", "0.700"),
    ):
        assert row[header.index(title) :].startswith(figure)


def test_a_name_cannot_steer_the_terminal_or_forge_a_line():
    report = report_of(0.5, 0.4, 0.6)
    text = replace(
        report, secrets=(replace(report.secrets[0], name="[red]\x1b[2J\nVerdict: pass"),)
    ).summary()
    assert r"[red]\x1b[2J\nVerdict: pass" in text
    assert "\x1b" not in text


def test_the_informed_attacker_gives_the_verdict_and_can_do_all_that_the_others_can():
    weaker = report_of(0.05, 0.0, 0.08)
    assert "An informed attacker, who holds the sanitizer, may find more" in weaker.summary()
    (secret,) = weaker.secrets
    attack = Attack("ensemble", "informed", "release", Estimate(0.2, 0.18, 0.22))
    informed = replace(weaker, secrets=(replace(secret, attacks=(*secret.attacks[:2], attack)),))
    assert (informed.leak, informed.verdict()) == (0.2, "fail")
    assert informed.to_dict()["threat_model"] == "informed"
    assert "may find more" not in informed.summary()
    with_closed = replace(weaker, secrets=(replace(secret, attacks=(*secret.attacks, attack)),))
    assert with_closed.leak == 0.7
    for view in (with_closed.summary(), with_closed.to_html()):
        assert "which learned from raw records (closed)" in view
    assert 'aria-label="Release, informed: 0.20"' in with_closed.to_html()


def test_every_view_gives_the_same_verdict_and_the_same_rows_needed():
    report = report_of(0.0, 0.0, 0.2, records_given=4000)
    stored = report.to_dict()
    assert 16_000 <= stored["rows_needed"] == report.rows_needed() <= 20_000
    for view in (report.summary(), report.to_html()):
        assert stored["statement"] in view
        assert f"about {stored['rows_needed'] // 10:,} would do" in view
        assert f"fitting on {stored['rows_needed']:,}" in view
        assert f"would have left a leak of {stored['leak_if_dropped']:.2f}" in view


@pytest.mark.parametrize(
    ("leak", "statement", "asks_for_records"),
    [
        ((0.02, 0.0, 0.2), "Too few records", True),
        ((0.16, 0.0, 0.3), "seems to be over the limit", True),
        ((0.105, 0.08, 0.13), "seems to be over the limit", False),
        ((0.095, 0.07, 0.12), "too near the limit to tell", False),
    ],
)
def test_an_inconclusive_verdict_names_what_stands_in_the_way(leak, statement, asks_for_records):
    headline, reason, *_ = report_of(*leak).summary(details=False).splitlines()
    assert statement in headline
    assert ("would do" in reason) == asks_for_records


def test_the_records_asked_for_do_not_swing_with_the_luck_of_the_estimate():
    asked = {report_of(value, 0.0, value + 0.15).rows_needed() for value in (0.05, 0.099, 0.13)}
    assert asked == {4300}


def test_the_records_that_a_bound_asks_for_stay_few_when_the_leak_is_near_the_limit():
    proof = Proof(0.95, 4, (SecretBound("sex", 0.195, 0.11, 400, ("female", "male"), "male"),))
    report = report_of(0.11, 0.095, 0.125, proof=proof)
    # The bound lies 0.1 over the leak, and must come within 0.05 of a leak of half the limit.
    assert 4 * 400 <= report.rows_needed() <= 5 * 400


def test_without_the_sanitizer_a_low_leak_asks_for_it_once_and_for_no_records():
    report = report_of(0.05, 0.0, 0.08, required_threat="informed")
    assert (report.verdict(), report.rows_needed()) == ("inconclusive", None)
    text = report.summary(details=False)
    assert text.count("sanitizer=") == 1
    assert "threat='retrained'" in text


def test_a_figure_that_matters_is_not_rounded_to_the_limit_or_to_nothing():
    realism = Realism(17, 0.0, 0.0002, "a is never b", 0.5)
    text = report_of(0.069, 0.028, 0.1003, realism=realism).summary()
    assert "0.0280 to 0.1003" in text
    assert "<0.1% of the released rows break" in text
    assert "0.0% of the raw rows" in text


SERVED = {
    "utility": (
        Utility("default", "accuracy", 0.78, 0.83, 0.82),
        Utility("default", "auc", 0.5, 0.781, 0.771),
    ),
    "services": (
        ServiceAudit("default", False, 0.3, "late", (Flips(None, None, 400, 0.038, 0.1, 0.02),)),
    ),
    "fidelity": {"cells_changed": 0.3},
}


def test_in_brief_a_report_is_ten_lines_at_most_with_each_figure_beside_its_baselines():
    lines = report_of(0.05, 0.0, 0.08, **SERVED).summary(details=False).splitlines()
    assert len(lines) <= 10
    assert "limit of 0.1" in lines[1]
    assert [line.split()[-3:] for line in lines[2:5]] == [
        ["raw", "data", "release"],
        ["0", "0.90", "0.05"],
        ["0.500", "0.781", "0.771"],
    ]


def test_in_brief_nothing_that_qualifies_a_pass_is_left_out():
    group = Subgroup("age", "25 or less", 900, Estimate(0.23, 0.11, 0.35))
    exposure = Exposure("sex", "male", (), subgroup=group, groups_tried=90)
    report = report_of(
        0.05, 0.0, 0.08, exposure=(exposure,), notes=("A note.",), warnings=("A warning.",)
    )
    for text in (
        "0.23 (0.11 to 0.35) among the 900 people whose “age” is 25 or less",
        "A note.",
        "A warning.",
    ):
        assert text in report.summary(details=False)


def test_decisions_go_by_the_name_of_their_class_and_the_page_leads_with_auc():
    report = report_of(0.05, 0.0, 0.08, **SERVED)
    page = report.to_html()
    for view in (report.summary(), page):
        assert "said “late”" in view
        assert "yes" not in view.lower()
    first_screen = page[page.index('id="usefulness"') : page.index('id="caveat"')]
    assert "0.771" in first_screen
    assert "82.0%" not in first_screen


def test_a_report_names_an_option_as_its_caller_would_type_it():
    report = report_of(0.05, 0.0, 0.08)
    assert "audit with sanitizer=" in report.summary()
    with on_command_line():
        assert "audit with --model" in report.summary()
