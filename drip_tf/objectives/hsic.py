"""The Hilbert-Schmidt independence criterion."""

from typing import Any

from drip_tf.backend import tf
from drip_tf.objectives.base import Batch, Term, as_rows, serializable, whole_batch
from drip_tf.objectives.kernels import bandwidth, doubly_centred, gram


@serializable
class HSIC(Term):
    """Remark 4: tr(K H L H) / (M − 1)², with Gaussian kernels. Zero only under independence.

    The batch's `on` is (M, ...) and its `label` is (M, k) or (M,). `sigma=None` takes each kernel's width from
    the batch. `normalize` divides by the two kernels' own norms, which puts the value in [0, 1].
    """

    def __init__(
        self,
        *,
        sigma: float | None = None,
        normalize: bool = False,
        on: str = "sanitized",
        label: str = "private",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sigma, self.normalize, self.on, self.label = sigma, normalize, on, label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        x, s = (whole_batch(as_rows(batch[key])) for key in (self.on, self.label))
        k_x, k_s = (
            doubly_centred(gram(rows, rows, bandwidth(rows, self.sigma))) for rows in (x, s)
        )
        trace = tf.reduce_sum(k_x * k_s)
        if self.normalize:
            return trace * tf.math.rsqrt(tf.reduce_sum(k_x**2) * tf.reduce_sum(k_s**2) + 1e-6)
        return trace / tf.maximum(tf.cast(tf.shape(x)[0], x.dtype) - 1, 1) ** 2
