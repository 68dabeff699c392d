import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from closed.standin import standin_vectors
from tasks import task_vectors

from drip_tf import AuditReport, load

pytestmark = pytest.mark.slow
STORED = Path(__file__).parents[1] / "stored"
MODEL = STORED / "v3" / "vector-blend.drip"


@pytest.fixture(scope="module")
def vectors(drip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    np.savez(folder / "faces.npz", **standin_vectors(60, dimensions=8))
    result = drip(
        "fit",
        folder / "faces.npz",
        "--private",
        "Gender",
        "--groups",
        "identity",
        "--rank",
        4,
        "-o",
        folder / "v.drip",
    )
    assert result.status == 0, result.err
    return folder / "v.drip", folder / "faces.npz"


def test_vectors_are_released_without_their_labels_and_audited_through_the_map(drip, vectors):
    model, data = vectors
    assert (
        "without identity, gender"
        in drip("apply", model, data, "-o", "out.npz", "--shuffle", "--map", "map.csv").err
    )
    origins = pd.read_csv("map.csv")["raw_row"] - 1
    with np.load("out.npz") as release, np.load(data) as raw:
        assert list(release) == ["embedding"]
        np.testing.assert_array_equal(
            release["embedding"], load(model).transform(raw["embedding"])[origins]
        )
    roles = ["--private", "gender", "--groups", "identity"]
    assert (
        drip("audit", data, "out.npz", *roles, "--map", "map.csv", "--json", "report.json").status
        == 0
    )
    report = json.loads(Path("report.json").read_text())
    assert report["kind"] == "vector" and not any(
        "unrelated" in warning for warning in report["warnings"]
    )
    assert "vectors of 8 dimensions" in drip("inspect", model).out


def test_options_and_data_of_another_kind_are_refused(drip, vectors, data):
    model, faces = vectors
    assert (
        "--lambda1 cannot be used"
        in drip("fit", faces, "--private", "gender", "--lambda1", 0, "-o", "m.drip").err
    )
    assert "is a table" in drip("apply", model, data, "-o", "out.csv").err
    assert "is a table" in drip("audit", faces, data, "--private", "gender").err


@pytest.fixture
def new():
    data = task_vectors(100, each=3, classes=3, width=16, seed=5)
    mixed = np.random.default_rng(0).permutation(300)
    data = {name: own[mixed] for name, own in data.items()}
    np.savez("new.npz", **data)
    np.save("new.npy", data["embedding"])
    pd.DataFrame(data | {"embedding": list(data["embedding"])}).to_parquet("new.parquet")
    labels = pd.DataFrame({name: own for name, own in data.items() if own.ndim == 1})
    labels.assign(person=labels["person"].map("{:05}".format)).to_csv("labels.csv", index=False)
    return data


def test_every_format_gives_the_release_that_python_gives(drip, new, monkeypatch):
    monkeypatch.setattr("drip_tf.io.vectors.base._BLOCK_VALUES", 16 * 70)
    expected = load(MODEL).transform(new["embedding"], groups=new["person"])
    assert drip("apply", MODEL, "new.npz", "-o", "a.npz").status == 0
    assert drip("apply", MODEL, "new.npy", "--labels", "labels.csv", "-o", "b.npy").status == 0
    assert drip("apply", MODEL, "new.parquet", "-o", "c.parquet").status == 0
    table = pd.read_parquet("c.parquet")
    assert list(table) == ["embedding"]
    for release in (np.load("a.npz")["embedding"], np.load("b.npy"), np.stack(table["embedding"])):
        np.testing.assert_allclose(release, expected, atol=1e-4, strict=True)


@pytest.mark.parametrize("with_labels", [True, False])
def test_vectors_sorted_by_the_secret_are_released_only_shuffled(drip, new, with_labels):
    order = np.argsort(new["secret"])
    kept = new if with_labels else ["embedding"]
    np.savez("sorted.npz", **{name: new[name][order] for name in kept})
    refused = drip("apply", MODEL, "sorted.npz", "-o", "out.npz")
    assert refused.status == 3 and "--shuffle" in refused.err and not Path("out.npz").exists()
    assert drip("apply", MODEL, "sorted.npz", "-o", "out.npz", "--shuffle").status == 0


def test_a_pseudonym_stands_for_the_person_and_the_map_leads_back(drip, new):
    options = ["--pseudonym", "--shuffle", "--map", "map.csv"]
    assert drip("apply", MODEL, "new.parquet", "-o", "out.parquet", *options).status == 0
    release = pd.read_parquet("out.parquet")
    links = pd.read_csv("map.csv")
    origins = links["raw_row"] - 1
    model = load(MODEL)
    assert release["person"].tolist() == model.pseudonyms(new["person"][origins]).tolist()
    assert links["pseudonym"].tolist() == release["person"].tolist()
    assert links["person"].tolist() == new["person"][origins].tolist()
    expected = model.transform(new["embedding"], groups=new["person"])[origins]
    np.testing.assert_allclose(np.stack(release["embedding"]), expected, atol=1e-4)
    assert "no place" in drip("apply", MODEL, "new.npz", "-o", "out.npy", "--pseudonym").err


def test_a_missing_key_and_a_model_over_its_limit_release_nothing(drip, new, monkeypatch):
    shutil.copy(MODEL, "keyless.drip")
    assert "is missing" in drip("apply", "keyless.drip", "new.npz", "-o", "out.npz").err
    shutil.copy(STORED / "v2" / "vector-drip.drip", "old.drip")
    np.save("old.npy", np.load(STORED / "v2" / "vector-drip.npz")["raw"])
    monkeypatch.setattr(AuditReport, "is_over", lambda *_, **__: True)  # its audit has few people
    refused = drip("apply", "old.drip", "old.npy", "-o", "out.npz")
    assert refused.status == 3 and not Path("out.npz").exists()
    assert drip("apply", "old.drip", "old.npy", "-o", "out.npz", "--max-leak", 1).status == 0


def test_labels_that_are_lacking_or_too_few_are_named(drip, new):
    fit = ["fit", "new.npy", "--private", "secret", "-o", "m.drip"]
    assert "Give --labels" in drip(*fit).err
    pd.read_csv("labels.csv")[:-1].to_csv("short.csv", index=False)
    assert "299 rows" in drip(*fit, "--labels", "short.csv").err


@pytest.mark.usefixtures("in_haste")
def test_an_onnx_service_keeps_its_decisions_from_fit_to_audit(drip, new):
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression

    raw = new["embedding"]
    service = LogisticRegression().fit(raw, new["task"])
    Path("service.onnx").write_bytes(to_onnx(service, raw[:1]).SerializeToString())
    roles = ["--private", "secret", "--groups", "person", "--legacy", "service.onnx"]
    fit = ["fit", "new.npy", "--labels", "labels.csv", "--seed", 0, "--max-leak", 0.9]
    assert "existing model" in drip(*fit, *roles, "-o", "m.drip").out
    assert drip("apply", "m.drip", "new.parquet", "-o", "out.parquet").status == 0
    release = np.stack(pd.read_parquet("out.parquet")["embedding"])
    assert (service.predict(release) == service.predict(raw)).all()

    release[4] = raw[service.predict(raw) != service.predict(raw)[4]][0]
    pd.DataFrame({"embedding": list(release)}).to_parquet("out.parquet")
    reports = ["--changes", "flips.csv", "--json", "report.json"]
    assert drip("audit", "new.parquet", "out.parquet", *roles, *reports).status == 0
    assert json.loads(Path("report.json").read_text())["kind"] == "vector"
    flips = pd.read_csv("flips.csv")
    assert flips[["raw_row", "person"]].to_numpy().tolist() == [[5, new["person"][4]]]
