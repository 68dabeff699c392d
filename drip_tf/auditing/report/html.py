"""A report as one page: no script, no network, and plots in inline SVG."""

from dataclasses import replace
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

import drip_tf
from drip_tf.auditing.report import wording
from drip_tf.auditing.report.data import AuditReport, Proxy, SecretAudit, Utility

_MOST_PROXIES = 10
_OPEN_CHANGES = 20
_PLAINEST_METRICS = ("accuracy", "true_accepts", "r2", "auc")
_SCALES = {
    "accuracy": "Share of right answers",
    "true_accepts": "Share of same-person pairs recognised, at one false match in 1,000",
    "r2": "Share of the variation explained (R²)",
    "auc": "How well it ranks (AUC, where 1 is perfect)",
}


def page(report: AuditReport) -> str:
    folder = files("drip_tf.auditing.report") / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"figure": wording.figure, "label": wording.label, "percent": _percent}
    return environment.get_template("report.html").render(
        report=report,
        wording=wording,
        version=drip_tf.__version__,
        headline=_headline(report),
        in_pairs=_in_pairs,
        tasks=_plainest(report.utility),
        scales=_SCALES,
        proxies=_proxies,
        changes=sorted(report.changes, key=lambda change: -change.changed),
        open_changes=_OPEN_CHANGES,
    )


def _finalize(value: Any) -> Any:
    return (
        wording.printable(value)
        if isinstance(value, str) and not isinstance(value, Markup)
        else value
    )


def _percent(share: float) -> str:
    """A place on an axis from 0 to 1."""
    return f"{min(max(share, 0), 1):.2%}"


def _headline(report: AuditReport) -> str:
    verdict = report.verdict()
    names = [
        f"“{s.name}”" for s in report.secrets if replace(report, secrets=(s,)).verdict() == verdict
    ]
    joined = f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
    if verdict == "fail":
        return f"{joined} can still be inferred from this release"
    if verdict == "inconclusive":
        return f"Too few records to show that {joined} {'stay' if len(names) > 1 else 'stays'} within the limit"
    doubt = ", but read the warning below" if report.warnings else ""
    return f"What this release gives away about {joined} is within the limit{doubt}"


def _in_pairs(secret: SecretAudit) -> str:
    """A leak in words that need no statistics. For classes it is 2·AUC − 1, and AUC is a share of pairs."""
    raw = secret.strongest("retrained", "raw")
    if secret.kind == "number":
        before = f", against {raw.value:.2f} on the raw data" if raw else ""
        return f"The best attacker's ranking of people agrees with the true one at {secret.leak.value:.2f}{before}."
    before = f" On the raw data it is {50 + 50 * raw.value:.0f}." if raw else ""
    return (
        "Shown one person from a group and one from outside it, the best attacker tells which is which "
        f"{50 + 50 * secret.leak.value:.0f} times in 100.{before} A coin toss gets 50."
    )


def _plainest(utility: tuple[Utility, ...]) -> list[Utility]:
    """For each task, the one metric that is easiest to explain."""
    chosen: dict[str, Utility] = {}
    for metric in _PLAINEST_METRICS:
        for entry in utility:
            if entry.metric == metric:
                chosen.setdefault(entry.task, entry)
    return list(chosen.values())


def _proxies(secret: SecretAudit) -> list[Proxy]:
    """The columns that leak most now, and among the rest those that leaked most before."""
    now = wording.leaking(secret, _MOST_PROXIES // 2)
    before = sorted(
        (proxy for proxy in secret.proxies if proxy not in now),
        key=lambda proxy: -(proxy.before or 0),
    )
    return [*now, *before][:_MOST_PROXIES]
