"""The rows of Table II: train each method's sanitizer, and release the faces through it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, fields, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import numpy as np
from common.stages import Arrays, Facts, Stage, arrays_of, weights_of

from drip_tf import Game
from drip_tf.backend import keras
from drip_tf.methods.drip_var import drip_var_game, with_departures
from drip_tf.methods.gap import gap
from drip_tf.methods.image_game import Setup, release_model
from drip_tf.methods.irl import irl
from drip_tf.methods.vfae import image_vfae
from drip_tf.networks.image_recipe import Basis
from drip_tf.sanitizers.image import recipe
from drip_tf.sanitizers.image.release import release
from drip_tf.training.run import restore, snapshot, train
from faces.data import Faces
from faces.experiment import Experiment
from faces.presets import Schedule, Settings

BASELINES = {"gap": gap, "irl": irl, "vfae": image_vfae}
_STEPS_PER_LOG = 25
_FIRST_FRESH_POSITION = 10**9  # in the stream of noise: past every face of the stored release


class Release:
    """A method's faces, and the sanitizer that made them.

    The stage's arrays are each part of the split as uint8, and the sanitizer's weights.
    `untrained` builds the model f(raw, noise) that takes those weights. Raw faces have none.
    `signal` is that of the sanitizer's short noisy code, if it has one.
    """

    def __init__(
        self,
        row: str,
        stage: Stage,
        untrained: Callable[[], keras.Model] | None = None,
        signal: float | None = None,
    ) -> None:
        self.row = row
        self.stage = stage
        self.untrained = untrained
        self.signal = signal

    def faces(self, part: str) -> np.ndarray:
        return self.stage.arrays[part]

    def fresh(self, pixels: np.ndarray, seed: int) -> Iterator[np.ndarray]:
        """Endless releases of the same faces, each with noise that no other release had."""
        model = self.sanitizer
        for offset in count(_FIRST_FRESH_POSITION, len(pixels)):
            yield release(model, pixels, seed=seed, offset=offset)

    @cached_property
    def sanitizer(self) -> keras.Model:
        assert self.untrained is not None
        model = self.untrained()
        model.set_weights(weights_of(self.stage.arrays))
        return model


def sanitize(experiment: Experiment, row: str, settings: Settings) -> Release:
    """`settings` are those of one of the row's candidates."""
    if row == "raw":
        arrays = {name: faces.pixels for name, faces in experiment.parts.items()}
        return Release(row, Stage(str(experiment.data_key), {"losses": {}}, arrays))
    if row == "drip-tuned":
        return _tuned(experiment)
    return _game(experiment, row, settings)


def schedule(experiment: Experiment, row: str) -> Schedule:
    return experiment.budget.baseline if row in BASELINES else experiment.budget.drip


def training_data(faces: Faces) -> Arrays:
    """Each face and its mirror image."""
    pixels = np.concatenate([faces.pixels, faces.pixels[:, :, ::-1]])
    one_hot_gender = np.eye(2, dtype="float32")[np.tile(faces.gender, 2)]
    return {"raw": pixels, "private": one_hot_gender, "public": np.tile(faces.elder, 2)}


def untrained_game(
    experiment: Experiment, row: str, settings: Settings, legacy: keras.Model | None = None
) -> Game:
    setup = _setup(experiment, row, settings)
    if row in BASELINES:
        return BASELINES[row](setup)
    return drip_var_game(setup, legacy=legacy)


def _game(experiment: Experiment, row: str, settings: Settings) -> Release:
    steps, batch_size = schedule(experiment, row)
    sees_legacy = row == "drip-var-public"

    def compute(folder: Path) -> tuple[Facts, Arrays]:
        legacy = experiment.legacy.model if sees_legacy else None
        game = untrained_game(experiment, row, settings, legacy)
        losses = train(
            game,
            training_data(experiment.split.train),
            steps=steps,
            batch_size=batch_size,
            checkpoint=folder / "game",
            label=row,
        )
        return {"losses": {"game": losses}}, _faces_and_weights(experiment, release_model(game))

    setup = _setup(experiment, row, settings)
    legacy_key = experiment.legacy_key if sees_legacy else None
    builder = row if row in BASELINES else "drip-var"
    key = [builder, experiment.data_key, _changes(setup), steps, batch_size, legacy_key]
    described = [f"{name}={value}" for name, value in settings.items()]
    stage = experiment.stages.run(" ".join([f"{row}: training", *described]), key, compute)
    signal = setup.signal if setup.code else None
    return Release(
        row, stage, lambda: release_model(untrained_game(experiment, row, settings)), signal
    )


def stretches(
    experiment: Experiment, row: str, marks: Sequence[int]
) -> Iterator[tuple[int, Release]]:
    """One game's release after each of these rising numbers of steps."""
    game = untrained_game(experiment, row, {})
    batch_size = schedule(experiment, row).batch_size

    def compute(steps: int, folder: Path) -> tuple[Facts, Arrays]:
        losses = train(
            game,
            training_data(experiment.split.train),
            steps=steps,
            batch_size=batch_size,
            checkpoint=folder / "game",
            label=row,
            log_every=math.gcd(steps, _STEPS_PER_LOG),  # so that no step is added by rounding
        )
        state = arrays_of(snapshot(game), "state")
        return {"losses": {"game": losses}}, _faces_and_weights(experiment, game.sanitizer) | state

    run = ["stretch", experiment.data_key, _changes(_setup(experiment, row, {})), batch_size]
    for done, mark in zip([0, *marks], marks, strict=False):
        label = f"{row}: training to step {mark:,}"
        stage = experiment.stages.run(label, [run, mark], partial(compute, mark - done))
        restore(game, weights_of(stage.arrays, "state"))
        yield mark, Release(row, stage, lambda: untrained_game(experiment, row, {}).sanitizer)


def _setup(experiment: Experiment, row: str, settings: Settings) -> Setup:
    budget = experiment.budget
    setup = Setup(
        shape=experiment.split.train.shape,
        width=budget.width,
        learning_rate=budget.learning_rate,
        seed=experiment.seed,
    )
    if row in BASELINES:
        return replace(setup, decay_steps=budget.baseline.steps, **settings)
    setup = replace(
        setup,
        privacy=experiment.privacy,
        features=experiment.features,
        feature_stages=budget.feature_stages,
    )
    if row != "drip-var-printed":
        setup = with_departures(setup, steps=budget.drip.steps)
    return replace(setup, **settings)


def _changes(setup: Setup) -> dict[str, object]:
    """What differs from the printed settings."""
    printed = vars(Setup())
    return {name: value for name, value in vars(setup).items() if value != printed[name]}


def _tuned(experiment: Experiment) -> Release:
    """The recipe of the product's ImageSanitizer, at its default λ1."""
    preset = experiment.budget.tuned
    lambda1 = recipe.DEFAULT_LAMBDA1

    def untrained(basis: Basis) -> keras.Model:
        return recipe.release_model(basis, classes=2, width=preset.width, lambda1=lambda1)

    def compute(folder: Path) -> tuple[Facts, Arrays]:
        faces = experiment.split.train
        games = recipe.Recipe(
            images=faces.pixels,
            private=[faces.gender],
            public=faces.elder,
            preset=preset,
            method=experiment.privacy,
            features=experiment.features,
            checkpoint=folder,
            verbose=True,
            seed=experiment.seed,
        )
        games.start()
        model = untrained(games.basis)
        model.set_weights(games.finish(games.fit_mixer(lambda1)))
        arrays = _faces_and_weights(experiment, model)
        return {"losses": games.histories}, arrays | asdict(games.basis)

    settings = [preset, lambda1, recipe.WEIGHTS, experiment.features, experiment.privacy]
    key = ["drip-tuned", experiment.data_key, settings]
    stage = experiment.stages.run("drip-tuned: training", key, compute)
    stored_basis = {entry.name: stage.arrays[entry.name] for entry in fields(Basis)}
    return Release("drip-tuned", stage, lambda: untrained(Basis(**stored_basis)))


def _faces_and_weights(experiment: Experiment, model: keras.Model) -> Arrays:
    """No two faces share noise, since each part takes the next positions of one stream."""
    arrays = arrays_of(model.get_weights())
    offset = 0
    for name, faces in experiment.parts.items():
        arrays[name] = release(model, faces.pixels, seed=experiment.seed, offset=offset)
        offset += len(faces)
    return arrays
