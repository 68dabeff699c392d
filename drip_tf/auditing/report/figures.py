"""How figures and names are written, in text and on the page alike."""

import math

from drip_tf.data.estimate import Estimate

_LABELS = {
    "auc": "AUC",
    "r2": "R²",
    "mae": "mean absolute error",
    "true_accepts": "true accepts at 0.1% false",
    "psnr": "PSNR (dB)",
    "cosine": "cosine with the raw vector",
    "centred_cosine": "centred cosine with the raw vector",
    "neighbours_kept": "10 nearest neighbours kept",
    "marginal_distance": "mean distance of the marginals",
    "match_rate": "images nearest to their own raw one",
    "frechet": "Fréchet distance",
    "frechet_distance": "Fréchet distance",
}
_SHARES = (
    "accuracy",
    "balanced_accuracy",
    "true_accepts",
    "cells_changed",
    "match_rate",
    "share",
    "neighbours_kept",
)


def label(metric: str) -> str:
    return _LABELS.get(metric, metric.replace("_", " "))


def figure(value: float | None, metric: str = "") -> str:
    if value is None or not math.isfinite(value):
        return "-"
    if metric in _SHARES:
        return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"
    if 0 < abs(value) < 0.01 and metric == "mae":
        return f"{value:.2g}"
    if abs(value) < 10:
        return f"{value:.3f}"
    return f"{value:.1f}" if abs(value) < 1000 else f"{value:,.0f}"


def share(value: float | None) -> str:
    return figure(value, "share")


def rounded_up(bound: float) -> str:
    """A bound that is rounded down would no longer be one."""
    return f"{math.ceil(round(bound * 1000, 9)) / 1000:.3f}"


def two_digits(count: float) -> int:
    """A count of 1 or more that is only roughly known."""
    return int(round(count, 1 - int(math.log10(count))))


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names in a text as they are."""
    return text[:1].upper() + text[1:]


def interval(leak: Estimate | None) -> str:
    return "-" if leak is None else str(leak)


def joined(names: list[str]) -> str:
    """A, B and C."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
