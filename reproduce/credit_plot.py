"""The picture of Table III."""

import numpy as np
from credit_scoring import CASES
from matplotlib.figure import Figure
from results import Results

UTILITY = {
    1: ("credit_auc", "Credit AUC (higher is better)"),
    2: ("age_mae", "Age MAE (lower is better)"),
}
LEAK = "Leak of {} to a retrained attacker (lower is better)"


def draw_rows(figure: Figure, table: Results, case: int) -> None:
    """One line per method: its leak on the left, its utility on the right."""
    (metric, label), (private, public) = UTILITY[case], CASES[case]
    left, right = figure.subplots(1, 2, sharey=True)
    rows, places = list(table.runs), np.arange(len(table.runs))

    def figures(name: str) -> tuple[list[float | None], list[float | None]]:
        cells = [table.cell(row, name) for row in rows]
        return [cell["mean"] for cell in cells], [cell["std"] for cell in cells]

    colours = [
        {"raw": "#999999", "guess": "#999999", "drip-tuned": "#d55e00"}.get(row, "#0072b2")
        for row in rows
    ]
    means, spreads = figures("leak")
    left.barh(places, means, xerr=spreads, color=colours, height=0.6, tick_label=rows)
    left.set(xlabel=LEAK.format(private), xlim=(0, None))
    left.invert_yaxis()
    for shift, name, marker, legend in (
        (-0.13, metric, "o", "retrained"),
        (0.13, f"legacy_{metric}", "s", "legacy"),
    ):
        means, spreads = figures(name)
        colour = "#222222" if legend == "retrained" else "#009e73"
        right.errorbar(
            means, places + shift, xerr=spreads, fmt=marker, color=colour, label=f"{legend} model"
        )
    for row in ("raw", "guess"):
        right.axvline(table.cell(row, metric)["mean"], color="#999999", linestyle=":", zorder=0)
    right.set_xlabel(label)
    right.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(
        f"German credit, case {case}: hide {private}, keep {public} (mean ± deviation over folds)"
    )
