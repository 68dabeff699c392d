"""Table I: the networks of DRIP-Var for images, read off the built Keras models."""

import argparse

import results
from diagrams import _sources

from drip_tf.backend import keras
from drip_tf.networks.table1 import (
    cnn_adversary,
    fcn_sanitizer,
    image_posterior,
    patch_discriminator,
)

NETWORKS = {
    "sanitizer": ("(a) Sanitizer", fcn_sanitizer),
    "discriminator": ("(b) Domain adaptation discriminator", patch_discriminator),
    "adversary": ("(c) Variational distribution q(S | X̃)", cnn_adversary),
    "posterior": ("(d) g of the variational posterior q(X | X̃)", image_posterior),
}
_NAMES = {
    "InputLayer": "Input",
    "Conv2D": "Conv2D",
    "Conv2DTranspose": "Conv2DTrans",
    "Functional": "Res-BLK",
    "Add": "Add",
    "Dense": "Dense",
}


def layer_rows(model: keras.Model) -> list[list[str]]:
    """The paper's rows: one branch after the other, without normalisation and activations."""
    ordered: list[keras.Layer] = []
    sources = {
        entry["name"]: list(_sources(entry["inbound_nodes"]))
        for entry in model.get_config()["layers"]
    }

    def visit(name: str) -> None:
        for source in sources[name]:
            visit(source)
        ordered.append(model.get_layer(name))

    visit(model.layers[-1].name)
    rows = []
    for layer in ordered:
        if (kind := type(layer).__name__) in _NAMES:
            kernel = ["", "", ""]
            if kind.startswith("Conv"):
                kernel = [_times(layer.kernel_size), str(layer.strides[0]), str(layer.filters)]
            rows.append([_NAMES[kind], _times(layer.output.shape[1:]), *kernel])
    return rows


def _times(sizes: tuple[int, ...]) -> str:
    return " × ".join(map(str, sizes))


def main(args: argparse.Namespace) -> None:
    scores, parts = results.Results("none"), ["# Table I"]
    for name, (title, build) in NETWORKS.items():
        model = build()
        scores.add(name, {"parameters": model.count_params()})
        parts.append(f"{title}: {model.count_params():,} parameters")
        parts.append(
            results.markdown_table(
                [["Layer", "Output", "Kernel size", "Stride", "Filters"], *layer_rows(model)]
            )
        )
    scores.write(args, "table1", "\n\n".join(parts))


if __name__ == "__main__":
    results.run(main, results.Parser(__doc__))
