"""The figures of closed_tables.py."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

Mark = tuple[float, float, int, str]  # a point, its rank and its method
COLOURS = {
    "baseline": "#555555",
    "projection": "#0072b2",
    "mmd": "#e69f00",
    "drip-tuned": "#009e73",
}


def roc_figure(curves: dict[str, tuple[np.ndarray, np.ndarray]], about: str) -> Figure:
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    for name, (false_accepts, true_accepts) in curves.items():
        axes.plot(false_accepts, true_accepts, color=COLOURS[name], label=name, lw=2)
    axes.plot(false_accepts, false_accepts, ":", color="black", label="guessing")
    axes.axvline(1e-3, color="#bbbbbb", lw=1, zorder=0)
    axes.set(
        xscale="log", xlim=(1e-5, 1), ylim=(0, 1.01), xlabel="False accepts", ylabel="True accepts"
    )
    axes.set_title("Verification by cosine similarity, both sides sanitized")
    axes.legend(loc="center right", frameon=False, bbox_to_anchor=(0.85, 0.5))
    return _finished(figure, about)


def rank_figure(curves: dict[str, list[dict[str, Any]]], about: str) -> Figure:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    closed, retrained = figure.subplots(1, 2, sharey=True)
    marks: dict[Any, list[Mark]] = {closed: [], retrained: []}
    for name, points in curves.items():
        utility, accepts, kept = (
            [point[key] for point in points] for key in ("utility", "true_accepts", "privacy")
        )
        for axes, x, y in (
            (closed, utility, kept),
            (retrained, accepts, [1 - point["leak"] for point in points]),
        ):
            axes.plot(x, y, "o-", color=COLOURS[name], label=name, ms=4)
            marks[axes] += [
                (across, up, point["rank"], name)
                for across, up, point in zip(x, y, points, strict=True)
            ]
    for axes, found in marks.items():
        _name_ranks(axes, found)
    closed.set(
        title="Closed: the SVM trained on raw vectors", xlabel="Utility metric (verification AUC)"
    )
    closed.set(ylabel="Privacy metric (1 is guessing)", ylim=(-0.08, 1.08))
    retrained.set(
        title="Retrained: linear and kernel attackers",
        xlabel="True accepts at 0.1% false",
        ylabel="1 − leak",
    )
    closed.legend(title="Numbers are ranks", frameon=False, loc="center left")
    return _finished(figure, about)


def _name_ranks(axes: Any, marks: list[Mark]) -> None:
    """Skip a label that would lie on an earlier one."""
    placed: list[tuple[float, float]] = []
    for across, up, rank, name in marks:
        if all(
            abs(across - x) > 0.05 * np.ptp(axes.get_xlim()) or abs(up - y) > 0.08
            for x, y in placed
        ):
            axes.annotate(
                str(rank),
                (across, up),
                (4, 4),
                textcoords="offset points",
                color=COLOURS[name],
                size=8,
            )
            placed.append((across, up))


def _finished(figure: Figure, about: str) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(about, size=8, color="#555555", parse_math=False)
    return figure
