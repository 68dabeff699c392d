"""Draw a built Keras model as boxes and arrows, so that a figure cannot drift from the code."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from matplotlib.axes import Axes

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


@dataclass
class _Box:
    kind: str
    lines: list[str]
    shape: str
    parents: list["_Box"] = field(default_factory=list)
    x: int = 0
    y: int = 0


def draw_model(axes: Axes, model: keras.Model, title: str, *, font_size: float = 8) -> None:
    """Left to right. Normalisation and activation share their layer's box, and a nested model is one box."""
    boxes = _boxes(model)
    for box in boxes:
        box.x = max((parent.x + 1 for parent in box.parents), default=0)
    for box in reversed(boxes):
        for lane, parent in enumerate(sorted(box.parents, key=lambda parent: -parent.x)):
            parent.x, parent.y = box.x - 1, box.y - lane
    for box in boxes:
        style = {"boxstyle": "round,pad=0.4", "fc": _COLOURS.get(box.kind, "#d6e6f5"), "ec": "#556"}
        text = "\n".join([*box.lines, box.shape])
        axes.text(
            box.x,
            box.y,
            text,
            ha="center",
            va="center",
            size=font_size,
            bbox=style,
            parse_math=False,
        )
    labels = {id(box): text for box, text in zip(boxes, axes.texts[-len(boxes) :], strict=True)}
    for box in boxes:
        for parent in box.parents:
            ends = {
                "patchA": labels[id(parent)].get_bbox_patch(),
                "patchB": labels[id(box)].get_bbox_patch(),
            }
            axes.annotate(
                "",
                (box.x, box.y),
                (parent.x, parent.y),
                arrowprops={"arrowstyle": "-|>", "color": "#556", **ends},
            )
    xs, ys = [box.x for box in boxes], [box.y for box in boxes]
    axes.set(xlim=(min(xs) - 0.5, max(xs) + 0.5), ylim=(min(ys) - 0.6, 0.6))
    axes.set_title(f"{title} ({model.count_params():,} parameters)", loc="left", size=font_size + 2)
    axes.axis("off")


def _boxes(model: keras.Model) -> list[_Box]:
    by_name: dict[str, _Box] = {}
    boxes = []
    for entry in model.get_config()["layers"]:
        layer = model.get_layer(entry["name"])
        parents = [by_name[name] for name in _sources(entry["inbound_nodes"])]
        if isinstance(layer, _FOLDED):
            by_name[layer.name] = parents[0]
            parents[0].lines.append(_describe(layer)[0])
            continue
        shape = " × ".join(map(str, layer.output.shape[1:]))
        by_name[layer.name] = _Box(type(layer).__name__, _describe(layer), f"[{shape}]", parents)
        boxes.append(by_name[layer.name])
    return boxes


def _sources(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "keras_history" in node:
        yield node["keras_history"][0]
    elif isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _sources(child)


def _describe(layer: keras.Layer) -> list[str]:
    config, kind = layer.get_config(), type(layer).__name__
    if isinstance(layer, keras.layers.InputLayer):
        return ["Input" if layer.name.startswith("input") else layer.name]
    if isinstance(layer, keras.Model):
        return [layer.name.rstrip("_0123456789")]
    if isinstance(layer, keras.layers.Activation):
        return [config["activation"]]
    lines = [{"BatchNormalization": "batch norm", "Conv2DTranspose": "Conv2DTrans"}.get(kind, kind)]
    if "negative_slope" in config and kind == "LeakyReLU":
        lines = [f"LeakyReLU {config['negative_slope']:g}"]
    if "kernel_size" in config:
        lines.append(
            f"{' × '.join(map(str, config['kernel_size']))}, stride {config['strides'][0]}"
        )
    activation = config.get("activation", "linear")
    return lines if activation == "linear" else [*lines, activation]
