"""Terms that predict a label from sanitized data: the public variable (Remark 2) and variational privacy (eq. 7)."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, as_rows, serializable

LOSSES = ("crossentropy", "logits", "mse", "mae")
TINY = 1e-7


def check_loss(loss: str) -> str:
    if loss not in LOSSES:
        raise DripError(f'unknown loss "{loss}". Choose from {", ".join(LOSSES)}.')
    return loss


def prediction_loss(loss: str, target: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    """The mean loss of a (M, k) prediction.

    "crossentropy" takes probabilities and "logits" takes their logarithms, unnormalised; one output stands for
    two classes. Their targets are hard labels (whole numbers or one-hot rows) or soft ones (rows of p(s | x)).
    """
    prediction = as_rows(prediction)
    if loss in ("mse", "mae"):
        error = prediction - as_rows(target)
        return tf.reduce_mean(tf.square(error) if loss == "mse" else tf.abs(error))
    if prediction.shape[1] == 1:
        prediction = tf.concat(
            [0 * prediction if loss == "logits" else 1 - prediction, prediction], axis=1
        )
    target, classes = as_rows(target), prediction.shape[1]
    if target.shape[1] == 1 and classes == 2:
        target = tf.concat([1 - target, target], axis=1)
    elif target.shape[1] == 1:
        target = tf.one_hot(tf.cast(target[:, 0], "int32"), classes)
    log_q = tf.nn.log_softmax(prediction) if loss == "logits" else tf.math.log(prediction + TINY)
    return -tf.reduce_mean(tf.reduce_sum(target * log_q, axis=1))


class _Prediction(Term):
    def __init__(
        self, network: keras.Model, *, loss: str, on: str, label: str, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.network, self.loss, self.on, self.label = network, check_loss(loss), on, label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return -prediction_loss(
            self.loss, batch[self.label], self.network(batch[self.on], training=training)
        )


@serializable
class PublicVariable(_Prediction):
    """Remark 2: minus the loss of `network`, which learns to predict the public class or number U."""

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

    `network` is the adversary q. Labels may be hard or soft. With `loss="mse"`, q is a Gaussian over a number.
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
