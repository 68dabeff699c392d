"""TableSanitizer: the game for mixed columns, as a scikit-learn transformer."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from drip_tf.auditing import check_limit
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.settings import check_lambda1, check_one_dial, check_steps, training_seed
from drip_tf.sanitizers.table import reasons
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.exporting import encoding
from drip_tf.sanitizers.table.fitting import Fitting
from drip_tf.sanitizers.table.game.resampler import Resampler
from drip_tf.sanitizers.table.inputs import as_frame
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.search import FIRST_LAMBDA1, WARM_UP_ROUNDS, Trial
from drip_tf.sanitizers.table.tally import Tally
from drip_tf.sanitizers.table.task import UNNAMED, read_task

Names = Hashable | Sequence[Hashable]
METHODS = ("auto", "variational", "maxcorr", "maxcorr2", "ace", "kernel", "hsic")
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
)


class TableSanitizer(Sanitizer):
    """Rewrite rows so that `private` cannot be inferred, and a model that reads them still works.

    Parameters
    ----------
    private : column name or list of them. If None, the secret is the `y` of `fit`.
    public : the column that the service predicts. Like `private` it is a label for `fit`, and is
        never released.
    legacy : the service's fitted model, with `predict_proba` or `predict`, whose outputs are to be
        kept. With neither `public` nor `legacy`, rows stay as close to what they were as they can.
    keep, drop, fill : columns to pass through unchanged, to leave out, and to write with valid
        values that are drawn independently of the row.
    max_leak : the limit for which λ1 is searched. With neither this nor `lambda1`, the search aims
        at 0.1.
    lambda1 : the weight of privacy, to do without the search.
    method : the privacy term. "auto" is "variational": cross-entropy for classes, squared error
        for a number.
    steps : training steps in each round of the search: 1,600 to 6,400, by the table's shape.
    checkpoint : a folder from which an interrupted `fit` resumes.
    random_state : seeds training alone. Release noise is fresh, unless `transform` gets a seed.

    Attributes
    ----------
    audit_ : the audit on rows that neither training nor the search saw, or None under 100 rows.
    reasons_ : why the limit was not shown to hold. Empty if it was.
    lambda1_, search_ : the λ1 chosen, and those tried.
    columns_ : each column's `role` and `kind`, by name.
    """

    _kind = "table"
    _restored = ("_mechanism", "_labels", "search_")

    def __init__(
        self,
        *,
        private: Names | None = None,
        public: Hashable | None = None,
        legacy: Any = None,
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
        """Learn from a DataFrame or an array. `y` is used only if `private` is None."""
        fitting = begin_fit(self, X, y)
        if self.lambda1 is None:
            mechanism, lambda1, trials = fitting.search(self.max_leak)
            finish_fit(self, fitting, mechanism, lambda1, trials)
        else:
            mechanism = fitting.train(self.lambda1, rounds=WARM_UP_ROUNDS + 1)
            finish_fit(self, fitting, mechanism, self.lambda1, [])
        return self

    def transform(self, X: Any, *, seed: int | None = None, offset: int = 0) -> Any:
        """Sanitize a DataFrame, a Dask DataFrame or an array. It needs no label column.

        With `seed`, a row's result depends on the seed and on its position alone, which is `offset`
        for the first row. The seed is a key: whoever knows it knows the noise.
        """
        check_is_fitted(self)
        if type(X).__module__.startswith("dask"):
            from drip_tf.distributed import transform_partitions

            hidden = hidden_columns(self)
            return transform_partitions(self.transform, X, hidden=hidden, seed=seed, offset=offset)
        release, tally = release_rows(self, self._named(X), seed=seed, offset=offset)
        for text in tally.notices():
            notice(text)
        return release if isinstance(X, pd.DataFrame) else release.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns of a release, in the training table's order."""
        check_is_fitted(self)
        names = self._mechanism.schema.named("sanitized", "kept", "filled")
        texts = [name if isinstance(name, str) else f"x{name}" for name in names]
        return np.array(texts, dtype=object)

    @property
    def columns_(self) -> dict[Hashable, Column]:
        return {column.name: column for column in self._mechanism.schema.columns}

    def _named(self, X: Any) -> pd.DataFrame:
        """An array has all the training columns, or all but the private and public ones."""
        frame = as_frame(X)
        if isinstance(X, pd.DataFrame):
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
        check_lambda1(self.lambda1, usual=FIRST_LAMBDA1)
        check_steps(self.steps)
        if self.method not in METHODS:
            raise DripError(
                f'unknown method "{self.method}" for a table. Choose from {", ".join(METHODS)}.'
            )

    def _adopt(self, mechanism: Mechanism, labels: list[Hashable]) -> None:
        self._mechanism = mechanism
        self._labels = labels
        self.n_features_in_ = len(self.columns_)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.array(list(self.columns_), dtype=object)

    def _settings(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in _STORED_SETTINGS}

    def _state(self) -> State:
        arrays = self._mechanism.core.arrays()
        schema = []
        for index, column in enumerate(self._mechanism.schema.columns):
            entry, own = column.to_manifest()
            schema.append(entry)
            arrays |= {f"columns/{index}/{key}": array for key, array in own.items()}
        manifest = {
            "schema": schema,
            "labels": self._labels,
            "lambda1": self.lambda1_,
            "search": [asdict(trial) for trial in self.search_],
            "reasons": self.reasons_,
        }
        return State(manifest, arrays)

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        columns = tuple(
            Column.from_manifest(entry, arrays, f"columns/{index}/")
            for index, entry in enumerate(manifest["schema"])
        )
        schema = Schema(columns)
        mechanism = Mechanism(schema, Resampler.from_arrays(schema, arrays))
        self._adopt(mechanism, manifest["labels"])
        self.lambda1_: float = manifest["lambda1"]
        self.reasons_ = manifest["reasons"]
        self.search_ = [Trial(**entry) for entry in manifest["search"]]

    def _graph(self) -> Graph:
        from drip_tf.sanitizers.table.game.network import exportable_sanitizer

        return Graph(exportable_sanitizer(self._mechanism.core), encoding(self._mechanism.schema))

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


def begin_fit(sanitizer: TableSanitizer, X: Any, y: Any = None) -> Fitting:
    """The first half of `fit`: check the settings, read the table and split its rows."""
    sanitizer._check_settings()
    checkpoints = None if sanitizer.checkpoint is None else Path(sanitizer.checkpoint)
    return Fitting(
        read_task(X, y, sanitizer.get_params(deep=False)),
        method="variational" if sanitizer.method == "auto" else sanitizer.method,
        steps=sanitizer.steps,
        seed=training_seed(sanitizer.random_state, checkpoints),
        checkpoints=checkpoints,
        verbose=sanitizer.verbose,
    )


def finish_fit(
    sanitizer: TableSanitizer,
    fitting: Fitting,
    mechanism: Mechanism,
    lambda1: float,
    trials: list[Trial],
) -> None:
    """The second half of `fit`: audit a trained mechanism, and make it the sanitizer's."""
    task = fitting.task
    report = fitting.audit(mechanism, sanitizer.max_leak)
    not_shown = list(reasons.why_not_shown(task, mechanism.schema, report))
    columns = tuple(column for column in mechanism.schema.columns if column.name != UNNAMED)
    sanitizer._adopt(replace(mechanism, schema=Schema(columns)), [*task.private, task.public])
    sanitizer.lambda1_ = float(lambda1)
    sanitizer.search_ = trials
    sanitizer.reasons_ = not_shown
    sanitizer.audit_ = report
    for text in reasons.observations(task, mechanism.schema, report):
        notice(text)
    if sanitizer.lambda1 is None:
        for text in not_shown:
            notice(text)


def release_rows(
    sanitizer: TableSanitizer, frame: pd.DataFrame, *, seed: int | None, offset: int = 0
) -> tuple[pd.DataFrame, Tally]:
    """`transform` for one chunk of many: its notices come back as a tally that can be added up."""
    return sanitizer._mechanism.release(frame, seed=seed, offset=offset)


def hidden_columns(sanitizer: TableSanitizer) -> list[Hashable]:
    """The columns whose raw values a release must not give away, as by its partitions."""
    hidden = ("sanitized", "private", "filled")
    return [name for name, column in sanitizer.columns_.items() if column.role in hidden]


def _plain(value: Any) -> Any:
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return value.item() if isinstance(value, np.generic) else value
    return [_plain(item) for item in value]
