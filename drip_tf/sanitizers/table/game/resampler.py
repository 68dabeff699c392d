"""The game's trained sanitizer in NumPy: for each cell, keep it or draw another level for it."""

import itertools
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from drip_tf.sanitizers.table.levels.schema import Levels, Schema

LATENT = 8  # noise that all of a row's cells share, so that they can change together
SLOPE = 0.1  # of the leaky rectifier


@dataclass(frozen=True)
class Resampler:
    """`weights` are a dense network's kernels and biases, for logits of keeping, then levels."""

    name: ClassVar[str] = "game"

    schema: Schema
    weights: tuple[np.ndarray, ...]
    guesser: np.ndarray  # (levels, guesses): a linear model of each secret. Formats 1, 2 have none.

    @property
    def noise_width(self) -> int:
        """Shared noise, then noise for keeping each cell, then for its level."""
        return LATENT + 2 * len(self.schema.inputs)

    def choose(self, rows: Levels, uniform: np.ndarray) -> np.ndarray:
        count = len(self.schema.inputs)
        # With rows along the last axis, the steps over a column's few levels run on long vectors.
        uniform = np.ascontiguousarray(uniform.T)
        shared, for_keep, for_level = np.split(uniform, [LATENT, LATENT + count])
        vectors = self.schema.vectors(rows)
        logits = self._logits(np.vstack([vectors.T, 2 * shared - 1]))
        keep = np.log(for_keep / (1 - for_keep)) < logits[:count]
        return np.where(keep.T, rows.level, self._draw(logits[count:], for_level).T)

    def guess(self, rows: Levels) -> np.ndarray:
        return self.guesser[rows.level + self.schema.starts[:-1]].sum(axis=1)

    def _logits(self, x: np.ndarray) -> np.ndarray:
        for layer in range(0, len(self.weights), 2):
            kernel, bias = self.weights[layer : layer + 2]
            if layer:
                x = np.maximum(x, SLOPE * x)
            x = kernel.T @ x
            x += bias[:, None]
        return x

    def _draw(self, logits: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        level = np.empty(uniform.shape, dtype="int32")
        for levels, columns, part in self.schema.groups:
            own = logits[part].reshape(-1, levels, uniform.shape[1])
            running = np.exp(own - own.max(axis=1, keepdims=True))
            for index in range(1, levels):
                running[:, index] += running[:, index - 1]
            mark = uniform[columns, None] * running[:, -1:]
            level[columns] = (running[:, :-1] < mark).sum(axis=1)
        return level

    def arrays(self) -> dict[str, np.ndarray]:
        weights = {f"network/{index}": weight for index, weight in enumerate(self.weights)}
        return {**weights, "guesser": self.guesser}

    @classmethod
    def from_arrays(cls, schema: Schema, arrays: dict[str, np.ndarray]) -> Self:
        """Raise a ValueError if the weights do not belong to the schema, as in a damaged file."""
        count = sum(name.startswith("network/") for name in arrays)
        weights = tuple(arrays[f"network/{index}"] for index in range(count))
        widths = [schema.width + LATENT, *(len(bias) for bias in weights[1::2])]
        shapes = [kernel.shape for kernel in weights[::2]]
        fitting = shapes == list(itertools.pairwise(widths)) and widths[-1] == schema.width
        fitting = fitting and len(arrays["guesser"]) == schema.levels
        if not fitting or not all(np.isfinite(weight).all() for weight in weights):
            raise ValueError("the weights do not fit the columns")
        return cls(schema, weights, arrays["guesser"])
