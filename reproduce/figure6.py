"""Fig. 6: the patch discriminator and the normal one, drawn from their models."""

import argparse

from common import script
from common.diagrams import dimensions, draw_model
from common.results import Results, markdown_table, save_figure
from matplotlib.figure import Figure

from drip_tf.networks.table1 import normal_discriminator, patch_discriminator


def main(args: argparse.Namespace) -> None:
    models = {
        "(a) Patch discriminator": patch_discriminator(),
        "(b) Normal discriminator": normal_discriminator(),
    }
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    scores = Results("none")
    rows = [["Network", "Output", "Parameters"]]
    for axes, (title, model) in zip(figure.subplots(2), models.items(), strict=True):
        draw_model(axes, model, title)
        scores.add(model.name, {"parameters": model.count_params()})
        rows.append([title, dimensions(model.output_shape[1:]), f"{model.count_params():,}"])
    save_figure(figure, args, "figure6")
    scores.write(args, "figure6", markdown_table(rows))


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__))
