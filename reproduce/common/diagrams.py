"""Draw a built Keras model as boxes and arrows, so that a figure cannot drift from the code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.text import Text

from drip_tf.backend import keras

_FOLDED = (
    keras.layers.BatchNormalization,
    keras.layers.LeakyReLU,
    keras.layers.ReLU,
    keras.layers.Activation,
)
_COLOURS = {
    "InputLayer": "#e8e8e8",
    "Add": "#fde9c9",
    "Concatenate": "#fde9c9",
    "Functional": "#d9ecd2",
}
_LAYER_COLOUR = "#d6e6f5"
_LINE_COLOUR = "#556"
_SHORT_NAMES = {"BatchNormalization": "batch norm", "Conv2DTranspose": "Conv2DTrans"}


@dataclass(eq=False)
class _Box:
    kind: str
    lines: list[str]
    shape: str
    parents: list["_Box"] = field(default_factory=list)
    x: int = 0
    y: int = 0


def draw_model(axes: Axes, model: keras.Model, title: str, *, font_size: float = 8) -> None:
    """Left to right. Normalisation and activation join their layer. A nested model is one box."""
    boxes = _boxes(model)
    _place(boxes)
    labels = {box: _draw_box(axes, box, font_size) for box in boxes}
    for box in boxes:
        for parent in box.parents:
            arrow = {
                "arrowstyle": "-|>",
                "color": _LINE_COLOUR,
                "patchA": labels[parent].get_bbox_patch(),
                "patchB": labels[box].get_bbox_patch(),
            }
            axes.annotate("", (box.x, box.y), (parent.x, parent.y), arrowprops=arrow)
    axes.set_xlim(min(box.x for box in boxes) - 0.5, max(box.x for box in boxes) + 0.5)
    axes.set_ylim(min(box.y for box in boxes) - 0.6, 0.6)
    axes.set_title(f"{title} ({model.count_params():,} parameters)", loc="left", size=font_size + 2)
    axes.axis("off")


def layer_sources(model: keras.Model) -> dict[str, list[str]]:
    """For each layer's name, in the order of the model, the names of the layers that feed it."""
    entries = model.get_config()["layers"]
    return {entry["name"]: list(_named_layers(entry["inbound_nodes"])) for entry in entries}


def dimensions(sizes: Iterable[int]) -> str:
    return " × ".join(map(str, sizes))


def _named_layers(node: object) -> Iterator[str]:
    if isinstance(node, dict) and "keras_history" in node:
        yield node["keras_history"][0]
    elif isinstance(node, dict):
        yield from _named_layers(list(node.values()))
    elif isinstance(node, list | tuple):
        for child in node:
            yield from _named_layers(child)


def _boxes(model: keras.Model) -> list[_Box]:
    box_of: dict[str, _Box] = {}
    boxes = []
    for name, sources in layer_sources(model).items():
        layer = model.get_layer(name)
        parents = [box_of[source] for source in sources]
        if isinstance(layer, _FOLDED):
            box_of[name] = parents[0]
            parents[0].lines.append(_name(layer))
        else:
            shape = f"[{dimensions(layer.output.shape[1:])}]"
            lines = [_name(layer), *_details(layer)]
            box_of[name] = _Box(type(layer).__name__, lines, shape, parents)
            boxes.append(box_of[name])
    return boxes


def _place(boxes: list[_Box]) -> None:
    """Put each box just left of the one that it feeds, with the longest branch on top."""
    for box in boxes:
        box.x = max((parent.x + 1 for parent in box.parents), default=0)
    for box in reversed(boxes):
        longest_first = sorted(box.parents, key=lambda parent: -parent.x)
        for lane, parent in enumerate(longest_first):
            parent.x = box.x - 1
            parent.y = box.y - lane


def _draw_box(axes: Axes, box: _Box, font_size: float) -> Text:
    colour = _COLOURS.get(box.kind, _LAYER_COLOUR)
    return axes.text(
        box.x,
        box.y,
        "\n".join([*box.lines, box.shape]),
        ha="center",
        va="center",
        size=font_size,
        bbox={"boxstyle": "round,pad=0.4", "fc": colour, "ec": _LINE_COLOUR},
        parse_math=False,
    )


def _name(layer: keras.Layer) -> str:
    if isinstance(layer, keras.layers.InputLayer):
        return "Input" if layer.name.startswith("input") else layer.name
    if isinstance(layer, keras.Model):
        return layer.name.rstrip("_0123456789")
    if isinstance(layer, keras.layers.Activation):
        return layer.get_config()["activation"]
    if isinstance(layer, keras.layers.LeakyReLU):
        return f"LeakyReLU {layer.negative_slope:g}"
    kind = type(layer).__name__
    return _SHORT_NAMES.get(kind, kind)


def _details(layer: keras.Layer) -> list[str]:
    config = layer.get_config()
    lines = []
    if "kernel_size" in config:
        lines.append(f"{dimensions(config['kernel_size'])}, stride {config['strides'][0]}")
    if config.get("activation", "linear") != "linear":
        lines.append(config["activation"])
    return lines
