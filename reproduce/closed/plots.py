"""The pictures of the closed-environment tables."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from closed.ranks import RankCurves
from closed.report import NAMES
from closed.scoring import FALSE_ACCEPTS

_COLOURS = {
    "baseline": "#555555",
    "projection": "#0072b2",
    "mmd": "#e69f00",
    "drip-tuned": "#009e73",
}
# The room that a rank's label takes, as a share of the axes' width and in units of their height.
_LABEL_WIDTH = 0.05
_LABEL_HEIGHT = 0.08


class _Mark(NamedTuple):
    x: float
    y: float
    rank: float


def roc_figure(curves: dict[str, np.ndarray], about: str) -> Figure:
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    for name, true_accepts in curves.items():
        axes.plot(FALSE_ACCEPTS, true_accepts, color=_COLOURS[name], label=NAMES[name], lw=2)
    axes.plot(FALSE_ACCEPTS, FALSE_ACCEPTS, ":", color="black", label="guessing")
    axes.axvline(1e-3, color="#bbbbbb", lw=1, zorder=0)
    axes.set(xscale="log", xlim=(1e-5, 1), xlabel="False accepts")
    axes.set(ylim=(0, 1.01), ylabel="True accepts")
    axes.set_title("Verification by cosine similarity, both sides sanitized")
    axes.legend(loc="center right", frameon=False, bbox_to_anchor=(0.85, 0.5))
    return _finished(figure, about)


def rank_figure(curves: RankCurves, about: str) -> Figure:
    closed_marks = {}
    informed_marks = {}
    for name, points in curves.items():
        closed_marks[name] = [_Mark(p["utility"], p["privacy"], p["rank"]) for p in points]
        informed_marks[name] = [_Mark(p["true_accepts"], 1 - p["leak"], p["rank"]) for p in points]

    figure = Figure(figsize=(11, 4.8), layout="constrained")
    closed, informed = figure.subplots(1, 2, sharey=True)
    _draw_curves(closed, closed_marks)
    closed.set_title("Closed: the SVM trained on raw vectors")
    closed.set_xlabel("Utility metric (verification AUC)")
    closed.set(ylabel="Privacy metric (1 is guessing)", ylim=(-0.08, 1.08))
    closed.legend(title="Numbers are ranks", frameon=False, loc="center left")
    _draw_curves(informed, informed_marks)
    informed.set_title("Informed: linear and kernel attackers")
    informed.set(xlabel="True accepts at 0.1% false", ylabel="1 − leak")
    return _finished(figure, about)


def _draw_curves(axes: Axes, curves: dict[str, list[_Mark]]) -> None:
    """Label each mark with its rank, unless the label would lie on an earlier one."""
    for name, marks in curves.items():
        xs, ys, _ = zip(*marks, strict=True)
        axes.plot(xs, ys, "o-", color=_COLOURS[name], label=NAMES[name], ms=4)
    width = _LABEL_WIDTH * np.ptp(axes.get_xlim())
    labelled: list[_Mark] = []
    for name, marks in curves.items():
        for mark in marks:
            beside = [other for other in labelled if abs(mark.x - other.x) <= width]
            if any(abs(mark.y - other.y) <= _LABEL_HEIGHT for other in beside):
                continue
            axes.annotate(
                str(mark.rank),
                (mark.x, mark.y),
                (4, 4),
                textcoords="offset points",
                color=_COLOURS[name],
                size=8,
            )
            labelled.append(mark)


def _finished(figure: Figure, about: str) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(about, size=8, color="#555555", parse_math=False)
    return figure
