"""The interface of every sanitizer: scikit-learn's manners, a stored state, and a graph to export.

A kind of sanitizer subclasses `Sanitizer` and fills in its underscored hooks. The rest of the
package reaches those through this module's functions, so that they stay out of the public classes.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeVar, get_args

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from drip_tf.auditing import AuditReport
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.model_file import FORMAT_VERSION, damaged, read_model, write_model

if TYPE_CHECKING:
    from drip_tf.backend import keras

Kind = Literal["table", "image", "vector"]
Manifest = dict[str, Any]
Arrays = dict[str, np.ndarray]

_PICKLED_STATE = "_model_file"


class State(NamedTuple):
    """What a sanitizer has learned, as a model file holds it: JSON values, and arrays by name."""

    manifest: Manifest
    arrays: Arrays


class Graph(NamedTuple):
    """A sanitizer as a model f(raw, noise), and what its inputs and its output mean."""

    model: "keras.Model"
    encoding: dict[str, Any]


class Sanitizer(TransformerMixin, BaseEstimator):
    """Rewrites records in their own format.

    Once fitted it has `audit_`, its audit on held-out records or None if there were too few;
    `reasons_`, which say why its limit was not shown to hold; and `search_`, the settings tried.
    """

    _kind: ClassVar[Kind]
    # The attributes that a pickle leaves out, since `_restore` makes them anew.
    _restored: ClassVar[tuple[str, ...]] = ()

    audit_: AuditReport | None
    reasons_: Sequence[str]
    search_: Sequence[Any]  # dataclasses or dicts of numbers

    def transform(self, X: Any, *, seed: int | None = None, offset: int = 0) -> Any:
        """The release of `X`. With `seed`, a record's noise depends on it and on its position."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write a `.drip` file, whole or not at all."""
        check_is_fitted(self)
        manifest, arrays = self._state_with_audit()
        write_model(path, {"kind": self._kind, "settings": self._settings(), **manifest}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a `.drip` file that holds this kind of sanitizer."""
        state = read_state(path)
        kind = state.manifest["kind"]
        if kind != cls._kind:
            raise DripError(
                f"{path} holds a {kind.title()}Sanitizer, not a {cls.__name__}. Use drip_tf.load."
            )
        return restore(cls, state, path)

    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments that a model file holds, as JSON values."""
        raise NotImplementedError

    def _state(self) -> State:
        """All that `fit` learned, but for the audit."""
        raise NotImplementedError

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        """The inverse of `_state`. It raises a ValueError or a KeyError on a damaged state."""
        raise NotImplementedError

    def _graph(self) -> Graph:
        raise NotImplementedError

    def _state_with_audit(self) -> State:
        manifest, arrays = self._state()
        audit = None if self.audit_ is None else self.audit_.to_dict()
        return State({**manifest, "audit": audit}, arrays)

    def _restore_with_audit(self, manifest: Manifest, arrays: Arrays) -> None:
        self._restore(manifest, arrays)
        audit = manifest["audit"]
        self.audit_ = None if audit is None else AuditReport.from_dict(audit)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model file's state, so that it names no class that may move."""
        attributes = dict(super().__getstate__())
        if "audit_" not in attributes:  # not fitted
            return attributes
        manifest, arrays = self._state_with_audit()
        for name in ("audit_", *self._restored):
            attributes.pop(name, None)
        attributes[_PICKLED_STATE] = ({"format_version": FORMAT_VERSION, **manifest}, arrays)
        return attributes

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of version 0.1.0 has no such state: it holds every attribute as it was."""
        attributes = dict(state)
        stored = attributes.pop(_PICKLED_STATE, None)
        super().__setstate__(attributes)
        if stored is None:
            return
        manifest, arrays = stored
        if manifest["format_version"] > FORMAT_VERSION:
            raise DripError("this pickle is of a later DRIP. Upgrade drip-tf to open it.")
        self._restore_with_audit(manifest, arrays)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        return tags


SomeSanitizer = TypeVar("SomeSanitizer", bound=Sanitizer)


def kind_of(sanitizer: Sanitizer) -> Kind:
    """The kind of data that it takes."""
    return sanitizer._kind


def graph_of(sanitizer: Sanitizer) -> Graph:
    """A fitted sanitizer as a Keras model. This loads TensorFlow."""
    check_is_fitted(sanitizer)
    return sanitizer._graph()


def read_state(path: PathLike) -> State:
    """The contents of a `.drip` file. Its manifest names its `kind`."""
    # An open file does too, since `zipfile` reads one.
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "read"):
        raise DripError(
            f"load takes a path, and was given {type(path).__name__}. "
            "Give the path of a model from `drip fit`."
        )
    manifest, arrays = read_model(path)
    if manifest.get("kind") not in get_args(Kind):
        raise damaged(path)
    return State(manifest, arrays)


def restore(cls: type[SomeSanitizer], state: State, path: PathLike) -> SomeSanitizer:
    """The sanitizer whose state was read from `path`."""
    try:
        sanitizer = cls(**state.manifest["settings"])
        sanitizer._restore_with_audit(*state)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error
    return sanitizer
