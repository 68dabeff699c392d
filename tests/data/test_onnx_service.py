import pickle

import numpy as np
import pandas as pd
import pytest
from drip_tf.jobs.table_audit import service_for
from scipy.special import expit

from drip_tf import DripError
from drip_tf.data.service import Legacy
from drip_tf.io.tables import read_table

onnx = pytest.importorskip("onnx")
helper, TYPES = onnx.helper, onnx.TensorProto
ROWS = pd.DataFrame({"Job": ["cook", "nurse", None], "income": [1, -2, 3], "sex": ["f", "m", "f"]})


def saved(path, nodes, inputs, outputs):
    graph = helper.make_graph(nodes, "service", inputs, outputs)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def tensor(name, kind, shape):
    return helper.make_tensor_value_info(name, kind, shape)


@pytest.fixture
def by_columns(tmp_path):
    """The sigmoid of `net_income`, plus 2 for a nurse and 1 for a job that is "?"."""
    nodes = [
        helper.make_node(
            "LabelEncoder",
            ["job"],
            ["bonus"],
            domain="ai.onnx.ml",
            keys_strings=["nurse", "?"],
            values_floats=[2.0, 1.0],
            default_float=0.0,
        ),
        helper.make_node("Add", ["net_income", "bonus"], ["sum"]),
        helper.make_node("Sigmoid", ["sum"], ["score"]),
    ]
    inputs = [tensor("net_income", TYPES.FLOAT, [None, 1]), tensor("job", TYPES.STRING, [None, 1])]
    return saved(tmp_path / "a.onnx", nodes, inputs, [tensor("score", TYPES.FLOAT, [None, 1])])


@pytest.mark.parametrize("name", ["net_income", "net-income", "Net Income"])
def test_inputs_named_like_columns_get_those_columns_also_after_pickling(by_columns, name):
    rows = ROWS.rename(columns={"income": name})
    legacy = pickle.loads(pickle.dumps(Legacy(by_columns, rows)))
    assert legacy.columns == [name, "Job"]
    np.testing.assert_allclose(legacy.scores(rows)[:, 0], expit([1, 0, 3]), rtol=1e-6)


def test_an_input_that_could_be_either_of_two_columns_is_refused(by_columns):
    rows = ROWS.assign(**{"net-income": 1, "net income": 2})
    with pytest.raises(DripError, match='no column "net_income"'):
        Legacy(by_columns, rows)


def test_a_command_gives_the_service_a_gap_as_the_file_spells_it(by_columns, tmp_path):
    (tmp_path / "rows.csv").write_text("Job,net-income\ncook,1\nnurse,-2\n?,3\n")
    table = read_table(tmp_path / "rows.csv")
    assert table.frame["Job"].isna().tolist() == [False, False, True]
    legacy = Legacy(service_for(table, by_columns), table.frame)
    np.testing.assert_allclose(legacy.scores(table.frame)[:, 0], expit([1, 0, 4]), rtol=1e-6)


def test_one_matrix_gets_the_inputs_in_order_and_its_probabilities_keep_their_names(tmp_path):
    nodes = [
        helper.make_node("Softmax", ["x"], ["chances"]),
        helper.make_node(
            "ZipMap", ["chances"], ["named"], domain="ai.onnx.ml", classlabels_strings=["No", "Yes"]
        ),
    ]
    by_class = helper.make_map_type_proto(
        TYPES.STRING, helper.make_tensor_type_proto(TYPES.FLOAT, [])
    )
    output = helper.make_value_info("named", helper.make_sequence_type_proto(by_class))
    path = saved(tmp_path / "a.onnx", nodes, [tensor("x", TYPES.FLOAT, [None, 2])], [output])
    rows = ROWS.assign(Job=[0.0, 1.0, 1.0])
    legacy = Legacy(str(path), rows, private=["sex"])
    assert legacy.classes == ("no", "yes")
    np.testing.assert_allclose(legacy.scores(rows)[:, 1], expit(rows.income - rows.Job), rtol=1e-5)


def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "a.onnx").write_text("not a model")
    with pytest.raises(DripError, match="is not an ONNX model"):
        Legacy(tmp_path / "a.onnx", ROWS)
