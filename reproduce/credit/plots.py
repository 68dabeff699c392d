"""The pictures of Table III and of the trade-off."""

from collections.abc import Mapping, Sequence

import numpy as np
from common.results import Results
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from credit.folds import CASES, Case
from credit.rows import NAMES

UTILITY = {"credit_auc": "Credit AUC (higher is better)", "age_mae": "Age MAE (lower is better)"}
_LEAK = "Leak of {} to an informed attacker (lower is better)"
_GREY = "#999999"
_BLUE = "#0072b2"
_COLOURS = {"raw": _GREY, "guess": _GREY, "drip-tuned": "#d55e00"}
_MARKERS = {"raw": "s", "guess": "x", "vfae": "^", "dca": "v", "dpca": "v"}


def table_figure(table: Results, case: Case) -> Figure:
    """One line per method: its leak on the left, its utility on the right."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    rows = table.rows
    places = np.arange(len(rows))

    means, spreads = _column(table, "leak", rows)
    colours = [_COLOURS.get(row, _BLUE) for row in rows]
    names = [table.name(row) for row in rows]
    left.barh(places, means, xerr=spreads, color=colours, height=0.6, tick_label=names)
    left.set(xlabel=_LEAK.format(case.private), xlim=(0, None))
    left.invert_yaxis()

    means, spreads = _column(table, case.utility, rows)
    right.errorbar(
        means, places - 0.13, xerr=spreads, fmt="o", color="#222222", label="retrained model"
    )
    means, spreads = _column(table, f"legacy_{case.utility}", rows)
    right.errorbar(
        means, places + 0.13, xerr=spreads, fmt="s", color="#009e73", label="legacy model"
    )
    for row in ("raw", "guess"):
        right.axvline(table.cell(row, case.utility).mean, color=_GREY, linestyle=":", zorder=0)
    right.set_xlabel(UTILITY[case.utility])
    right.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"German credit. {_title(case)} (mean ± deviation over folds)")
    return figure


def trade_off_figure(table: Results, terms: Mapping[str, str], lambdas: Sequence[float]) -> Figure:
    """A panel per case. `terms` maps the privacy terms' names to their legends."""
    figure = Figure(figsize=(11.5, 5), layout="constrained")
    panels = figure.subplots(1, 2)
    for case, axes in zip(CASES.values(), panels, strict=True):
        _draw_curves(axes, table, case, terms, lambdas)
        _draw_baselines(axes, table, case)
        axes.set(title=_title(case), xlabel=_LEAK.format(case.private))
        axes.set_ylabel(f"Legacy model: {UTILITY[case.utility]}")
        axes.margins(0.08)
    listed = ", ".join(f"{value:g}" for value in lambdas)
    figure.legend(
        *panels[-1].get_legend_handles_labels(),  # only Case 2 has every term
        loc="outside lower center",
        ncols=3,
        title=f"Larger dots have a larger λ1: {listed}",
        frameon=False,
    )
    return figure


def _draw_curves(
    axes: Axes, table: Results, case: Case, terms: Mapping[str, str], lambdas: Sequence[float]
) -> None:
    sizes = np.geomspace(10, 80, len(lambdas))
    for index, (term, legend) in enumerate(terms.items()):
        rows = [f"case{case.number}/{term}-{lambda1:g}" for lambda1 in lambdas]
        if rows[0] in table.rows:
            leaks, _ = _column(table, "leak", rows)
            utilities, _ = _column(table, f"legacy_{case.utility}", rows)
            axes.plot(leaks, utilities, color=f"C{index}", label=legend, alpha=0.8)
            axes.scatter(leaks, utilities, s=sizes, color=f"C{index}")


def _draw_baselines(axes: Axes, table: Results, case: Case) -> None:
    for name, marker in _MARKERS.items():
        row = f"case{case.number}/{name}"
        if row not in table.rows:
            continue
        point = (table.cell(row, "leak").mean, table.cell(row, f"legacy_{case.utility}").mean)
        axes.plot(*point, marker, color="black")
        to_the_left = name in ("raw", "dpca")  # they lie at the right edge
        axes.annotate(
            NAMES[name],
            point,
            xytext=(-6, 0) if to_the_left else (5, 4),
            textcoords="offset points",
            ha="right" if to_the_left else "left",
            size=9,
        )


def _column(table: Results, metric: str, rows: Sequence[str]) -> tuple[list[float], list[float]]:
    """The rows' means, and their deviations."""
    cells = [table.cell(row, metric) for row in rows]
    return [cell.mean for cell in cells], [cell.std for cell in cells]


def _title(case: Case) -> str:
    return f"Case {case.number}: hide {case.private}, keep {case.public}"
