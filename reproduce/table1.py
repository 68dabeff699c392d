"""Table I: the networks of DRIP-Var for images, read off the built Keras models."""

import argparse

from common import script
from common.diagrams import dimensions, layer_sources
from common.results import Results, markdown_table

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
_HEADING = ["Layer", "Output", "Kernel size", "Stride", "Filters"]


def layers_by_branch(model: keras.Model) -> list[keras.Layer]:
    """The paper's order: each branch in full, before the layer that joins it to another."""
    sources = layer_sources(model)
    ordered = []

    def visit(name: str) -> None:
        for source in sources[name]:
            visit(source)
        ordered.append(model.get_layer(name))

    visit(model.layers[-1].name)
    return ordered


def layer_rows(model: keras.Model) -> list[list[str]]:
    """The paper's rows, which leave out normalisation and activations."""
    rows = []
    for layer in layers_by_branch(model):
        kind = type(layer).__name__
        if kind not in _NAMES:
            continue
        kernel = ["", "", ""]
        if kind.startswith("Conv"):
            kernel = [dimensions(layer.kernel_size), str(layer.strides[0]), str(layer.filters)]
        rows.append([_NAMES[kind], dimensions(layer.output.shape[1:]), *kernel])
    return rows


def main(args: argparse.Namespace) -> None:
    scores = Results("none")
    parts = ["# Table I"]
    for name, (title, build) in NETWORKS.items():
        model = build()
        scores.add(name, {"parameters": model.count_params()})
        parts.append(f"{title}: {model.count_params():,} parameters")
        parts.append(markdown_table([_HEADING, *layer_rows(model)]))
    scores.write(args, "table1", "\n\n".join(parts))


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__))
