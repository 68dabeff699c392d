"""Fresh attackers, which learn gender from releases and are scored on the test faces."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common.results import Scores
from common.stages import Arrays, Facts, Stage

from drip_tf.auditing.images.models import Labelled, NetworkModel, PixelModel
from drip_tf.auditing.leak import measure, strongest
from drip_tf.data.labels import Label
from faces.code_attacker import attack_code
from faces.experiment import Experiment, accuracy, accuracy_with_interval, settings_of
from faces.methods import Release
from faces.presets import ABLATION

# The others learn from the sanitizer's own training faces, on which it hides best.
_UNSEEN = "linear-unseen"


class Attack(NamedTuple):
    """A retrained attacker has one labelled release. An informed one has the sanitizer."""

    model: str
    informed: bool

    @property
    def name(self) -> str:
        return f"{self.model}-informed" if self.informed else self.model


_JUDGE = Attack("cnn", informed=True)
_PAPERS = Attack("resnet18", informed=False)
_OF_CODE = Attack("code", informed=True)
# ResNet-18 costs more than the training of the sanitizer that it attacks.
_OF_ABLATIONS = (_JUDGE, Attack("linear", informed=True), Attack(_UNSEEN, informed=True))


class Attackers:
    """One experiment's attackers. Each model is traced once, and starts afresh on every release."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.models: dict[str, PixelModel | NetworkModel] = {
            "linear": PixelModel(2),
            _UNSEEN: PixelModel(2),
            "cnn": experiment.classifier("cnn"),
        }
        if experiment.budget.resnet:
            self.models["resnet18"] = experiment.classifier("resnet18")

    def score(self, release: Release) -> Scores:
        """Each attacker's accuracy, and the accuracy and leak of the strongest.

        Whoever has the sanitizer can also train on one release, so every attack counts as informed.
        """
        gender = self.experiment.split.test.gender
        guesses = {}
        for attack in self._attacks(release):
            guesses[attack] = self.run(attack, release).arrays["test"]
        if release.signal is not None:
            guesses[_OF_CODE] = attack_code(self.experiment, release, "test")
        accuracies = {attack: accuracy(guess, gender) for attack, guess in guesses.items()}
        leaks = {attack: measure(Label.of(gender), guess) for attack, guess in guesses.items()}
        best = max(accuracies, key=accuracies.__getitem__)
        leak = strongest(leaks.values())
        scores = {
            **accuracy_with_interval("gender_accuracy", guesses[best], gender),
            "leak": leak.value,
            "leak_low": leak.low,
            "leak_high": leak.high,
        }
        for attack, guess in guesses.items():
            if attack == _PAPERS:
                scores |= accuracy_with_interval(f"gender_{attack.name}", guess, gender)
            else:
                scores[f"gender_{attack.name}"] = accuracies[attack]
        if retrained := [attack for attack in guesses if not attack.informed]:
            scores["retrained_gender_accuracy"] = max(accuracies[attack] for attack in retrained)
            scores["retrained_leak"] = max(leaks[attack].value for attack in retrained)
        return scores

    def judge(self, release: Release, part: str) -> float:
        """A candidate's gender accuracy: the informed CNN's, or what its code gives if higher."""
        guesses = [self.run(_JUDGE, release).arrays[part]]
        if release.signal is not None:
            guesses.append(attack_code(self.experiment, release, part))
        return max(accuracy(guess, self.experiment.parts[part].gender) for guess in guesses)

    def learning_curves(self, release: Release) -> dict[str, list[float]]:
        """Each network's validation leak, by round."""
        networks = [attack for attack in self._attacks(release) if "linear" not in attack.model]
        return {attack.name: self.run(attack, release).facts["history"] for attack in networks}

    def run(self, attack: Attack, release: Release) -> Stage:
        """A fresh attacker's scores for the validation and the test faces."""
        model = self.models[attack.model]

        def compute(folder: Path) -> tuple[Facts, Arrays]:
            self._train(attack, release)
            scores = {part: model.scores(release.faces(part)) for part in ("validation", "test")}
            return {"history": np.round(model.history, 4).tolist()}, scores

        key = [attack.name, settings_of(model), self.experiment.budget.draws, release.stage.key]
        label = f"{release.row}: attacking with {attack.name}"
        return self.experiment.stages.run(label, key, compute)

    def _attacks(self, release: Release) -> list[Attack]:
        if release.row in ABLATION:
            return list(_OF_ABLATIONS)
        attacks = [Attack(model, informed=False) for model in self.models]
        if release.row != "raw":  # which has no noise to draw again
            attacks += [Attack(model, informed=True) for model in self.models]
        return attacks

    def _train(self, attack: Attack, release: Release) -> None:
        model = self.models[attack.model]
        pixels, train, validation = self._known_faces(attack, release)
        if not attack.informed:
            model.fit(train, validation)
            return
        releases = release.fresh(pixels, self.experiment.seed)
        if isinstance(model, NetworkModel):
            model.fit(train, validation, fresh=lambda: next(releases))
        else:
            draws = np.stack(list(islice(releases, self.experiment.budget.draws)))
            model.fit(Labelled(draws, train.labels), validation)

    def _known_faces(
        self, attack: Attack, release: Release
    ) -> tuple[np.ndarray, Labelled, Labelled]:
        """The raw faces to learn from, their release, and a release of others to validate on."""
        if attack.model != _UNSEEN:
            pixels, train = self._joined(release, "train")
            _, validation = self._joined(release, "validation")
            return pixels, train, validation
        pixels, unseen = self._joined(release, "validation", "spare")
        fifth = np.arange(len(pixels)) % 5 == 0
        return pixels[~fifth], unseen.take(~fifth), unseen.take(fifth)

    def _joined(self, release: Release, *names: str) -> tuple[np.ndarray, Labelled]:
        """Some parts of the split, raw and released."""
        parts = [self.experiment.parts[name] for name in names]
        pixels = np.concatenate([part.pixels for part in parts])
        gender = np.concatenate([part.gender for part in parts])
        released = np.concatenate([release.faces(name) for name in names])
        return pixels, Labelled(released[None], gender)
