"""A user's model behind one interface, whichever library made it. ONNX has a file of its own."""

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

Form = Literal["probabilities", "margins", "numbers", "labels"]
Shape = tuple[int | None, ...]

_SCORING_METHODS = ("predict_proba", "decision_function", "predict")
_SCORE_WORDS = ("prob", "logit", "score")
_SUM_TOLERANCE = 0.005  # enough for half precision


class Model(ABC):
    """The attributes hold what a model declares of itself, and are None where it is silent."""

    path: Path | None = None
    network: Any = None  # the Keras model, if it is one
    names: Sequence[Hashable] | None = None  # of the columns that it reads
    shape: Shape | None = None  # of one record, if it reads a single array
    form: Form | None = None  # of its answer
    class_lists: Sequence[Sequence[Any]] = ()  # one of them names its classes, in order
    vocabulary: frozenset[str] = frozenset()  # the texts that it knows
    white: int | None = None  # the value of a white pixel, for a model of images
    takes_arrays = False  # whether a table's columns must come as one array

    @abstractmethod
    def answer(self, inputs: Any) -> pd.DataFrame:
        """A row for each record: its scores, or else its class."""

    def labels(self, inputs: Any) -> np.ndarray | None:
        """The class that the model itself gives each record, if it does so besides its answer."""
        return None

    def text_columns(self, rows: pd.DataFrame) -> list[Hashable]:
        """Those of the columns that it reads which must come as text."""
        return []


class Function(Model):
    def __init__(self, function: Any) -> None:
        self._function = function

    def answer(self, inputs: Any) -> pd.DataFrame:
        return as_answer(self._function(inputs), len(inputs))


class Estimator(Model):
    """A model with scikit-learn's methods, as those of XGBoost, LightGBM and CatBoost are too."""

    def __init__(self, estimator: Any, method: str) -> None:
        self._estimator = estimator
        self._method = method
        names = getattr(estimator, "feature_names_in_", None)
        self.names = getattr(estimator, "feature_names_", None) if names is None else list(names)
        # A CatBoost model that was read from a file has names, and a width of 0.
        width = getattr(estimator, "n_features_in_", None) or len(self.names or ())
        if names is None and self.names == list(map(str, range(width))):
            self.names = None
        if width:
            self.shape = (width,)
        self.takes_arrays = bool(width) and self.names is None

        classes = getattr(estimator, "classes_", None)
        if classes is not None and len(classes) and np.ndim(classes[0]):
            self.form = "numbers"  # a classifier of several outputs
        elif classes is not None and len(classes):
            self.class_lists = [list(classes)]
        if method == "decision_function":
            self.form = self.form or "margins"
        elif method == "predict" and self.class_lists:
            self.form = "labels"
        elif _is_regressor(estimator):
            self.form = "numbers"

    @staticmethod
    def scoring_method(candidate: Any) -> str | None:
        return next((name for name in _SCORING_METHODS if hasattr(candidate, name)), None)

    def answer(self, inputs: Any) -> pd.DataFrame:
        return as_answer(getattr(self._estimator, self._method)(inputs), len(inputs))

    def labels(self, inputs: Any) -> np.ndarray | None:
        if self._method == "predict" or not hasattr(self._estimator, "predict"):
            return None
        return np.asarray(self._estimator.predict(inputs)).reshape(len(inputs), -1)


def _is_regressor(estimator: Any) -> bool:
    tags = getattr(estimator, "__sklearn_tags__", None)
    return tags is not None and tags().estimator_type == "regressor"


class LightGBMBooster(Model):
    def __init__(self, booster: Any) -> None:
        self._booster = booster
        names = booster.feature_name()
        self.shape = (len(names),)
        if names != [f"Column_{position}" for position in range(len(names))]:
            self.names = names
        objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
        forms: dict[str, Form | None] = {
            "binary": "probabilities",
            "cross_entropy": "probabilities",
            "multiclass": "probabilities",
            "multiclassova": "margins",
            "custom": None,
        }
        self.form = forms.get(objective, "numbers")

    def answer(self, inputs: Any) -> pd.DataFrame:
        return as_answer(self._booster.predict(inputs), len(inputs))


class XGBoostBooster(Model):
    def __init__(self, booster: Any) -> None:
        self._booster = booster
        self.names = booster.feature_names
        self.shape = (booster.num_features(),)
        self.takes_arrays = self.names is None
        objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        forms: dict[str, Form] = {
            "binary:logistic": "probabilities",
            "multi:softprob": "probabilities",
            "binary:logitraw": "margins",
            "binary:hinge": "margins",
            "multi:softmax": "margins",
        }
        self.form = forms.get(objective, "numbers")

    def answer(self, inputs: Any) -> pd.DataFrame:
        import xgboost

        matrix = xgboost.DMatrix(inputs, feature_names=self.names, enable_categorical=True)
        scores = self._booster.predict(matrix, output_margin=self.form == "margins")
        return as_answer(scores, len(inputs))


class KerasModel(Model):
    """It takes one array, or has an input for each column of a table."""

    def __init__(self, network: Any, path: Path | None = None) -> None:
        self.network = network
        self.path = path
        self._inputs = getattr(network, "inputs", None) or []  # a subclass declares none
        if len(self._inputs) > 1:
            self.names = [entry.name for entry in self._inputs]
        elif self._inputs:
            self.shape = tuple(self._inputs[0].shape[1:])
        self.takes_arrays = self.names is None

        layers = _layers_of(network)
        scales = [layer.scale for layer in layers if type(layer).__name__ == "Rescaling"]
        takes_bytes = any(entry.dtype == "uint8" for entry in self._inputs)
        if takes_bytes or any(map(scales_bytes, scales[:1])):
            self.white = 255
        activation = getattr(layers[-1], "activation", None) if layers else None
        if getattr(activation, "__name__", None) == "sigmoid":
            self.form = "probabilities"
        elif getattr(getattr(network, "loss", None), "from_logits", False):
            self.form = "margins"

    def text_columns(self, rows: pd.DataFrame) -> list[Hashable]:
        inputs = zip(rows.columns, self._inputs, strict=True) if self.names else ()
        return [name for name, entry in inputs if entry.dtype == "string"]

    def answer(self, inputs: Any) -> pd.DataFrame:
        count = len(inputs)
        if self.names is not None:
            columns = [_as_input(inputs[entry.name], entry) for entry in self._inputs]
            is_keyed = isinstance(self.network.input, dict)
            inputs = dict(zip(self.names, columns, strict=True)) if is_keyed else columns
        elif inputs.dtype == object:
            inputs = inputs.astype("float32")
        return as_answer(self.network.predict_on_batch(inputs), count)


def _layers_of(network: Any) -> list[Any]:
    """In order, with those of the models within it."""
    layers = []
    for layer in network.layers:
        layers += _layers_of(layer) if hasattr(layer, "layers") else [layer]
    return layers


def _as_input(cells: pd.Series, entry: Any) -> np.ndarray:
    values = cells.to_numpy(object if entry.dtype == "string" else entry.dtype)
    return values.reshape(-1, *entry.shape[1:])


def scales_bytes(factor: Any) -> bool:
    """Whether multiplying by this takes pixels from 0 to 255 into a range 1 or 2 wide."""
    return bool(np.all(np.isclose(factor, 1 / 255, 0.01) | np.isclose(factor, 2 / 255, 0.01)))


def as_answer(output: Any, count: int) -> pd.DataFrame:
    """Any output as a row for each of `count` records. Only a DataFrame names its columns."""
    if isinstance(output, pd.DataFrame) and len(output) == count:
        return output.reset_index(drop=True)
    if isinstance(output, list | tuple) and _lists_outputs(output, count):
        output = dict(enumerate(output))
    if isinstance(output, Mapping):
        return pd.DataFrame(_among(output, count))
    return pd.DataFrame(_as_rows(output, count))


def _lists_outputs(output: Sequence[Any], count: int) -> bool:
    """Whether a list has an entry for each of a model's outputs, and not for each record."""
    return len(output) != count or np.ndim(output[0]) == 2


def are_probabilities(values: np.ndarray) -> bool:
    """Whether each row holds the probabilities of two classes or more."""
    if values.shape[1] < 2 or values.min() < -_SUM_TOLERANCE:
        return False
    return bool(np.allclose(values.sum(axis=1), 1, atol=_SUM_TOLERANCE))


def _as_rows(output: Any, count: int) -> np.ndarray:
    values = np.asarray(output)
    if values.shape[:1] != (count,) and values.size != count:
        raise ValueError(f"it gave an answer of shape {values.shape} for {count} records")
    return values.reshape(count, -1)


def _among(outputs: Mapping[Any, Any], count: int) -> np.ndarray:
    """Of several outputs, the one that is named as the scores, or else all side by side."""
    for word in _SCORE_WORDS:
        named = [name for name in outputs if word in str(name).lower()]
        if len(named) == 1:
            return _as_rows(outputs[named[0]], count)
    return np.hstack([_as_rows(output, count) for output in outputs.values()])
