"""Find the λ1 that meets a leak limit.

The search attacks the mixer's code. That is quick, and no release leaks more than its code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from drip_tf import noise
from drip_tf.auditing import Estimate, held_out_leak, strongest
from drip_tf.records.secrets import Secret
from drip_tf.sanitizers.image.labels import LabelledImages
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1

if TYPE_CHECKING:
    from drip_tf.backend import keras
    from drip_tf.sanitizers.image.recipe import Recipe

_FACTOR = 4  # from one λ1 to the next, which doubles the noise
_MOST_MOVES = 2  # each trains a mixer


@dataclass(frozen=True)
class Attempt:
    """One λ1 that was tried, and the leak of its code on validation images."""

    lambda1: float
    leak: float


def choose(leak_at: Callable[[float], Estimate], limit: float) -> float:
    """From the default, go down while the limit surely holds, or up while it clearly fails."""
    lambda1 = DEFAULT_LAMBDA1
    found = leak_at(lambda1)
    if found.high <= limit:
        for _ in range(_MOST_MOVES):
            if leak_at(lambda1 / _FACTOR).high > limit:
                break
            lambda1 /= _FACTOR
        return lambda1
    for _ in range(_MOST_MOVES):
        luck_explains_it = found.low <= limit / 2
        if found.value <= limit or luck_explains_it:
            break
        stronger = leak_at(lambda1 * _FACTOR)
        if stronger.value >= found.low:
            # What is left leaks by another way, such as the public class. Noise would only blur.
            break
        lambda1 *= _FACTOR
        found = stronger
    return lambda1


def search(
    recipe: "Recipe", secrets: Sequence[Secret], validation: LabelledImages, limit: float
) -> tuple[float, "keras.Model", list[Attempt]]:
    """Return the λ1, its mixer, and the attempts. `secrets` are those of the recipe's images."""
    known_inputs = recipe.mixer_inputs(recipe.images)
    unseen_inputs = recipe.mixer_inputs(validation.images)
    mixers = {}
    attempts = []

    def leak_at(lambda1: float) -> Estimate:
        mixer = recipe.fit_mixer(lambda1)
        known = _codes(mixer, known_inputs, seed=recipe.seed, offset=0)
        unseen = _codes(mixer, unseen_inputs, seed=recipe.seed, offset=len(known))
        leak = strongest(
            held_out_leak(known, taught, unseen, hidden, seed=recipe.seed)
            for taught, hidden in zip(secrets, validation.secrets, strict=True)
        )
        mixers[lambda1] = mixer
        attempts.append(Attempt(lambda1, leak.value))
        return leak

    lambda1 = choose(leak_at, limit)
    return lambda1, mixers[lambda1], attempts


def _codes(
    mixer: "keras.Model", inputs: dict[str, np.ndarray], *, seed: int, offset: int
) -> np.ndarray:
    width = mixer.input["noise"].shape[1]
    draws = noise.normal(len(inputs["raw"]), width, seed=seed, offset=offset)
    return mixer({**inputs, "noise": draws})["code"].numpy()
