"""Handing records to a user's model in the form that it takes: rows, vectors or images."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd

from drip_tf.data.images import white_level
from drip_tf.data.service.models import Model, Shape
from drip_tf.data.service.text import FileText, as_texts, find_respelling
from drip_tf.errors import DripError
from drip_tf.names import by_caller, find_column, fold, listing, pair_columns

_BATCH_VALUES = 2**22
_BATCH_PIXELS = 2**19  # a network holds many maps of each


class Feed(ABC):
    """Called on a batch of records, and on their cells as a file spells them if those are known."""

    model: Model
    batch_size: int

    @abstractmethod
    def __call__(self, records: Any, cells: pd.DataFrame | None = None) -> Any: ...

    @abstractmethod
    def describe(self) -> str:
        """What the model is fed, for a message."""

    def batches(self, records: Any, cells: pd.DataFrame | None) -> Iterator[Any]:
        rows = records.iloc if isinstance(records, pd.DataFrame) else records
        for start in range(0, len(records), self.batch_size):
            part = slice(start, start + self.batch_size)
            yield self(rows[part], None if cells is None else cells.iloc[part])

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Whatever the model raises becomes one message."""
        try:
            yield
        except DripError:
            raise
        except Exception as error:
            raise DripError(
                f"the legacy model failed on {self.describe()}: {type(error).__name__}: {error}. "
                "It must be fitted, and take the records as they are: put any encoding into a "
                "Pipeline or a function with it."
            ) from error


class TableFeed(Feed):
    """The `columns` that the model reads, under its names for them."""

    def __init__(
        self, model: Model, frame: pd.DataFrame, columns: list[Hashable], file: FileText | None
    ) -> None:
        self.model = model
        self.columns = columns
        self.batch_size = max(_BATCH_VALUES // len(columns), 1)
        self._file = file
        self._names = columns if model.names is None else list(model.names)
        # A function of an array gets an array, as its columns have no names.
        is_array = model.shape is None and not isinstance(columns[0], str)
        self._as_array = model.takes_arrays or is_array
        dtypes = frame.dtypes[columns].items()
        self._categorical = {name: own for name, own in dtypes if own == "category"}
        self._respellings: dict[Hashable, dict[str, str]] = {}
        cells = None if file is None else file.cells
        for name in model.text_columns(frame[columns]):
            texts = as_texts(self._spelled(name, frame[name], cells))
            self._respellings[name] = find_respelling(name, texts, model.vocabulary)

    @classmethod
    def candidates(
        cls,
        model: Model,
        frame: pd.DataFrame,
        private: set[Hashable],
        public: set[Hashable],
        file: FileText | None,
    ) -> list[Self]:
        """A model that does not name its columns gets all but the public ones, in their order.

        It is tried without the private ones first.
        """
        if model.names is not None:
            found = _named_columns(model.names, list(frame.columns))
            absent = [name for name in model.names if name not in found]
            if not absent:
                return [cls(model, frame, [found[name] for name in model.names], file)]
            # The lone input of an export may be a matrix of one feature, under any name.
            if len(model.names) > 1 or model.path is None:
                _refuse_absent(absent[0], frame)
        with_secrets = [name for name in frame.columns if name not in public]
        without = [name for name in with_secrets if name not in private]
        width = model.shape[0] if model.shape else None
        lists = [without] if without == with_secrets else [without, with_secrets]
        fitting = [names for names in lists if names and width in (None, len(names))]
        if fitting:
            return [cls(model, frame, names, file) for names in fitting]
        if model.names is not None:
            _refuse_absent(model.names[0], frame)
        raise DripError(
            f"the legacy model reads {width} columns, but the data has {len(without)} besides the "
            "private and public ones. Fit it on a DataFrame, or export it with an input for each "
            "column, so that it knows their names."
        )

    def __call__(self, records: pd.DataFrame, cells: pd.DataFrame | None = None) -> Any:
        found = pair_columns(self.columns, records.columns)
        if missing := [name for name in self.columns if name not in found]:
            raise DripError(f"the legacy model reads {listing(missing)}, which these rows lack.")
        rows = records[[found[name] for name in self.columns]].set_axis(self.columns, axis=1)
        for name, dtype in self._categorical.items():
            if rows[name].dtype != "category":  # as after tables with other categories are joined
                more = pd.Index(rows[name].dropna().unique()).difference(dtype.categories)
                categories = dtype.categories.append(more)
                rows[name] = pd.Categorical(rows[name], categories, dtype.ordered)
        for name, respelling in self._respellings.items():
            texts = as_texts(self._spelled(name, rows[name], cells), respelling)
            rows[name] = pd.Series(texts, rows.index, dtype=object)
        if not self._as_array:
            return rows.set_axis(self._names, axis=1)
        # Columns of several types would give objects, and pandas' own kind of gap.
        is_numeric = all(map(pd.api.types.is_numeric_dtype, rows.dtypes))
        array = rows.to_numpy()
        return rows.astype(float).to_numpy() if is_numeric and array.dtype == object else array

    def describe(self) -> str:
        return f"the columns {listing(self.columns)}"

    def _spelled(self, name: Hashable, values: pd.Series, cells: pd.DataFrame | None) -> pd.Series:
        found = {} if cells is None else pair_columns([name], cells.columns)
        if cells is not None and found:
            return cells[found[name]]
        return values if self._file is None else self._file.written(name, values)


class ArrayFeed(Feed):
    """Vectors, in the type of the user's own."""

    def __init__(self, model: Model, records: np.ndarray) -> None:
        self.model = model
        self.batch_size = max(_BATCH_VALUES // records.shape[1], 1)
        self._dtype = records.dtype
        self._width = records.shape[1]
        if model.shape is not None and not _fits(model.shape, (self._width,)):
            raise DripError(
                f"the legacy model reads {_spell(model.shape)} values, but a vector has "
                f"{self._width}. Give the model that reads these vectors."
            )

    def __call__(self, records: np.ndarray, cells: pd.DataFrame | None = None) -> Any:
        vectors = np.asarray(records, dtype=self._dtype)
        if self.model.names is None:
            return vectors
        return pd.DataFrame(vectors, columns=list(self.model.names))

    def describe(self) -> str:
        return f"{self._dtype} vectors of {self._width} values"


class ImageFeed(Feed):
    """Images in the type, range and shape of the user's own array, unless the model declares more.

    It takes images of any type that `white_level` knows, with the channels last or with none.
    `white` is the value of a white pixel as the model gets it. With `channels_first` the model
    gets NCHW. `shape` is that of one image as the model gets it.
    """

    def __init__(self, model: Model, records: np.ndarray) -> None:
        self.model = model
        self.batch_size = max(_BATCH_PIXELS // math.prod(records.shape[1:3]), 1)
        self.shape, self.channels_first = _layout(model.shape, records.shape[1:])
        self._dtype = records.dtype
        self.white = white_level(records.dtype)
        if self.white == 1 and records[: self.batch_size].max() > 2:
            raise DripError("images of floats must run from 0 to 1. Divide them by 255.")
        if model.white not in (None, self.white):
            self.white = 255
            self._dtype = np.dtype("uint8")
        elif model.white is None and model.path is not None and self.white != 1:
            other_way = by_caller(command=".", python=", or give the images as floats from 0 to 1.")
            raise DripError(
                f"{model.path} takes floats and does not say in which range, and the images are "
                f"{records.dtype}. Save it with a uint8 input and its own scaling{other_way}"
            )

    def __call__(self, records: np.ndarray, cells: pd.DataFrame | None = None) -> np.ndarray:
        images = np.asarray(records)
        if (given := white_level(images.dtype)) != self.white:
            images = images.astype(np.result_type(self._dtype, "float32")) / (given / self.white)
            images = images if self.white == 1 else np.rint(images).clip(0, self.white)
        images = images.astype(self._dtype, copy=False).reshape(*images.shape[:3], -1)
        if self.channels_first:
            images = images.transpose(0, 3, 1, 2)
        return np.ascontiguousarray(images).reshape(len(images), *self.shape)

    def describe(self) -> str:
        return f"{self._dtype} images of {_spell(self.shape)}, from 0 to {self.white}"


def _layout(declared: Shape | None, own: tuple[int, ...]) -> tuple[tuple[int, ...], bool]:
    """The shape in which the model takes an image, and whether its channels come first."""
    if declared is None:
        return own, False
    height, width, channels = (*own, 1)[:3]
    layouts = [
        ((height, width, channels), False),
        ((channels, height, width), True),
        ((height * width * channels,), False),
    ]
    if channels == 1:
        layouts.append(((height, width), False))
    fitting = [layout for layout in layouts if _fits(declared, layout[0])]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise DripError(
            f"the legacy model reads images of {_spell(declared)}, which does not say whether the "
            "channels come first or last. Export it with a fixed number of channels."
        )
    scaling = by_caller(command=" (--size scales them)", python="")
    raise DripError(
        f"the legacy model reads {_spell(declared)} values, but an image has {_spell(own)}. "
        f"Give images of its size{scaling} and colours, or a model that converts them itself."
    )


def _fits(declared: Shape, shape: tuple[int, ...]) -> bool:
    sides = zip(declared, shape, strict=False)
    return len(declared) == len(shape) and all(side in (None, own) for side, own in sides)


def _spell(shape: Shape) -> str:
    return " × ".join("any" if side is None else str(side) for side in shape)


def _named_columns(names: Sequence[Hashable], columns: list[Hashable]) -> dict[Hashable, Hashable]:
    """The column for each name that has one.

    Exporters and LightGBM make identifiers of names, so that `net pay` becomes `net_pay`.
    """
    found = pair_columns(names, columns)
    taken = set(found.values())
    respelled: dict[str, list[Hashable]] = {}
    for column in columns:
        if column not in taken:
            respelled.setdefault(_as_identifier(column), []).append(column)
    for name in names:
        candidates = respelled.get(_as_identifier(name), [])
        if name not in found and len(candidates) == 1:
            found[name] = candidates[0]
    return found


def _as_identifier(name: Hashable) -> str:
    return re.sub(r"\W", "_", fold(name)).strip("_")


def _refuse_absent(name: Hashable, frame: pd.DataFrame) -> None:
    find_column(name, frame.columns, "the data, though the legacy model reads it")
