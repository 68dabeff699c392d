"""This project's recipe for images: three games, played one after another.

The reader learns the public class. The mixer hides the secrets in a short code, where an adversary can take the
many steps that it needs. The renderer learns to draw a code as a photograph, and cannot add to its leak.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from drip_tf.backend import keras
from drip_tf.errors import DripError
from drip_tf.game import Game
from drip_tf.networks import image_recipe
from drip_tf.networks.blocks import Blocks
from drip_tf.networks.dense import mlp
from drip_tf.networks.image_recipe import Basis, Jitter
from drip_tf.networks.precision import training_policy
from drip_tf.networks.resnet import perceptual_features
from drip_tf.networks.tuned.fused import FusedAdam
from drip_tf.objectives import Distortion, LegacyAgreement, Term
from drip_tf.objectives.choice import privacy_term
from drip_tf.objectives.images import Agreement, ClassDiscriminator, MeanGap, Perceptual
from drip_tf.records.images import mirror_keeps
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1, Preset
from drip_tf.training.run import History, train

_NOISE = 0.3  # at the default λ1, against coefficients of mean square 1
_CODES_PER_STEP, _READER_BATCH = 512, 32
_MOST_COMPONENTS = 128
_MOST_BASIS_VALUES = 2**27  # the basis comes from a sample of a larger set
# Tuned on validation faces. The privacy term weighs 1, and the renderer's mean squared pixel error 100.
WEIGHTS = {"gap": 0.1, "perceptual": 0.3, "public": 0.1, "discriminator": 0.25}


def noise_level(lambda1: float) -> float:
    """One dial turns both the privacy term's weight and the noise."""
    return _NOISE * math.sqrt(lambda1 / DEFAULT_LAMBDA1)


def fit_basis(images: np.ndarray, seed: int) -> Basis:
    """Principal components, far fewer than there are images, so that they span no single one."""
    rows = np.random.default_rng(seed).permutation(len(images))[
        : _MOST_BASIS_VALUES // images[0].size
    ]
    pixels = images[rows].reshape(len(rows), -1) / np.float32(255)
    mean = pixels.mean(axis=0)
    pixels -= mean
    count = min(_MOST_COMPONENTS, max(1, len(rows) // 16), pixels.shape[1])
    _, values, directions = randomized_svd(pixels, count, random_state=seed)
    unit = np.sqrt(np.mean(values**2))
    if unit < 1e-3:
        raise DripError(
            "the images are all the same, so there is nothing to sanitize. Check how they were read."
        )
    return Basis(
        mean.reshape(images.shape[1:]), directions * unit / math.sqrt(len(rows)), values / unit
    )


def release_model(basis: Basis, *, classes: int, width: float, lambda1: float) -> keras.Model:
    """The untrained f(raw, noise) in float32, to take the weights that `Recipe.finish` returns."""
    mixer = image_recipe.mixer(basis, classes, noise=noise_level(lambda1), seed=0)
    mixer.trainable = False
    reader = image_recipe.reader(basis.shape, classes, Blocks(width)) if classes > 1 else None
    return image_recipe.assemble(image_recipe.renderer(basis, mixer, Blocks(width)), reader)


@dataclass
class Recipe:
    """Call `start`, then `fit_mixer` for each λ1 to try, then `finish` with the one to keep.

    `images` is uint8. Each of `private` holds class numbers, or floats for a number, and `public` class numbers.
    """

    images: np.ndarray
    private: Sequence[np.ndarray]
    public: np.ndarray | None
    preset: Preset
    method: str = "variational"
    features: str = "imagenet"
    checkpoint: Path | None = None
    verbose: bool = False
    seed: int = 0
    histories: dict[str, History] = field(default_factory=dict, init=False)

    def start(self) -> None:
        """Fit the basis and the reader, which no λ1 changes."""
        shape, self._policy = self.images.shape[1:], training_policy()
        # First, so that a failed download costs no training.
        self._gamma = (
            perceptual_features(shape, stages=1, dtype=self._policy)
            if self.features == "imagenet"
            else None
        )
        labels = [*self.private, *([] if self.public is None else [self.public])]
        mirror = all(mirror_keeps(self.images, label) for label in labels)
        self._seen = (
            np.concatenate([self.images, self.images[:, :, ::-1]]) if mirror else self.images
        )
        self.basis = fit_basis(self._seen, self.seed)
        self.classes = 1 if self.public is None else int(self.public.max()) + 1
        self._reader = self._fit_reader(mirror) if self.classes > 1 else None
        self._inputs = self.mixer_inputs(self._seen)

    def mixer_inputs(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """The images' coefficients, and the public class that the reader takes them for."""
        coefficients, guesses, projection = [], [], self.basis.projection
        for start in range(0, len(images), 128):
            part = images[start : start + 128] / np.float32(255)
            coefficients.append((part - self.basis.mean).reshape(len(part), -1) @ projection)
            guesses.append(
                np.zeros((len(part), 1))
                if self._reader is None
                else self._reader.predict_on_batch(part)
            )
        public = np.eye(self.classes, dtype="float32")[np.concatenate(guesses).argmax(axis=1)]
        return {"raw": np.concatenate(coefficients), "public": public}

    def fit_mixer(self, lambda1: float) -> keras.Model:
        mixer = image_recipe.mixer(
            self.basis, self.classes, noise=noise_level(lambda1), seed=self.seed
        )
        data, privacy, steps = dict(self._inputs), [], self.preset.mixer_steps

        def adversary(outputs: int) -> keras.Model:
            return mlp(
                mixer.output["code"].shape[1], outputs, hidden=(128, 128), seed=self.seed + 1
            )

        for index, secret in enumerate(self.private):
            name, discrete = f"private_{index}", secret.dtype.kind != "f"
            target = (
                np.eye(secret.max() + 1)[secret]
                if discrete
                else ((secret - secret.mean()) / secret.std())[:, None]
            )
            data[name] = np.tile(target.astype("float32"), (len(self._seen) // len(secret), 1))
            options: dict[str, Any] = {"on": "code", "label": name, "name": name, "seed": self.seed}
            privacy.append(
                privacy_term(
                    self.method, adversary, width=target.shape[1], discrete=discrete, **options
                )
            )
            privacy.append(MeanGap(label=name, name=f"gap_{index}", weight=WEIGHTS["gap"]))
        game = Game(
            mixer,
            utility=Distortion(weight=4),
            privacy=privacy,
            lambda1=lambda1,
            ramp_steps=steps // 5,
            seed=self.seed,
        )
        game.compile(
            FusedAdam(keras.optimizers.schedules.CosineDecay(1e-3, steps), beta_1=0.5),
            player_optimizer=FusedAdam(
                keras.optimizers.schedules.CosineDecay(2e-3, steps, 0.05), beta_1=0.5
            ),
            jit_compile=False,  # with 512 rows a step, oneDNN is twice as fast as XLA
            steps_per_execution=10,
        )
        self._train(
            game,
            data,
            f"mixer-{lambda1:g}",
            f"Hiding the secret (λ1 = {lambda1:g})",
            steps,
            _CODES_PER_STEP,
        )
        mixer.trainable = False
        return mixer

    def finish(self, mixer: keras.Model) -> list[np.ndarray]:
        """Fit the renderer, and return the weights of `release_model`."""
        renderer = image_recipe.renderer(
            self.basis, mixer, Blocks(self.preset.width, self._policy, self.seed + 2)
        )
        utility: list[Term] = [Distortion(weight=100)]
        if self._gamma is not None:
            utility.append(Perceptual(self._gamma, weight=WEIGHTS["perceptual"]))
        if self._reader is not None:
            utility.append(
                LegacyAgreement(
                    self._reader, loss="logits", label="public", weight=WEIGHTS["public"]
                )
            )
        critic = image_recipe.critic(
            self.basis.shape, self.classes, Blocks(self.preset.width, self._policy, self.seed + 3)
        )
        realism = ClassDiscriminator(critic)
        game = Game(
            renderer,
            utility=utility,
            regularizers=realism,
            lambda2=WEIGHTS["discriminator"],
            seed=self.seed,
        )
        steps = self.preset.renderer_steps
        game.compile(
            FusedAdam(keras.optimizers.schedules.CosineDecay(1e-3, steps), beta_1=0.5),
            jit_compile=False,
        )
        data = {"raw": self._seen, "public": self._inputs["public"]}
        self._train(game, data, "renderer", "Learning to draw", steps, self.preset.batch_size)
        return image_recipe.assemble(renderer, self._reader).get_weights()

    def _fit_reader(self, mirror: bool) -> keras.Model:
        reader = image_recipe.reader(
            self.basis.shape, self.classes, Blocks(self.preset.width, self._policy, self.seed)
        )
        inputs = {
            "raw": keras.Input(self.basis.shape, name="raw"),
            "noise": keras.Input((5,), name="noise"),
        }
        logits = reader(Jitter(mirror=mirror)(inputs["raw"], inputs["noise"]))
        game = Game(
            keras.Model(inputs, logits),
            utility=Agreement(on="sanitized", label="public", loss="logits"),
            seed=self.seed,
        )
        steps = self.preset.reader_steps
        game.compile(
            FusedAdam(keras.optimizers.schedules.CosineDecay(2e-3, steps)), jit_compile=False
        )
        data = {"raw": self.images, "public": np.eye(self.classes, dtype="float32")[self.public]}
        self._train(game, data, "reader", "Learning the public class", steps, _READER_BATCH)
        return reader

    def _train(
        self,
        game: Game,
        data: Mapping[str, np.ndarray],
        stage: str,
        label: str,
        steps: int,
        size: int,
    ) -> None:
        checkpoint = None if self.checkpoint is None else self.checkpoint / f"{stage}.checkpoint"
        shown = label if self.verbose else None
        self.histories[stage] = train(
            game, data, steps=steps, batch_size=size, checkpoint=checkpoint, label=shown
        )
