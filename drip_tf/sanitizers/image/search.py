"""Find the λ1 that meets a leak limit. Attacking the code is quick, and no release leaks more than its code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from drip_tf import noise
from drip_tf.auditing import Estimate, held_out_leak, strongest
from drip_tf.records.secrets import Secret
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1

if TYPE_CHECKING:
    from drip_tf.sanitizers.image.recipe import Recipe

_FACTOR, _MOST_MOVES = 4, 2


@dataclass(frozen=True)
class Attempt:
    """One λ1 that was tried, and the leak of its code on validation images."""

    lambda1: float
    leak: float


def choose(leak_at: Callable[[float], Estimate], limit: float) -> float:
    """From the default, go down while the limit surely holds, or up while it fails by more than luck explains."""
    lambda1, found = DEFAULT_LAMBDA1, leak_at(DEFAULT_LAMBDA1)
    if found.high <= limit:
        for _ in range(_MOST_MOVES):
            if leak_at(lambda1 / _FACTOR).high > limit:
                break
            lambda1 /= _FACTOR
        return lambda1
    for _ in range(_MOST_MOVES):
        if found.value <= limit or found.low <= limit / 2:
            break
        stronger = leak_at(lambda1 * _FACTOR)
        if (
            stronger.value >= found.low
        ):  # the public class, say, leaks what is left: more noise would only blur
            break
        lambda1, found = lambda1 * _FACTOR, stronger
    return lambda1


def search(
    recipe: "Recipe", validation: np.ndarray, secrets: Sequence[tuple[Secret, Secret]], limit: float
) -> tuple[float, Any, list[Attempt]]:
    """Return the λ1, its mixer, and the attempts. `secrets` pairs the training and the validation labels."""
    inputs = recipe.mixer_inputs(recipe.images), recipe.mixer_inputs(validation)
    mixers, attempts = {}, []

    def leak_at(lambda1: float) -> Estimate:
        mixer = mixers[lambda1] = recipe.fit_mixer(lambda1)
        codes, offset = [], 0
        for part in inputs:
            draws = noise.normal(
                len(part["raw"]), mixer.input["noise"].shape[1], seed=recipe.seed, offset=offset
            )
            codes.append(mixer({**part, "noise": draws})["code"].numpy())
            offset += len(draws)
        leak = strongest(
            held_out_leak(codes[0], known, codes[1], unseen, seed=recipe.seed)
            for known, unseen in secrets
        )
        attempts.append(Attempt(lambda1, leak.value))
        return leak

    lambda1 = choose(leak_at, limit)
    return lambda1, mixers[lambda1], attempts
