"""The terms that the table game adds to the paper's."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.objectives.base import Batch, Term, whole_batch
from drip_tf.objectives.prediction import prediction_loss

_RARE = 0.02  # added to a level's share, so that the rarest levels do not outweigh the rest


class DistilledAgreement(Term):
    """Agreement with a legacy model that has no gradient, through a `network` that imitates it.

    "answer" is the legacy model's score of the raw row. The network never learns from the
    sanitizer's wishes: only from "probe" rows and the legacy model's real "probe_answer" to each.
    """

    def __init__(self, network: keras.Model, *, loss: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.loss = loss

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return -prediction_loss(self.loss, batch["answer"], self.network(batch["sanitized"]))

    def player_loss(self, batch: Batch) -> tf.Tensor:
        return prediction_loss(self.loss, batch["probe_answer"], self.network(batch["probe"]))


class CellsKept(Term):
    """Minus the expected share of changed cells. A number counts more the further it moves."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return -tf.reduce_mean(batch["change"])


class Marginals(Term):
    """How far a column's frequencies moved, on average: eq. 8 with a linear kernel, as a χ²."""

    def __init__(self, shares: list[float], *, columns: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shares = tuple(shares)
        self.columns = columns

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        moved = whole_batch((batch["sanitized"] - batch["raw"])[:, : len(self.shares)])
        # A square of the mean has a bias, which would charge for every changed cell a second time.
        # The product of two halves' means has none.
        first = tf.reduce_mean(moved[::2], axis=0)
        second = tf.reduce_mean(moved[1::2], axis=0)
        return tf.reduce_sum(first * second / (tf.constant(self.shares) + _RARE)) / self.columns
