"""Fig. 5: the probabilistic sanitizer, drawn from the model of Table I(a)."""

import argparse

from common import script
from common.diagrams import draw_model
from common.results import Results, save_figure
from matplotlib.figure import Figure

from drip_tf.networks.table1 import fcn_sanitizer


def main(args: argparse.Namespace) -> None:
    model = fcn_sanitizer()
    figure = Figure(figsize=(15, 2.9), layout="constrained")
    draw_model(figure.subplots(), model, "Sanitizer: decoder(encoder(raw) + transformed noise)")
    save_figure(figure, args, "figure5")
    scores = Results("none")
    scores.add("sanitizer", {"parameters": model.count_params()})
    scores.write(args, "figure5", f"The sanitizer has {model.count_params():,} parameters.")


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__))
