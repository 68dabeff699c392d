"""Remark 1: three curators sanitize their own columns, to hide a secret from one fusion centre.

Each curator has two sensors, which read a mixture of a public quantity and a private class. The
curators exchange nothing at release. Only training sees all the columns.
"""

import numpy as np

from drip_tf import Game, audit
from drip_tf.backend import keras
from drip_tf.networks import decentralized_sanitizer, dense_sanitizer, mlp
from drip_tf.objectives import MMD, PublicVariable, VariationalPrivacy

COLUMNS = [[0, 1], [2, 3], [4, 5]]
PUBLIC_GAINS = [1, 1, 1, 0, 1, 0.5]
PRIVATE_GAINS = [1, -1, 2, 2, 0, 1]
rng = np.random.default_rng(0)


def readings(rows: int) -> dict[str, np.ndarray]:
    public = rng.normal(size=(rows, 1))
    private = rng.integers(2, size=(rows, 1))
    noise = 0.4 * rng.normal(size=(rows, 6))
    raw = public * PUBLIC_GAINS + (private - 0.5) * PRIVATE_GAINS + noise
    return {"raw": raw.astype("float32"), "public": public.astype("float32"), "private": private}


train = readings(12_800)
test = readings(3000)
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
parts = []
for curator, own in zip(curators, COLUMNS, strict=True):
    own_readings = test["raw"][:, own]
    own_noise = rng.normal(size=(len(own_readings), 4))
    parts.append(curator({"raw": own_readings, "noise": own_noise}))
report = audit(
    test["raw"],
    np.hstack(parts),
    private=test["private"].ravel(),
    public=test["public"].ravel(),
    kind="table",
)
print(report.summary())
