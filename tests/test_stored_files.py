"""Files written by a release open in every later one, with the same result.

Each folder under stored/ is one format version, made from generated data. Never rewrite one.
For a new version, run `PYTHONPATH=reproduce python tests/test_stored_files.py FOLDER`.
"""

import copy
import io
import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from tasks import task_vectors

from drip_tf import (
    AuditReport,
    DripError,
    ImageSanitizer,
    TableSanitizer,
    VectorSanitizer,
    audit,
    load,
)
from drip_tf.io.model_file import FORMAT_VERSION, read_model

STORED = Path(__file__).with_name("stored")
FOLDERS = sorted(STORED.glob("*"))
versions = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
later_versions = pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)
SEED = 2**80 + 1
KEY = bytes(range(32))
MODELS = ["table", "image", "vector-drip", "vector-projection", "vector-mmd"]


def unpickled(path):
    return pickle.loads(path.with_suffix(".pickle").read_bytes())


def pickled_anew(path):
    return pickle.loads(pickle.dumps(unpickled(path)))


openers = pytest.mark.parametrize("opened", [load, unpickled, pickled_anew])


def test_the_current_format_has_its_files():
    manifest, _ = read_model(STORED / f"v{FORMAT_VERSION}" / "table.drip")
    assert manifest["format_version"] == FORMAT_VERSION


def as_text(release):
    return release.to_csv(index=False, lineterminator="\n")


def levels(model, text):
    """Those of a release as a file has it."""
    rows = pd.read_csv(io.StringIO(text))
    columns = [own for own in model.columns_.values() if own.name in rows and own.levels]
    return {own.name: own.level(own.type.read(rows[own.name])).tolist() for own in columns}


def assert_same_release(model, release, path):
    """Formats 1 and 2 passed on a number whose level stayed, so their levels alone are the same."""
    assert levels(model, as_text(release)) == levels(model, path.read_text())
    assert path.parent.name in ("v1", "v2") or as_text(release) == path.read_text()


@versions
@openers
def test_a_stored_table_model_gives_the_same_release(folder, opened):
    model = opened(folder / "table.drip")
    rows = pd.read_csv(folder / "table-rows.csv", parse_dates=["since"])
    with pytest.warns(UserWarning, match="1 in job"):
        release = model.transform(rows, seed=SEED, offset=7)
    assert_same_release(model, release, folder / "table-release.csv")
    assert model.audit_.leak == read_model(folder / "table.drip")[0]["audit"]["leak"]


@pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
@later_versions
@pytest.mark.parametrize("name", ["table-game", "table-provable"])
def test_a_stored_game_or_provable_model_gives_the_same_release(folder, name):
    rows = pd.read_csv(folder / "table-rows.csv", parse_dates=["since"])
    model = load(folder / f"{name}.drip")
    assert_same_release(model, model.transform(rows, seed=SEED), folder / f"{name}.csv")


@pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
@later_versions
@pytest.mark.parametrize("name", ["table", "types-chain", "types-game", "types-provable"])
def test_under_a_key_a_person_gets_the_same_bytes_as_ever(folder, name):
    if name == "table":
        rows = pd.read_csv(folder / "table-rows.csv", parse_dates=["since"])
    else:
        rows = pd.read_parquet(folder / "types-rows.parquet")
    release = load(folder / f"{name}.drip").transform(rows, key=KEY, groups="person")
    assert as_text(release) == (folder / f"{name}-keyed.csv").read_text()


@pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
@pytest.mark.parametrize("opened", [load, unpickled])
def test_where_nobody_is_named_a_record_gets_the_same_bytes_as_ever(opened):
    folder = STORED / "v3"
    rows = pd.read_csv(folder / "table-rows.csv", parse_dates=["since"]).drop(columns="person")
    release = opened(folder / "table.drip").transform(rows)
    assert as_text(release) == (folder / "table-by-content.csv").read_text()


@pytest.mark.slow
@versions
@openers
@pytest.mark.parametrize("name", MODELS[1:])
def test_a_stored_array_model_gives_the_same_release(folder, name, opened):
    model = opened(folder / f"{name}.drip")
    with np.load(folder / f"{name}.npz") as stored:
        release = model.transform(stored["raw"], seed=SEED, offset=7)
        # Another processor may round a pixel the other way.
        tolerance = 1 if name == "image" else 1e-4
        np.testing.assert_allclose(release.astype(float), stored["release"], atol=tolerance)


def test_a_stored_image_model_gives_the_same_release_under_its_key():
    model = load(STORED / "v3" / "image.drip")
    with np.load(STORED / "v3" / "image.npz") as stored:
        release = model.transform(stored["raw"], groups=["ann", "ann", None, None])
        np.testing.assert_allclose(release.astype(float), stored["keyed"], atol=1)


@pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
@openers
def test_a_stored_blend_gives_the_same_release_under_a_seed_and_under_its_key(opened):
    model = opened(STORED / "v3" / "vector-blend.drip")
    with np.load(STORED / "v3" / "vector-blend.npz") as stored:
        seeded = model.transform(stored["raw"], seed=SEED, offset=7)
        keyed = model.transform(stored["raw"], groups=["ann"] * 4 + [None] * 4)
        np.testing.assert_allclose([seeded, keyed], [stored["release"], stored["keyed"]], atol=1e-4)


@pytest.mark.parametrize("name", MODELS[2:])
@openers
def test_a_stored_vector_model_keeps_its_audit(name, opened):
    path = STORED / "v1" / f"{name}.drip"
    assert opened(path).audit_.leak == read_model(path)[0]["audit"]["leak"]


def test_a_pickled_audit_opens_whole():
    report = unpickled(STORED / "v2" / "audit")
    assert AuditReport.from_dict(json.loads(report.to_json())) == report
    assert f"{report.leak:.2f}" in report.summary()


def test_a_pickled_certificate_opens_whole():
    found = json.loads(unpickled(STORED / "v1" / "certificate").to_json())
    stored = json.loads((STORED / "v1" / "certificate.json").read_text("utf-8"))
    assert {key: found[key] for key in stored} == stored


@versions
@pytest.mark.parametrize("name", MODELS)
def test_a_new_pickle_names_no_class_of_drip_but_the_sanitizer(folder, name):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith(("drip_tf", "keras", "tensorflow")):
                named.add(name)
            return super().find_class(module, name)

    model = load(folder / f"{name}.drip")
    Recorder(io.BytesIO(pickle.dumps(model))).load()
    assert named == {type(model).__name__}


@pytest.mark.parametrize("fitted", [True, False])
def test_a_copy_keeps_settings_that_a_model_file_lacks(fitted):
    class Own(TableSanitizer):
        pass

    model = Own.load(STORED / "v1" / "table.drip") if fitted else Own()
    legacy = DummyClassifier().fit([[0], [1]], ["no", "yes"])
    model.set_params(legacy=legacy, checkpoint="runs", verbose=True, random_state=3)
    model.set_output(transform="pandas")
    model.owner_ = "lending"
    twin = copy.deepcopy(model)  # by the same route as a pickle, which takes no local class
    assert type(twin) is Own
    assert vars(twin).keys() == vars(model).keys()
    assert twin.legacy.classes_.tolist() == ["no", "yes"]
    assert (twin.checkpoint, twin.verbose, twin.random_state) == ("runs", True, 3)
    assert twin._sklearn_output_config == {"transform": "pandas"}
    assert twin.owner_ == "lending"


def test_a_pickle_of_a_later_format_is_refused(monkeypatch):
    model = load(STORED / "v1" / "vector-drip.drip")
    with monkeypatch.context() as patch:
        patch.setattr("drip_tf.sanitizers.base.FORMAT_VERSION", FORMAT_VERSION + 1)
        later = pickle.dumps(model)
    with pytest.raises(DripError, match="Upgrade"):
        pickle.loads(later)


@pytest.mark.parametrize("opened", [load, TableSanitizer.load])
@pytest.mark.parametrize("path", [None, 3, TableSanitizer()])
def test_loading_what_is_no_path_gives_a_message(opened, path):
    with pytest.raises(DripError, match="load takes a path"):
        opened(path)


def test_a_class_loads_only_its_own_kind():
    with pytest.raises(DripError, match="holds a TableSanitizer, not a VectorSanitizer"):
        VectorSanitizer.load(STORED / "v1" / "table.drip")


def only_keys_of(old, new):
    """A later format may say more."""
    if isinstance(old, dict):
        return {key: only_keys_of(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [only_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@versions
def test_a_stored_audit_opens_whole(folder):
    stored = json.loads((folder / "audit.json").read_text("utf-8"))
    report = AuditReport.from_dict(stored)
    for derived in ("format_version", "statement", "threat"):  # the last two are worded anew
        stored.pop(derived, None)
    assert only_keys_of(stored, report.to_dict()) == stored
    assert f"{stored['leak']:.2f}" in report.summary()


def train_with(checkpoint):
    """The game and its history. Data and first weights are exact in binary, on any machine."""
    from drip_tf import Game
    from drip_tf.backend import keras
    from drip_tf.networks import dense_sanitizer, mlp
    from drip_tf.objectives import Distortion, VariationalPrivacy
    from drip_tf.training import run as training

    sanitizer = dense_sanitizer(2, hidden=(3,), activation=None)
    adversary = mlp(2, 2, hidden=())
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


def store_provable(folder, rows, new):
    options = {"keep": "region", "fill": "sex", "reads_secret": True, "random_state": 0}
    model = TableSanitizer(private="sex", public="owner", provable=True, steps=200, **options)
    model.fit(rows).save(folder / "table-provable.drip")
    model.transform(new, seed=SEED).to_csv(folder / "table-provable.csv", index=False)


def store_types(folder):
    """Models of a table with every type of column and every kind of rule."""
    from every_type import every_type

    every_type(40, seed=1).to_parquet(folder / "types-rows.parquet")
    new = pd.read_parquet(folder / "types-rows.parquet")
    options = {"private": "sex", "public": "approved", "keep": "region", "lambda1": 3}
    methods = {"chain": {}, "game": {"method": "variational"}, "provable": {"provable": True}}
    for name, method in methods.items():
        model = TableSanitizer(**options, **method, steps=40, random_state=0)
        model.fit(every_type(600, seed=0)).save(folder / f"types-{name}.drip")
        release = model.transform(new, key=KEY, groups="person")
        release.to_csv(folder / f"types-{name}-keyed.csv", index=False)


def store_images(folder):
    """Blocks under a cross that frames them. The class tells the secret, and so is mixed."""
    blocks = np.random.default_rng(0).integers(200, size=(140, 4, 4), dtype="uint8")
    images = blocks.repeat(4, axis=1).repeat(4, axis=2)
    images[:, 6] = images[:, :, 10] = 255
    private = blocks[:, 0, 0] > 100
    public = blocks[:, 0, 0] / 2 + blocks[:, 3, 3] > 150
    model = ImageSanitizer(preset="quick", features="identity", max_leak=0.3, random_state=0)
    model.fit(images, private=private, public=public).save(folder / "image.drip")
    (folder / "image.pickle").write_bytes(pickle.dumps(model))
    raw = images[:4]
    np.savez_compressed(
        folder / "image.npz",
        raw=raw,
        release=model.transform(raw, seed=SEED, offset=7),
        keyed=model.transform(raw, groups=["ann", "ann", None, None]),
    )


def store_blend(folder):
    """Its task tells the secret, and so its codes are mixed."""
    data = task_vectors(400, each=3, classes=3, tie=0.2, width=16)
    labels = pd.DataFrame({name: data[name] for name in ("secret", "task", "person")})
    model = VectorSanitizer(max_leak=0.25, random_state=0).fit(
        data["embedding"], private=labels["secret"], public=labels["task"], groups=labels["person"]
    )
    model.save(folder / "vector-blend.drip")
    (folder / "vector-blend.pickle").write_bytes(pickle.dumps(model))
    raw = data["embedding"][:8]
    np.savez_compressed(
        folder / "vector-blend.npz",
        raw=raw,
        release=model.transform(raw, seed=SEED, offset=7),
        keyed=model.transform(raw, groups=["ann"] * 4 + [None] * 4),
    )


def store(folder):
    from closed.standin import standin_vectors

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
            "renewed": rng.choice([20190302, 20200131, 20210615, 20221130, 99991231], 300),
            "sex": np.where(male, "male", "female"),
        }
    )
    rows["ended"] = (rows["debts"] > 2).map({True: "by the bank", False: "no"})
    options = {"private": "sex", "keep": "region", "fill": "sex", "random_state": 0}
    model = TableSanitizer(**options, scores="risk", reads_secret=True, lambda1=20, steps=200)
    model.fit(rows.assign(risk=rows["debts"] + male))
    model.save(folder / "table.drip")
    (folder / "table.pickle").write_bytes(pickle.dumps(model))
    audit(rows, model.transform(rows), private="sex", public="owner").to_json(folder / "audit.json")
    new = rows[:40].assign(job=["pilot", *rows["job"][1:40]], sex=rows["sex"][:20])
    new.assign(person=new.index).to_csv(folder / "table-rows.csv", index=False)
    new = pd.read_csv(folder / "table-rows.csv", parse_dates=["since"])
    model.transform(new, seed=SEED, offset=7).to_csv(folder / "table-release.csv", index=False)
    model.transform(new, key=KEY, groups="person").to_csv(folder / "table-keyed.csv", index=False)
    model.transform(new.drop(columns="person")).to_csv(folder / "table-by-content.csv", index=False)
    game = TableSanitizer(**options, method="variational", lambda1=1, steps=4).fit(rows)
    game.save(folder / "table-game.drip")
    game.transform(new, seed=SEED).to_csv(folder / "table-game.csv", index=False)
    store_provable(folder, rows, new)
    store_types(folder)

    def keep(name, model, raw):
        model.save(folder / f"{name}.drip")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        np.savez_compressed(
            folder / f"{name}.npz", raw=raw, release=model.transform(raw, seed=SEED, offset=7)
        )

    people = standin_vectors(80, dimensions=12)
    for method in ("drip", "projection", "mmd"):
        model = VectorSanitizer(
            method=method, rank="auto" if method == "drip" else None, random_state=0
        )
        model.fit(people["embedding"], private=people["gender"], groups=people["identity"])
        keep(f"vector-{method}", model, people["embedding"][:8])
    store_blend(folder)
    store_images(folder)


if __name__ == "__main__":
    store(Path(sys.argv[1]))
