"""Fig. 8: the networks of the German credit experiment, drawn from the models of Table III."""

import argparse

from common import script
from common.diagrams import draw_model
from common.results import Results, markdown_table, save_figure
from credit.folds import COLUMNS
from matplotlib.figure import Figure

from drip_tf.methods.drip_max import figure8_networks

TITLES = {
    "sanitizer": "(a) Sanitizer",
    "f": "(b) Maximal correlation function f′ of the sanitized row",
    "g": "(b) Maximal correlation function g of the secret",
    "credit": "(c) Credit score classifier",
    "age": "(d) Age regressor",
}


def main(args: argparse.Namespace) -> None:
    networks = figure8_networks(COLUMNS)
    networks["credit"] = networks["classifier"]
    networks["age"] = networks["regressor"]
    figure = Figure(figsize=(8, 8), layout="constrained")
    panels = figure.subplots(len(TITLES), height_ratios=[1.8, 1, 1, 1, 1])
    scores = Results("german-credit")
    rows = [["Network", "Parameters"]]
    for axes, (name, title) in zip(panels, TITLES.items(), strict=True):
        draw_model(axes, networks[name], title)
        parameters = networks[name].count_params()
        scores.add(name, {"parameters": parameters})
        rows.append([title, f"{parameters:,}"])
    save_figure(figure, args, "figure8")
    scores.write(args, "figure8", markdown_table(rows))


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__))
