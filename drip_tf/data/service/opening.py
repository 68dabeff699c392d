"""Telling which kind of model the user gave, without importing the library of any other."""

import inspect
import os
from pathlib import Path
from typing import Any

from drip_tf.data.service.models import (
    Estimator,
    Function,
    KerasModel,
    LightGBMBooster,
    Model,
    XGBoostBooster,
)
from drip_tf.data.service.onnx_model import OnnxModel
from drip_tf.errors import DripError
from drip_tf.names import by_caller, option


def open_model(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        return _from_file(Path(model))
    ancestors = {(cls.__module__.split(".")[0], cls.__name__) for cls in type(model).__mro__}
    if ("keras", "Model") in ancestors:
        return KerasModel(model)
    if ("lightgbm", "Booster") in ancestors:
        return LightGBMBooster(model)
    if ("xgboost", "Booster") in ancestors:
        return XGBoostBooster(model)
    if method := Estimator.scoring_method(model):
        return Estimator(model, method)
    is_method = inspect.ismethod(model)
    if is_method and model.__name__ in ("predict_proba", "decision_function"):
        return Estimator(model.__self__, model.__name__)  # which knows its columns and classes
    if callable(model):
        return Function(model)
    raise DripError(
        f"{option('legacy')} takes a fitted model with predict_proba, decision_function or "
        f"predict, a function of records, or an .onnx or .keras file, not {type(model).__name__}."
    )


def _from_file(path: Path) -> Model:
    suffix = path.suffix.lower()
    if suffix not in (".onnx", ".keras"):
        advice = by_caller(
            command="Export the model to ONNX.", python="Load the model, and pass the model itself."
        )
        raise DripError(f"{option('legacy')} reads .onnx and .keras files, not {path}. {advice}")
    try:
        path.open("rb").close()
    except OSError as error:
        raise DripError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    if suffix == ".onnx":
        return OnnxModel(path)
    from drip_tf.backend import keras

    try:
        return KerasModel(keras.saving.load_model(path, compile=False), path)
    except Exception as error:
        cause = str(error).split("\n")[0]
        raise DripError(
            f"{path} is not a model that Keras can load without running its code: {cause} "
            "Export it to ONNX, or load it in Python and pass the model itself."
        ) from error
