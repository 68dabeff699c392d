"""Fig. 6: the patch discriminator and the normal one, drawn from their models."""

import argparse

import results
from diagrams import draw_model
from matplotlib.figure import Figure

from drip_tf.networks.table1 import normal_discriminator, patch_discriminator


def main(args: argparse.Namespace) -> None:
    models = {
        "(a) Patch discriminator": patch_discriminator(),
        "(b) Normal discriminator": normal_discriminator(),
    }
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    scores, rows = results.Results("none"), [["Network", "Output", "Parameters"]]
    for axes, (title, model) in zip(figure.subplots(2), models.items(), strict=True):
        draw_model(axes, model, title)
        scores.add(model.name, {"parameters": model.count_params()})
        rows.append(
            [title, " × ".join(map(str, model.output_shape[1:])), f"{model.count_params():,}"]
        )
    results.save_figure(figure, args, "figure6")
    scores.write(args, "figure6", results.markdown_table(rows))


if __name__ == "__main__":
    results.run(main, results.Parser(__doc__))
