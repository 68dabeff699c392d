"""Vectors through a mechanism: they get their noise, are rewritten, and take their form."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drip_tf.auditing.bound.proof import Codes
from drip_tf.data.vectors import as_floats
from drip_tf.errors import DripError
from drip_tf.sanitizers.arrays import ArrayNoise, ArraySamples
from drip_tf.sanitizers.vector.blend.mechanism import Blend
from drip_tf.sanitizers.vector.form import VectorForm
from drip_tf.sanitizers.vector.mmd import Ascent
from drip_tf.sanitizers.vector.projection import Projection
from drip_tf.sanitizers.vector.transport import Transport

VectorMechanism = Blend | Transport | Projection | Ascent
BLOCK_VALUES = 2**22  # released at a time


class VectorRelease:
    """One release, which may come in chunks. It adds to `samples`, if those are given."""

    def __init__(
        self,
        mechanism: VectorMechanism,
        form: VectorForm,
        noise: ArrayNoise,
        samples: ArraySamples | None = None,
    ) -> None:
        self.mechanism = mechanism
        self.form = form
        self.noise = noise
        self.samples = samples

    def __call__(
        self,
        vectors: np.ndarray,
        people: np.ndarray | None = None,
        secrets: Mapping[str, Any] | None = None,
    ) -> np.ndarray:
        """`people` are those of `people_named`. `secrets` serve only to judge the order."""
        step = max(BLOCK_VALUES // vectors.shape[1], 1)
        if 0 < len(vectors) <= step:
            return self._block(vectors, people, secrets or {})
        release = np.empty(vectors.shape, self.form.type_for(vectors.dtype))
        for start in range(0, len(vectors), step):
            rows = slice(start, start + step)
            own = {name: values[rows] for name, values in (secrets or {}).items()}
            release[rows] = self._block(
                vectors[rows], None if people is None else people[rows], own
            )
        return release

    def _block(
        self, given: np.ndarray, people: np.ndarray | None, secrets: Mapping[str, Any]
    ) -> np.ndarray:
        vectors = as_floats(given, "float32")
        draws = self.noise(vectors, people)
        if self.samples is not None:
            self.samples.add(draws, self.mechanism.guess(vectors), secrets)
        with np.errstate(over="ignore", invalid="ignore"):
            release = self.mechanism.release(vectors, draws)
            if not np.isfinite(release @ np.ones(release.shape[1], release.dtype)).all():
                raise DripError(
                    "the release overflows. Check that these vectors have the scale of the "
                    "training vectors."
                )
        release = self.form.conform(release, given.dtype)
        # A zero vector means "nothing found". Sent to one point, all would verify as one person.
        release[_is_zero(given)] = 0
        return release


def codes_of(blend: Blend, vectors: np.ndarray) -> Codes:
    """All that a provable release depends on, besides noise. A zero vector stays zero."""
    return Codes(blend.chances(as_floats(vectors, "float32")), _is_zero(vectors).astype(int))


def _is_zero(vectors: np.ndarray) -> np.ndarray:
    """The first value settles it for nearly every vector."""
    zero = vectors[:, 0] == 0
    zero[zero] = ~vectors[zero].any(axis=1)
    return zero
