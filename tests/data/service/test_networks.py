"""Networks, and the form in which vectors and images reach a model."""

import numpy as np
import pandas as pd
import pytest
from exports import by_nodes
from onnx.helper import make_node
from sklearn.linear_model import LinearRegression

from drip_tf import DripError
from drip_tf.data.service import Service

BYTES = np.random.default_rng(0).integers(256, size=(9, 4, 5, 3), dtype="uint8")
FLOATS = (BYTES / 255).astype("float32")
FIRST_PIXELS = FLOATS.reshape(9, -1)


@pytest.fixture(scope="module")
def keras():
    from drip_tf.backend import keras

    return keras


def flattening(path, shape, dtype="float32", divisor=1):
    """A model whose answer is its input, divided."""
    nodes = [
        make_node("Cast", ["x"], ["floats"], to=1),
        make_node("Div", ["floats", "divisor"], ["scaled"]),
        make_node("Flatten", ["scaled"], ["variable"]),
    ]
    constants = {"divisor": np.array(divisor, "float32")}
    outputs = {"variable": ("float32", [None, None])}
    return by_nodes(path / "a.onnx", nodes, {"x": (dtype, [None, *shape])}, outputs, constants)


def test_vectors_reach_a_model_in_their_own_type_and_under_its_names(rows, amount):
    codes = (10 * rows.to_numpy()).astype("int8")
    service = Service.of(lambda vectors: vectors[:, 0] / vectors.itemsize, codes)
    assert service.scores(codes.astype(float))[:, 0].tolist() == codes[:, 0].tolist()
    model = LinearRegression().fit(rows, amount)
    scores = Service.of(model, rows.to_numpy()).scores(rows.to_numpy())
    np.testing.assert_allclose(scores[:, 0], model.predict(rows))


@pytest.mark.parametrize("own", [BYTES, FLOATS], ids=["bytes", "floats"])
def test_a_function_gets_any_images_in_the_range_of_the_owners(own):
    service = Service.of(lambda images: images.mean(axis=(1, 2, 3)), own)
    for images in (BYTES, FLOATS):
        np.testing.assert_allclose(service.scores(images)[:, 0], own.mean(axis=(1, 2, 3)), 1e-6)


@pytest.mark.parametrize("own", [BYTES, FLOATS], ids=["bytes", "floats"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_an_export_that_scales_its_pixels_gets_bytes(tmp_path, dtype, own):
    service = Service.of(flattening(tmp_path, (4, 5, 3), dtype, 255), own)
    np.testing.assert_allclose(service.scores(FLOATS), FIRST_PIXELS, 1e-6)


def test_an_export_with_its_channels_first_gets_them_so(tmp_path):
    service = Service.of(flattening(tmp_path, (3, 4, 5)), FLOATS)
    expected = FLOATS.transpose(0, 3, 1, 2).reshape(9, -1)
    np.testing.assert_allclose(service.scores(BYTES), expected, 1e-6)


@pytest.mark.parametrize(
    ("shape", "images", "message"),
    [
        ((8, 8, 3), FLOATS, "reads 8 × 8 × 3 values, but an image has 4 × 5 × 3"),
        ((None, None, None), FLOATS, "whether the channels come first or last"),
        ((4, 5, 3), BYTES, "does not say in which range"),
    ],
)
def test_images_are_never_fed_by_a_guess(tmp_path, shape, images, message):
    with pytest.raises(DripError, match=message):
        Service.of(flattening(tmp_path, shape), images)


@pytest.mark.parametrize(("name", "decisions"), [("logits", ("0", "1")), ("prices", ())])
def test_several_outputs_are_classes_only_if_something_says_so(rows, tmp_path, name, decisions):
    pair = ("float32", [None, 2])
    nodes = [make_node("Identity", ["x"], [name])]
    path = by_nodes(tmp_path / "a.onnx", nodes, {"x": pair}, {name: pair})
    assert Service.of(path, rows.iloc[:, :2]).rule.decisions == decisions


@pytest.mark.slow
@pytest.mark.parametrize(("units", "activation"), [(1, "sigmoid"), (3, "softmax"), (3, None)])
def test_a_keras_model_decides_by_its_last_layer(keras, rows, units, activation):
    start = keras.initializers.GlorotUniform(0)
    layer = keras.layers.Dense(units, activation, kernel_initializer=start)
    network = keras.Sequential([keras.Input((3,)), layer])
    if activation is None:
        network.compile(loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    answer = np.asarray(network(rows.to_numpy()))
    expected = answer[:, 0] > 0.5 if units == 1 else answer.argmax(axis=1)
    for records in (rows, rows.to_numpy()):
        service = Service.of(network, records)
        assert service.decisions(records).tolist() == expected.tolist()
    assert service.model.network is network


@pytest.mark.slow
def test_a_keras_model_with_an_input_for_each_column_is_fed_by_name(keras):
    inputs = {
        "pay": keras.Input((1,), name="pay"),
        "job": keras.Input((1,), name="job", dtype="string"),
    }
    is_nurse = keras.layers.StringLookup(vocabulary=["nurse"])(inputs["job"])
    network = keras.Model(inputs, inputs["pay"] + keras.ops.cast(is_nurse, "float32"))
    table = pd.DataFrame({"job": ["cook", "nurse"], "more": 0, "pay": [10, 20]})
    assert Service.of(network, table).scores(table).tolist() == [[10], [21]]


@pytest.mark.slow
def test_a_keras_file_that_rescales_gets_bytes(keras, tmp_path):
    layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten()]
    keras.Sequential([keras.Input((4, 5, 3)), *layers]).save(tmp_path / "a.keras")
    service = Service.of(tmp_path / "a.keras", FLOATS)
    np.testing.assert_allclose(service.scores(FLOATS), FIRST_PIXELS, 1e-6)
    (tmp_path / "a.keras").write_text("not a model")
    with pytest.raises(DripError, match="not a model that Keras can load"):
        Service.of(tmp_path / "a.keras", FLOATS)
