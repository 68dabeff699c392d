"""Fig. 8: the networks of the German credit experiment, drawn from the models that Table III trains."""

import argparse

import results
from credit_methods import figure8_networks
from diagrams import draw_model
from matplotlib.figure import Figure

TITLES = {
    "sanitizer": "(a) Sanitizer",
    "f": "(b) Maximal correlation function f′ of the sanitized row",
    "g": "(b) Maximal correlation function g of the secret",
    "credit": "(c) Credit score classifier",
    "age": "(d) Age regressor",
}


def main(args: argparse.Namespace) -> None:
    networks = figure8_networks()
    figure = Figure(figsize=(8, 8), layout="constrained")
    for axes, name in zip(figure.subplots(5, height_ratios=[1.8, 1, 1, 1, 1]), TITLES, strict=True):
        draw_model(axes, networks[name], TITLES[name])
    results.save_figure(figure, args, "figure8")
    scores = results.Results("german-credit")
    for name, network in networks.items():
        scores.add(name, {"parameters": network.count_params()})
    rows = [[title, f"{networks[name].count_params():,}"] for name, title in TITLES.items()]
    scores.write(args, "figure8", results.markdown_table([["Network", "Parameters"], *rows]))


if __name__ == "__main__":
    results.run(main, results.Parser(__doc__))
