import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor

from drip_tf.methods import drip_max_legacy_game
from drip_tf.networks import mlp
from drip_tf.training.run import restore, snapshot, train

pytestmark = pytest.mark.slow

STEPS = 200


def planted(rows, seed):
    """Column 0 shows the secret. Column 1 shows the public class to the legacy model."""
    rng = np.random.default_rng(seed)
    raw = rng.uniform(size=(rows, 3)).astype("float32")
    secret = raw[:, :1] + rng.normal(0, 0.1, (rows, 1))
    public = rng.uniform(size=(rows, 1)) < expit(8 * raw[:, 1:2] - 4)
    return {"raw": raw, "private": secret, "public": public.astype("float32")}


def reader_of_column_1():
    model = mlp(3, 1, hidden=())
    model.set_weights([np.array([[0.0], [8.0], [0.0]]), np.array([-4.0])])
    return model


def leak_and_likeness(game):
    """A fresh attacker's correlation with the secret, and that of column 1 with its raw self."""
    known = planted(2000, seed=1)
    unseen = planted(2000, seed=2)
    attacker = HistGradientBoostingRegressor(max_iter=30)
    attacker.fit(game.sanitize(known["raw"], seed=1), known["private"].ravel())
    release = game.sanitize(unseen["raw"], seed=2)
    leak = np.corrcoef(attacker.predict(release), unseen["private"].ravel())[0, 1]
    return leak, np.corrcoef(release[:, 1], unseen["raw"][:, 1])[0, 1]


@pytest.mark.slow
def test_the_leak_falls_with_lambda1_and_the_legacy_models_column_keeps_its_meaning():
    game = drip_max_legacy_game(reader_of_column_1(), public="class", steps=STEPS)
    untrained = snapshot(game)
    leaks = {}
    for lambda1 in (0, 4):
        restore(game, untrained)
        game.lambda1.assign(lambda1)
        train(game, planted(2000, seed=0), steps=STEPS, batch_size=200)
        leaks[lambda1], likeness = leak_and_likeness(game)
        assert likeness > 0.8
    assert leaks[0] > 0.7
    assert leaks[4] < 0.2


def test_a_curators_release_depends_on_its_own_columns_alone():
    game = drip_max_legacy_game(
        reader_of_column_1(), public="number", steps=1, curators=[[2, 0], [1]]
    )
    raw = planted(50, seed=0)["raw"]
    changed = raw.copy()
    changed[:, 0] = 1 - raw[:, 0]
    moved = game.sanitize(raw, seed=0) != game.sanitize(changed, seed=0)
    assert moved.any(axis=0).tolist() == [True, False, True]
