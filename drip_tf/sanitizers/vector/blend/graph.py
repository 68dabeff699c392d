"""A blend on Keras tensors, to export. It follows `mechanism.py` step by step."""

from typing import Any

import numpy as np

from drip_tf.backend import keras
from drip_tf.sanitizers.codes.graph import draw, highest, region_of, softmax, times, total
from drip_tf.sanitizers.vector.blend.mechanism import TINY, Blend, Remainder, VectorReader

ops = keras.ops


def blended(blend: Blend, raw: Any, noise: Any) -> Any:
    """The first column of `noise` is uniform, and the rest normal. Nobody is named."""
    outputs = _read(blend.reader, raw)
    joined = ops.concatenate(outputs, axis=1)
    code = region_of(blend.coder.codes, joined)
    logits = 0.0
    for region, blank in zip(blend.coder.regions, blend.coder.blanks, strict=True):
        cell = region_of(region, joined)
        mixing = blend.mixing[:, blank + 1 : blank + 1 + len(region)]
        by_released = [total(times(code, own) * cell) for own in mixing.transpose(2, 0, 1)]
        logits += ops.concatenate(by_released, axis=1)
    released = draw(softmax(logits), noise[:, :1])

    signal = float(blend.signal_apart)
    latent = signal * _latent(blend.remainder, raw, code, outputs[1:])
    latent += (1 - signal**2) ** 0.5 * noise[:, 1:]
    if blend.length:
        variances, overlaps, room = blend.length_terms()
        square = ops.maximum(times(latent * latent, variances[:, None]), TINY)
        overlap = total(latent * times(released, overlaps))
        reach = ops.sqrt(overlap * overlap + square * times(released, room[:, None]))
        latent *= (reach - overlap) / square
    return times(latent, blend.remainder.decode) + times(released, blend.anchors)


def _read(reader: VectorReader, raw: Any) -> list[Any]:
    summed = times(raw, reader.inflow) + reader.bias.astype("float32")
    hidden = len(reader.last)
    logits = summed[:, hidden:]
    if hidden:
        logits += times(ops.relu(summed[:, :hidden]), reader.last)
    ends = np.cumsum(reader.widths).tolist()
    scores, *secrets = (logits[:, start:end] for start, end in zip([0, *ends], ends, strict=False))
    secrets = [softmax(own) for own in secrets]
    if reader.decides:
        return [ops.concatenate([softmax(scores), highest(scores)], axis=1), *secrets]
    return [scores, *secrets]


def _latent(remainder: Remainder, raw: Any, code: Any, beliefs: list[Any]) -> Any:
    latent = times(raw, remainder.encode) - times(code, remainder.centres)
    start = 0
    for belief in beliefs:
        own = slice(start, start + belief.shape[1])
        maps = enumerate(remainder.maps[own])
        latent = sum(belief[:, at : at + 1] * times(latent, matrix) for at, matrix in maps)
        latent -= times(belief, remainder.shifts[own])
        start = own.stop
    length = ops.sqrt(total(latent * latent))
    return latent * (remainder.reach / ops.maximum(length, remainder.reach))
