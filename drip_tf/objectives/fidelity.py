"""Terms that hold sanitized data against the raw data that it came from."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.objectives.base import Batch, Term, as_rows, serializable
from drip_tf.objectives.prediction import check_labels, check_loss, prediction_loss


@serializable
class Posterior(Term):
    """Eq. 5 with section V-B's posterior: log q(x | x̃) = −‖γ(g(x̃)) − γ(x)‖², up to a constant.

    The paper prints the exponent without its minus sign. The square is averaged over features, so
    that λ1 does not depend on their number.

    Among a game's *privacy* terms it hides all of X, which is the converse of Remark 2.

    Args:
        network: g, which learns to restore the raw record.
        gamma: A frozen feature map, or None for the identity.
        on: The entry of the batch that g reads.
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> game = Game(dense_sanitizer(3), utility=Posterior(mlp(3, 3)))
    """

    def __init__(
        self,
        network: keras.Model,
        *,
        gamma: keras.Layer | None = None,
        on: str = "sanitized",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.gamma = gamma
        self.on = on

    @property
    def player_variables(self) -> list[Any]:
        return self.network.trainable_variables

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        guess = self.network(batch[self.on], training=training)
        raw = batch["raw"]
        if self.gamma is not None:
            guess = self.gamma(guess, training=False)
            raw = self.gamma(raw, training=False)
        return -prediction_loss("mse", raw, guess)


@serializable
class LegacyAgreement(Term):
    """Minus the loss between a frozen model's answers on sanitized and on raw data.

    Args:
        legacy: The service's Keras model.
        loss: "crossentropy", "logits", "mse" or "mae". A linear last layer gives logits.
        label: An entry of the batch to aim at in place of the answers on raw data: answers that
            were computed once, or the true label.
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> x = np.eye(3)
        >>> float(LegacyAgreement(mlp(3, 1), loss="mse")({"raw": x, "sanitized": x})) == 0
        True
    """

    def __init__(
        self,
        legacy: keras.Model,
        *,
        loss: str = "crossentropy",
        label: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.legacy = legacy
        self.loss = check_loss(loss, legacy)
        self.label = label

    @property
    def player_variables(self) -> list[Any]:
        return []

    def check(self, data: Batch) -> None:
        if self.label is not None:
            check_labels(data, self.label, loss=self.loss, network=self.legacy)

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        target = self._target(batch)
        answers = self.legacy(batch["sanitized"], training=False)
        return -prediction_loss(self.loss, target, answers)

    def _target(self, batch: Batch) -> tf.Tensor:
        if self.label is not None:
            return batch[self.label]
        answers = as_rows(self.legacy(batch["raw"], training=False))
        if self.loss != "logits":
            return answers
        # A target holds probabilities.
        return tf.sigmoid(answers) if answers.shape[1] == 1 else tf.nn.softmax(answers)


@serializable
class Distortion(Term):
    """Minus the mean squared (or absolute) difference of X and X̃: the utility of GAP.

    A game lowers its regularisers, so give it a negative `weight` among those.

    Args:
        loss: "mse" or "mae".
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> x = np.eye(3)
        >>> float(Distortion()({"raw": x, "sanitized": x + 0.5}))
        -0.25
    """

    def __init__(self, *, loss: str = "mse", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.loss = check_loss(loss)

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return -prediction_loss(self.loss, batch["raw"], batch["sanitized"])
