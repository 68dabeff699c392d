"""The trade-off between privacy and utility: one saved and audited model for each of several λ1."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone

from drip_tf.auditing import AuditReport
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, atomic_folder, check_output
from drip_tf.sanitizers.table.fitting import FEWEST_FOR_AUDIT
from drip_tf.sanitizers.table.sanitizer import TableSanitizer, begin_fit, finish_fit
from drip_tf.sanitizers.table.search import WARM_UP_ROUNDS

LAMBDAS = (1.0, 4.0, 16.0, 64.0, 256.0)
_METRICS = {"auc": "AUC", "r2": "R²"}


def sweep(
    sanitizer: TableSanitizer,
    frame: pd.DataFrame,
    folder: PathLike,
    *,
    lambdas: Sequence[float] = LAMBDAS,
) -> dict[str, TableSanitizer]:
    """Write the models, `sweep.json` and `sweep.png` into a new folder, and return the models by file name.

    One game is trained further from each λ1 to the next, and every point is audited on the same held-out rows.
    """
    check_output(folder, folder=True)
    fitting = begin_fit(clone(sanitizer), frame)
    models = {}
    if not len(fitting.test):
        raise DripError(
            f"a sweep measures on held-out rows, and needs {FEWEST_FOR_AUDIT} rows or more with a secret."
        )
    for lambda1 in sorted(lambdas):
        for _ in range(WARM_UP_ROUNDS):
            mechanism = fitting.play(lambda1)
        model = clone(sanitizer).set_params(lambda1=lambda1, max_leak=None)
        finish_fit(model, fitting, mechanism, lambda1, [])
        models[f"lambda1-{lambda1:g}.drip"] = model
    points = [
        {"model": name, "lambda1": model.lambda1_, **_point(model.audit_)}
        for name, model in models.items()
    ]
    with atomic_folder(folder) as partial:
        for name, model in models.items():
            model.save(partial / name)
        (partial / "sweep.json").write_text(json.dumps(points, indent=1) + "\n", encoding="utf-8")
        _draw(points, partial / "sweep.png")
    return models


def _point(report: AuditReport) -> dict[str, Any]:
    changed = report.fidelity["cells_changed"]
    utility = {"metric": "Share of cells kept", "guess": None, "raw": 1.0, "legacy": 1 - changed}
    for entry in [
        entry for entry in report.utility if entry.metric in _METRICS and entry.legacy is not None
    ][:1]:
        metric = f"{_METRICS[entry.metric]} of the legacy model on {entry.task}"
        utility = {"metric": metric, "guess": entry.guess, "raw": entry.raw, "legacy": entry.legacy}
    raw_leak = max(
        before.value for secret in report.secrets if (before := secret.strongest(data="raw"))
    )
    leaks = {"leak": report.leak, "leak_interval": report.leak_interval, "raw_leak": raw_leak}
    return {**leaks, "cells_changed": changed, "utility": utility}


def _draw(points: list[dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes, utility = figure.subplots(), points[0]["utility"]
    leaks, values = [p["leak"] for p in points], [p["utility"]["legacy"] for p in points]
    axes.plot(leaks, values, color="#bbbbbb", zorder=0)
    for point, leak, value in zip(points, leaks, values, strict=True):
        low, high = point["leak_interval"]
        label = f"λ1 = {point['lambda1']:g}, {point['cells_changed']:.0%} of cells changed"
        axes.errorbar(
            leak,
            value,
            xerr=[[max(leak - low, 0)], [max(high - leak, 0)]],
            fmt="o",
            lw=0.8,
            label=label,
        )
    axes.plot(points[0]["raw_leak"], utility["raw"], "ks", label="raw rows")
    if utility["guess"] is not None:
        axes.plot(0, utility["guess"], "kx", label="guessing")
    axes.set_xlabel("Leak to a retrained attacker, on held-out rows (0 is guessing)")
    axes.set_ylabel(utility["metric"], parse_math=False)
    axes.legend(loc="lower right", title="Bars are 95% intervals")
    figure.savefig(path, dpi=130)
