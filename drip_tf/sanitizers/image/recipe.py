"""This project's recipe for images: three games, played one after another.

The reader learns the public class. The mixer hides the secrets in a short code, where an adversary
can take the many steps that it needs. The renderer learns to draw a code as a photograph, and
cannot add to its leak.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sklearn.utils.extmath import randomized_svd

from drip_tf.backend import keras, keras_defaults
from drip_tf.data.images import mirror_keeps
from drip_tf.errors import DripError
from drip_tf.game import Game
from drip_tf.networks import image_recipe
from drip_tf.networks.blocks import Blocks
from drip_tf.networks.dense import mlp
from drip_tf.networks.image_recipe import Basis, ImageBlend, Jitter
from drip_tf.networks.precision import training_policy
from drip_tf.networks.resnet import perceptual_features
from drip_tf.networks.tuned.fused import FusedAdam
from drip_tf.objectives import Distortion, LegacyAgreement, Term
from drip_tf.objectives.choice import privacy_term
from drip_tf.objectives.images import Agreement, ClassDiscriminator, MeanGap, Perceptual
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1, Preset
from drip_tf.sanitizers.image.task import Differentiable
from drip_tf.training.run import History, train

_NOISE = 0.3  # at the default λ1, against coefficients of mean square 1
_CODES_PER_STEP = 512
_READER_BATCH = 32
_IMAGES_AT_ONCE = 128  # in a pass without training
_JITTER_DRAWS = 5  # the noise that `Jitter` takes for an image
_MOST_COMPONENTS = 128
_IMAGES_PER_COMPONENT = 16  # so that the components span no single image
_MOST_BASIS_VALUES = 2**27  # the basis comes from a sample of a larger set
_NO_SPREAD = 1e-3
_MOMENTUM = 0.5  # Adam's β1 against an adversary, as is usual in GANs
# Tuned on validation faces, beside a privacy term that weighs 1.
_MIXER_DISTORTION = 4
_PIXEL_ERROR = 100
WEIGHTS = {"gap": 0.1, "perceptual": 0.3, "public": 0.1, "discriminator": 0.25}


def noise_level(lambda1: float) -> float:
    """One dial turns both the privacy term's weight and the noise."""
    return _NOISE * math.sqrt(lambda1 / DEFAULT_LAMBDA1)


def fit_basis(images: np.ndarray, seed: int) -> Basis:
    """Principal components, far fewer than there are images."""
    order = np.random.default_rng(seed).permutation(len(images))
    rows = order[: _MOST_BASIS_VALUES // images[0].size]
    pixels = images[rows].reshape(len(rows), -1) / np.float32(255)
    mean = pixels.mean(axis=0)
    pixels -= mean
    allowed = max(1, len(rows) // _IMAGES_PER_COMPONENT)
    count = min(_MOST_COMPONENTS, allowed, pixels.shape[1])
    _, values, directions = randomized_svd(pixels, count, random_state=seed)
    unit = np.sqrt(np.mean(values**2))
    if unit < _NO_SPREAD:
        raise DripError(
            "the images are all the same, so there is nothing to sanitize. "
            "Check how they were read."
        )
    components = directions * unit / math.sqrt(len(rows))
    return Basis(mean.reshape(images.shape[1:]), components, values / unit)


@keras_defaults()
def release_model(
    basis: Basis, *, classes: int, width: float, lambda1: float, blend: ImageBlend | None = None
) -> keras.Model:
    """The untrained f(raw, noise) in float32, to take the weights that `Recipe.finish` returns."""
    mixer = image_recipe.mixer(basis, classes, noise=noise_level(lambda1), seed=0, blend=blend)
    mixer.trainable = False
    reader = image_recipe.reader(basis.shape, classes, Blocks(width)) if classes > 1 else None
    renderer = image_recipe.renderer(basis, mixer, Blocks(width))
    return image_recipe.assemble(renderer, reader)


@dataclass
class Recipe:
    """Call `start`, then `fit_mixer` for each λ1 to try, then `finish` with the one to keep.

    `images` is uint8. Each of `private` holds class numbers, or floats for a number. `public` holds
    class numbers. The renderer is also trained through `service`, if there is one.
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
    service: Differentiable | None = None
    histories: dict[str, History] = field(default_factory=dict, init=False)

    def start(self) -> None:
        """Fit the basis and the reader, which no λ1 changes."""
        self._policy = training_policy()
        # First, so that a failed download costs no training.
        self._gamma = None
        if self.features == "imagenet":
            self._gamma = perceptual_features(self.images.shape[1:], stages=1, dtype=self._policy)
        labels = [label for label in (*self.private, self.public) if label is not None]
        mirror = all(mirror_keeps(self.images, label) for label in labels)
        self._seen = self.images
        if mirror:
            self._seen = np.concatenate([self.images, self.images[:, :, ::-1]])
        self.basis = fit_basis(self._seen, self.seed)
        self.classes = 1 if self.public is None else int(self.public.max()) + 1
        self._reader = self._fit_reader(mirror) if self.classes > 1 else None
        self._inputs = self.mixer_inputs(self._seen)

    def mixer_inputs(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """The images' coefficients, and the public class that the reader takes them for."""
        guesses = np.zeros(len(images), dtype=int)
        if self._reader is not None:
            for start in range(0, len(images), _IMAGES_AT_ONCE):
                rows = slice(start, start + _IMAGES_AT_ONCE)
                logits = self._reader.predict_on_batch(images[rows] / np.float32(255))
                guesses[rows] = logits.argmax(axis=1)
        return {"raw": self.basis.coefficients(images), "public": self._one_hot(guesses)}

    @keras_defaults()
    def fit_mixer(self, lambda1: float) -> keras.Model:
        noise = noise_level(lambda1)
        mixer = image_recipe.mixer(self.basis, self.classes, noise=noise, seed=self.seed)
        code_width = mixer.output["code"].shape[1]

        def adversary(outputs: int) -> keras.Model:
            return mlp(code_width, outputs, hidden=(128, 128), seed=self.seed + 1)

        data = dict(self._inputs)
        copies = len(self._seen) // len(self.images)  # two with the mirror images
        privacy = []
        for index, secret in enumerate(self.private):
            name = f"private_{index}"
            target = _as_target(secret)
            data[name] = np.tile(target, (copies, 1))
            term = privacy_term(
                self.method,
                adversary,
                width=target.shape[1],
                discrete=secret.dtype.kind != "f",
                on="code",
                label=name,
                name=name,
                seed=self.seed,
            )
            privacy += [term, MeanGap(label=name, name=f"gap_{index}", weight=WEIGHTS["gap"])]

        steps = self.preset.mixer_steps
        game = Game(
            mixer,
            utility=Distortion(weight=_MIXER_DISTORTION),
            privacy=privacy,
            lambda1=lambda1,
            ramp_steps=steps // 5,
            seed=self.seed,
        )
        game.compile(
            FusedAdam(_decaying(1e-3, steps), beta_1=_MOMENTUM),
            # The adversary learns faster than the mixer, and is still learning at the end.
            player_optimizer=FusedAdam(_decaying(2e-3, steps, floor=0.05), beta_1=_MOMENTUM),
            jit_compile=False,  # with 512 rows a step, oneDNN is twice as fast as XLA
            steps_per_execution=10,
        )
        label = f"Hiding the secret (λ1 = {lambda1:g})"
        self._train(game, data, f"mixer-{lambda1:g}", label, steps, _CODES_PER_STEP)
        mixer.trainable = False
        return mixer

    @keras_defaults()
    def blended(self, mixer: keras.Model, lambda1: float, blend: ImageBlend) -> keras.Model:
        """A copy of a trained mixer, with a blend."""
        noise = noise_level(lambda1)
        copy = image_recipe.mixer(self.basis, self.classes, noise=noise, seed=0, blend=blend)
        copy.trainable = False
        copy.set_weights(mixer.get_weights())
        return copy

    @keras_defaults()
    def finish(self, mixer: keras.Model) -> list[np.ndarray]:
        """Fit the renderer, and return the weights of `release_model`."""
        renderer = image_recipe.renderer(self.basis, mixer, self._blocks(self.seed + 2))
        utility: list[Term] = [Distortion(weight=_PIXEL_ERROR)]
        if self._gamma is not None:
            utility.append(Perceptual(self._gamma, weight=WEIGHTS["perceptual"]))
        if self._reader is not None:
            readable = LegacyAgreement(
                self._reader, loss="logits", label="public", weight=WEIGHTS["public"]
            )
            utility.append(readable)
        data = {"raw": self._seen, "public": self._inputs["public"]}
        if (service := self.service) is not None:
            data["answer"] = data["public"] @ service.answers
            weight = WEIGHTS["public"] * service.weight
            agreement = LegacyAgreement(
                service.network, loss=service.loss, label="answer", weight=weight, name="service"
            )
            utility.append(agreement)
        critic = image_recipe.critic(self.basis.shape, self.classes, self._blocks(self.seed + 3))
        game = Game(
            renderer,
            utility=utility,
            regularizers=ClassDiscriminator(critic),
            lambda2=WEIGHTS["discriminator"],
            seed=self.seed,
        )
        steps = self.preset.renderer_steps
        game.compile(FusedAdam(_decaying(1e-3, steps), beta_1=_MOMENTUM), jit_compile=False)
        self._train(game, data, "renderer", "Learning to draw", steps, self.preset.batch_size)
        return image_recipe.assemble(renderer, self._reader).get_weights()

    @keras_defaults()
    def _fit_reader(self, mirror: bool) -> keras.Model:
        assert self.public is not None
        reader = image_recipe.reader(self.basis.shape, self.classes, self._blocks(self.seed))
        raw = keras.Input(self.basis.shape, name="raw")
        noise = keras.Input((_JITTER_DRAWS,), name="noise")
        logits = reader(Jitter(mirror=mirror)(raw, noise))
        game = Game(
            keras.Model({"raw": raw, "noise": noise}, logits),
            utility=Agreement(on="sanitized", label="public", loss="logits"),
            seed=self.seed,
        )
        steps = self.preset.reader_steps
        game.compile(FusedAdam(_decaying(2e-3, steps)), jit_compile=False)
        data = {"raw": self.images, "public": self._one_hot(self.public)}
        self._train(game, data, "reader", "Learning the public class", steps, _READER_BATCH)
        return reader

    def _one_hot(self, public: np.ndarray) -> np.ndarray:
        return np.eye(self.classes, dtype="float32")[public]

    def _blocks(self, seed: int) -> Blocks:
        return Blocks(self.preset.width, self._policy, seed)

    def _train(
        self,
        game: Game,
        data: Mapping[str, np.ndarray],
        stage: str,
        label: str,
        steps: int,
        batch_size: int,
    ) -> None:
        checkpoint = None if self.checkpoint is None else self.checkpoint / f"{stage}.checkpoint"
        shown = label if self.verbose else None
        self.histories[stage] = train(
            game, data, steps=steps, batch_size=batch_size, checkpoint=checkpoint, label=shown
        )


def _as_target(secret: np.ndarray) -> np.ndarray:
    """Classes one-hot, or a number standardised, as a matrix."""
    if secret.dtype.kind != "f":
        return np.eye(secret.max() + 1, dtype="float32")[secret]
    standardised = (secret - secret.mean()) / secret.std()
    return standardised[:, None].astype("float32")


def _decaying(
    rate: float, steps: int, *, floor: float = 0.0
) -> keras.optimizers.schedules.LearningRateSchedule:
    """A learning rate that falls along a cosine, to `floor` times its start."""
    return keras.optimizers.schedules.CosineDecay(rate, steps, alpha=floor)
