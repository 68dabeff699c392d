"""Models that learn a label from images: the attackers, and the service's stand-in."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, Literal, Self

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from drip_tf.data.images import mirror_keeps
from drip_tf.progress import progress

Network = Literal["resnet18", "cnn"]
Fresh = Callable[[], np.ndarray]
"""Gives a new uint8 release of the training images."""

MOST_ROUNDS = 60
_RIDGES = np.logspace(-5, 1, 13)
_MOST_LINEAR_INPUTS = 4096
_FEWEST_STEPS = {"resnet18": 16, "cnn": 100}  # in a round, so that no network is judged too soon
_LARGEST_BATCH = {"resnet18": 128, "cnn": 64}
_LEARNING_RATE = 1e-3
_SLOWDOWN = 0.4  # of the learning rate, after a round without gain
_LEAST_GAIN = 0.002
_SCORED_AT_ONCE = 128


@dataclass(frozen=True)
class Labelled:
    """`draws` is uint8 (D, N, H, W, C): D releases of N images.

    `labels` are class numbers, or floats for a number.
    """

    draws: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.draws[:, rows], self.labels[rows])


def skill(scores: np.ndarray, labels: np.ndarray) -> float:
    """What training stops on: 2·AUC − 1 averaged over the classes, or the rank correlation."""
    ranks = rankdata(scores, axis=0)
    if labels.dtype.kind == "f":
        if not (np.ptp(ranks) and np.ptp(labels)):
            return 0.0
        return float(np.corrcoef(ranks[:, 0], rankdata(labels))[0, 1])
    classes = np.unique(labels)
    if len(classes) < 2:
        return 0.0
    gaps = [ranks[labels == k, k].mean() - ranks[labels != k, k].mean() for k in classes]
    return float(2 * np.mean(gaps) / len(labels))


@dataclass
class PixelModel:
    """Ridge regression on the pixels, with the penalty that does best on the validation images.

    `classes` is 0 for a number. Images of more than 4,096 values are read on a coarser grid.
    """

    classes: int
    history: list[float] = field(default_factory=list, init=False)

    def fit(self, train: Labelled, validation: Labelled) -> Self:
        x = self._features(train.draws.reshape(-1, *train.draws.shape[2:]))
        labels = np.tile(train.labels, len(train.draws))
        y = np.eye(self.classes)[labels] if self.classes else labels[:, None]
        y = y.astype(np.float32)
        self._centre = x.mean(axis=0)
        self._offset = y.mean(axis=0)
        x -= self._centre
        candidates = _ridge_weights(x, y - self._offset)
        held_out = self._features(validation.draws[0]) - self._centre
        self.history = [skill(held_out @ weights, validation.labels) for weights in candidates]
        self._weights = candidates[int(np.argmax(self.history))]
        return self

    def scores(self, images: np.ndarray) -> np.ndarray:
        """(N, classes), highest for the likeliest class, or (N, 1) for a number."""
        return (self._features(images) - self._centre) @ self._weights + self._offset

    @staticmethod
    def _features(images: np.ndarray) -> np.ndarray:
        step = math.ceil(math.sqrt(images[0].size / _MOST_LINEAR_INPUTS))
        return images[:, ::step, ::step].reshape(len(images), -1) / np.float32(255)


def _ridge_weights(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """For each of `_RIDGES`. One eigendecomposition, of the smaller Gram matrix, serves all."""
    wide = len(x) < x.shape[1]
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    values = np.maximum(values, 0)[:, None]
    projected = vectors.T @ (y if wide else x.T @ y)
    solved = [vectors @ (projected / (values + np.float32(ridge * len(x)))) for ridge in _RIDGES]
    return [x.T @ solution for solution in solved] if wide else solved


@dataclass
class NetworkModel:
    """ResNet-18 or Table I's CNN, trained until it stops improving on the validation images.

    A round shows it each training image at least once, in the next draw, and mirrored at random
    where that keeps the labels. After a round without gain the learning rate falls, and after
    `patience` such rounds in a row the best weights return. `history` holds each round's skill.
    """

    classes: int
    network: Network = "cnn"
    imagenet: bool = False
    patience: int = 4
    most_rounds: int = MOST_ROUNDS
    seed: int = 0
    label: str | None = None
    model: Any = field(default=None, init=False, repr=False)
    history: list[float] = field(default_factory=list, init=False)

    def build(self, shape: tuple[int, ...]) -> Any:
        """The untrained Keras model."""
        from drip_tf.networks import cnn_adversary, resnet18
        from drip_tf.networks.precision import training_policy

        height, width, channels = shape
        size = (height, width, channels)
        outputs = self.classes or 1
        options: dict[str, Any] = {"dtype": training_policy(), "seed": self.seed}
        if self.network == "resnet18":
            return resnet18(size, outputs, imagenet=self.imagenet, **options)
        return cnn_adversary(size, outputs=outputs, activation=None, width=0.5, **options)

    def fit(self, train: Labelled, validation: Labelled, *, fresh: Fresh | None = None) -> Self:
        """With `fresh`, every epoch after those of `train.draws` is of a new release."""
        from drip_tf.backend import keras_defaults

        if not self.classes:
            self._mean = float(train.labels.mean())
            self._scale = float(train.labels.std()) or 1.0
            train = Labelled(train.draws, (train.labels - self._mean) / self._scale)
        count = len(train.labels)
        size = min(count, _LARGEST_BATCH[self.network], max(16, count // 8))
        epoch = count // size
        steps = max(epoch, min(_FEWEST_STEPS[self.network], 4 * epoch))
        batches = _batches(train, fresh, size, np.random.default_rng(self.seed))
        with keras_defaults():
            self._reset(train.draws.shape[2:])
            self._train(batches, steps, validation)
        return self

    def scores(self, images: np.ndarray) -> np.ndarray:
        """(N, classes) probabilities, or (N, 1) for a number."""
        from drip_tf.backend import keras_defaults

        parts = []
        with keras_defaults():
            for start in range(0, len(images), _SCORED_AT_ONCE):
                pixels = images[start : start + _SCORED_AT_ONCE] / np.float32(255)
                parts.append(self.model.predict_on_batch(pixels))
        outputs = np.concatenate(parts).astype(np.float64)
        return softmax(outputs, axis=1) if self.classes else outputs * self._scale + self._mean

    def _reset(self, shape: tuple[int, ...]) -> None:
        """A second fit starts from the first one's initial state, which spares a new trace."""
        from drip_tf.backend import keras
        from drip_tf.networks.tuned.fused import FusedAdam

        if self.model is None or self.model.input_shape[1:] != shape:
            self.model = self.build(shape)
            crossentropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
            loss = crossentropy if self.classes else "mse"
            self.model.compile(FusedAdam(_LEARNING_RATE), loss, jit_compile=False)
            self._initial = self.model.get_weights()
        self.model.set_weights(self._initial)
        for variable in self.model.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        self.model.optimizer.learning_rate = _LEARNING_RATE

    def _train(
        self, batches: Iterator[tuple[np.ndarray, np.ndarray]], steps: int, validation: Labelled
    ) -> None:
        optimizer = self.model.optimizer
        self.history = []
        best = self.model.get_weights()
        stale = 0
        typical_rounds = 3 * self.patience  # the true number is not known beforehand
        with progress(self.label, typical_rounds) as advance:
            while stale < self.patience and len(self.history) < self.most_rounds:
                for _ in range(steps):
                    self.model.train_on_batch(*next(batches))
                record = max(self.history, default=-math.inf)
                score = skill(self.scores(validation.draws[0]), validation.labels)
                self.history.append(score)
                if score > record:
                    best = self.model.get_weights()
                stale = 0 if score > record + _LEAST_GAIN else stale + 1
                if stale:
                    optimizer.learning_rate = _SLOWDOWN * float(optimizer.learning_rate)
                advance(len(self.history) < typical_rounds)
        self.model.set_weights(best)


def _batches(
    data: Labelled, fresh: Fresh | None, size: int, generator: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    share_mirrored = 0.5 if mirror_keeps(data.draws[0], data.labels) else 0
    for draw in _epochs(data.draws, fresh):
        order = generator.permutation(len(draw))
        for rows in order[: len(order) // size * size].reshape(-1, size):
            mirrored = generator.random((size, 1, 1, 1)) < share_mirrored
            images = np.where(mirrored, draw[rows, :, ::-1], draw[rows])
            yield images / np.float32(255), data.labels[rows]


def _epochs(draws: np.ndarray, fresh: Fresh | None) -> Iterator[np.ndarray]:
    yield from cycle(draws) if fresh is None else draws
    while fresh is not None:
        yield fresh()
