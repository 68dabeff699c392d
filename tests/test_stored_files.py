"""Files written by a release open in every later one, with the same seeded result.

Each folder under stored/ is one format version, made from generated data. Never rewrite one. For a new version, run
`python tests/test_stored_files.py FOLDER`.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drip_tf import AuditReport, ImageSanitizer, TableSanitizer, VectorSanitizer, audit, load
from drip_tf.io.model_file import FORMAT_VERSION, read_model

STORED = Path(__file__).with_name("stored")
versions = pytest.mark.parametrize(
    "folder", sorted(STORED.glob("*")), ids=lambda folder: folder.name
)
SEED = 2**80 + 1


def test_the_current_format_has_its_files():
    assert (
        read_model(STORED / f"v{FORMAT_VERSION}" / "table.drip")[0]["format_version"]
        == FORMAT_VERSION
    )


@versions
def test_a_stored_table_model_gives_the_same_release(folder):
    model, rows = (
        load(folder / "table.drip"),
        pd.read_csv(folder / "table-rows.csv", parse_dates=["since"]),
    )
    with pytest.warns(UserWarning, match="1 in job"):
        release = model.transform(rows, seed=SEED, offset=7)
    assert (
        release.to_csv(index=False, lineterminator="\n")
        == (folder / "table-release.csv").read_text()
    )
    assert model.audit_.leak == read_model(folder / "table.drip")[0]["audit"]["leak"]


@versions
@pytest.mark.parametrize("name", ["image", "vector-drip", "vector-projection", "vector-mmd"])
def test_a_stored_array_model_gives_the_same_release(folder, name):
    with np.load(folder / f"{name}.npz") as stored:
        release = load(folder / f"{name}.drip").transform(stored["raw"], seed=SEED, offset=7)
        # Another processor may round a pixel the other way.
        np.testing.assert_allclose(
            release.astype(float), stored["release"], atol=1 if name == "image" else 1e-4
        )


@versions
def test_a_stored_audit_opens_whole(folder):
    stored = json.loads((folder / "audit.json").read_text("utf-8"))
    report = AuditReport.from_dict(stored)
    assert {key: report.to_dict()[key] for key in stored if key != "format_version"} == {
        key: value for key, value in stored.items() if key != "format_version"
    }
    assert f"{stored['leak']:.2f}" in report.summary()


def train_with(checkpoint):
    """The game and its history. Data and first weights are exact in binary, so any machine has the same ones."""
    from drip_tf import Game
    from drip_tf.backend import keras
    from drip_tf.networks import dense_sanitizer, mlp
    from drip_tf.objectives import Distortion, VariationalPrivacy
    from drip_tf.training import run as training

    sanitizer, adversary = dense_sanitizer(2, hidden=(3,), activation=None), mlp(2, 2, hidden=())
    for network in (sanitizer, adversary):
        network.set_weights(
            [(np.arange(w.size) % 5 + 1).reshape(w.shape) / 8 for w in network.get_weights()]
        )
    game = Game(
        sanitizer,
        utility=Distortion(),
        privacy=VariationalPrivacy(adversary, loss="logits"),
        seed=0,
    )
    game.compile(keras.optimizers.Adam(0.01))
    data = {
        "raw": np.arange(32, dtype="float32").reshape(16, 2) / 32,
        "private": np.arange(16, dtype="int32") % 2,
    }
    return game, training.train(game, data, steps=4, batch_size=8, checkpoint=checkpoint)


@versions
def test_a_stored_checkpoint_resumes_whole(folder, tmp_path):
    from drip_tf.training.run import snapshot

    manifest, arrays = read_model(folder / "game.checkpoint")
    game, history = train_with(shutil.copy(folder / "game.checkpoint", tmp_path))
    assert game.train_function is None, "it trained anew"
    assert history == manifest["history"]
    np.testing.assert_equal(
        snapshot(game), [arrays[str(position)] for position in range(len(arrays))]
    )


def store(folder):
    from drip_tf.datasets.standin_vectors import standin_vectors

    folder.mkdir(parents=True)
    train_with(folder / "game.checkpoint")
    rng = np.random.default_rng(0)
    male = rng.random(300) < 0.5
    rows = pd.DataFrame(
        {
            "job": rng.choice(["nurse", "driver", "clerk"], 300),
            "height": np.where(
                rng.random(300) < 0.1, np.nan, (165 + 13 * male + rng.normal(0, 6, 300)).round(1)
            ),
            "debts": rng.integers(0, 5, 300),
            "owner": rng.random(300) < 0.4,
            "since": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, 300), unit="D"),
            "region": rng.choice(["north", "south"], 300),
            "sex": np.where(male, "male", "female"),
        }
    )
    model = TableSanitizer(
        private="sex", keep="region", fill="sex", lambda1=1, steps=4, random_state=0
    ).fit(rows)
    model.save(folder / "table.drip")
    audit(rows, model.transform(rows), private="sex", public="owner").to_json(folder / "audit.json")
    rows[:40].drop(columns="sex").assign(job=["pilot", *rows["job"][1:40]]).to_csv(
        folder / "table-rows.csv", index=False
    )
    new = pd.read_csv(folder / "table-rows.csv", parse_dates=["since"])
    model.transform(new, seed=SEED, offset=7).to_csv(folder / "table-release.csv", index=False)

    def keep(name, model, raw):
        model.save(folder / f"{name}.drip")
        np.savez_compressed(
            folder / f"{name}.npz", raw=raw, release=model.transform(raw, seed=SEED, offset=7)
        )

    people = standin_vectors(80, dimensions=12)
    for method in ("drip", "projection", "mmd"):
        model = VectorSanitizer(method=method, random_state=0)
        model.fit(people["embedding"], private=people["gender"], groups=people["identity"])
        keep(f"vector-{method}", model, people["embedding"][:8])
    images = rng.integers(256, size=(60, 4, 4), dtype="uint8").repeat(4, axis=1).repeat(4, axis=2)
    model = ImageSanitizer(preset="quick", features="identity", lambda1=1, random_state=0)
    keep(
        "image",
        model.fit(images, private=images[:, 0, 0] > 127, public=images[:, 8, 8] > 127),
        images[:4],
    )


if __name__ == "__main__":
    store(Path(sys.argv[1]))
