"""Terms that predict a label: the public variable (Remark 2) and variational privacy (eq. 7)."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, as_rows, serializable

LOSSES = ("crossentropy", "logits", "mse", "mae")
TINY = 1e-7  # keeps the logarithm of a probability finite


def check_loss(loss: str) -> str:
    if loss not in LOSSES:
        raise DripError(f'unknown loss "{loss}". Choose from {", ".join(LOSSES)}.')
    return loss


def prediction_loss(loss: str, target: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    """The mean loss of a (M, k) prediction.

    "crossentropy" takes probabilities and "logits" takes their logarithms, unnormalised. One output
    stands for two classes. Their targets are hard labels (whole numbers or one-hot rows) or soft
    ones (rows of p(s | x)).
    """
    prediction = as_rows(prediction)
    target = as_rows(target)
    if loss == "mse":
        return tf.reduce_mean(tf.square(prediction - target))
    if loss == "mae":
        return tf.reduce_mean(tf.abs(prediction - target))
    log_q = _log_probabilities(prediction, from_logits=loss == "logits")
    p = _probabilities(target, classes=log_q.shape[1])
    return -tf.reduce_mean(tf.reduce_sum(p * log_q, axis=1))


def _log_probabilities(prediction: tf.Tensor, *, from_logits: bool) -> tf.Tensor:
    if prediction.shape[1] == 1:
        first_class = 0 * prediction if from_logits else 1 - prediction
        prediction = tf.concat([first_class, prediction], axis=1)
    if from_logits:
        return tf.nn.log_softmax(prediction)
    return tf.math.log(prediction + TINY)


def _probabilities(target: tf.Tensor, *, classes: int) -> tf.Tensor:
    if target.shape[1] != 1:
        return target
    if classes == 2:
        return tf.concat([1 - target, target], axis=1)
    return tf.one_hot(tf.cast(target[:, 0], "int32"), classes)


class _Prediction(Term):
    def __init__(
        self, network: keras.Model, *, loss: str, on: str, label: str, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.loss = check_loss(loss)
        self.on = on
        self.label = label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        prediction = self.network(batch[self.on], training=training)
        return -prediction_loss(self.loss, batch[self.label], prediction)


@serializable
class PublicVariable(_Prediction):
    """Remark 2: minus the loss of `network`, which learns the public class or number U."""

    def __init__(
        self,
        network: keras.Model,
        *,
        loss: str = "crossentropy",
        on: str = "sanitized",
        label: str = "public",
        **kwargs: Any,
    ) -> None:
        super().__init__(network, loss=loss, on=on, label=label, **kwargs)


@serializable
class VariationalPrivacy(_Prediction):
    """Eq. 7: minus the cross-entropy H(p(s | x), q(s | x̃)), which is I(S; X̃) − H(S) at best.

    `network` is the adversary q. Labels may be hard or soft. With `loss="mse"`, q is a Gaussian
    over a number.
    """

    def __init__(
        self,
        network: keras.Model,
        *,
        loss: str = "crossentropy",
        on: str = "sanitized",
        label: str = "private",
        **kwargs: Any,
    ) -> None:
        super().__init__(network, loss=loss, on=on, label=label, **kwargs)
