"""The trade-off between privacy and utility: a saved and audited model for each of several λ1."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from sklearn.base import clone

from drip_tf.auditing.report import figures
from drip_tf.auditing.report.views import AuditReport
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, atomic_folder, check_output
from drip_tf.sanitizers.fitting import FEWEST_FOR_AUDIT
from drip_tf.sanitizers.table.sanitizer import TableSanitizer

LAMBDAS = (1.0, 4.0, 16.0, 64.0, 256.0)


def sweep(
    sanitizer: TableSanitizer,
    frame: Any,
    folder: PathLike,
    *,
    lambdas: Sequence[float] = LAMBDAS,
) -> dict[str, TableSanitizer]:
    """Write the models, `sweep.json` and `sweep.png` into a new folder. Return the models by name.

    All points share one training, and are audited on the same held-out rows.
    """
    check_output(folder, folder=True)
    fitting = clone(sanitizer)._begin_fit(frame)
    models = {}
    if not len(fitting.audited):
        raise DripError(
            f"a sweep measures on held-out rows, "
            f"and needs {FEWEST_FOR_AUDIT} rows or more with a secret."
        )
    for lambda1 in sorted(lambdas):
        model = clone(sanitizer).set_params(lambda1=lambda1, max_leak=None)
        model._audit_and_adopt(fitting, fitting.fit(lambda1))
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
    return {
        "leak": report.leak,
        "leak_interval": report.leak_interval,
        "raw_leak": report.raw_leak,
        "cells_changed": report.fidelity["cells_changed"],
        "utility": _utility(report),
    }


def _utility(report: AuditReport) -> dict[str, Any]:
    """The service's score, or without a service the share of cells kept."""
    entry = report.service_score
    if entry is not None and entry.legacy is not None:
        metric = f"{figures.label(entry.metric)} of the legacy model on {entry.task}"
        return {"metric": metric, "guess": entry.guess, "raw": entry.raw, "legacy": entry.legacy}
    kept = 1 - report.fidelity["cells_changed"]
    return {"metric": "Share of cells kept", "guess": None, "raw": 1.0, "legacy": kept}


def _draw(points: list[dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    utility = points[0]["utility"]
    leaks = [point["leak"] for point in points]
    values = [point["utility"]["legacy"] for point in points]
    axes.plot(leaks, values, color="#bbbbbb", zorder=0)
    for point, leak, value in zip(points, leaks, values, strict=True):
        low, high = point["leak_interval"]
        reach = [[max(leak - low, 0)], [max(high - leak, 0)]]
        label = f"λ1 = {point['lambda1']:g}, {point['cells_changed']:.0%} of cells changed"
        axes.errorbar(leak, value, xerr=reach, fmt="o", lw=0.8, label=label)
    axes.plot(points[0]["raw_leak"], utility["raw"], "ks", label="raw rows")
    if utility["guess"] is not None:
        axes.plot(0, utility["guess"], "kx", label="guessing")
    axes.set_xlabel("Leak to an informed attacker, on held-out rows (0 is guessing)")
    axes.set_ylabel(utility["metric"], parse_math=False)
    axes.legend(loc="lower right", title="Bars are 95% intervals")
    figure.savefig(path, dpi=130)
