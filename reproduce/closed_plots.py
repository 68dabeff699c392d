"""The figures of closed_tables.py."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

COLOURS = {"baseline": "#555555", "projection": "#0072b2", "mmd": "#e69f00", "drip-tuned": "#009e73"}


def roc_figure(curves: dict[str, tuple[np.ndarray, np.ndarray]], about: str) -> Figure:
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    for name, (false_accepts, true_accepts) in curves.items():
        axes.plot(false_accepts, true_accepts, color=COLOURS[name], label=name, lw=2)
    axes.plot(false_accepts, false_accepts, ":", color="black", label="guessing")
    axes.axvline(1e-3, color="#bbbbbb", lw=1, zorder=0)
    axes.set(xscale="log", xlim=(1e-5, 1), ylim=(0, 1.01), xlabel="False accepts", ylabel="True accepts")
    axes.set_title("Verification by cosine similarity, both sides sanitized")
    axes.legend(loc="center right", frameon=False, bbox_to_anchor=(0.85, 0.5))
    return _finished(figure, about)


def rank_figure(curves: dict[str, list[dict[str, Any]]], about: str) -> Figure:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    closed, retrained = figure.subplots(1, 2, sharey=True)
    for name, points in curves.items():
        utility, accepts, kept = ([point[key] for point in points] for key in ("utility", "true_accepts", "privacy"))
        for axes, x, y in ((closed, utility, kept), (retrained, accepts, [1 - point["leak"] for point in points])):
            axes.plot(x, y, "o-", color=COLOURS[name], label=name, ms=4)
            _name_ranks(axes, x, y, [point["rank"] for point in points], COLOURS[name], above=name == "drip-tuned")
    closed.set(title="Closed: the SVM trained on raw vectors", xlabel="Utility metric (verification AUC)")
    closed.set(ylabel="Privacy metric (1 is guessing)", ylim=(-0.08, 1.08))
    retrained.set(
        title="Retrained: linear and kernel attackers", xlabel="True accepts at 0.1% false", ylabel="1 − leak"
    )
    closed.legend(title="Numbers are ranks", frameon=False, loc="center left")
    return _finished(figure, about)


def _name_ranks(axes: Any, x: list[float], y: list[float], ranks: list[int], colour: str, *, above: bool) -> None:
    """Skip a label that would lie on the one before."""
    last = (np.inf, np.inf)
    for across, up, rank in zip(x, y, ranks, strict=True):
        if abs(across - last[0]) > 0.04 * np.ptp(axes.get_xlim()) + 0.002 or abs(up - last[1]) > 0.06:
            style = {"textcoords": "offset points", "color": colour, "size": 8, "ha": "center"}
            axes.annotate(str(rank), (across, up), (4, 5) if above else (-6, -12), **style)
            last = (across, up)


def _finished(figure: Figure, about: str) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(about, size=8, color="#555555", parse_math=False)
    return figure
