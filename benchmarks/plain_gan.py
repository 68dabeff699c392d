"""The baseline of image_step.py: the loop of the keras.io GAN examples, with Table I's players.

It must be imported before `drip_tf.backend`, so that TensorFlow starts with its own defaults.
"""

import os
from collections.abc import Callable

import keras
import tensorflow as tf

LAMBDA1 = 0.25
LAMBDA2 = 0.5


def stock_networks(width: float) -> dict[str, keras.Model]:
    """Table I, made of Keras's own layers."""
    # DRIP switches oneDNN on when it is imported, so that switch is taken back.
    chosen_by_user = "TF_ENABLE_ONEDNN_OPTS" in os.environ
    from drip_tf.networks import table1

    if not chosen_by_user:
        del os.environ["TF_ENABLE_ONEDNN_OPTS"]
    tuned = {
        "sanitizer": table1.fcn_sanitizer(width=width),
        "posterior": table1.image_posterior(width=width),
        "adversary": table1.cnn_adversary(width=width),
        "discriminator": table1.patch_discriminator(width=width),
    }
    return {
        name: keras.models.clone_model(network, clone_function=_stock_layer, recursive=True)
        for name, network in tuned.items()
    }


def _stock_layer(layer: keras.Layer) -> keras.Layer:
    if isinstance(layer, keras.layers.BatchNormalization):
        return keras.layers.BatchNormalization()
    kind = keras.layers.Conv2D if isinstance(layer, keras.layers.Conv2D) else type(layer)
    return kind.from_config(layer.get_config())


class PlainGAN(keras.Model):
    """One sanitizer pass serves the other players, and a second one the sanitizer itself."""

    def __init__(self, width: float) -> None:
        super().__init__()
        self.networks = stock_networks(width)
        self.adams = {name: keras.optimizers.Adam(1e-4, beta_1=0.5) for name in self.networks}
        self.built = True
        self.compile()

    def train_step(self, data: object) -> dict[str, tf.Tensor]:
        batch, _, _ = keras.utils.unpack_x_y_sample_weight(data)
        raw = batch["raw"]
        private = batch["private"]

        def objective() -> tf.Tensor:
            images = self._sanitize(raw)
            privacy = LAMBDA1 * self._guessing(images, private)
            return self._restoring(images, raw) - privacy + LAMBDA2 * self._judging(images, 1)

        fake = self._sanitize(raw)
        self._update("posterior", lambda: self._restoring(fake, raw))
        self._update("adversary", lambda: self._guessing(fake, private))
        self._update("discriminator", lambda: self._judging(raw, 1) + self._judging(fake, 0))
        return {"objective": self._update("sanitizer", objective)}

    def _sanitize(self, raw: tf.Tensor) -> tf.Tensor:
        noise = tf.random.normal((raw.shape[0], 16, 16, 1))
        return self.networks["sanitizer"]({"raw": raw, "noise": noise}, training=True)

    def _restoring(self, images: tf.Tensor, raw: tf.Tensor) -> tf.Tensor:
        restored = self.networks["posterior"](images, training=True)
        return tf.reduce_mean((restored - raw) ** 2)

    def _guessing(self, images: tf.Tensor, private: tf.Tensor) -> tf.Tensor:
        guess = self.networks["adversary"](images, training=True)
        return keras.losses.CategoricalCrossentropy()(private, guess)

    def _judging(self, images: tf.Tensor, truth: float) -> tf.Tensor:
        verdict = self.networks["discriminator"](images, training=True)
        return keras.losses.BinaryCrossentropy()(truth * tf.ones_like(verdict), verdict)

    def _update(self, player: str, loss_of: Callable[[], tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = loss_of()
        weights = self.networks[player].trainable_weights
        self.adams[player].apply(tape.gradient(loss, weights), weights)
        return loss
