"""Models as their owners export them, for the tests of a service."""

import copy

import numpy as np
import onnx
import onnxmltools
import skl2onnx
from onnxmltools.convert.common.data_types import FloatTensorType as BoosterTensorType
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType

_OPSETS = {"": 17, "ai.onnx.ml": 3}


def by_skl2onnx(model, path, inputs, *, batch=None, **options):
    """`inputs` is the width of one matrix, or a table with an input for each column."""
    if isinstance(inputs, int):
        types = [("X", FloatTensorType([batch, inputs]))]
    else:
        kinds = {"f": FloatTensorType, "i": Int64TensorType}
        types = [
            (name, kinds.get(dtype.kind, StringTensorType)([batch, 1]))
            for name, dtype in inputs.dtypes.items()
        ]
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    own = {id(last): options} if options else None
    onnx.save(
        skl2onnx.convert_sklearn(model, "service", types, options=own, target_opset=_OPSETS), path
    )
    return path


def by_onnxmltools(model, path, width, **options):
    types = [("X", BoosterTensorType([None, width]))]
    if type(model).__module__.startswith("lightgbm"):
        exported = onnxmltools.convert_lightgbm(model, initial_types=types, **options)
    else:
        exported = onnxmltools.convert_xgboost(copy.deepcopy(model), initial_types=types)
    onnx.save(exported, path)
    return path


def by_nodes(path, nodes, inputs, outputs, constants=None):
    """`inputs` and `outputs` give each name's NumPy type and shape."""

    def described(tensors):
        return [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
            )
            for name, (dtype, shape) in tensors.items()
        ]

    weights = [
        onnx.numpy_helper.from_array(values, name) for name, values in (constants or {}).items()
    ]
    graph = onnx.helper.make_graph(nodes, "service", described(inputs), described(outputs), weights)
    opsets = [onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path
