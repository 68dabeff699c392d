"""The pictures of the face experiments."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from common.results import Results
from common.stages import Facts
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from faces.presets import METHODS, NAMES

_MARKERS = "oXsDv^P*"
_SYMBOLS = {"lambda1": "λ1", "deviation": "σ"}
_PANELS_PER_LINE = 4
Curve = tuple[str, list[float]]


def trade_off(scores: Results, details: Mapping[str, Facts], note: str) -> Figure:
    """What an attacker learns and what the service keeps: each row, and each setting tried."""
    tuned = any(facts["tried"] for facts in details.values())
    figure = Figure(figsize=(12 if tuned else 8, 5.8), layout="constrained")
    panels = figure.subplots(1, 2 if tuned else 1, squeeze=False)[0]
    for row, facts in details.items():
        index = METHODS.index(row)
        style: dict[str, Any] = {"color": f"C{index}", "marker": _MARKERS[index], "markersize": 8}
        _draw_row(panels[0], scores, row, style)
        if facts["tried"]:
            _draw_settings(panels[1], facts["tried"], style)
    _label_rows(panels[0], with_paper=bool(scores.paper))
    if tuned:
        _label_settings(panels[1])
    figure.suptitle(note or "Table II on the test faces of UTKFace. Top left is best.", size=11)
    figure.legend(loc="outside lower center", ncols=4 if tuned else 3, frameon=False)
    return figure


def _label_rows(axes: Axes, *, with_paper: bool) -> None:
    axes.axvline(0.5, color="grey", linestyle=":")
    axes.axhline(0.5, color="grey", linestyle=":")
    axes.text(0.503, 0.505, "guessing", color="grey")
    axes.set(xlim=(0.47, 1.02), ylim=(0.47, 1.02))
    hollow = " Hollow marks are the paper's." if with_paper else ""
    axes.set_title(f"The rows, with 95% intervals.{hollow}", size=10)
    axes.set_xlabel("Gender accuracy of the strongest informed attacker")
    axes.set_ylabel("Age accuracy of the legacy model")


def _label_settings(axes: Axes) -> None:
    axes.margins(0.2)
    axes.set_title("Closer up: every setting that was tried", size=10)
    axes.set_xlabel("Gender accuracy of the informed small CNN, or from DRIP-Var's code")


def _draw_row(axes: Axes, scores: Results, row: str, style: dict[str, Any]) -> None:
    gender = scores.cell(row, "gender_accuracy")
    age = scores.cell(row, "age_accuracy")
    line = {"color": style["color"], "linewidth": 1}
    axes.plot(interval(scores, row, "gender_accuracy"), [age.mean, age.mean], **line)
    axes.plot([gender.mean, gender.mean], interval(scores, row, "age_accuracy"), **line)
    axes.plot(gender.mean, age.mean, label=NAMES[row], linestyle="", **style)
    if gender.paper is not None and age.paper is not None:
        axes.plot(gender.paper, age.paper, fillstyle="none", **style)


def _draw_settings(axes: Axes, tried: Sequence[Facts], style: dict[str, Any]) -> None:
    """Settings are joined where they differ in λ1 alone."""
    trials = sorted(tried, key=lambda trial: trial["settings"]["lambda1"])
    gender = [trial["test"]["gender_accuracy"] for trial in trials]
    age = [trial["test"]["age_accuracy"] for trial in trials]
    only_lambda1 = all(len(trial["settings"]) == 1 for trial in trials)
    axes.plot(gender, age, linestyle="-" if only_lambda1 else "", **style)
    for trial, point in zip(trials, zip(gender, age, strict=True), strict=True):
        settings = [f"{_SYMBOLS[key]} = {value:g}" for key, value in trial["settings"].items()]
        label = ", ".join(settings)
        axes.annotate(label, point, (7, -3), textcoords="offset points", size=8, c=style["color"])


def interval(scores: Results, row: str, metric: str) -> list[float]:
    return [scores.cell(row, f"{metric}_{end}").mean for end in ("low", "high")]


def against_steps(scores: Results, paper: Mapping[str, float], title: str) -> Figure:
    """The rows after "raw" are named by their numbers of steps."""
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    rows = scores.rows[1:]
    steps = [int(row) for row in rows]
    lines = {"gender_accuracy": "Gender, informed attacker", "age_accuracy": "Age, legacy model"}
    for index, (metric, name) in enumerate(lines.items()):
        colour = f"C{index}"
        lows, highs = np.transpose([interval(scores, row, metric) for row in rows])
        axes.vlines(steps, lows, highs, color=colour, linewidth=1)
        means = [scores.cell(row, metric).mean for row in rows]
        axes.plot(steps, means, "o-", color=colour, label=name)
        axes.axhline(scores.cell("raw", metric).mean, color=colour, ls="--", label="on raw faces")
        if paper:
            axes.axhline(paper[metric], color=colour, ls=":", label="the paper's")
    axes.axhline(0.5, color="grey", linewidth=1, label="Guessing")
    axes.set(xscale="log", xlabel="Steps", ylabel="Accuracy on test faces, with 95% intervals")
    axes.set_xticks(steps, [f"{step:,}" for step in steps], rotation=45)
    axes.minorticks_off()
    axes.set_title(title, size=10)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def attacker_curves(details: Mapping[str, Facts], note: str) -> Figure:
    """A panel per method, which shows whether its attackers had stopped learning."""
    lines = math.ceil(len(details) / _PANELS_PER_LINE)
    figure = Figure(figsize=(12, 2.4 * lines + 1), layout="constrained")
    curves: dict[str, Line2D] = {}
    for place, (row, facts) in enumerate(details.items(), start=1):
        axes = figure.add_subplot(lines, _PANELS_PER_LINE, place)
        for name, values in facts["attackers"].items():
            colour = f"C{list({**curves, name: None}).index(name)}"
            (curves[name],) = axes.plot(range(1, len(values) + 1), values, ".-", color=colour)
        axes.set(ylim=(-0.2, 1.05), xlabel="Round")
        axes.locator_params(axis="x", integer=True)
        axes.set_title(NAMES[row], size=10)
    figure.legend(curves.values(), curves, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"The attackers' leak on validation faces. {note}", size=11)
    return figure


def loss_curves(details: Mapping[str, Facts], note: str) -> Figure:
    """A line of panels per method, with each term's value during training."""
    terms = {row: _term_curves(facts["losses"]) for row, facts in details.items()}
    terms = {row: curves for row, curves in terms.items() if curves}
    columns = max(map(len, terms.values()))
    figure = Figure(figsize=(2.4 * columns, 1.7 * len(terms) + 0.6), layout="constrained")
    lines = figure.subplots(len(terms), columns, squeeze=False)
    for (row, curves), panels in zip(terms.items(), lines, strict=True):
        panels[0].set_ylabel(_wrapped(row))
        for axes, (title, values) in zip(panels, curves, strict=False):
            share_done = np.linspace(0, 1, len(values) + 1)[1:]
            axes.plot(share_done, values, color="C2")
            axes.set_title(title, size=9)
        for unused in panels[len(curves) :]:
            unused.remove()
    figure.suptitle(f"Each term's value against the share of training done. {note}", size=11)
    return figure


def gallery(pictures: Mapping[str, np.ndarray], labels: Sequence[str], note: str) -> Figure:
    """A strip of grey faces per method, under their true labels."""
    size = (0.85 * len(labels) + 1.5, 0.87 * len(pictures) + 0.7)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    strips = [np.hstack(list(faces[..., 0])) for faces in pictures.values()]
    side = len(strips[0])
    axes.imshow(np.vstack(strips), cmap="gray", vmin=0, vmax=255)
    axes.set_xticks(side * (np.arange(len(labels)) + 0.5), labels)
    axes.set_yticks(side * (np.arange(len(pictures)) + 0.5), list(map(_wrapped, pictures)))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_xlabel(f"M male, F female (private); Y young, E elder (public).\n{note}", size=9)
    return figure


def _term_curves(losses: Mapping[str, Mapping[str, list[float]]]) -> list[Curve]:
    """From the history of each of a method's games. Most methods have only one, "game"."""
    found = []
    for game, history in losses.items():
        prefix = "" if game == "game" else f"{game}: "
        found += [(prefix + term, values) for term, values in history.items() if term != "loss"]
    return found


def _wrapped(row: str) -> str:
    return textwrap.fill(NAMES[row], 18)
