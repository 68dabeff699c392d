"""Fresh attackers, which learn gender from a release and are scored on its test faces."""

from pathlib import Path

import numpy as np
from common.results import Scores

from drip_tf.auditing.images.models import Labelled, NetworkModel, PixelModel
from drip_tf.auditing.leak import measure, strongest
from drip_tf.records.secrets import Secret
from faces.experiment import Experiment, accuracy, settings_of
from faces.methods import Release
from faces.stages import Arrays, Facts, Stage

# The others learn from the sanitizer's own training faces, on which it hides best.
UNSEEN = "linear-unseen"


class Attackers:
    """One experiment's attackers. Each model is traced once, and starts afresh on every release."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.models: dict[str, PixelModel | NetworkModel] = {
            "linear": PixelModel(2),
            UNSEEN: PixelModel(2),
            "cnn": experiment.classifier("cnn"),
        }
        if experiment.budget.resnet:
            self.models["resnet18"] = experiment.classifier("resnet18")

    def score(self, release: Release) -> Scores:
        """Each attacker's accuracy, and the accuracy and leak of the strongest."""
        gender = self.experiment.split.test.gender
        guesses = {name: self.attack(name, release).arrays["test"] for name in self.models}
        accuracies = {f"gender_{name}": accuracy(guesses[name], gender) for name in guesses}
        leak = strongest(measure(Secret.of(gender), guess) for guess in guesses.values())
        return {
            "gender_accuracy": max(accuracies.values()),
            **accuracies,
            "leak": leak.value,
            "leak_low": leak.low,
            "leak_high": leak.high,
        }

    def learning_curves(self, release: Release) -> dict[str, list[float]]:
        """Each network's validation leak, by round."""
        networks = [name for name in self.models if "linear" not in name]
        return {name: self.attack(name, release).facts["history"] for name in networks}

    def attack(self, name: str, release: Release) -> Stage:
        """A fresh attacker's scores for the validation and the test faces."""
        model = self.models[name]

        def compute(folder: Path) -> tuple[Facts, Arrays]:
            if name == UNSEEN:
                model.fit(*self._unseen_faces(release))
            else:
                model.fit(self._labelled(release, "train"), self._labelled(release, "validation"))
            scores = {part: model.scores(release.faces(part)) for part in ("validation", "test")}
            return {"history": np.round(model.history, 4).tolist()}, scores

        key = [name, settings_of(model), release.stage.key]
        return self.experiment.stages.run(f"{release.row}: attacking with {name}", key, compute)

    def _labelled(self, release: Release, part: str) -> Labelled:
        return Labelled(release.stage.arrays[part], self.experiment.parts[part].gender)

    def _unseen_faces(self, release: Release) -> tuple[Labelled, Labelled]:
        """The validation and spare faces: four fifths to learn from, and one to validate on."""
        validation = self._labelled(release, "validation")
        spare = self._labelled(release, "spare")
        draws = np.hstack([validation.draws, spare.draws])
        unseen = Labelled(draws, np.concatenate([validation.labels, spare.labels]))
        fifth = np.arange(len(unseen.labels)) % 5 == 0
        return unseen.take(~fifth), unseen.take(fifth)
