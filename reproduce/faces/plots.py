"""The pictures of the face experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from common.results import Results
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faces.presets import METHODS
from faces.stages import Facts

_MARKERS = "oXsDv^P*"
Curve = tuple[str, list[float]]


def trade_off(scores: Results, details: Mapping[str, Facts], note: str) -> Figure:
    """What an attacker learns and what the service keeps: each row, and each setting tried."""
    tuned = any(facts["tried"] for facts in details.values())
    figure = Figure(figsize=(12 if tuned else 9, 5), layout="constrained")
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
    figure.legend(loc="outside right center", frameon=False)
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
    axes.margins(0.15)
    axes.set_title("Closer up: every setting that was tried, with its λ1", size=10)
    axes.set_xlabel("Gender accuracy of the informed small CNN, or from DRIP-Var's code")


def _draw_row(axes: Axes, scores: Results, row: str, style: dict[str, Any]) -> None:
    gender = scores.cell(row, "gender_accuracy")
    age = scores.cell(row, "age_accuracy")
    line = {"color": style["color"], "linewidth": 1}
    axes.plot(interval(scores, row, "gender_accuracy"), [age.mean, age.mean], **line)
    axes.plot([gender.mean, gender.mean], interval(scores, row, "age_accuracy"), **line)
    axes.plot(gender.mean, age.mean, label=row, linestyle="", **style)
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
        label = f"{trial['settings']['lambda1']:g}"
        axes.annotate(label, point, (7, -2), textcoords="offset points", size=8, c=style["color"])


def interval(scores: Results, row: str, metric: str) -> list[float]:
    return [scores.cell(row, f"{metric}_{end}").mean for end in ("low", "high")]


def curves(details: Mapping[str, Facts], note: str) -> Figure:
    """A line of panels per method: the attackers' learning, and then each term during training."""
    terms = {row: _term_curves(facts["losses"]) for row, facts in details.items()}
    columns = 1 + max(map(len, terms.values()))
    figure = Figure(figsize=(2.4 * columns, 1.7 * len(terms) + 0.6), layout="constrained")
    lines = figure.subplots(len(terms), columns, squeeze=False)
    for row, (first, *others) in zip(terms, lines, strict=True):
        _draw_attackers(first, row, details[row]["attackers"])
        for axes, (title, values) in zip(others, terms[row], strict=False):
            share_done = np.linspace(0, 1, len(values) + 1)[1:]
            axes.plot(share_done, values, color="C2")
            axes.set_title(title, size=9)
        for unused in others[len(terms[row]) :]:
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
    axes.set_yticks(side * (np.arange(len(pictures)) + 0.5), list(pictures))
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


def _draw_attackers(axes: Axes, row: str, histories: Mapping[str, list[float]]) -> None:
    for name, values in histories.items():
        axes.plot(range(1, len(values) + 1), values, marker=".", label=name)
    axes.set(ylabel=row, ylim=(-0.1, 1.05))
    axes.set_title("attackers' validation leak, by round", size=9)
    axes.legend(fontsize=7, frameon=False)
