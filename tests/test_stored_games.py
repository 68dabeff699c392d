"""A saved game loads after a bare `from drip_tf import Game`.

Keras finds only the classes that have been imported, so this file runs itself in a new process.
"""

import importlib
import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).with_name("stored") / "v1"
SEED = 2**80 + 1
# Saved games hold these names, as the name in Keras's registry and in the path of each weight.
RELEASED = """
    Agreement BatchNormalization ClassDiscriminator ClassMMD Conv2D Discriminator Distortion
    Euclidean FusedAdam Game GroupMMD HSIC KernelMaxCorrelation LegacyAgreement LowerBound MMD
    MeanGap NeuralMaxCorrelation PairwiseKL Perceptual Posterior PriorKL PublicVariable
    VariationalPrivacy _Conv2D
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fresh_process():
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_stored_table_1_game_gives_the_same_release(fresh_process):
    with np.load(STORED / "game.npz") as stored:
        np.testing.assert_allclose(fresh_process["release"], stored["release"], atol=1e-4)


def test_every_released_class_keeps_its_name(fresh_process):
    for name in RELEASED.split():
        assert fresh_process["with Game"][f"drip_tf>{name}"].endswith(f".{name}")


def test_importing_the_game_registers_every_class_of_the_package(fresh_process):
    """A new term or layer belongs in a module that `objectives` or `networks` imports."""
    assert fresh_process["with Game"].keys() == fresh_process["with everything"].keys()


def registered(keras):
    classes = keras.saving.get_custom_objects()
    return {name: f"{kind.__module__}.{kind.__name__}" for name, kind in classes.items()}


def import_everything():
    import drip_tf

    for module in pkgutil.walk_packages(drip_tf.__path__, "drip_tf."):
        source = Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8")
        if "serializable" in source:
            importlib.import_module(module.name)


if __name__ == "__main__":
    from drip_tf import Game
    from drip_tf.backend import keras

    found = {"with Game": registered(keras)}
    game = keras.saving.load_model(STORED / "game.keras")
    assert isinstance(game, Game)
    with np.load(STORED / "game.npz") as stored:
        found["release"] = game.sanitize(stored["raw"], seed=SEED).tolist()
    import_everything()
    found["with everything"] = registered(keras)
    print(json.dumps(found))
