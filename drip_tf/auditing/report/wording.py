"""The sentences and labels that the text and HTML views of a report share."""

import math
import unicodedata

from drip_tf.auditing.leak import Estimate
from drip_tf.auditing.report.data import AuditReport, Proxy, SecretAudit

SUBJECTS = {"table": "a table", "image": "images", "vector": "embeddings"}
THREAT_MODELS = {
    "retrained": "The attacker has the sanitizer and labelled data, and trains on sanitized records.",
    "closed": "The attacker has only models that were trained on raw data.",
}
CAVEAT = (
    "An audit is evidence against these attackers. It is not differential privacy, "
    "and a record that is released twice leaks more."
)
_LABELS = {
    "auc": "AUC",
    "r2": "R²",
    "mae": "mean absolute error",
    "true_accepts": "true accepts at 0.1% false",
    "psnr": "PSNR (dB)",
    "cosine": "cosine with the raw vector",
    "marginal_distance": "mean distance of the marginals",
    "match_rate": "images nearest to their own raw one",
    "frechet": "Fréchet distance",
    "frechet_distance": "Fréchet distance",
}
_SHARES = ("accuracy", "balanced_accuracy", "true_accepts", "cells_changed", "match_rate")
_TURNS_TEXT = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def printable(text: object) -> str:
    """Spell out the characters in a user's name that would steer a terminal, or reverse the text around them."""
    return "".join(
        c.encode("unicode_escape").decode()
        if unicodedata.category(c) in ("Cc", "Cs") or c in _TURNS_TEXT
        else c
        for c in str(text)
    )


def label(metric: str) -> str:
    return _LABELS.get(metric, metric.replace("_", " "))


def figure(value: float | None, metric: str = "") -> str:
    if value is None or not math.isfinite(value):
        return "-"
    if metric in _SHARES:
        return f"{value:.1%}"
    if 0 < abs(value) < 0.01 and metric == "mae":
        return f"{value:.2g}"
    return f"{value:,.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"


def interval(leak: Estimate | None) -> str:
    return "-" if leak is None else str(leak)


def by_attacker(secret: SecretAudit) -> dict[str, list[Estimate | None]]:
    """Each attacker's leak on raw data, and on the release when retrained and when closed."""
    found = {
        (attack.attacker, attack.threat_model, attack.data): attack.leak
        for attack in secret.attacks
    }
    views = (("retrained", "raw"), ("retrained", "release"), ("closed", "release"))
    return {
        attack.attacker: [found.get((attack.attacker, *view)) for view in views]
        for attack in secret.attacks
    }


def leaking(secret: SecretAudit, most: int) -> list[Proxy]:
    """The released columns that leak most."""
    return sorted(
        (proxy for proxy in secret.proxies if proxy.after), key=lambda proxy: -(proxy.after or 0)
    )[:most]


def reason(report: AuditReport) -> str:
    """Why the verdict is what it is."""
    (low, high), limit, verdict = report.leak_interval, report.limit(), report.verdict()
    # Enough digits that a figure just over the limit does not read as equal to it.
    digits = 3 if min(abs(low - limit), abs(high - limit), abs(report.leak - limit)) < 0.005 else 2
    found = (
        f"The leak is {report.leak:.{digits}f} (95% interval {low:.{digits}f} to {high:.{digits}f})"
    )
    if verdict != "inconclusive":
        return f"{found}, {'under' if verdict == 'pass' else 'over'} the limit of {limit:g}."
    rows = max(report.secrets, key=lambda secret: secret.leak.high).rows
    return (
        f"{found}, which could lie on either side of the limit of {limit:g}. "
        f"{rows:,} records are too few to tell; about {report.rows_needed():,} would do."
    )
