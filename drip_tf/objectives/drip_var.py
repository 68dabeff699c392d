"""The two terms by which DRIP-Var for faces departs from the print."""

from typing import Any

from drip_tf.backend import keras, tf
from drip_tf.objectives.base import Batch, Term, as_rows, serializable, whole_batch
from drip_tf.objectives.prediction import class_probabilities

_LEAST_VARIANCE = 1e-6  # for a batch of equal images
_REMEMBERED = 4096  # rows; from fewer it misses what the values tell in pairs


@serializable
class NormalisedPosterior(Term):
    """Section V-B with the release itself as the guess, and each part of γ at unit variance.

    The parts are the pixels, `gamma`'s maps, and the means of those maps, which `texture` weighs.
    Each costs 1 for a release of its mean and 0 for a copy, so λ1 is the share of a part's variance
    that one nat about the secret is worth.
    """

    def __init__(
        self, *, gamma: keras.Layer | None = None, texture: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.gamma = gamma
        self.texture = texture

    @property
    def player_variables(self) -> list[Any]:
        return []

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        error = _unexplained(batch["raw"], batch["sanitized"])
        if self.gamma is None:
            return -error
        of_raw = self.gamma(batch["raw"], training=False)
        of_release = self.gamma(batch["sanitized"], training=False)
        error += _unexplained(of_raw, of_release)
        error += self.texture * _unexplained(_map_means(of_raw), _map_means(of_release))
        return -error


def _map_means(maps: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(maps, axis=(1, 2))


def _unexplained(truth: tf.Tensor, guess: tf.Tensor) -> tf.Tensor:
    """The mean squared error, as a share of the variance between rows."""
    truth = as_rows(truth)
    variance = tf.reduce_mean(tf.math.reduce_variance(whole_batch(truth), axis=0))
    return tf.reduce_mean(tf.square(as_rows(guess) - truth)) / (variance + _LEAST_VARIANCE)


@serializable
class CodeAdversary(Term):
    """An estimate of I(S; Z). The release is made from the noisy code Z, so it tells no more.

    The value is the mean divergence of `network`'s q(S | Z) from the classes' shares. Unlike eq. 7,
    the sanitizer cannot lower it by making q confidently wrong. `network` learns from the latest
    codes and not from one batch, each with new noise of deviation 1 / `signal`, so it keeps pace.
    """

    def __init__(self, network: keras.Model, *, signal: float, seed: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.signal = signal
        self.seed = seed
        self.generator = keras.random.SeedGenerator(seed)
        self.codes = self._add_memory(network.input_shape[1])
        self.secrets = self._add_memory(network.output_shape[1])

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        log_q = self._log_q(batch["code"])
        counts = tf.reduce_sum(self.secrets, axis=0) + 1
        log_shares = tf.math.log(counts / tf.reduce_sum(counts))
        return tf.reduce_mean(tf.reduce_sum(tf.exp(log_q) * (log_q - log_shares), axis=1))

    def player_loss(self, batch: Batch) -> tf.Tensor:
        """The cross-entropy on the remembered rows. A place that is still empty adds nothing."""
        codes = _remember(self.codes, batch["code"])
        one_hot = class_probabilities(as_rows(batch["private"]), classes=self.secrets.shape[1])
        secrets = _remember(self.secrets, one_hot)
        return -tf.reduce_mean(tf.reduce_sum(secrets * self._log_q(codes), axis=1))

    def _log_q(self, code: tf.Tensor) -> tf.Tensor:
        code = as_rows(code)
        noise = keras.random.normal(tf.shape(code), stddev=1 / self.signal, seed=self.generator)
        return tf.nn.log_softmax(self.network(code + noise))

    def _add_memory(self, width: int) -> keras.Variable:
        shape = (_REMEMBERED, width)
        return self.add_weight(shape, initializer="zeros", trainable=False, aggregation="mean")


def _remember(memory: keras.Variable, rows: tf.Tensor) -> tf.Tensor:
    """Put `rows` first, and forget as many of the oldest."""
    latest = tf.concat([whole_batch(as_rows(rows)), memory], axis=0)[:_REMEMBERED]
    memory.assign(latest)
    return latest
