"""An attacker of DRIP-Var who is handed the noisy code from which each release is made.

Whoever holds the sanitizer may learn to undo its decoder. This one is spared that work, and so
shows whether the attackers of pixels miss something that the release still holds.
"""

from pathlib import Path

import numpy as np
from common.stages import Arrays, Facts
from sklearn.neural_network import MLPClassifier

from drip_tf.backend import keras
from drip_tf.networks.noisy_channel import CODE
from faces.experiment import Experiment
from faces.methods import Release, training_data

_KNOWN_PARTS = ("train", "validation", "spare")
_NETWORK = {"hidden_layer_sizes": (128,), "alpha": 0.5}
_NETWORKS = 3
_BATCH = 128


def attack_code(experiment: Experiment, release: Release, part: str) -> np.ndarray:
    """The scores of "validation" or "test". The networks learn from the other `_KNOWN_PARTS`."""
    epochs = experiment.budget.most_rounds

    def compute(folder: Path) -> tuple[Facts, Arrays]:
        assert release.signal is not None
        deviation = 1 / release.signal
        generator = np.random.default_rng(experiment.seed)
        known = [training_data(experiment.parts[name]) for name in _KNOWN_PARTS if name != part]
        codes = _codes(release, np.concatenate([data["raw"] for data in known]))
        gender = np.concatenate([data["private"].argmax(axis=1) for data in known])
        received = generator.normal(_codes(release, experiment.parts[part].pixels), deviation)
        scores = fit_and_score(codes, gender, received, deviation, epochs, generator)
        return {}, {"scores": scores}

    key = ["code", part, _NETWORK, _NETWORKS, epochs, release.stage.key]
    stage = experiment.stages.run(f"{release.row}: attacking its code", key, compute)
    return stage.arrays["scores"]


def fit_and_score(
    codes: np.ndarray,
    labels: np.ndarray,
    received: np.ndarray,
    deviation: float,
    epochs: int,
    generator: np.random.Generator,
) -> np.ndarray:
    """The probabilities of both classes for `received`. `codes` get new noise in every epoch."""
    scores = []
    for seed in generator.integers(2**31, size=_NETWORKS):
        network = MLPClassifier(**_NETWORK, random_state=seed)
        for _ in range(epochs):
            network.partial_fit(generator.normal(codes, deviation), labels, classes=[0, 1])
        scores.append(network.predict_proba(received))
    return np.mean(scores, axis=0)


def _codes(release: Release, pixels: np.ndarray) -> np.ndarray:
    """Before their noise."""
    sanitizer = release.sanitizer
    encoder = keras.Model(sanitizer.input["raw"], sanitizer.get_layer(CODE).output)
    codes = encoder.predict(pixels / np.float32(255), batch_size=_BATCH, verbose=0)
    return np.asarray(codes, "float32")
