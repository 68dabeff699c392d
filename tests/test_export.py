"""Exports, converted and run. `tests/sanitizers/table/test_exporting.py` has the runner's steps."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, VectorSanitizer, load, noise
from drip_tf.backend import keras, tf
from drip_tf.export import converting, export
from drip_tf.export.runner import Runner, reading, rules
from drip_tf.export.runner.release import started
from drip_tf.sanitizers.base import Sanitizer

pytest.importorskip("onnxruntime")
pytest.importorskip("ai_edge_litert.interpreter")
pytest.importorskip("tf2onnx")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]

EXAMPLE = Path(__file__).parents[1] / "examples" / "onnx_record.py"
STORED = Path(__file__).with_name("stored")
FORMATS = ["onnx", "litert"]
KEY = bytes(range(32))


def stored(name):
    return load(STORED / f"{name}.drip").accept_leak(1)


def records_in(path):
    return json.loads(pd.read_csv(path).to_json(orient="records"))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")

    def exported(name, format):
        path = folder / f"{name.replace('/', '-')}.{format}"
        if not path.exists():
            export(stored(name), path, format=format)
        return path

    return exported


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["table", "table-game", "table-provable"])
def test_a_table_export_releases_what_transform_does(exported, name, format):
    rows = pd.read_csv(STORED / "v3" / "table-rows.csv", parse_dates=["since"])
    release = stored(f"v3/{name}").transform(rows, key=KEY, groups="person")
    runner = Runner.load(exported(f"v3/{name}", format), key=KEY)
    found = [runner(row, groups="person") for row in records_in(STORED / "v3" / "table-rows.csv")]
    assert found == json.loads(release.astype({"since": str}).to_json(orient="records"))


def test_a_description_has_cases_by_which_to_check_a_port(exported):
    path = exported("v1/table", "onnx")
    checks = json.loads(Path(f"{path}.json").read_text())["checks"]
    runner = Runner.load(path, key=checks["key"].encode())
    assert len(checks["cases"]) >= 98
    for case in checks["cases"]:
        assert runner(case["record"], groups=checks["groups"]) == case["release"]


@pytest.mark.parametrize("program", ["the example", "the archive"])
def test_an_export_runs_without_drip_and_under_the_models_key(exported, tmp_path, program):
    for absent in ("drip_tf", "tensorflow", "keras", "pandas", "pyarrow", "scipy", "sklearn"):
        (tmp_path / f"{absent}.py").write_text("raise ImportError")
    key = tmp_path / "edited.key"
    key.write_bytes((STORED / "v3" / "table.drip.key").read_bytes() + b"\r\n")
    path = exported("v3/table", "onnx")
    command = [EXAMPLE, path, key]
    if program == "the archive":
        command = [f"{path}.pyz", "--key-file", key]
    record = records_in(STORED / "v3" / "table-rows.csv")[1] | {"ssn": "000-11-2222"}
    output = subprocess.check_output(
        [sys.executable, *command],
        input=json.dumps(record).encode(),
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
    )
    expected = stored("v3/table").transform_record(record)
    assert json.loads(output) == expected | {"since": str(expected["since"].date())}


def test_no_file_of_an_export_holds_the_key(exported):
    path = exported("v3/table", "onnx")
    files = sorted(path.parent.glob(f"{path.name}*"))
    assert [file.suffix for file in files] == [".onnx", ".json", ".pyz"]
    key = (STORED / "v3" / "table.drip.key").read_bytes()
    assert not any(key in file.read_bytes() for file in files)


def test_a_model_beside_anothers_description_is_refused(exported, tmp_path):
    (tmp_path / "model").write_bytes(exported("v3/table-game", "onnx").read_bytes())
    (tmp_path / "model.json").write_text(Path(f"{exported('v3/table', 'onnx')}.json").read_text())
    with pytest.raises(ValueError, match="describes another model"):
        Runner.load(tmp_path / "model", key=KEY)


def test_an_export_that_repairs_otherwise_is_not_written(tmp_path, monkeypatch):
    for kind in rules.REPAIRS:
        monkeypatch.setitem(rules.REPAIRS, kind, lambda *_: None)
    with pytest.raises(DripError, match="releases differ"):
        export(stored("v2/table-game"), tmp_path / "model", format="onnx")
    assert not list(tmp_path.iterdir())


def test_a_type_of_column_that_the_runner_lacks_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.delitem(reading.READERS, "date")
    with pytest.raises(DripError, match="cannot release since"):
        export(stored("v2/table-game"), tmp_path / "model", format="onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
def test_an_image_model_gives_the_release(exported, format):
    path = exported("v3/image", format)
    _, width = json.loads(Path(f"{path}.json").read_text())["inputs"]["noise"]["shape"]
    pixels = np.load(STORED / "v3" / "image.npz")["raw"]
    raw = np.float32(pixels[..., None] / 255)
    found = started(format, path.read_bytes())(
        {"raw": raw, "noise": noise.normal(4, width, seed=1)}
    )
    expected = stored("v3/image").transform(pixels, seed=1)
    np.testing.assert_allclose(255 * found[..., 0], expected, atol=0.55)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("method", ["drip", "projection"])
def test_a_vector_model_gives_the_release(exported, method, format, monkeypatch):
    monkeypatch.delattr(tf.lite, "Interpreter", raising=False)  # deprecated in favour of LiteRT's
    name = f"v2/vector-{method}"
    vectors = np.float32(np.load(STORED / f"{name}.npz")["raw"])
    run = started(format, exported(name, format).read_bytes())
    found = run({"raw": vectors, "noise": np.zeros((len(vectors), 1), np.float32)})
    np.testing.assert_allclose(found, stored(name).transform(vectors, seed=0), atol=1e-3)


@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_a_blend_gives_the_release(exported, format):
    model = stored("v3/vector-blend")
    vectors = np.load(STORED / "v3" / "vector-blend.npz")["raw"]
    draws = noise.normal(len(vectors), 1 + model.rank_, seed=0)
    draws[:, 0] = noise.uniform(len(vectors), 1 + model.rank_, seed=0)[:, 0]
    run = started(format, exported("v3/vector-blend", format).read_bytes())
    found = run({"raw": vectors, "noise": draws})
    np.testing.assert_allclose(found, model.transform(vectors, seed=0), atol=1e-3)


class Elementwise(Sanitizer):
    """The least that `export` takes."""

    def __init__(self, function):
        self.function = function
        self.audit_ = None
        self.limit_ = None

    def fit(self, X):
        return self

    def _graph(self):
        inputs = {name: keras.Input((3,), name=name) for name in ("raw", "noise")}
        layer = keras.layers.Lambda(self.function, output_shape=(3,))
        return keras.Model(inputs, layer(inputs["raw"] + inputs["noise"])), {}


@pytest.mark.parametrize("format", FORMATS)
def test_an_operator_that_the_runtime_lacks_is_refused_and_the_earlier_file_stays(tmp_path, format):
    (tmp_path / "model").write_text("earlier")
    with pytest.raises(DripError, match="cannot be converted"):
        export(Elementwise(tf.math.digamma), tmp_path / "model", format=format)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"model": "earlier"}


def test_a_conversion_that_changes_the_output_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(converting, "started", lambda *_: lambda inputs: inputs["raw"])
    with pytest.raises(DripError, match="differs"):
        export(Elementwise(tf.tanh), tmp_path / "model", format="onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("format", "module"), [("onnx", "tf2onnx"), ("litert", "ai_edge_litert.interpreter")]
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, format, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DripError, match=r"pip install '.\[export\]'"):
        export(Elementwise(tf.tanh), tmp_path / "model", format=format)


def test_what_cannot_be_exported_says_why(tmp_path):
    mmd = stored("v3/vector-mmd")
    for sanitizer, path, format, message in [
        (mmd, "model", "onnx", "training vectors"),
        (VectorSanitizer(), "model", "onnx", "not fitted"),
        ("model.drip", "model", "onnx", "drip_tf.load"),
        (mmd, "model", "coreml", '"onnx" or "litert"'),
        (mmd, "absent/model", "onnx", "no folder"),
    ]:
        with pytest.raises(DripError, match=message):
            export(sanitizer, tmp_path / path, format=format)
