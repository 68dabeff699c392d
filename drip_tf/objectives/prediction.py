"""Terms that predict a label: the public variable (Remark 2) and variational privacy (eq. 7)."""

from typing import Any

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, as_rows, serializable

LOSSES = ("crossentropy", "logits", "mse", "mae")
TINY = 1e-7  # keeps the logarithm of a probability finite
_CLASS_LOSSES = ("crossentropy", "logits")
_ROUNDING = 1e-3  # by which a probability may lie outside [0, 1]


def check_loss(loss: str, network: keras.Layer | None = None) -> str:
    """The loss to use. The cross-entropy of a network that ends in a linear layer is of logits."""
    if loss not in LOSSES:
        raise DripError(f'unknown loss "{loss}". Choose from {", ".join(LOSSES)}.')
    if loss == "crossentropy" and _ends_linearly(network):
        return "logits"
    return loss


def _ends_linearly(layer: keras.Layer | None) -> bool:
    if isinstance(layer, keras.Function):  # a functional model, which may end in a bare operation
        return _ends_linearly(layer.operations[-1])
    if isinstance(layer, keras.Sequential):
        return _ends_linearly(layer.layers[-1])
    return getattr(layer, "activation", None) is keras.activations.linear


def check_labels(data: Batch, label: str, *, loss: str, network: keras.Model) -> None:
    """Refuse classes that are not numbered as `network`'s outputs are."""
    shape = getattr(network, "output_shape", None)  # a subclassed model has none
    if label not in data or loss not in _CLASS_LOSSES or not isinstance(shape, tuple):
        return
    values = np.asarray(data[label])
    classes = max(int(np.prod(shape[1:])), 2)
    if values.dtype.kind in "biuf" and _are_classes(as_rows(tf.constant(values)), classes):
        return
    found = np.unique(values.astype(str) if values.dtype == object else values)
    listed = ", ".join(map(str, found[:5])) + (", ..." if len(found) > 5 else "")
    raise DripError(
        f'"{label}" holds {listed}, in an array of shape {values.shape}. Its network tells '
        f"{classes} classes apart, which must be numbered 0 to {classes - 1}, or be rows of "
        f"{classes} probabilities. Number them with np.unique(labels, return_inverse=True)[1]. "
        'For a quantity, pass loss="mse".'
    )


def _are_classes(target: tf.Tensor, classes: int) -> tf.Tensor | bool:
    if target.shape[1] == 1 and classes > 2:
        return tf.reduce_all((target == tf.round(target)) & (target >= 0) & (target < classes))
    if target.shape[1] not in (1, classes):
        return False
    return tf.reduce_all((target >= -_ROUNDING) & (target <= 1 + _ROUNDING))


def prediction_loss(loss: str, target: tf.Tensor, prediction: tf.Tensor) -> tf.Tensor:
    """The mean loss of a (M, k) prediction.

    "crossentropy" takes probabilities and "logits" takes their logarithms, unnormalised. One output
    stands for two classes. Their targets are hard labels (whole numbers or one-hot rows) or soft
    ones (rows of p(s | x)). Any other target gives NaN, which stops a game.
    """
    prediction = as_rows(prediction)
    target = as_rows(target)
    if loss == "mse":
        return tf.reduce_mean(tf.square(prediction - target))
    if loss == "mae":
        return tf.reduce_mean(tf.abs(prediction - target))
    log_q = _log_probabilities(prediction, from_logits=loss == "logits")
    p = class_probabilities(target, classes=log_q.shape[1])
    crossentropy = -tf.reduce_mean(tf.reduce_sum(p * log_q, axis=1))
    # An assertion would not do, since XLA drops it.
    return tf.where(_are_classes(target, log_q.shape[1]), crossentropy, np.nan)


def _log_probabilities(prediction: tf.Tensor, *, from_logits: bool) -> tf.Tensor:
    if prediction.shape[1] == 1:
        first_class = 0 * prediction if from_logits else 1 - prediction
        prediction = tf.concat([first_class, prediction], axis=1)
    if from_logits:
        return tf.nn.log_softmax(prediction)
    return tf.math.log(prediction + TINY)


def class_probabilities(target: tf.Tensor, *, classes: int) -> tf.Tensor:
    """(M, `classes`) rows of p(s | x), from such rows or from (M, 1) class numbers."""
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
        self.loss = check_loss(loss, network)
        self.on = on
        self.label = label

    def check(self, data: Batch) -> None:
        check_labels(data, self.label, loss=self.loss, network=self.network)

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        prediction = self.network(batch[self.on], training=training)
        return -prediction_loss(self.loss, batch[self.label], prediction)


@serializable
class PublicVariable(_Prediction):
    """Remark 2: minus the loss of a network that learns the public class or number U.

    Args:
        network: The reader of U. It trains with the sanitizer.
        loss: "crossentropy" or "logits" for classes from 0, and "mse" or "mae" for a number. A
            linear last layer gives logits.
        on: The entry of the batch that the network reads.
        label: The entry with U.
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> game = Game(dense_sanitizer(3), utility=[PublicVariable(mlp(3, 2)), Distortion()])
    """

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

    Args:
        network: The adversary q. It gives probabilities, or logits if its last layer is linear.
        loss: "crossentropy" or "logits" for classes. With "mse", q is a Gaussian over a number.
        on: The entry of the batch that q reads.
        label: The entry with the secret: class numbers from 0, rows of probabilities, or a number.
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> blank = {"sanitized": np.zeros((2, 3)), "private": np.array([0, 1])}
        >>> round(float(VariationalPrivacy(mlp(3, 2))(blank)), 3)  # −H(S) = −log 2
        -0.693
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
