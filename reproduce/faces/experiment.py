"""One seed of section VI-A: its faces, its settings, and the classifiers that judge a release."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from common.results import Scores
from common.stages import Arrays, Facts, Stages, arrays_of, weights_of
from scipy.stats import binomtest

from drip_tf.auditing.images.models import Labelled, Network, NetworkModel, PixelModel
from faces.data import Faces, FaceSplit
from faces.presets import DRIP_VAR, Budget, Settings

_PATIENCE = {"resnet18": 3, "cnn": 4}  # rounds without gain; ResNet-18's cost more
_UNSEEN_SEED = 10_000  # so that it is no copy of a legacy model that is the small CNN too


@dataclass(frozen=True)
class Experiment:
    split: FaceSplit
    stages: Stages
    budget: Budget
    features: str
    privacy: str
    lambda1: float | None  # of the DRIP-Var rows, in place of their candidates
    seed: int

    @property
    def parts(self) -> dict[str, Faces]:
        return vars(self.split)

    @cached_property
    def data_key(self) -> list[object]:
        """What tells these faces from others in the cache."""
        return [self.seed, *(part.fingerprint() for part in self.parts.values())]

    def candidates(self, row: str) -> list[Settings]:
        """The settings to train the row with, each as its changes to `Setup`."""
        if row in DRIP_VAR and self.lambda1 is not None:
            return [{"lambda1": self.lambda1}]
        return self.budget.candidates.get(row, [{}])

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
        return self._fit_to_age(self.untrained_legacy(), "legacy age model")

    @cached_property
    def unseen_legacy(self) -> NetworkModel:
        """A second age model, which no sanitizer trains against and so none can learn to fool."""
        model = replace(self.classifier("cnn"), seed=self.seed + _UNSEEN_SEED)
        return self._fit_to_age(model, "unseen age model")

    @property
    def legacy_key(self) -> list[object]:
        return self._age_key(self.untrained_legacy())

    def untrained_legacy(self) -> NetworkModel:
        return self.classifier("resnet18" if self.budget.resnet else "cnn")

    def _age_key(self, model: NetworkModel) -> list[object]:
        return ["legacy", self.data_key, settings_of(model)]

    def _fit_to_age(self, model: NetworkModel, name: str) -> NetworkModel:
        def compute(folder: Path) -> tuple[Facts, Arrays]:
            model.fit(_by_age(self.split.train), _by_age(self.split.validation))
            return {"history": model.history}, arrays_of(model.model.get_weights())

        stage = self.stages.run(f"{name}: training", self._age_key(model), compute)
        model.model = model.build(self.split.train.shape)
        model.model.set_weights(weights_of(stage.arrays))
        return model


def settings_of(model: NetworkModel | PixelModel) -> dict[str, object]:
    return {entry.name: getattr(model, entry.name) for entry in fields(model) if entry.init}


def accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(scores.argmax(axis=1) == labels))


def accuracy_with_interval(name: str, scores: np.ndarray, labels: np.ndarray) -> Scores:
    """The accuracy as `name`, and Wilson's 95% interval as `name`_low and `name`_high."""
    correct = int(np.sum(scores.argmax(axis=1) == labels))
    low, high = binomtest(correct, len(labels)).proportion_ci(method="wilson")
    return {name: correct / len(labels), f"{name}_low": low, f"{name}_high": high}


def _by_age(faces: Faces) -> Labelled:
    return Labelled(faces.pixels[None], faces.elder)
