import json
from dataclasses import replace

import numpy as np
import pytest

from drip_tf import AuditReport, DripError
from drip_tf.auditing.report.data import Attack, ColumnChange, Proxy, SecretAudit, Utility
from drip_tf.data.estimate import Estimate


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


def test_every_view_gives_the_same_verdict_and_the_same_rows_needed():
    report = report_of(0.0, 0.0, 0.2, records_given=4000)
    stored = report.to_dict()
    assert 16_000 <= stored["rows_needed"] == report.rows_needed() <= 20_000
    for view in (report.summary(), report.to_html()):
        assert stored["statement"] in view
        assert f"about {stored['rows_needed']:,} would do" in view
        assert f"would have left a leak of {stored['leak_if_dropped']:.2f}" in view
