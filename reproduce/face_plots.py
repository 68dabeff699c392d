"""The pictures of the face experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from results import Results


def trade_off(scores: Results, rows: Sequence[str], note: str) -> Figure:
    """Each method by what an attacker learns and what the service keeps, beside the paper's point for it."""
    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    for index, row in enumerate(rows):
        gender, age = scores.cell(row, "gender_accuracy"), scores.cell(row, "age_accuracy")
        style: dict[str, Any] = {
            "color": f"C{index}",
            "marker": "osDv^P*"[index],
            "markersize": 9,
            "linestyle": "",
        }
        axes.plot(np.array(gender["mean"]), np.array(age["mean"]), label=row, **style)
        if gender["paper"] is not None and age["paper"] is not None:
            axes.plot(gender["paper"], age["paper"], fillstyle="none", **style)
    for line in (axes.axvline, axes.axhline):
        line(0.5, color="grey", linestyle=":")
    axes.text(0.503, 0.505, "guessing", color="grey")
    axes.set(xlim=(0.47, 1.02), ylim=(0.47, 1.02))
    axes.set(
        xlabel="Gender accuracy of the strongest retrained attacker",
        ylabel="Age accuracy of the legacy model",
    )
    axes.set_title(
        note or "Table II on UTKFace. Hollow marks are the paper's. Top left is best.",
        size=9,
        loc="left",
    )
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def curves(details: Mapping[str, Mapping[str, Any]], note: str) -> Figure:
    """A row of panels per method: each term during training, and then the attackers' learning."""
    panels = {
        row: [
            (f"{stage}: {term}".removeprefix("game: "), values)
            for stage, history in facts["losses"].items()
            for term, values in history.items()
            if term != "loss"
        ]
        for row, facts in details.items()
    }
    columns = 1 + max(map(len, panels.values()))
    figure = Figure(figsize=(2.4 * columns, 1.7 * len(panels) + 0.6), layout="constrained")
    for line, (row, terms) in zip(
        figure.subplots(len(panels), columns, squeeze=False), panels.items(), strict=True
    ):
        for name, values in details[row]["attackers"].items():
            line[0].plot(range(1, len(values) + 1), values, marker=".", label=name)
        line[0].set(ylabel=row, ylim=(-0.1, 1.05))
        line[0].set_title("attackers' validation leak, by round", size=9)
        line[0].legend(fontsize=7, frameon=False)
        for axes, (title, values) in zip(line[1:], terms, strict=False):
            axes.plot(np.linspace(0, 1, len(values) + 1)[1:], values, color="C2")
            axes.set_title(title, size=9)
        for axes in line[1 + len(terms) :]:
            axes.remove()
    figure.suptitle(f"Each term's value against the share of training done. {note}", size=11)
    return figure


def gallery(pictures: Mapping[str, np.ndarray], labels: Sequence[str], note: str) -> Figure:
    """A strip of grey faces per method, under their true labels."""
    figure = Figure(
        figsize=(0.85 * len(labels) + 1.5, 0.87 * len(pictures) + 0.7), layout="constrained"
    )
    axes, side = figure.subplots(), next(iter(pictures.values())).shape[1]
    axes.imshow(
        np.vstack([np.hstack(list(faces[..., 0])) for faces in pictures.values()]),
        cmap="gray",
        vmin=0,
        vmax=255,
    )
    axes.set_xticks(side * (np.arange(len(labels)) + 0.5), labels)
    axes.set_yticks(side * (np.arange(len(pictures)) + 0.5), list(pictures))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_xlabel(f"M male, F female (private); Y young, E elder (public).\n{note}", size=9)
    return figure
