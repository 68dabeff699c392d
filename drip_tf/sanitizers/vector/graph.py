"""A vector sanitizer as a Keras model f(x, noise), for export."""

from typing import Any

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.sanitizers.codes.graph import softmax, times, total
from drip_tf.sanitizers.vector.blend.graph import blended
from drip_tf.sanitizers.vector.blend.mechanism import TINY, Blend
from drip_tf.sanitizers.vector.form import VectorForm
from drip_tf.sanitizers.vector.projection import Projection
from drip_tf.sanitizers.vector.transport import Transport

ops = keras.ops


@keras_defaults()
def graph_of_vectors(
    mechanism: Blend | Transport | Projection, form: VectorForm, width: int
) -> tuple[keras.Model, dict[str, str]]:
    """The model, and what its tensors mean. Every export takes noise, to be called alike."""

    def release(inputs: list[Any]) -> Any:
        raw, noise = inputs
        if isinstance(mechanism, Blend):
            return _in_form(form, raw, blended(mechanism, raw, noise))
        rewrite: Any = _transported if isinstance(mechanism, Transport) else _projected
        return _in_form(form, raw, rewrite(mechanism, raw) + times(noise, np.zeros((1, width))))

    draws = 1
    meaning = "has no effect, so zeros will do"
    if isinstance(mechanism, Blend):
        draws += mechanism.rank
        meaning = "uniform in (0, 1) in the first column, and standard normal in the others"
    inputs = {
        "raw": keras.Input((width,), name="raw"),
        "noise": keras.Input((draws,), name="noise"),
    }
    sanitized = keras.layers.Lambda(release, (width,), name="sanitized")(list(inputs.values()))
    encoding = {
        "raw": f"float32 (rows, {width}): the embeddings as they are",
        "noise": f"float32 (rows, {draws}): {meaning}",
        "sanitized": f"float32 (rows, {width}): the release as it is",
    }
    return keras.Model(inputs, sanitized), encoding


def _transported(transport: Transport, raw: Any) -> Any:
    directions = _unit(raw)
    logits = times(directions, transport.class_weights) + transport.class_bias.astype("float32")
    belief = softmax(logits)
    code = times(belief, transport.shifts)
    for at, matrix in enumerate(transport.maps):
        code += belief[:, at : at + 1] * times(directions, matrix)
    return times(_unit(code), transport.back) + transport.offset.astype("float32")


def _projected(projection: Projection, raw: Any) -> Any:
    removed = projection.removed
    return raw - times(times(raw, removed.T), removed) if len(removed) else raw


def _in_form(form: VectorForm, raw: Any, release: Any) -> Any:
    """As `VectorForm.conform`, and a zero vector stays zero."""
    if form.length:
        release = form.length * _unit(release)
    if form.step:
        steps = ops.floor((ops.clip(release, form.low, form.high) - form.low) / form.step + 0.5)
        release = form.low + form.step * steps
    return release * ops.cast(total(ops.abs(raw)) > 0, "float32")


def _unit(rows: Any) -> Any:
    return rows / ops.sqrt(ops.maximum(total(rows * rows), TINY))
