"""Privacy against utility on German credit: a curve over λ1 for each privacy term, and the baselines as points.

The game is that of Table III. It trains faster here (rate 0.003, 1,000 steps), since there are many points.
"""

import argparse
from typing import Any

import results
from credit_plot import LEAK, UTILITY
from credit_scoring import CASES, LABELS, folds, score, score_guessing
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drip_tf.progress import progress

LAMBDAS = (0.1, 1.0, 10.0)
TERMS = {
    "variational": "variational (eq. 7)",
    "maxcorr": "max. corr., Proposition 1",
    "maxcorr2": "max. corr., Proposition 2",
    "ace": "max. corr., ACE",
    "kernel": "max. corr., kernel (η·M)",
    "hsic": "HSIC (normalised)",
}
POINTS = {"raw": "s", "guess": "x", "vfae": "^", "dca": "v", "dpca": "v"}


def run_case(case: int, table: results.Results, args: argparse.Namespace) -> None:
    import credit_methods as methods  # loads TensorFlow, which --help and a wrong argument do without

    from drip_tf.networks.dense import mlp
    from drip_tf.objectives.choice import privacy_term

    discrete = LABELS[CASES[case][0]].classes is not None
    rows: dict[str, methods.Method] = {
        "raw": methods.raw,
        "dca" if case == 1 else "dpca": methods.compressive,
    }
    rows["vfae"] = methods.vfae(case, 2 if args.quick else 4000)
    for name in ["hsic"] if args.quick else [name for name in TERMS if discrete or name != "ace"]:
        term = privacy_term(
            name,
            lambda k: mlp(methods.COLUMNS, k, batch_norm=True, seed=1),
            width=1,
            discrete=discrete,
            seed=2,
        )
        game = methods.Replayable(methods.drip_game(case, term), 3e-3, 2 if args.quick else 1000)
        rows |= {f"{name}-{lambda1:g}": methods.drip(game, lambda1) for lambda1 in LAMBDAS}
    with progress(f"Trade-off, case {case}", args.seeds * len(rows)) as advance:
        for fold in folds(case, args.seeds):
            table.add(f"case{case}/guess", score_guessing(fold))
            for name, method in rows.items():
                table.add(f"case{case}/{name}", score(fold, method(fold)))
                advance(1)


def draw(axes: Axes, table: results.Results, case: int) -> None:
    metric, label = UTILITY[case]

    def place(*names: str) -> list[list[Any]]:
        rows = [row for row in (f"case{case}/{name}" for name in names) if row in table.runs]
        return [[table.cell(row, column)["mean"] for row in rows] for column in ("leak", metric)]

    for index, (name, legend) in enumerate(TERMS.items()):
        leaks, utilities = place(*(f"{name}-{lambda1:g}" for lambda1 in LAMBDAS))
        if leaks:
            axes.plot(leaks, utilities, color=f"C{index}", label=legend, alpha=0.8)
            axes.scatter(leaks, utilities, s=[10, 30, 80], color=f"C{index}")
    for name, marker in POINTS.items():
        for point in zip(*place(name), strict=True):
            axes.plot(*point, marker, color="black")
            side, offset = (
                ("right", -7) if name == "dpca" else ("left", 5)
            )  # DPCA lies almost on raw
            axes.annotate(
                name, point, xytext=(offset, 4), textcoords="offset points", size=9, ha=side
            )
    private, public = CASES[case]
    axes.set(
        title=f"Case {case}: hide {private}, keep {public}",
        xlabel=LEAK.format(private),
        ylabel=label,
    )
    axes.margins(0.08)


def picture(table: results.Results) -> Figure:
    figure = Figure(figsize=(11.5, 5), layout="constrained")
    for case, axes in zip(CASES, figure.subplots(1, 2), strict=True):
        draw(axes, table, case)
    title = f"Larger dots have a larger λ1: {', '.join(f'{value:g}' for value in LAMBDAS)}"
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        title=title,
        frameon=False,
    )
    return figure


def main(args: argparse.Namespace) -> None:
    args.seeds = 1 if args.quick else args.seeds
    table = results.Results("german-credit")
    text = [
        "## Privacy against utility on German credit",
        f"A row is a privacy term and its λ1. Models are retrained, on {args.seeds} of the folds.",
    ]
    for case in CASES:
        run_case(case, table, args)
        own = [row for row in table.runs if row.startswith(f"case{case}/")]
        text.append(table.table({"leak": "Leak", UTILITY[case][0]: UTILITY[case][1]}, rows=own))
    table.write(args, "tradeoff", "\n\n".join(text))
    results.save_figure(picture(table), args, "tradeoff")


if __name__ == "__main__":
    results.run(main, results.Parser(__doc__, seeds=3))
