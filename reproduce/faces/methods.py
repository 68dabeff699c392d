"""The rows of Table II: train each method's sanitizer, and release the faces through it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.backend import keras
from drip_tf.methods.drip_var import drip_var
from drip_tf.methods.gap import gap
from drip_tf.methods.image_game import Method, Setup
from drip_tf.methods.irl import irl
from drip_tf.methods.vfae import image_vfae
from drip_tf.sanitizers.image import recipe
from drip_tf.sanitizers.image.release import release
from drip_tf.training.run import train
from faces.experiment import Experiment
from faces.presets import ABLATION
from faces.stages import Arrays, Facts, Stage

BASELINES = {"gap": gap, "irl": irl, "vfae": image_vfae}


@dataclass(frozen=True)
class Release:
    """A stage whose arrays are the parts of the split, as uint8 (draws, faces, 64, 64, 1)."""

    row: str
    stage: Stage

    def faces(self, part: str) -> np.ndarray:
        return self.stage.arrays[part][0]


def sanitize(experiment: Experiment, row: str, settings: dict[str, Any]) -> Release:
    """`settings` are those of one of a baseline's candidates."""
    if row == "raw":
        arrays = {name: faces.pixels[None] for name, faces in experiment.parts.items()}
        return Release(row, Stage(str(experiment.data_key), {"losses": {}}, arrays))
    if row == "drip-tuned":
        return Release(row, _tuned(experiment))
    return Release(row, _game(experiment, row, settings))


def _game(experiment: Experiment, row: str, settings: dict[str, Any]) -> Stage:
    budget = experiment.budget
    setup = _setup(experiment, row, settings)
    steps, batch_size = budget.baseline if row in BASELINES else budget.drip
    if row in ABLATION:
        steps //= 2

    def compute(folder: Path) -> tuple[Facts, Arrays]:
        faces = experiment.split.train
        one_hot_gender = np.eye(2, dtype="float32")[faces.gender]
        data = {"raw": faces.pixels, "private": one_hot_gender, "public": faces.elder}
        method = _build(experiment, row, setup)
        losses = train(
            method.game,
            data,
            steps=steps,
            batch_size=batch_size,
            checkpoint=folder / "game",
            label=row,
        )
        return {"losses": {"game": losses}}, _release_parts(experiment, row, method.release)

    legacy = experiment.legacy_key if row == "drip-var-public" else None
    key = [row, experiment.data_key, setup, steps, batch_size, legacy, budget.draws]
    described = [f"{name}={value:g}" for name, value in settings.items()]
    return experiment.stages.run(" ".join([f"{row}: training", *described]), key, compute)


def _setup(experiment: Experiment, row: str, settings: dict[str, Any]) -> Setup:
    budget = experiment.budget
    setup = Setup(width=budget.width, learning_rate=budget.learning_rate, seed=experiment.seed)
    if row in BASELINES:
        return replace(setup, **settings)
    if experiment.lambda1 is not None:
        setup = replace(setup, lambda1=experiment.lambda1)
    return replace(
        setup,
        privacy=experiment.privacy,
        regularizer=ABLATION.get(row, "patch"),
        features=experiment.features,
        feature_stages=budget.feature_stages,
    )


def _build(experiment: Experiment, row: str, setup: Setup) -> Method:
    if row in BASELINES:
        return BASELINES[row](setup)
    if row == "drip-var-public":
        return drip_var(setup, legacy=experiment.legacy.model)
    return drip_var(setup)


def _tuned(experiment: Experiment) -> Stage:
    """The recipe of the product's ImageSanitizer, at its default λ1."""
    preset = experiment.budget.tuned
    lambda1 = recipe.DEFAULT_LAMBDA1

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
        model = recipe.release_model(games.basis, classes=2, width=preset.width, lambda1=lambda1)
        model.set_weights(games.finish(games.fit_mixer(lambda1)))
        return {"losses": games.histories}, _release_parts(experiment, "drip-tuned", model)

    settings = [preset, lambda1, recipe.WEIGHTS, experiment.features, experiment.privacy]
    key = ["drip-tuned", experiment.data_key, settings, experiment.budget.draws]
    return experiment.stages.run("drip-tuned: training", key, compute)


def _release_parts(experiment: Experiment, row: str, model: keras.Model) -> Arrays:
    """No two releases share noise, since each takes the next positions of one stream."""
    parts = {"test": experiment.split.test} if row in ABLATION else experiment.parts
    released = {}
    offset = 0
    for name, faces in parts.items():
        draws = []
        for _ in range(experiment.budget.draws if name == "train" else 1):
            draws.append(release(model, faces.pixels, seed=experiment.seed, offset=offset))
            offset += len(faces)
        released[name] = np.stack(draws)
    return released
