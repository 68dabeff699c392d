"""Keras objects that do their parents' arithmetic in one TensorFlow kernel rather than many."""

from typing import Any

from drip_tf.backend import keras, tf

# oneDNN's bfloat16 kernel is ten times as slow unless the channels come in groups of this many.
_CHANNEL_GROUP = 16
_MOMENTS = ("momentum", "velocity")  # as Keras names them


@keras.saving.register_keras_serializable(package="drip_tf")
class BatchNormalization(keras.layers.BatchNormalization):
    """Batch normalisation of (M, H, W, C) maps. It trains four times as fast as Keras 3's on a CPU.

    Under a distribution strategy it takes the parent's path, with statistics from all replicas.
    """

    def __init__(
        self,
        *,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        synchronized: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(momentum=momentum, epsilon=epsilon, synchronized=synchronized, **options)

    def call(
        self, inputs: tf.Tensor, training: bool | None = None, mask: tf.Tensor | None = None
    ) -> tf.Tensor:
        if not (training and self.trainable):
            return self._by_moving_statistics(inputs)
        if tf.distribute.has_strategy():
            return super().call(inputs, training=True)
        return self._by_batch_statistics(inputs)

    def _by_moving_statistics(self, inputs: tf.Tensor) -> tf.Tensor:
        scale = self.gamma * tf.math.rsqrt(self.moving_variance + self.epsilon)
        shift = self.beta - self.moving_mean * scale
        return inputs * tf.cast(scale, inputs.dtype) + tf.cast(shift, inputs.dtype)

    def _by_batch_statistics(self, inputs: tf.Tensor) -> tf.Tensor:
        whole_groups = inputs.shape[-1] % _CHANNEL_GROUP == 0
        outputs, mean, unbiased_variance = tf.compat.v1.nn.fused_batch_norm(
            inputs if whole_groups else tf.cast(inputs, "float32"),
            tf.convert_to_tensor(self.gamma),
            tf.convert_to_tensor(self.beta),
            epsilon=self.epsilon,
        )
        # The parent tracks the biased variance.
        count = tf.cast(tf.reduce_prod(tf.shape(inputs)[:-1]), "float32")
        self._track(self.moving_mean, mean)
        self._track(self.moving_variance, unbiased_variance * (1 - 1 / count))
        return tf.cast(outputs, inputs.dtype)

    def _track(self, moving: keras.Variable, value: tf.Tensor) -> None:
        moving.assign(moving * self.momentum + value * (1 - self.momentum))


@keras.saving.register_keras_serializable(package="drip_tf")
class FusedAdam(keras.optimizers.Adam):
    """Adam in one pass over each weight, which counts with the 11 million of ResNet-18.

    It notes Adam's two moments as Keras makes them. A weight whose moments it did not see being
    made takes Keras's own step, so a Keras that makes them otherwise is only slower.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.moment_places: dict[tuple[int, str | None], int] = {}  # among `variables`

    def add_variable_from_reference(
        self, reference_variable: keras.Variable, name: str | None = None, **options: Any
    ) -> keras.Variable:
        moment = super().add_variable_from_reference(reference_variable, name=name, **options)
        if isinstance(reference_variable, keras.Variable) and self.variables[-1] is moment:
            self.moment_places[id(reference_variable.value), name] = len(self.variables) - 1
        return moment

    def update_step(
        self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor
    ) -> None:
        places = [self.moment_places.get((id(variable), name)) for name in _MOMENTS]
        is_sparse = isinstance(gradient, tf.IndexedSlices)
        if None in places or is_sparse or self.amsgrad or tf.distribute.has_strategy():
            super().update_step(gradient, variable, learning_rate)
            return
        momentum, velocity = (self.variables[place].value for place in places)
        step = tf.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=momentum.handle,
            v=velocity.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, "float32"),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
