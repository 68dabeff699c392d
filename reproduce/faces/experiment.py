"""One seed of section VI-A: its faces, its settings, and the classifiers that judge a release."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from drip_tf.auditing.images.models import Labelled, Network, NetworkModel, PixelModel
from drip_tf.datasets.faces import SHAPE, Faces, FaceSplit
from faces.presets import Budget
from faces.stages import Arrays, Facts, Stages, arrays_of, weights_of

_PATIENCE = {"resnet18": 3, "cnn": 4}  # rounds without gain; ResNet-18's cost more


@dataclass(frozen=True)
class Experiment:
    split: FaceSplit
    stages: Stages
    budget: Budget
    features: str
    privacy: str
    lambda1: float | None  # of the DRIP-Var rows, in place of the printed one
    seed: int

    @property
    def parts(self) -> dict[str, Faces]:
        return vars(self.split)

    @cached_property
    def data_key(self) -> list[object]:
        """What tells these faces from others in the cache."""
        return [self.seed, *(part.fingerprint() for part in self.parts.values())]

    def classifier(self, network: Network) -> NetworkModel:
        """An untrained model of two classes."""
        return NetworkModel(
            classes=2,
            network=network,
            imagenet=network == "resnet18" and self.features == "imagenet",
            patience=_PATIENCE[network],
            most_rounds=self.budget.most_rounds,
            seed=self.seed,
            label=network,
        )

    @cached_property
    def legacy(self) -> NetworkModel:
        """The service's age model: trained on raw faces, and never again."""
        model = self.untrained_legacy()

        def compute(folder: Path) -> tuple[Facts, Arrays]:
            model.fit(_by_age(self.split.train), _by_age(self.split.validation))
            return {"history": model.history}, arrays_of(model.model.get_weights())

        stage = self.stages.run("legacy age model: training", self.legacy_key, compute)
        model.model = model.build(SHAPE)
        model.model.set_weights(weights_of(stage.arrays))
        return model

    @property
    def legacy_key(self) -> list[object]:
        return ["legacy", self.data_key, settings_of(self.untrained_legacy())]

    def untrained_legacy(self) -> NetworkModel:
        return self.classifier("resnet18" if self.budget.resnet else "cnn")


def settings_of(model: NetworkModel | PixelModel) -> dict[str, object]:
    return {entry.name: getattr(model, entry.name) for entry in fields(model) if entry.init}


def accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(scores.argmax(axis=1) == labels))


def _by_age(faces: Faces) -> Labelled:
    return Labelled(faces.pixels[None], faces.elder)
