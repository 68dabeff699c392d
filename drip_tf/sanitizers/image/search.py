"""Find the λ1 that meets a leak limit.

The attacker goes for the mixer's code. That is quick, and no release leaks more than its code.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from drip_tf.auditing.informed.search import FeatureJudge
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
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
    recipe: "Recipe", secrets: Sequence[Label], validation: LabelledImages, limit: float
) -> tuple[float, "keras.Model", list[Attempt]]:
    """Return the λ1, its mixer, and the attempts. `secrets` are those of the recipe's images."""
    inputs = recipe.mixer_inputs(np.concatenate([recipe.images, validation.images]))
    everyones = [
        taught.followed_by(hidden)
        for taught, hidden in zip(secrets, validation.secrets, strict=True)
    ]
    held_out = np.arange(len(inputs["raw"])) >= len(recipe.images)
    judge = FeatureJudge(inputs["raw"], everyones, held_out, seed=recipe.seed)
    generator = np.random.default_rng(recipe.seed)
    mixers = {}
    attempts = []

    def leak_at(lambda1: float) -> Estimate:
        mixer = recipe.fit_mixer(lambda1)
        leak = judge(lambda images: _codes(mixer, inputs, images, generator))
        mixers[lambda1] = mixer
        attempts.append(Attempt(lambda1, leak.value))
        return leak

    lambda1 = choose(leak_at, limit)
    return lambda1, mixers[lambda1], attempts


def _codes(
    mixer: "keras.Model",
    inputs: dict[str, np.ndarray],
    images: np.ndarray,
    generator: np.random.Generator,
) -> np.ndarray:
    """The codes of the images with these numbers, each with fresh noise."""
    batch = {name: values[images] for name, values in inputs.items()}
    shape = (len(images), mixer.input["noise"].shape[1])
    batch["noise"] = generator.standard_normal(shape, dtype=np.float32)
    return mixer(batch)["code"].numpy()
