"""Section VI-A for one seed: sanitize the faces, then attack the release afresh and show it to the legacy model."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from face_presets import ABLATION, BUDGETS, CANDIDATES
from face_stages import Arrays, Facts, Stage, Stages

from drip_tf.auditing.images import fidelity as image_fidelity
from drip_tf.auditing.images.models import Labelled, NetworkModel, PixelModel
from drip_tf.auditing.leak import measure, strongest
from drip_tf.datasets.faces import SHAPE, FaceSplit
from drip_tf.methods import images as methods
from drip_tf.networks.resnet import perceptual_features
from drip_tf.records.secrets import Secret
from drip_tf.sanitizers.image import recipe
from drip_tf.sanitizers.image.release import release
from drip_tf.training.run import train

# Attackers learn from the sanitizer's own training faces, on which it is at its best. This one does not.
UNSEEN = "linear-unseen"


@dataclass
class Experiment:
    split: FaceSplit
    stages: Stages
    preset: str
    features: str = "imagenet"
    privacy: str = "variational"
    lambda1: float | None = None  # of the DRIP-Var rows, in place of the printed one
    seed: int = 0

    def __post_init__(self) -> None:
        self.budget = BUDGETS[self.preset]
        self.data = [self.seed, *(part.fingerprint() for part in vars(self.split).values())]
        self.attackers: dict[str, PixelModel | NetworkModel] = {
            "linear": PixelModel(2),
            UNSEEN: PixelModel(2),
            "cnn": self._network("cnn"),
        }
        if self.budget.resnet:
            self.attackers["resnet18"] = self._network("resnet18")

    def score(self, row: str) -> tuple[dict[str, float], Facts]:
        """The row's figures on the test faces, and how they came about."""
        released, tried = self.choose(row)
        test, pixels = self.split.test, released.arrays["test"][0]
        scores = {
            "age_accuracy": _accuracy(self.legacy.scores(pixels), test.elder),
            "match_rate": image_fidelity.match_rate(test.pixels, pixels),
            "sharpness": image_fidelity.sharpness(test.pixels, pixels),
        }
        if row != "raw":
            scores["psnr"] = image_fidelity.psnr(test.pixels, pixels)
        if self.features == "imagenet":
            scores["frechet"] = image_fidelity.frechet_distance(
                self._looks(test.pixels), self._looks(pixels)
            )
        attacks = (
            {}
            if row in ABLATION
            else {name: self.attack(name, row, released) for name in self.attackers}
        )
        if attacks:
            found = {
                f"gender_{name}": _accuracy(stage.arrays["test"], test.gender)
                for name, stage in attacks.items()
            }
            leak = strongest(
                measure(Secret.of(test.gender), stage.arrays["test"]) for stage in attacks.values()
            )
            scores |= {"gender_accuracy": max(found.values()), **found}
            scores |= {"leak": leak.value, "leak_low": leak.low, "leak_high": leak.high}
        curves = {
            name: stage.facts["history"] for name, stage in attacks.items() if "linear" not in name
        }
        return scores, {"losses": released.facts["losses"], "attackers": curves, "tried": tried}

    def choose(self, row: str) -> tuple[Stage, list[Facts]]:
        """The row's release. Of a baseline's candidates, that with the most age over gender on validation faces."""
        if row not in CANDIDATES:
            return self.sanitize(row, {}), []
        if self.budget.candidates == 1:
            return self.sanitize(row, CANDIDATES[row][0]), []
        validation = self.split.validation
        tried: list[Facts] = []
        for settings in CANDIDATES[row][: self.budget.candidates]:
            released = self.sanitize(row, settings)
            gender = _accuracy(
                self.attack("cnn", row, released).arrays["validation"], validation.gender
            )
            age = _accuracy(self.legacy.scores(released.arrays["validation"][0]), validation.elder)
            tried.append(
                {
                    "settings": settings,
                    "gender_accuracy": round(gender, 4),
                    "age_accuracy": round(age, 4),
                }
            )
        best = max(tried, key=lambda entry: entry["age_accuracy"] - entry["gender_accuracy"])
        return self.sanitize(row, best["settings"]), [
            {**entry, "chosen": entry is best} for entry in tried
        ]

    def sanitize(self, row: str, settings: dict[str, Any]) -> Stage:
        """Each part of the split as it would be released: uint8 (draws, faces, 64, 64, 1)."""
        if row == "raw":
            return Stage(
                str(self.data),
                {"losses": {}},
                {name: p.pixels[None] for name, p in vars(self.split).items()},
            )
        label = " ".join(
            [f"{row}: training", *(f"{name}={value:g}" for name, value in settings.items())]
        )
        if row == "drip-tuned":
            tuned = [
                self.budget.tuned,
                recipe.DEFAULT_LAMBDA1,
                recipe.WEIGHTS,
                self.features,
                self.privacy,
            ]
            return self.stages.run(label, [row, self.data, tuned, self.budget.draws], self._tuned)
        setup = self._setup(row, settings)
        steps, batch_size = self.budget.baseline if row in CANDIDATES else self.budget.drip
        steps = steps // 2 if row in ABLATION else steps
        legacy = self._legacy_settings if row == "drip-var-public" else None

        def compute(folder: Path) -> tuple[Facts, Arrays]:
            faces = self.split.train
            data = {
                "raw": faces.pixels,
                "private": np.eye(2, dtype="float32")[faces.gender],
                "public": faces.elder,
            }
            if row in CANDIDATES:
                method = getattr(methods, row)(setup)
            else:
                method = methods.drip(setup, legacy=self.legacy.model if legacy else None)
            losses = train(
                method.game,
                data,
                steps=steps,
                batch_size=batch_size,
                checkpoint=folder / "game",
                label=row,
            )
            return {"losses": {"game": losses}}, self._release(
                method.release, only="test" if row in ABLATION else None
            )

        return self.stages.run(
            label, [row, self.data, setup, steps, batch_size, legacy, self.budget.draws], compute
        )

    def attack(self, name: str, row: str, released: Stage) -> Stage:
        """A fresh attacker's scores for the validation and the test faces."""
        attacker = self.attackers[name]

        def compute(folder: Path) -> tuple[Facts, Arrays]:
            known = {
                part: Labelled(released.arrays[part], faces.gender)
                for part, faces in vars(self.split).items()
            }
            if name == UNSEEN:
                pool = [known["validation"], known["spare"]]
                unseen = Labelled(
                    np.hstack([p.draws for p in pool]), np.concatenate([p.labels for p in pool])
                )
                fifth = np.arange(len(unseen.labels)) % 5 == 0
                attacker.fit(unseen.take(~fifth), unseen.take(fifth))
            else:
                attacker.fit(known["train"], known["validation"])
            scores = {
                part: attacker.scores(known[part].draws[0]) for part in ("validation", "test")
            }
            return {"history": np.round(attacker.history, 4).tolist()}, scores

        return self.stages.run(
            f"{row}: attacking with {name}", [name, _settings(attacker), released.key], compute
        )

    @cached_property
    def legacy(self) -> NetworkModel:
        """The service's age model: trained on raw faces, and never again."""
        model = self._legacy_model()

        def compute(folder: Path) -> tuple[Facts, Arrays]:
            model.fit(
                *(
                    Labelled(part.pixels[None], part.elder)
                    for part in (self.split.train, self.split.validation)
                )
            )
            return {"history": model.history}, {
                str(i): w for i, w in enumerate(model.model.get_weights())
            }

        weights = self.stages.run(
            "legacy age model: training", self._legacy_settings, compute
        ).arrays
        model.model = model.build(SHAPE)
        model.model.set_weights([weights[str(index)] for index in range(len(weights))])
        return model

    @property
    def _legacy_settings(self) -> list[Any]:
        return ["legacy", self.data, _settings(self._legacy_model())]

    def _legacy_model(self) -> NetworkModel:
        return self._network("resnet18" if self.budget.resnet else "cnn")

    def _network(self, network: Any) -> NetworkModel:
        imagenet = network == "resnet18" and self.features == "imagenet"
        patience = 3 if network == "resnet18" else 4
        return NetworkModel(
            2, network, imagenet, patience, self.budget.most_rounds, self.seed, label=network
        )

    def _setup(self, row: str, settings: dict[str, Any]) -> methods.Setup:
        setup = methods.Setup(
            width=self.budget.width, learning_rate=self.budget.learning_rate, seed=self.seed
        )
        if row in CANDIDATES:
            return replace(setup, **settings)
        return replace(
            setup,
            lambda1=setup.lambda1 if self.lambda1 is None else self.lambda1,
            privacy=self.privacy,
            regularizer=ABLATION.get(row, "patch"),
            features=self.features,
            feature_stages=self.budget.feature_stages,
        )

    def _tuned(self, folder: Path) -> tuple[Facts, Arrays]:
        faces, preset = self.split.train, self.budget.tuned
        games = recipe.Recipe(
            faces.pixels,
            [faces.gender],
            faces.elder,
            preset,
            self.privacy,
            self.features,
            folder,
            True,
            self.seed,
        )
        games.start()
        model = recipe.release_model(
            games.basis, classes=2, width=preset.width, lambda1=recipe.DEFAULT_LAMBDA1
        )
        model.set_weights(games.finish(games.fit_mixer(recipe.DEFAULT_LAMBDA1)))
        return {"losses": games.histories}, self._release(model)

    def _release(self, model: Any, only: str | None = None) -> Arrays:
        released, offset = {}, 0
        for name, faces in vars(self.split).items():
            if only not in (None, name):
                continue
            draws = []
            for _ in range(self.budget.draws if name == "train" else 1):
                draws.append(release(model, faces.pixels, seed=self.seed, offset=offset))
                offset += len(faces)
            released[name] = np.stack(draws)
        return released

    @cached_property
    def _gamma(self) -> Any:
        return perceptual_features(SHAPE, stages=2)

    def _looks(self, pixels: np.ndarray) -> np.ndarray:
        """Texture statistics: the 128 channel means of ImageNet ResNet-18's second stage."""
        parts = (
            pixels[start : start + 100] / np.float32(255) for start in range(0, len(pixels), 100)
        )
        return np.concatenate(
            [self._gamma.predict_on_batch(part).mean(axis=(1, 2)) for part in parts]
        )


def _settings(model: NetworkModel | PixelModel) -> dict[str, Any]:
    return {entry.name: getattr(model, entry.name) for entry in fields(model) if entry.init}


def _accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(scores.argmax(axis=1) == labels))
