"""The Hilbert-Schmidt independence criterion."""

from typing import Any

from drip_tf.backend import tf
from drip_tf.objectives.base import Batch, Term, as_rows, row_count, serializable, whole_batch
from drip_tf.objectives.kernels import bandwidth, doubly_centred, gram

_TINY = 1e-6  # a constant batch has a kernel of norm 0


@serializable
class HSIC(Term):
    """Remark 4: tr(K H L H) / (M − 1)², with Gaussian kernels. Zero only under independence.

    Args:
        sigma: The kernels' width. None takes each one's from the batch.
        normalize: Whether to divide by the kernels' norms, which puts the value in [0, 1].
        on: The entry of the batch to judge, (M, ...).
        label: The entry with the secret, (M, k) or (M,).
        **kwargs: `weight` and `name`, as for `Term`.

    Examples:
        >>> s = np.arange(100.0) % 2
        >>> round(float(HSIC(normalize=True)({"sanitized": s, "private": s})), 2)
        1.0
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
        self.sigma = sigma
        self.normalize = normalize
        self.on = on
        self.label = label

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        k_x = self._centred_kernel(batch[self.on])
        k_s = self._centred_kernel(batch[self.label])
        trace = tf.reduce_sum(k_x * k_s)
        if self.normalize:
            squared_norms = tf.reduce_sum(k_x**2) * tf.reduce_sum(k_s**2)
            return trace * tf.math.rsqrt(squared_norms + _TINY)
        return trace / tf.maximum(row_count(k_x) - 1, 1) ** 2

    def _centred_kernel(self, values: tf.Tensor) -> tf.Tensor:
        rows = whole_batch(as_rows(values))
        return doubly_centred(gram(rows, rows, bandwidth(rows, self.sigma)))
