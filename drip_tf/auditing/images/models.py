"""Models that learn a label from images: the retrained attackers, and the service's legacy model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from drip_tf.progress import progress
from drip_tf.records.images import mirror_keeps

Network = Literal["resnet18", "cnn"]
_RIDGES = np.logspace(-5, 1, 13)
_MOST_LINEAR_INPUTS = 4096
# In a round, so that a network is not judged before it has had time to learn.
_FEWEST_STEPS = {"resnet18": 16, "cnn": 100}


@dataclass(frozen=True)
class Labelled:
    """`draws` is uint8 (D, N, H, W, C): D releases of N images. `labels` are class numbers, or floats for a number."""

    draws: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.draws[:, rows], self.labels[rows])


def skill(scores: np.ndarray, labels: np.ndarray) -> float:
    """What training stops on: 2 AUC − 1 averaged over the classes, or rank correlation for a number."""
    ranks = rankdata(scores, axis=0)
    if labels.dtype.kind == "f":
        return (
            float(np.corrcoef(ranks[:, 0], rankdata(labels))[0, 1])
            if np.ptp(ranks) and np.ptp(labels)
            else 0.0
        )
    gaps = [
        2 * (ranks[labels == k, k].mean() - ranks[labels != k, k].mean()) / len(labels)
        for k in np.unique(labels)
        if (labels != k).any()
    ]
    return float(np.mean(gaps)) if gaps else 0.0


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
        y = (
            np.eye(self.classes, dtype=np.float32)[labels]
            if self.classes
            else labels[:, None].astype(np.float32)
        )
        self._centre, self._offset = x.mean(axis=0), y.mean(axis=0)
        x -= self._centre
        # One eigendecomposition, of the smaller Gram matrix, serves every penalty.
        wide = len(x) < x.shape[1]
        values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
        projected = vectors.T @ (y - self._offset if wide else x.T @ (y - self._offset))
        values = np.maximum(values, 0)[:, None]
        candidates = [
            vectors @ (projected / (values + np.float32(ridge * len(x)))) for ridge in _RIDGES
        ]
        candidates = [x.T @ weights for weights in candidates] if wide else candidates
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


@dataclass
class NetworkModel:
    """ResNet-18 or Table I's CNN, trained until it stops improving on the validation images.

    A round shows it each training image at least once, in the next draw, and mirrored at random where that keeps
    the labels. After a round without gain the learning rate falls to 0.4 of itself, and after `patience` such rounds
    in a row the best weights return. `history` holds each round's validation skill.
    """

    classes: int
    network: Network = "cnn"
    imagenet: bool = False
    patience: int = 4
    most_rounds: int = 60
    seed: int = 0
    label: str | None = None
    model: Any = field(default=None, init=False, repr=False)
    history: list[float] = field(default_factory=list, init=False)

    def build(self, shape: tuple[int, ...]) -> Any:
        """The untrained Keras model."""
        from drip_tf.networks.precision import training_policy
        from drip_tf.networks.resnet import resnet18
        from drip_tf.networks.table1 import cnn_adversary

        (height, width, channels), outputs, dtype = shape, self.classes or 1, training_policy()
        if self.network == "resnet18":
            return resnet18(
                (height, width, channels),
                outputs,
                imagenet=self.imagenet,
                dtype=dtype,
                seed=self.seed,
            )
        return cnn_adversary(
            (height, width, channels),
            outputs=outputs,
            activation=None,
            width=0.5,
            dtype=dtype,
            seed=self.seed,
        )

    def _reset(self, shape: tuple[int, ...]) -> None:
        """A second fit starts from the first one's initial state, which spares tracing a new model."""
        from drip_tf.backend import keras
        from drip_tf.networks.tuned.fused import FusedAdam

        if self.model is None or self.model.input_shape[1:] != shape:
            self.model = self.build(shape)
            loss = (
                keras.losses.SparseCategoricalCrossentropy(from_logits=True)
                if self.classes
                else "mse"
            )
            self.model.compile(FusedAdam(1e-3), loss, jit_compile=False)
            self._initial = self.model.get_weights()
        self.model.set_weights(self._initial)
        for variable in self.model.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        self.model.optimizer.learning_rate = 1e-3

    def fit(self, train: Labelled, validation: Labelled) -> Self:
        self._reset(train.draws.shape[2:])
        if not self.classes:
            self._mean, self._scale = float(train.labels.mean()), float(train.labels.std()) or 1.0
            train = Labelled(train.draws, (train.labels - self._mean) / self._scale)
        size = min(
            len(train.labels),
            128 if self.network == "resnet18" else 64,
            max(16, len(train.labels) // 8),
        )
        epoch = len(train.labels) // size
        steps = max(epoch, min(_FEWEST_STEPS[self.network], 4 * epoch))
        batches = _batches(train, size, np.random.default_rng(self.seed))
        self.history, best, stale = [], self.model.get_weights(), 0
        # The number of rounds is not known beforehand, so the bar counts towards a typical one.
        with progress(self.label, 3 * self.patience) as advance:
            while stale < self.patience and len(self.history) < self.most_rounds:
                for _ in range(steps):
                    self.model.train_on_batch(*next(batches))
                record = max(self.history, default=-math.inf)
                self.history.append(skill(self.scores(validation.draws[0]), validation.labels))
                if self.history[-1] > record:
                    best = self.model.get_weights()
                stale = 0 if self.history[-1] > record + 0.002 else stale + 1
                if stale:
                    self.model.optimizer.learning_rate = 0.4 * float(
                        self.model.optimizer.learning_rate
                    )
                advance(len(self.history) < 3 * self.patience)
        self.model.set_weights(best)
        return self

    def scores(self, images: np.ndarray) -> np.ndarray:
        """(N, classes) probabilities, or (N, 1) for a number."""
        parts = (
            images[start : start + 128] / np.float32(255) for start in range(0, len(images), 128)
        )
        outputs = np.concatenate([self.model.predict_on_batch(part) for part in parts]).astype(
            np.float64
        )
        return softmax(outputs, axis=1) if self.classes else outputs * self._scale + self._mean


def _batches(
    data: Labelled, size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    mirrored = 0.5 if mirror_keeps(data.draws[0], data.labels) else 0
    while True:
        for draw in data.draws:
            order = rng.permutation(len(draw))
            for rows in order[: len(order) // size * size].reshape(-1, size):
                images = np.where(
                    rng.random((size, 1, 1, 1)) < mirrored, draw[rows, :, ::-1], draw[rows]
                )
                yield images / np.float32(255), data.labels[rows]
