"""Remark 1: three curators sanitize their own columns, and one fusion centre must not learn the secret.

Each curator has two sensors, which read a mixture of a public quantity and a private class. The curators
exchange nothing at release. Only training sees all the columns.
"""

import numpy as np

from drip_tf import Game, audit
from drip_tf.backend import keras
from drip_tf.networks import decentralized_sanitizer, dense_sanitizer, mlp
from drip_tf.objectives import MMD, PublicVariable, VariationalPrivacy

COLUMNS = [[0, 1], [2, 3], [4, 5]]
rng = np.random.default_rng(0)


def readings(rows: int) -> dict[str, np.ndarray]:
    public, private = rng.normal(size=(rows, 1)), rng.integers(2, size=(rows, 1))
    raw = (
        public * [1, 1, 1, 0, 1, 0.5]
        + (private - 0.5) * [1, -1, 2, 2, 0, 1]
        + 0.4 * rng.normal(size=(rows, 6))
    )
    return {"raw": raw.astype("float32"), "public": public.astype("float32"), "private": private}


train, test = readings(12_800), readings(3000)
curators = [dense_sanitizer(2, activation=None, seed=seed) for seed in range(3)]
game = Game(
    decentralized_sanitizer(curators, COLUMNS),
    utility=PublicVariable(mlp(6, 1, seed=3), loss="mse"),
    privacy=VariationalPrivacy(mlp(6, 2, hidden=(64, 64), seed=4), loss="logits"),
    regularizers=MMD(),
    lambda1=10,
    adversary_steps=3,
    ramp_steps=500,
    seed=0,
)
game.compile(
    keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(2e-3, 3000), beta_1=0.5),
    player_optimizer=keras.optimizers.Adam(3e-3, beta_1=0.5),
    jit_compile=True,
    steps_per_execution=50,
)
game.fit(train, batch_size=256, epochs=60, shuffle=False, verbose=0)

# At release, each curator runs alone, on its own columns and with its own noise.
release = np.hstack(
    [
        curator({"raw": test["raw"][:, own], "noise": rng.normal(size=(3000, 4))})
        for curator, own in zip(curators, COLUMNS, strict=True)
    ]
)
print(
    audit(
        test["raw"],
        release,
        private=test["private"].ravel(),
        public=test["public"].ravel(),
        kind="table",
    ).summary()
)
