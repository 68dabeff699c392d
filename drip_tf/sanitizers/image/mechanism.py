"""All that a release of images needs, as a model file holds it."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from drip_tf.backend import keras
from drip_tf.data.images import LARGEST_SIDE, MOST_CLASSES
from drip_tf.networks.image_recipe import Basis, ImageBlend
from drip_tf.sanitizers.base import Arrays, Manifest, State
from drip_tf.sanitizers.image.framing import Framing
from drip_tf.sanitizers.image.recipe import release_model


@dataclass(frozen=True)
class ImageMechanism:
    """`weights` are those of `release_model`.

    `guesser` turns an image's coefficients into guesses at the secrets, by which the order of a
    release is judged. `images_each` is how many images a person had in the audit. A model of format
    1 or 2 has no blend, no framing and no guesses.
    """

    basis: Basis
    classes: int
    width: float
    lambda1: float
    weights: list[np.ndarray]
    blend: ImageBlend | None
    framing: Framing | None
    guesser: np.ndarray
    images_each: float

    @cached_property
    def model(self) -> keras.Model:
        """f(raw, noise)."""
        model = release_model(
            self.basis,
            classes=self.classes,
            width=self.width,
            lambda1=self.lambda1,
            blend=self.blend,
        )
        model.set_weights(self.weights)
        return model

    def guesses(self, images: np.ndarray) -> np.ndarray:
        return self.basis.coefficients(images) @ self.guesser

    def state(self) -> State:
        arrays = {"guesser": self.guesser}
        arrays |= {f"network/{index}": weight for index, weight in enumerate(self.weights)}
        for folder in ("basis", "blend", "framing"):
            if (part := getattr(self, folder)) is not None:
                arrays |= {f"{folder}/{key}": np.asarray(own) for key, own in asdict(part).items()}
        manifest = {
            "network": {"classes": self.classes, "width": self.width},
            "lambda1": self.lambda1,
            "images_each": self.images_each,
        }
        return State(manifest, arrays)

    @classmethod
    def restored(cls, manifest: Manifest, arrays: Arrays) -> Self:
        """The inverse of `state`. It raises a ValueError or a KeyError on a damaged one."""

        def part(kind: type, folder: str) -> Any:
            names = [f"{folder}/{field.name}" for field in fields(kind)]
            return kind(*(arrays[name] for name in names)) if arrays.keys() & names else None

        basis = part(Basis, "basis")
        network = manifest["network"]
        # These size the networks, so a damaged file could ask for any amount of memory.
        possible = (
            0 < network["width"] <= 1
            and 0 < network["classes"] <= MOST_CLASSES
            and 0 < max(basis.shape) <= LARGEST_SIDE
        )
        if not (possible and all(np.isfinite(array).all() for array in arrays.values())):
            raise ValueError("impossible network")
        count = sum(name.startswith("network/") for name in arrays)
        mechanism = cls(
            basis=basis,
            classes=network["classes"],
            width=network["width"],
            lambda1=manifest["lambda1"],
            weights=[arrays[f"network/{index}"] for index in range(count)],
            blend=part(ImageBlend, "blend"),
            framing=part(Framing, "framing"),
            guesser=arrays.get("guesser", np.zeros((len(basis.deviations), 0), "float32")),
            images_each=manifest.get("images_each", 1.0),
        )
        _ = mechanism.model  # weights that do not fit the networks are found now
        return mechanism
