"""Train a game on each fold in turn, while tracing and compiling it only once."""

from collections.abc import Callable

import numpy as np

from credit.folds import Fold
from drip_tf import Game
from drip_tf.data.labels import Label
from drip_tf.training import run as training

Data = dict[str, np.ndarray]


class Trainer:
    """`build` makes a fold's untrained, compiled game, from that fold's own seed.

    Only the first game is ever run. Later ones hand it their weights and their seed.
    """

    def __init__(self, build: Callable[[Fold], Game], *, steps: int, batch_size: int) -> None:
        self.build = build
        self.steps = steps
        self.batch_size = batch_size
        self._game: Game | None = None

    def train(self, fold: Fold, data: Data, *, lambda1: float | None = None) -> Game:
        """The game that is returned changes with the next call."""
        untrained = self.build(fold)
        if self._game is None:
            self._game = untrained
        game = self._game
        training.restore(game, training.snapshot(untrained))
        game.seed = untrained.seed
        if lambda1 is not None:
            game.lambda1.assign(lambda1)
        steps = self.steps
        training.train(game, data, steps=steps, batch_size=self.batch_size, log_every=steps)
        return game


def training_data(fold: Fold) -> Data:
    data = {"raw": fold.raw, "private": column(fold.private), "public": column(fold.public)}
    return {name: values[fold.train] for name, values in data.items()}


def column(label: Label) -> np.ndarray:
    return label.values[:, None].astype("float32")
