"""The search for the sanitizer that holds most of an image, and leaks under the limit.

A blend holds a part of the mixer's code and draws the rest afresh. With none held, a release shows
only its class, and mixing the classes brings that under any limit. The attacker goes for the code,
which is quick, and no release leaks more than its code.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from drip_tf.auditing.informed.search import FeatureJudge
from drip_tf.backend import keras
from drip_tf.data.dataset import Dataset
from drip_tf.data.estimate import Estimate
from drip_tf.data.people import number_people, times_before
from drip_tf.networks.image_recipe import ImageBlend
from drip_tf.sanitizers.image.classes import ClassMixing
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1
from drip_tf.sanitizers.image.recipe import Recipe

# Shares of the limit
_OF_THE_CLASS = 0.5  # which it may leak by itself
_OF_ALL = 0.9  # which the class and the training set's luck may leak together
_FOUND = 0.5  # which the search's attacker may find, beyond what its own luck explains

_MOST_BLENDS = 4
_LEAST_STEP = 0.8  # by which a hold that leaks too much is multiplied
_MILDER = (4, 16)  # divide λ1, where the limit allows more than the whole code
_DRAWS = 8  # of each training image's code, to learn its distribution


@dataclass(frozen=True)
class CodeLeak:
    """A setting that was tried, and the leak of its code on the search's images."""

    lambda1: float
    hold: float
    leak: float


@dataclass(frozen=True)
class BlendedMixer:
    mixer: keras.Model
    lambda1: float
    hold: float
    blend: ImageBlend


class Dial:
    """`taught` are the recipe's images. `searched` are those of other people, and may be none."""

    def __init__(
        self, recipe: Recipe, classes: ClassMixing, taught: Dataset, searched: Dataset
    ) -> None:
        self.tried: list[CodeLeak] = []
        self._recipe = recipe
        self._classes = classes
        self._taught = taught
        self._generator = np.random.default_rng(recipe.seed)
        everyone = taught + searched
        self._people = everyone.people
        self._inputs = recipe.mixer_inputs(everyone.records)
        held_out = np.arange(len(everyone)) >= len(taught)
        self._judge = None
        if len(searched):
            self._judge = FeatureJudge(
                self._inputs["raw"], everyone.private, held_out, everyone.people, recipe.seed
            )

    def search(self, limit: float) -> BlendedMixer:
        budget = _OF_THE_CLASS * limit
        chances = self._classes.chances(budget)
        mixer = self._recipe.fit_mixer(DEFAULT_LAMBDA1)
        allowed = (_OF_ALL * limit) ** 2 - self._classes.leak(chances) ** 2
        hold = self._most_held(mixer, max(allowed, 0) ** 0.5)
        found = self._blended(mixer, DEFAULT_LAMBDA1, hold, chances)
        if self._judge is None:
            return found

        leak = self._leak(found)
        if hold == 1 and leak.high <= limit:
            return self._mildest(found, limit)
        for remaining in reversed(range(_MOST_BLENDS - 1)):
            beyond_luck = (leak.value + leak.low) / 2
            if beyond_luck <= _FOUND * limit:
                break
            hold *= min(_FOUND * limit / beyond_luck, _LEAST_STEP) if remaining else 0
            if len(self.tried) > 1:  # a person's pooled classes tell more than one image's does
                budget /= 2
            found = self._blended(mixer, DEFAULT_LAMBDA1, hold, self._classes.chances(budget))
            leak = self._leak(found)
        return found

    def _most_held(self, mixer: keras.Model, allowed: float) -> float:
        """The hold at which the luck of the training set leaks what is `allowed`.

        The mixer evens out the secret in its own images. In new ones, each value of each class's
        code is off by the standard error of a mean. Neither the search nor the audit has the images
        to find those errors, but an attacker with many more can add them all up.
        """
        values = mixer.output["code"].shape[1] - self._recipe.classes
        errors = values * self._recipe.classes / self._taught.headcount
        return float(min(allowed / (self._classes.leak_scales.max() * errors**0.5), 1.0))

    def _mildest(self, found: BlendedMixer, limit: float) -> BlendedMixer:
        """A smaller λ1 means less noise in the mixer."""
        for divisor in _MILDER:
            lambda1 = DEFAULT_LAMBDA1 / divisor
            mixer = self._recipe.fit_mixer(lambda1)
            milder = self._blended(mixer, lambda1, 1.0, found.blend.chances)
            if self._leak(milder).high > limit:
                break
            found = milder
        return found

    def _blended(
        self, mixer: keras.Model, lambda1: float, hold: float, chances: np.ndarray
    ) -> BlendedMixer:
        mixing = self._classes
        images = np.arange(len(self._taught))
        codes = np.stack([self._codes(mixer, images) for _ in range(_DRAWS)])
        codes = codes[..., : -self._recipe.classes]
        means, centres = mixing.centres(codes.mean(axis=0))
        variances = self._recipe.basis.deviations[: codes.shape[-1]] ** 2
        blend = ImageBlend(
            means=means,
            centres=centres,
            spreads=(codes - centres[mixing.classes, mixing.cell]).std(axis=(0, 1)),
            held=held_shares(variances, hold),
            cells=mixing.cells,
            chances=chances,
        )
        as_stored = {name: values.astype("float32") for name, values in vars(blend).items()}
        return BlendedMixer(mixer, lambda1, hold, replace(blend, **as_stored))

    def _leak(self, found: BlendedMixer) -> Estimate:
        assert self._judge is not None
        mixer = self._recipe.blended(found.mixer, found.lambda1, found.blend)
        leak = self._judge(lambda images: self._codes(mixer, images))
        self.tried.append(CodeLeak(found.lambda1, found.hold, leak.value))
        return leak

    def _codes(self, mixer: keras.Model, images: np.ndarray) -> np.ndarray:
        """Of the images with these numbers. In each release, a person's images share new noise."""
        draw = times_before(images)
        owner = number_people(self._people[images] + draw * len(self._people), len(images))
        shape = (owner.max() + 1, mixer.input["noise"].shape[1])
        batch = {name: values[images] for name, values in self._inputs.items()}
        batch["noise"] = self._generator.standard_normal(shape, dtype=np.float32)[owner]
        return mixer(batch)["code"].numpy()


def held_shares(variances: np.ndarray, hold: float) -> np.ndarray:
    """How much of each value of the code to hold, so that the root mean square is `hold`.

    Each value leaks about alike, and moves the pixels by its variance. So the error in the pixels
    is least if the shares follow the variances, up to 1.
    """
    if hold in (0, 1):
        return np.full(len(variances), float(hold))
    weights = variances.astype(float).clip(min=1e-6)

    def shares(scale: float) -> np.ndarray:
        return np.minimum(scale * weights, 1)

    return shares(brentq(lambda at: np.mean(shares(at) ** 2) - hold**2, 0, 2 / weights.min()))
