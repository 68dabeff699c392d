"""Terms that only the image methods use."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.objectives.base import Batch, Term, as_rows, serializable, whole_batch
from drip_tf.objectives.kernels import bandwidth, mmd_between_classes
from drip_tf.objectives.prediction import prediction_loss

_LEAST_SQUARE = 1e-12  # a square root has no gradient at 0
_LEAST_VARIANCE = 1e-6  # for a batch in which everyone has the same secret


@serializable
class Agreement(Term):
    """Minus the loss of the batch's `on` as a prediction of its `label`. It has no network."""

    def __init__(self, *, on: str, label: str, loss: str = "mse", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on = on
        self.label = label
        self.loss = loss

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return -prediction_loss(self.loss, batch[self.label], batch[self.on])


@serializable
class Perceptual(Term):
    """−‖γ(x̃) − γ(x)‖², averaged over the features of a frozen `gamma`.

    This is section V-B with g the identity.
    """

    def __init__(self, gamma: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gamma = gamma

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        raw = self.gamma(batch["raw"], training=False)
        sanitized = self.gamma(batch["sanitized"], training=False)
        return -prediction_loss("mse", raw, sanitized)


@serializable
class PriorKL(Term):
    """The mean of KL(q(z | x) ‖ N(0, I)) for the batch's "mean" and "log_variance", (M, d) each."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        mean = batch["mean"]
        log_variance = batch["log_variance"]
        per_coordinate = mean**2 + tf.exp(log_variance) - log_variance - 1
        return 0.5 * tf.reduce_mean(tf.reduce_sum(per_coordinate, axis=1))


@serializable
class PairwiseKL(Term):
    """The mean of KL(q(z | x) ‖ q(z | x′)) over all pairs of rows.

    This is the bound on I(Z; X) of Moyer et al. (2018).
    """

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        mean = whole_batch(batch["mean"])
        log_variance = whole_batch(batch["log_variance"])
        # Over all ordered pairs the log-determinants cancel, and the sum over x is one of moments.
        within_rows = tf.reduce_mean(tf.exp(log_variance), axis=0)
        between_rows = tf.math.reduce_variance(mean, axis=0)
        offsets = mean - tf.reduce_mean(mean, axis=0)
        ratios = (within_rows + between_rows + offsets**2) * tf.exp(-log_variance)
        return 0.5 * tf.reduce_mean(tf.reduce_sum(ratios - 1, axis=1))


@serializable
class ClassMMD(Term):
    """Squared MMD between the "code" of each class of the one-hot "private" and that of the rest.

    It is averaged over classes, so for two it is the MMD between them (Louizos et al., 2016).
    """

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        code = whole_batch(as_rows(batch["code"]))
        inside = whole_batch(as_rows(batch["private"]))
        return mmd_between_classes(code, inside, bandwidth(code, None))


@serializable
class Euclidean(Term):
    """E‖X − X̃‖, the heuristic regulariser of section III-C."""

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        difference = as_rows(batch["raw"]) - as_rows(batch["sanitized"])
        squares = tf.reduce_sum(tf.square(difference), axis=1)
        return tf.reduce_mean(tf.sqrt(squares + _LEAST_SQUARE))


@serializable
class MeanGap(Term):
    """An unbiased ‖Cov(code, standardised secret)‖² within each class of the one-hot "public".

    Near chance an adversary's gradient is mostly its own noise. This term still sees the gap
    between the secret's class means.
    """

    def __init__(self, *, label: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.label = label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        code = whole_batch(as_rows(batch["code"]))
        secret = whole_batch(as_rows(batch[self.label]))
        public = whole_batch(as_rows(batch["public"]))
        counts = tf.reduce_sum(public, axis=0)

        def class_sums(values: tf.Tensor) -> tf.Tensor:
            return tf.matmul(public, values, transpose_a=True)

        def centred_by_class(values: tf.Tensor) -> tf.Tensor:
            means = class_sums(values) / tf.maximum(counts, 1)[:, None]
            return values - public @ means

        code = centred_by_class(code)
        secret = centred_by_class(secret)
        secret_variance = tf.reduce_mean(tf.reduce_sum(secret**2, axis=1))
        secret *= tf.math.rsqrt(secret_variance + _LEAST_VARIANCE)

        products = code[:, :, None] * secret[:, None]
        products = tf.reshape(products, (tf.shape(code)[0], -1))
        # The bias of a squared mean comes from pairing each row with itself.
        over_pairs = class_sums(products) ** 2 - class_sums(products**2)
        per_class = tf.reduce_sum(over_pairs, axis=1) / tf.maximum(counts - 1, 1)
        return tf.reduce_sum(per_class) / tf.reduce_sum(counts)


@serializable
class ClassDiscriminator(Term):
    """Eq. 20 within each class of the one-hot "public": an elder's release must look like an elder.

    `network` gives a logit for each patch and class, and has no batch statistics. The sanitizer's
    score is the non-saturating −E log D(X̃).
    """

    def __init__(self, network: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network = network

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return tf.reduce_mean(tf.nn.softplus(-self._logits(batch, "sanitized")))

    def player_loss(self, batch: Batch) -> tf.Tensor:
        on_raw = tf.nn.softplus(-self._logits(batch, "raw"))
        on_sanitized = tf.nn.softplus(self._logits(batch, "sanitized"))
        return tf.reduce_mean(on_raw + on_sanitized)

    def _logits(self, batch: Batch, images: str) -> tf.Tensor:
        """For each patch, the logit of the image's own class."""
        logits = self.network(batch[images])
        own_class = batch["public"][:, None, None]
        return tf.reduce_sum(logits * own_class, axis=-1)
