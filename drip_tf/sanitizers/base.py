"""What every sanitizer shares: scikit-learn manners, and saving to and loading from a `.drip` file."""

import importlib
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from drip_tf.auditing import AuditReport
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.model_file import damaged, read_model, write_model

_CLASSES = {"table": "TableSanitizer", "image": "ImageSanitizer", "vector": "VectorSanitizer"}


class Sanitizer(TransformerMixin, BaseEstimator):
    """A fitted sanitizer has `audit_`, its audit on held-out records, or None if there were too few for one."""

    _kind: ClassVar[str]
    audit_: AuditReport | None

    def _state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The manifest's entries (`settings`, `schema`, ...) as plain JSON values, and the weights by name."""
        raise NotImplementedError

    @classmethod
    def _restore(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `_state`."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write a `.drip` file, whole or not at all."""
        check_is_fitted(self)
        manifest, arrays = self._state()
        audit = None if self.audit_ is None else self.audit_.to_dict()
        write_model(path, {"kind": self._kind, **manifest, "audit": audit}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a `.drip` file that holds this kind of sanitizer."""
        sanitizer = load(path)
        if not isinstance(sanitizer, cls):
            raise DripError(
                f"{path} holds a {type(sanitizer).__name__}, not a {cls.__name__}. Use drip_tf.load."
            )
        return sanitizer

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        return tags


def load(path: PathLike) -> Any:
    """Read a `.drip` file of any kind. No code in the file is run."""
    manifest, arrays = read_model(path)
    kind = manifest.get("kind")
    if not isinstance(kind, str) or kind not in _CLASSES:
        raise damaged(path)
    cls = getattr(importlib.import_module(f"drip_tf.sanitizers.{kind}"), _CLASSES[kind])
    try:
        sanitizer = cls._restore(manifest, arrays)
        sanitizer.audit_ = (
            None if manifest["audit"] is None else AuditReport.from_dict(manifest["audit"])
        )
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error
    return sanitizer
