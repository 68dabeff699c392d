"""The pictures of the face experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from common.results import Results
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from faces.stages import Facts

_MARKERS = "osDv^P*"
Curve = tuple[str, list[float]]


def trade_off(scores: Results, rows: Sequence[str], note: str) -> Figure:
    """What an attacker learns and what the service keeps, beside the paper's point for each row."""
    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    for index, row in enumerate(rows):
        gender = scores.cell(row, "gender_accuracy")
        age = scores.cell(row, "age_accuracy")
        style: dict[str, Any] = {
            "color": f"C{index}",
            "marker": _MARKERS[index],
            "markersize": 9,
            "linestyle": "",
        }
        axes.plot(gender.mean, age.mean, label=row, **style)
        if gender.paper is not None and age.paper is not None:
            axes.plot(gender.paper, age.paper, fillstyle="none", **style)
    axes.axvline(0.5, color="grey", linestyle=":")
    axes.axhline(0.5, color="grey", linestyle=":")
    axes.text(0.503, 0.505, "guessing", color="grey")
    axes.set(xlim=(0.47, 1.02), ylim=(0.47, 1.02))
    axes.set_xlabel("Gender accuracy of the strongest informed attacker")
    axes.set_ylabel("Age accuracy of the legacy model")
    title = note or "Table II on UTKFace. Hollow marks are the paper's. Top left is best."
    axes.set_title(title, size=9, loc="left")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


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
