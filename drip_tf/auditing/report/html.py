"""A report as one page: no script, no network, and plots in inline SVG."""

from typing import Any

import jinja2
from markupsafe import Markup

from drip_tf.auditing.report import figures, losses, wording
from drip_tf.auditing.report.data import RAW, Audit, Proxy, SecretAudit
from drip_tf.terminal import printable

_MOST_PROXIES = 10
_MOST_CHANGES = 25  # columns that are shown in full
_OPEN_CHANGES = 15  # of more than that, the others are folded away


def page(report: Audit) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("drip_tf.auditing.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "capital": figures.capital,
        "figure": figures.figure,
        "label": figures.label,
        "percent": _percent,
    }
    return environment.get_template("report.html").render(
        report=report,
        wording=wording,
        losses=losses,
        in_pairs=_in_pairs,
        exposed=[secret for secret in report.secrets if wording.who_is_exposed(report, secret)],
        proxies=_proxies,
        changes=sorted(report.changes, key=lambda change: -change.changed),
        open_changes=_OPEN_CHANGES if len(report.changes) > _MOST_CHANGES else _MOST_CHANGES,
    )


def _finalize(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def _percent(share: float) -> str:
    """A place on an axis from 0 to 1."""
    return f"{min(max(share, 0), 1):.2%}"


def _in_pairs(report: Audit, secret: SecretAudit) -> str:
    """A leak in words that need no statistics: an AUC is a share of pairs."""
    raw = secret.strongest(*RAW)
    if secret.kind == "number":
        before = f", against {raw.value:.2f} on the raw data" if raw else ""
        return (
            "The best attacker's ranking of people, or of who lies in some band, agrees with the "
            f"truth at {secret.leak.value:.2f}{before}."
        )
    before = f" On the raw data it is {50 + 50 * raw.value:.0f}." if raw else ""
    classes = (each.worst_class for each in report.exposure if each.secret == secret.name)
    who = next((f"who is “{name}”" for name in classes), "who is of some class")
    return (
        f"Shown one person {who} and one who is not, the best attacker tells which is "
        f"which {50 + 50 * secret.leak.value:.0f} times in 100.{before} A coin toss gets 50."
    )


def _proxies(secret: SecretAudit) -> list[Proxy]:
    """The columns that leak most now, and among the rest those that leaked most before."""
    now = wording.leaking(secret, _MOST_PROXIES // 2)
    others = [proxy for proxy in secret.proxies if proxy not in now]
    before = sorted(others, key=lambda proxy: -(proxy.before or 0))
    return [*now, *before][:_MOST_PROXIES]
