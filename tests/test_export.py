import hashlib
import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, ImageSanitizer, TableSanitizer, VectorSanitizer, noise
from drip_tf import export as exporting
from drip_tf.backend import keras, tf
from drip_tf.export import export
from drip_tf.sanitizers.base import Sanitizer, graph_of

onnxruntime = pytest.importorskip("onnxruntime")
litert = pytest.importorskip("ai_edge_litert.interpreter")
pytest.importorskip("tf2onnx")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]

EXAMPLE = Path(__file__).parents[1] / "examples" / "onnx_record.py"
FORMATS = ["onnx", "litert"]
SECRET = np.arange(90) % 2


def run(path, format, **inputs):
    if format == "onnx":
        return onnxruntime.InferenceSession(path).run(["sanitized"], inputs)[0]
    return litert.Interpreter(model_path=str(path)).get_signature_runner()(**inputs)["sanitized"]


@pytest.fixture(scope="module")
def people():
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": pd.array(
                np.where(np.arange(90) % 9, generator.integers(20, 70, 90), None), dtype="Int64"
            ),
            "job": generator.choice(["nurse", "cook", "café owner"], 90),
            "height": (170 + 9 * SECRET + generator.normal(0, 6, 90)).round(1),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(generator.integers(900, size=90), unit="D"),
            "paid": generator.choice([20200131, 20210615, 20190302, 20221130, 99991231], 90),
            "debt": np.where(np.arange(90) % 15, generator.integers(500, size=90), -999),
            "owns": generator.random(90) < 0.5,
            "town": generator.choice(["Ayr", "Ely"], 90),
            "sex": np.where(SECRET, "male", "female"),
        }
    )


@pytest.fixture(scope="module", params=["variational", "chain", "chain that reads the secret"])
def table(people, request, hasty_attackers):
    method, _, reads = request.param.partition(" ")
    options = {"keep": ["town"], "fill": ["sex"], "lambda1": 50, "steps": 20, "random_state": 0}
    options |= {"public": "owns", "method": method, "reads_secret": bool(reads)}
    with hasty_attackers():
        return TableSanitizer(private="sex", **options).fit(people)


@pytest.fixture(scope="module")
def table_onnx(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "people.onnx"
    export(table, path, format="onnx")
    return path


@pytest.fixture(scope="module", params=[None, np.arange(40) % 3], ids=["no task", "a public label"])
def faces(request):
    pixels = np.random.default_rng(0).integers(256, size=(40, 16, 16, 3), dtype=np.uint8)
    options = {
        "preset": "quick",
        "features": "identity",
        "lambda1": 1,
        "steps": 2,
        "random_state": 0,
    }
    return ImageSanitizer(**options).fit(pixels, private=SECRET[:40], public=request.param), pixels


@pytest.fixture(scope="module")
def vectors():
    return (np.random.default_rng(0).normal(size=(90, 8)) + SECRET[:, None]).astype(np.float32)


@pytest.mark.parametrize("format", FORMATS)
def test_a_table_model_makes_the_same_choices_as_keras_and_numpy(table, people, tmp_path, format):
    description = json.loads(export(table, tmp_path / "model", format=format).read_text())
    assert description["sha256"] == hashlib.sha256((tmp_path / "model").read_bytes()).hexdigest()
    schema = table._mechanism.schema
    rows = schema.encoded(people, np.random.default_rng(0))
    secrets = [np.eye(2, dtype="float32")[level] for level in rows.secret.T]
    raw = np.hstack([schema.vectors(rows.level, rows.rank), *secrets])
    inputs = {
        "raw": raw,
        "noise": noise.uniform(90, description["inputs"]["noise"]["shape"][1], seed=1),
    }
    expected = np.asarray(graph_of(table).model(inputs))
    assert 0 < np.mean(expected == -1) < 1
    keep, level = table._mechanism.core.choose(rows, inputs["noise"])
    np.testing.assert_array_equal(np.where(keep, -1, level), expected)
    np.testing.assert_array_equal(run(tmp_path / "model", format, **inputs), expected)


@pytest.mark.parametrize("format", FORMATS)
def test_an_image_model_gives_the_release(faces, tmp_path, format):
    sanitizer, pixels = faces
    width = json.loads(export(sanitizer, tmp_path / "model", format=format).read_text())["inputs"][
        "noise"
    ]["shape"][1]
    inputs = {"raw": pixels[:3] / np.float32(255), "noise": noise.normal(3, width, seed=1)}
    found = run(tmp_path / "model", format, **inputs)
    np.testing.assert_allclose(255 * found, sanitizer.transform(pixels[:3], seed=1), atol=0.55)


@pytest.mark.parametrize("method", ["drip", "projection"])
def test_a_vector_model_gives_the_release(vectors, tmp_path, method, monkeypatch):
    monkeypatch.delattr(tf.lite, "Interpreter", raising=False)  # deprecated in favour of LiteRT's
    sanitizer = VectorSanitizer(method=method, rank=4, random_state=0).fit(vectors, private=SECRET)
    for format in FORMATS:
        export(sanitizer, tmp_path / format, format=format)
        found = run(tmp_path / format, format, raw=vectors, noise=np.zeros((90, 1), np.float32))
        np.testing.assert_allclose(found, sanitizer.transform(vectors), atol=1e-3)


def records_of(frame):
    return json.loads(
        frame.assign(joined=frame.joined.dt.strftime("%Y-%m-%d")).to_json(orient="records")
    )


def test_the_example_gives_the_librarys_release_from_the_same_noise(table, table_onnx, people):
    rows = people.assign(job=people.job.str.upper().mask(people.index == 1, "pilot"))
    rows.loc[2:12, "height"] = [300, *[np.nan] * 10]
    sanitize = runpy.run_path(EXAMPLE)["sanitize"]
    session = onnxruntime.InferenceSession(table_onnx)
    encoding = json.loads(Path(f"{table_onnx}.json").read_text())["encoding"]
    draws = noise.uniform(90, table._mechanism.noise_width, seed=1)
    for record, draw, expected in zip(
        records_of(rows), draws, records_of(table.transform(rows, seed=1)), strict=True
    ):
        stream = iter(draw)
        assert (
            sanitize(record, session, encoding, lambda n, s=stream: np.fromiter(s, np.float32, n))
            == expected
        )


def test_the_example_runs_without_drip_or_tensorflow_and_leaves_out_unknown_fields(
    table_onnx, people
):
    script = f"""
import runpy, sys
sys.modules.update(dict.fromkeys(["drip_tf", "tensorflow", "keras", "pandas", "scipy"]))
runpy.run_path({str(EXAMPLE)!r}, run_name="__main__")
"""
    record = json.dumps({**records_of(people)[1], "ssn": "123"})
    output = subprocess.check_output(
        [sys.executable, "-c", script, table_onnx], input=record, text=True
    )
    assert list(json.loads(output)) == list(people.columns.drop("owns"))


class Graph(Sanitizer):
    """The least that `export` takes."""

    def __init__(self, function):
        self.function = function
        self.audit_ = None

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
        export(Graph(tf.math.digamma), tmp_path / "model", format=format)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"model": "earlier"}


def test_a_conversion_that_changes_the_output_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(
        exporting._CONVERTERS, "onnx", lambda *_: (b"faulty", lambda inputs: inputs["raw"])
    )
    with pytest.raises(DripError, match="differs"):
        export(Graph(tf.tanh), tmp_path / "model", format="onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("format", "module"), [("onnx", "tf2onnx"), ("litert", "ai_edge_litert.interpreter")]
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, format, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DripError, match=r"pip install '.\[export\]'"):
        export(Graph(tf.tanh), tmp_path / "model", format=format)


def test_what_cannot_be_exported_says_why(vectors, tmp_path):
    mmd = VectorSanitizer(method="mmd", iterations=1, random_state=0).fit(vectors, private=SECRET)
    for sanitizer, path, format, message in [
        (mmd, "model", "onnx", "training vectors"),
        (VectorSanitizer(), "model", "onnx", "not fitted"),
        ("model.drip", "model", "onnx", "drip_tf.load"),
        (mmd, "model", "coreml", '"onnx" or "litert"'),
        (mmd, "absent/model", "onnx", "no folder"),
    ]:
        with pytest.raises(DripError, match=message):
            export(sanitizer, tmp_path / path, format=format)
