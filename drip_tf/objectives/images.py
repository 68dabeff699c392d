"""Terms that only the image methods use."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.objectives.base import Batch, Term, as_rows, serializable, whole_batch
from drip_tf.objectives.kernels import bandwidth, gram
from drip_tf.objectives.prediction import prediction_loss


@serializable
class Agreement(Term):
    """Minus the loss of the batch's `on` as a prediction of its `label`. It has no network of its own."""

    def __init__(self, *, on: str, label: str, loss: str = "mse", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on, self.label, self.loss = on, label, loss

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return -prediction_loss(self.loss, batch[self.label], batch[self.on])


@serializable
class Perceptual(Term):
    """−‖γ(x̃) − γ(x)‖², averaged over the features of a frozen `gamma`: section V-B with g the identity."""

    def __init__(self, gamma: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gamma = gamma

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return -prediction_loss(
            "mse", *(self.gamma(batch[key], training=False) for key in ("raw", "sanitized"))
        )


@serializable
class PriorKL(Term):
    """KL(q(z | x) ‖ N(0, I)) for the batch's "mean" and "log_variance", (M, d) each, averaged over rows."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        mean, log_variance = batch["mean"], batch["log_variance"]
        return 0.5 * tf.reduce_mean(
            tf.reduce_sum(mean**2 + tf.exp(log_variance) - log_variance - 1, axis=1)
        )


@serializable
class PairwiseKL(Term):
    """The mean of KL(q(z | x) ‖ q(z | x′)) over all pairs of rows: the bound on I(Z; X) of Moyer et al. (2018)."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        mean, log_variance = whole_batch(batch["mean"]), whole_batch(batch["log_variance"])
        # Over all ordered pairs the log-determinants cancel, and the sum over x is one of moments.
        spread = tf.reduce_mean(tf.exp(log_variance), axis=0) + tf.math.reduce_variance(
            mean, axis=0
        )
        ratios = (spread + (mean - tf.reduce_mean(mean, axis=0)) ** 2) * tf.exp(-log_variance)
        return 0.5 * tf.reduce_mean(tf.reduce_sum(ratios - 1, axis=1))


@serializable
class ClassMMD(Term):
    """Squared MMD between the "code" of each class of the one-hot "private" and that of the rest (Louizos et al.).

    It is averaged over classes, so for two it is the MMD between them.
    """

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        code, inside = whole_batch(as_rows(batch["code"])), whole_batch(as_rows(batch["private"]))
        shares = [
            tf.math.divide_no_nan(rows, tf.reduce_sum(rows, axis=0))
            for rows in (inside, 1 - inside)
        ]
        signed = shares[0] - shares[1]
        return tf.reduce_mean(
            tf.reduce_sum(signed * (gram(code, code, bandwidth(code, None)) @ signed), axis=0)
        )


@serializable
class Euclidean(Term):
    """E‖X − X̃‖, the heuristic regulariser of section III-C."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        squares = tf.reduce_sum(
            tf.square(as_rows(batch["raw"]) - as_rows(batch["sanitized"])), axis=1
        )
        return tf.reduce_mean(tf.sqrt(squares + 1e-12))


@serializable
class MeanGap(Term):
    """‖Cov(code, secret)‖² within each class of the one-hot "public", for a standardised secret, without bias.

    Near chance an adversary's gradient is mostly its own noise. This term still sees the gap between class means.
    """

    def __init__(self, *, label: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.label = label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        code, secret, public = (
            whole_batch(as_rows(batch[key])) for key in ("code", self.label, "public")
        )
        counts = tf.reduce_sum(public, axis=0)

        def within(values: tf.Tensor) -> tf.Tensor:
            return values - public @ (
                tf.matmul(public, values, transpose_a=True) / tf.maximum(counts, 1)[:, None]
            )

        code, secret = within(code), within(secret)
        secret *= tf.math.rsqrt(tf.reduce_mean(tf.reduce_sum(secret**2, axis=1)) + 1e-6)
        products = tf.reshape(code[:, :, None] * secret[:, None], (tf.shape(code)[0], -1))
        sums, squares = (
            tf.matmul(public, values, transpose_a=True) for values in (products, products**2)
        )
        return tf.reduce_sum(
            tf.reduce_sum(sums**2 - squares, axis=1) / tf.maximum(counts - 1, 1)
        ) / tf.reduce_sum(counts)


@serializable
class ClassDiscriminator(Term):
    """Eq. 20 within each class of the one-hot "public", so that an elder's release must look like an elder.

    `network` gives a logit for each patch and class, and has no batch statistics. The sanitizer's score is the
    non-saturating −E log D(X̃).
    """

    def __init__(self, network: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network = network

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return tf.reduce_mean(tf.nn.softplus(-self._logits(batch, "sanitized")))

    def player_loss(self, batch: Batch) -> tf.Tensor:
        return tf.reduce_mean(
            tf.nn.softplus(-self._logits(batch, "raw"))
            + tf.nn.softplus(self._logits(batch, "sanitized"))
        )

    def _logits(self, batch: Batch, key: str) -> tf.Tensor:
        return tf.reduce_sum(self.network(batch[key]) * batch["public"][:, None, None], axis=-1)
