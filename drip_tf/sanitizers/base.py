"""The interface of every sanitizer: scikit-learn's manners, a stored state, and a graph to export.

A kind of sanitizer subclasses `Sanitizer` and fills in its underscored hooks. The rest of the
package reaches those through this module's functions, so that they stay out of the public classes.
"""

import copy
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, TypeVar, get_args

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.report.wording import leak_beside
from drip_tf.errors import AuditWarning, DripError, DripWarning, LeakError, notice
from drip_tf.io.atomic import PathLike, check_output
from drip_tf.io.model_file import FORMAT_VERSION, damaged, model_bytes, read_model, write_model
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.names import by_caller
from drip_tf.noise import check_key
from drip_tf.sanitizers.arrays import ArrayNoise
from drip_tf.sanitizers.keys import ModelKey, key_path
from drip_tf.sanitizers.order import OrderSample
from drip_tf.sanitizers.series import FEWEST_TIMES, SeriesSample
from drip_tf.sanitizers.settings import storable_seed

if TYPE_CHECKING:
    from drip_tf.backend import keras
    from drip_tf.sanitizers.fitting import Fitting

Kind = Literal["table", "image", "vector"]
Manifest = dict[str, Any]
Arrays = dict[str, np.ndarray]

PICKLED_STATE = "_model_file"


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
    `reasons_`, which say why its limit was not shown to hold; `search_`, the settings tried; and
    `limit_`, the leak that it claims to stay under, or None if a setting took the search's place.
    """

    _kind: ClassVar[Kind]
    # The attributes that a pickle leaves out, since `_restore` makes them anew.
    _restored: ClassVar[tuple[str, ...]] = ()

    # The settings that take the place of the search, so that a model claims no limit.
    _dials: ClassVar[tuple[str, ...]] = ("lambda1",)

    max_leak: float | None
    random_state: Any
    audit_: AuditReport | None
    limit_: float | None
    _key: ModelKey
    _accepted: float | None = None
    reasons_: Sequence[str]
    search_: Sequence[Any]  # dataclasses or dicts of numbers

    def transform(self, X: Any, *, seed: int | None = None, offset: int = 0) -> Any:
        """The release of `X`. With `seed`, a record's noise depends on it and on its position."""
        raise NotImplementedError

    def accept_leak(self, max_leak: float) -> Self:
        """Release under this limit in place of the model's own. It is not saved in a model file.

        Args:
            max_leak: From above 0 to 1, at which nothing is refused.

        Returns:
            This sanitizer.

        Examples:
            >>> release = load("adult.drip").accept_leak(0.4).transform(test)
        """
        check_is_fitted(self)
        if max_leak is None:
            raise DripError("accept_leak takes the leak to accept, such as 0.2.")
        check_limit(max_leak)
        self._accepted = max_leak
        return self

    def save(self, path: PathLike) -> None:
        """Write a `.drip` file, whole or not at all, and beside it the key, as `path` + ".key".

        Only its owner can read the key. One that already lies there is never overwritten: it
        becomes this sanitizer's key.

        Args:
            path: The model file to write.

        Examples:
            >>> sanitizer.save("copy.drip")
        """
        check_is_fitted(self)
        path = check_output(path)
        key = self._key.stored_beside(path)
        if key.fingerprint != self._key.fingerprint:
            notice(f"{key_path(path)} was there already, and is this model's key from now on.")
        self._key = key
        write_model(path, *self._stored())

    def _model_bytes(self) -> bytes:
        """The contents of its `.drip` file."""
        return model_bytes(*self._stored())

    def _stored(self) -> State:
        manifest, arrays = self._state_with_audit()
        return State({"kind": self._kind, "settings": self._settings(), **manifest}, arrays)

    def _fit(self, fitting: "Fitting[Any]") -> Self:
        """Search under the limit, or train as a dial says. Then audit the result, and adopt it."""
        limit = self._claimed_limit()
        self._audit_and_adopt(fitting, fitting.train() if limit is None else fitting.search(limit))
        return self

    def _audit_and_adopt(self, fitting: "Fitting[Any]", result: Any) -> None:
        report = fitting.audit(result, self.max_leak)
        said = list(fitting.observations(result, report))
        if warning := fitting.little_left(result, report):
            said.insert(0, warning)
            if report is not None:
                report = replace(report, warnings=(warning, *report.warnings))
        self._adopt(fitting, result)
        self.reasons_ = list(fitting.why_not_shown(result, report))
        self._finish_fit(report)
        if self.limit_ is not None:
            said += self.reasons_
        in_audit = [*self.reasons_[:1], *(report.warnings if report else ())]
        for text in said:
            notice(text, AuditWarning if text in in_audit else DripWarning)

    def _adopt(self, fitting: Any, result: Any) -> None:
        """Make what `fitting` found this sanitizer's own, in its fitted attributes."""
        raise NotImplementedError

    def _finish_fit(self, audit: AuditReport | None) -> None:
        """Every fit ends here. It makes a new key, which owes nothing to the training seed."""
        if audit is not None and audit.provenance is not None:
            # The audit's own seed was drawn from this one, and repeats nothing by itself.
            seed = storable_seed(self.random_state)
            audit = replace(audit, provenance=replace(audit.provenance, seed=seed))
        self.audit_ = audit
        self.limit_ = self._claimed_limit()
        self._key = ModelKey.new()
        self.__dict__.pop("_accepted", None)

    def _claimed_limit(self) -> float | None:
        has_dial = any(getattr(self, name) is not None for name in self._dials)
        return None if has_dial else self.max_leak or DEFAULT_LIMIT

    def _release_key(self, given: bytes | None, seed: int | None) -> bytes | None:
        """The key of a release: the `given` one or else the model's. None under a seed."""
        if given is None:
            return self._own_key() if seed is None else None
        check_key(given)
        if seed is not None:
            raise DripError("a key and a seed would both set the noise. Give one of the two.")
        return self._key.matching(bytes(given))

    def _array_noise(self, seed: int | None, key: bytes | None, offset: int = 0) -> ArrayNoise:
        """Every release of vectors or images starts here. One over its limit gets no further."""
        self._check_leak()
        return ArrayNoise(self._release_key(key, seed), seed, offset)

    def _own_key(self) -> bytes:
        self._key = self._key.opened()
        assert self._key.secret is not None
        return self._key.secret

    def _check_leak(self, rows_each: float = 1.0) -> None:
        """Refuse to release over the limit.

        `rows_each` is how many times as many records a person has as in the audit. Independent
        records add up in squares.
        """
        limit = self._accepted or self.limit_
        if limit is None or self.audit_ is None or limit >= 1:
            return
        if not self.audit_.is_over(limit, scale=rows_each**0.5):
            return
        leak = min(self.audit_.leak * rows_each**0.5, 1)
        found = f"this model's held-out leak is {leak:.2f}"
        again = "Fit it again, with more records or with less to keep"
        if rows_each > 1:
            found = (
                f"a person has {rows_each:.1f} times as many different records here as in this "
                f"model's audit, which can leak about {leak:.2f}"
            )
            again = "Fit again on records like these"
        accepted = math.ceil(100 * leak) / 100
        accept = by_caller(command=f"--max-leak {accepted:g}", python=f"accept_leak({accepted:g})")
        raise LeakError(
            f"{found}, over the limit of {limit:g}, so nothing was released. "
            f"{again}, or accept that leak with {accept}."
        )

    def _check_series(self, series: SeriesSample) -> None:
        """Refuse people with so many more records than in the audit that they leak too much."""
        times = series.rows_each / self._audited_rows_each()
        if times >= FEWEST_TIMES:
            self._check_leak(times)

    def _audited_rows_each(self) -> float:
        """How many records a person had in `fit`, on average."""
        raise NotImplementedError

    def _doubt(self) -> str | None:
        """What the owner of a release should know, unless the model's audit passed its limit."""
        report = self.audit_
        if report is None:
            return "this model had too few records for an audit, so its leak is not known."
        limit = self._accepted or self.limit_
        leak = f"held-out leak is {leak_beside(report, report.limit(limit))}"
        if limit is None:
            return f"this model claims no limit. Its {leak}, where 0 is guessing."
        if report.verdict(limit) == "pass":
            return None
        return f"this model's {leak}, which does not show that it is under the limit of {limit:g}."

    def _order_finding(self, order: OrderSample) -> str | None:
        """A sentence if the records' order would take the release over its limit."""
        limit = self._accepted or self.limit_ or DEFAULT_LIMIT
        leak = 0.0 if self.audit_ is None else self.audit_.leak
        return None if limit >= 1 else order.finding(max(limit**2 - leak**2, 0) ** 0.5)

    def _release_for_audit(self, X: Any, *, seed: int) -> Any:
        """A release as an attacker who holds the model makes one: with new noise, and no limit."""
        return self.transform(X, seed=seed)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Like `drip_tf.load`, but refuse a file that holds another kind of sanitizer.

        Args:
            path: The model file.

        Returns:
            The fitted sanitizer.

        Examples:
            >>> loaded = TableSanitizer.load("adult.drip")
        """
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
        shared = {"audit": audit, "limit": self.limit_, "key": self._key.fingerprint}
        return State(manifest | shared, arrays)

    def _restore_with_audit(self, manifest: Manifest, arrays: Arrays) -> None:
        self._restore(manifest, arrays)
        audit = manifest["audit"]
        self.audit_ = None if audit is None else AuditReport.from_dict(audit)
        # Formats 1 and 2 have neither a limit nor a key.
        self.limit_ = manifest.get("limit", self._claimed_limit())
        self.__dict__.setdefault("_key", ModelKey(manifest.get("key")))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model file's state, so that it names no class that may move.

        It holds the key too.
        """
        attributes = dict(super().__getstate__())
        if "audit_" not in attributes:  # not fitted
            return attributes
        manifest, arrays = self._state_with_audit()
        attributes["_key"] = vars(self._key.at_hand())
        for name in ("audit_", *self._restored):
            attributes.pop(name, None)
        attributes[PICKLED_STATE] = ({"format_version": FORMAT_VERSION, **manifest}, arrays)
        return attributes

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of format 1 has no such state: it holds every attribute as it was."""
        attributes = dict(state)
        stored = attributes.pop(PICKLED_STATE, None)
        if "_key" in attributes:
            attributes["_key"] = ModelKey(**attributes["_key"])
        super().__setstate__(attributes)
        if stored is None:
            if "audit_" in attributes:
                self.limit_ = self._claimed_limit()
                self._key = ModelKey()
            return
        manifest, arrays = stored
        if manifest["format_version"] > FORMAT_VERSION:
            raise DripError("this pickle is of a later DRIP. Upgrade drip-tf to open it.")
        self._restore_with_audit(manifest, arrays)

    def __sklearn_clone__(self) -> Self:
        """A clone keeps its legacy model fitted."""
        settings = {
            name: value if name == "legacy" else clone(value, safe=False)
            for name, value in self.get_params(deep=False).items()
        }
        twin = type(self)(**settings)
        if hasattr(self, "_sklearn_output_config"):
            twin._sklearn_output_config = copy.deepcopy(self._sklearn_output_config)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        return tags


SomeSanitizer = TypeVar("SomeSanitizer", bound=Sanitizer)


def graph_of(sanitizer: Sanitizer) -> Graph:
    """A fitted sanitizer as a Keras model. This loads TensorFlow."""
    check_is_fitted(sanitizer)
    sanitizer._check_leak()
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
    if isinstance(path, str | os.PathLike):
        sanitizer._key = replace(sanitizer._key, path=key_path(Path(path).absolute()))
    return sanitizer
