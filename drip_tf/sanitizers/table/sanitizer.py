"""TableSanitizer: the chain or the game for mixed columns, as a scikit-learn transformer."""

import copy
import functools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from drip_tf.auditing import Codes, check_limit
from drip_tf.data.containers import is_other_table
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.noise import check_key
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.settings import check_lambda1, check_one_dial, check_steps, training_seed
from drip_tf.sanitizers.table import outputs, reasons, storage
from drip_tf.sanitizers.table.chain.coupling import Chain
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.exporting import exportable
from drip_tf.sanitizers.table.fitting import Fitting
from drip_tf.sanitizers.table.indexes import safe_index
from drip_tf.sanitizers.table.inputs import as_frame
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.people import release_by_person
from drip_tf.sanitizers.table.provable.codes import codes_of, with_people
from drip_tf.sanitizers.table.provable.core import Provable
from drip_tf.sanitizers.table.provable.fitting import ProvableFitting
from drip_tf.sanitizers.table.record import RecordRelease
from drip_tf.sanitizers.table.search import Trial
from drip_tf.sanitizers.table.tally import Tally
from drip_tf.sanitizers.table.task import UNNAMED, read_task

Names = Hashable | Sequence[Hashable]
TERMS = ("variational", "maxcorr", "maxcorr2", "ace", "kernel", "hsic")
METHODS = ("auto", "chain", *TERMS)
_USUAL_LAMBDA1 = 20.0
# What a pickle of version 0.1.0 lacks.
_LATER_SETTINGS = {
    "scores": None,
    "threshold": None,
    "groups": None,
    "reads_secret": False,
    "provable": False,
}
# The legacy model is code, and so stays out of the model file.
_STORED_SETTINGS = (
    "private",
    "public",
    "keep",
    "drop",
    "fill",
    "max_leak",
    "lambda1",
    "method",
    "steps",
    *_LATER_SETTINGS,
)


class TableSanitizer(Sanitizer):
    """Rewrite rows so that `private` cannot be inferred, and a model that reads them still works.

    Parameters
    ----------
    private : column name or list of them. If None, the secret is the `y` of `fit`.
    public : the column that the service predicts. Like `private` it is a label for `fit`, and is
        never released.
    legacy : the service, whose outputs are to be kept: a fitted model with `predict_proba` or
        `predict`, the path of an ONNX file, or a function of a DataFrame.
    scores : the column with the service's outputs, in place of `legacy`. It is never released.
        With none of these three, rows stay as close to what they were as they can.
    threshold : the score at which the service decides. Its decisions are kept above all.
    reads_secret : whether a release may look at the secret, and so change fewer cells.
    provable : whether to draw each row afresh from a code for the service's answer, so that
        `audit_.bound` holds for every attacker. Such a row keeps little else of its person.
    groups : the column that names each row's person. It is released only if it is kept.
    keep, drop, fill : columns to pass through unchanged, to leave out, and to write with valid
        values that are drawn independently of the row.
    max_leak : the limit for which λ1 is searched. With neither this nor `lambda1`, the search aims
        at 0.1.
    lambda1 : the weight of privacy, to do without the search.
    method : "chain", or the privacy term with which to play the game. "auto" is the chain, and
        "variational" on a table that is very wide, or has too few rows for its width.
    steps : training steps of each of the chain's networks, or of each round of the game.
    checkpoint : a folder from which an interrupted `fit` resumes.
    random_state : seeds training alone. Release noise is fresh, unless `transform` gets a seed.

    Attributes
    ----------
    audit_ : the audit on rows that neither training nor the search saw, or None under 100 rows.
    reasons_ : why the limit was not shown to hold. Empty if it was.
    lambda1_, search_ : the λ1 chosen, and those tried.
    method_ : the method that was used.
    rules_ : what held between the columns in training and holds in a release, as sentences.
    columns_ : each column's `role` and `kind`, by name.
    """

    _kind = "table"
    _restored = ("_mechanism", "_record_release", "_labels", "search_")

    search_: list[Trial]

    def __init__(
        self,
        *,
        private: Names | None = None,
        public: Hashable | None = None,
        legacy: Any = None,
        scores: Hashable | None = None,
        threshold: float | None = None,
        reads_secret: bool = False,
        provable: bool = False,
        groups: Hashable | None = None,
        keep: Names = (),
        drop: Names = (),
        fill: Names = (),
        max_leak: float | None = None,
        lambda1: float | None = None,
        method: str = "auto",
        steps: int | None = None,
        checkpoint: PathLike | None = None,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.private = private
        self.public = public
        self.legacy = legacy
        self.scores = scores
        self.threshold = threshold
        self.reads_secret = reads_secret
        self.provable = provable
        self.groups = groups
        self.keep = keep
        self.drop = drop
        self.fill = fill
        self.max_leak = max_leak
        self.lambda1 = lambda1
        self.method = method
        self.steps = steps
        self.checkpoint = checkpoint
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a table or an array. `y` is used only if `private` is None."""
        fitting = begin_fit(self, X, y)
        if self.lambda1 is None:
            mechanism, lambda1, trials = fitting.search(self.max_leak)
            finish_fit(self, fitting, mechanism, lambda1, trials)
        else:
            mechanism = fitting.train(self.lambda1, rounds=fitting.trainer.pace.warm_up + 1)
            finish_fit(self, fitting, mechanism, self.lambda1, [])
        return self

    def transform(
        self,
        X: Any,
        *,
        seed: int | None = None,
        offset: int = 0,
        key: bytes | None = None,
        groups: Hashable | None = None,
    ) -> Any:
        """Sanitize an array, or a table of pandas, Polars, Arrow or Dask. It needs no label column.

        With `seed`, a row's result depends on the seed and on its position alone, which is `offset`
        for the first row. With `key`, 16 secret bytes or more, it depends on the key and on its
        person, in the column `groups` or else the one named at `fit`. An unchanged record then
        comes out the same in every release. Whoever knows the seed or the key knows the noise.
        """
        check_is_fitted(self)
        check_keying(key, seed, groups)
        asked = outputs.asked_of(self)
        if type(X).__module__.startswith("dask"):
            from drip_tf.distributed import transform_partitions

            task = functools.partial(_transform_frame, self, key, groups)
            hidden = hidden_columns(self)
            lazy = transform_partitions(task, X, hidden=hidden, seed=seed, offset=offset)
            if asked == "default":
                return lazy
            release = lazy.compute()
        else:
            release = _transform_frame(self, key, groups, self._named(X), seed=seed, offset=offset)
        return outputs.as_output(release, X, self._mechanism.schema, asked)

    def transform_record(
        self,
        record: Mapping[Any, Any],
        *,
        seed: int | None = None,
        offset: int = 0,
        key: bytes | None = None,
        groups: Hashable | None = None,
    ) -> dict[Any, Any]:
        """`transform` for one record, as a dict of its cells, and far quicker. A gap is None.

        Threads can call it at the same time.
        """
        if not hasattr(self, "_record_release"):
            check_is_fitted(self)
        check_keying(key, seed, groups)
        if groups is None:
            groups = self.groups
        release, notices = self._record_release(
            record, seed=seed, offset=offset, key=key, groups=groups
        )
        for text in notices:
            notice(text)
        return release

    @available_if(lambda self: is_provable(self))
    def codes(self, X: Any, *, seed: int | None = None) -> Codes:
        """All that the releases of a provable sanitizer depend on, besides noise.

        It has each row's `chances` of each code, and a label of its `kept` cells. An audit computes
        the bound from these. They tell more than a release does, so do not send them.
        """
        frame = self._named(X)
        codes = codes_of(self._mechanism, frame, seed=seed)
        return with_people(codes, self._mechanism.schema, frame, self.groups)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns of a release, in the training table's order."""
        check_is_fitted(self)
        names = self._mechanism.schema.named("sanitized", "kept", "filled")
        texts = [name if isinstance(name, str) else f"x{name}" for name in names]
        return np.array(texts, dtype=object)

    @property
    def columns_(self) -> dict[Hashable, Column]:
        return {column.name: column for column in self._mechanism.schema.columns}

    @property
    def method_(self) -> str:
        if isinstance(self._mechanism.core, Chain | Provable):
            return "chain"
        return self.method if self.method in TERMS else "variational"

    @property
    def rules_(self) -> list[str]:
        return self._mechanism.rules.describe()

    def _named(self, X: Any) -> pd.DataFrame:
        """An array has all the training columns, or all but the private and public ones."""
        frame = as_frame(X)
        if isinstance(X, pd.DataFrame) or is_other_table(X):
            return frame
        names = list(self.columns_)
        without_labels = [name for name in names if name not in self._labels]
        for candidate in (names, without_labels):
            if len(candidate) == frame.shape[1]:
                return frame.set_axis(candidate, axis=1)
        raise DripError(
            f"X has {frame.shape[1]} features, but TableSanitizer is expecting {len(names)} "
            "features as input, less any private and public ones. "
            "Pass the columns that it was fitted on."
        )

    def _check_settings(self) -> None:
        check_limit(self.max_leak)
        check_one_dial(self.max_leak, self.lambda1)
        check_lambda1(self.lambda1, usual=_USUAL_LAMBDA1)
        check_steps(self.steps)
        if self.method not in METHODS:
            raise DripError(
                f'unknown method "{self.method}" for a table. Choose from {", ".join(METHODS)}.'
            )
        if self.legacy is not None and self.scores is not None:
            raise DripError("--legacy and --scores both say what the service answers. Give one.")
        if self.reads_secret and self.method in TERMS:
            raise DripError("only the chain can read the secret. Leave out --method.")
        if self.provable and self.method in TERMS:
            raise DripError("only the chain can be provable. Leave out --method.")
        if self.reads_secret and self.private is None:
            raise DripError("reads_secret needs the secret as a column. Name it with private=.")

    def _adopt(self, mechanism: Mechanism, labels: list[Hashable]) -> None:
        self._mechanism = mechanism
        self._record_release = RecordRelease(mechanism)
        self._labels = labels
        self.n_features_in_ = len(self.columns_)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.array(list(self.columns_), dtype=object)

    def _settings(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in _STORED_SETTINGS}

    def _state(self) -> State:
        manifest, arrays = storage.to_state(self._mechanism)
        manifest |= {
            "labels": self._labels,
            "lambda1": self.lambda1_,
            "search": [asdict(trial) for trial in self.search_],
            "reasons": self.reasons_,
        }
        return State(manifest, arrays)

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        self._adopt(storage.from_state(manifest, arrays), manifest["labels"])
        self.lambda1_: float = manifest["lambda1"]
        self.reasons_ = manifest["reasons"]
        self.search_ = [Trial(**entry) for entry in manifest["search"]]

    def _graph(self) -> Graph:
        return exportable(self._mechanism)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**_LATER_SETTINGS, **state})
        if "_mechanism" in state:  # of version 0.1.0
            self._record_release = RecordRelease(self._mechanism)

    def __sklearn_clone__(self) -> Self:
        """A clone keeps its legacy model fitted."""
        settings = {
            name: clone(value, safe=False)
            for name, value in self.get_params(deep=False).items()
            if name != "legacy"
        }
        twin = type(self)(**settings, legacy=self.legacy)
        if hasattr(self, "_sklearn_output_config"):
            twin._sklearn_output_config = copy.deepcopy(self._sklearn_output_config)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = self.private is None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def begin_fit(sanitizer: TableSanitizer, X: Any, y: Any = None) -> Fitting | ProvableFitting:
    """The first half of `fit`: check the settings, read the table, and set up training."""
    sanitizer._check_settings()
    checkpoints = None if sanitizer.checkpoint is None else Path(sanitizer.checkpoint)
    settings = sanitizer.get_params(deep=False)
    task = read_task(X, y, settings)
    seed = training_seed(sanitizer.random_state, checkpoints)
    if sanitizer.provable:
        return ProvableFitting(task, settings, seed=seed, checkpoints=checkpoints)
    return Fitting(
        task,
        method=sanitizer.method,
        steps=sanitizer.steps,
        seed=seed,
        checkpoints=checkpoints,
        verbose=sanitizer.verbose,
    )


def finish_fit(
    sanitizer: TableSanitizer,
    fitting: Fitting | ProvableFitting,
    mechanism: Mechanism,
    lambda1: float,
    trials: list[Trial],
) -> None:
    """The second half of `fit`: audit a trained mechanism, and make it the sanitizer's."""
    task = fitting.task
    schema = mechanism.schema
    report = fitting.audit(mechanism, sanitizer.max_leak)
    said = list(reasons.observations(task, schema, report))
    if lost := reasons.service_lost(report, lambda1, trials):
        said.insert(0, lost)
        if report is not None:
            report = replace(report, warnings=(lost, *report.warnings))
    columns = tuple(column for column in schema.columns if column.name != UNNAMED)
    mechanism = replace(mechanism, schema=replace(schema, columns=columns))
    sanitizer._adopt(mechanism, [*task.private, *task.tasks])
    sanitizer.lambda1_ = float(lambda1)
    sanitizer.search_ = trials
    sanitizer.reasons_ = list(reasons.why_not_shown(task, schema, report))
    sanitizer.audit_ = report
    if sanitizer.lambda1 is None:
        said += sanitizer.reasons_
    for text in said:
        notice(text)


def check_keying(key: bytes | None, seed: int | None, groups: Hashable | None) -> None:
    if key is None:
        if groups is not None:
            raise DripError("--groups says whose noise a key draws. Give --key-file (key=) too.")
        return
    check_key(key)
    if seed is not None:
        raise DripError("a key and a seed would both set the noise. Give one of the two.")


def release_rows(
    sanitizer: TableSanitizer,
    frame: pd.DataFrame,
    *,
    seed: int | None,
    offset: int = 0,
    key: bytes | None = None,
    groups: Hashable | None = None,
) -> tuple[pd.DataFrame, Tally]:
    """`transform` for one chunk of many: its notices come back as a tally that can be added up."""
    if groups is None:
        groups = sanitizer.groups
    release, tally = release_by_person(
        sanitizer._mechanism, frame, groups=groups, key=key, seed=seed, offset=offset
    )
    release.index, held = safe_index(frame, hidden_columns(sanitizer), offset)
    tally.in_index = tuple(held)
    return release, tally


def _transform_frame(
    sanitizer: TableSanitizer,
    key: bytes | None,
    groups: Hashable | None,
    frame: pd.DataFrame,
    *,
    seed: int | None,
    offset: int,
) -> pd.DataFrame:
    release, tally = release_rows(
        sanitizer, as_frame(frame), seed=seed, offset=offset, key=key, groups=groups
    )
    for text in tally.notices():
        notice(text)
    return release


def is_provable(sanitizer: TableSanitizer) -> bool:
    """By what was fitted, whatever the settings say by now."""
    return hasattr(sanitizer, "_mechanism") and isinstance(sanitizer._mechanism.core, Provable)


def read_secrets(sanitizer: TableSanitizer) -> tuple[Column, ...]:
    """The private columns that a release looks at."""
    return sanitizer._mechanism.schema.secrets


def hidden_columns(sanitizer: TableSanitizer) -> list[Hashable]:
    """The columns whose raw values a release must not give away, as by its partitions."""
    hidden = ("sanitized", "private", "filled")
    return [name for name, column in sanitizer.columns_.items() if column.role in hidden]


def _plain(value: Any) -> Any:
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return value.item() if isinstance(value, np.generic) else value
    return [_plain(item) for item in value]
