"""TableSanitizer: the chain or the game for mixed columns, as a scikit-learn transformer."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from drip_tf import migrations
from drip_tf.auditing.bound.proof import Codes
from drip_tf.auditing.report.data import check_limit
from drip_tf.data import containers
from drip_tf.data.tables import as_frame
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.names import listing, match_column, option
from drip_tf.sanitizers.base import PICKLED_STATE, Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.settings import check_lambda1, check_one_dial, check_steps, training_seed
from drip_tf.sanitizers.table import storage
from drip_tf.sanitizers.table.dial import SearchPoint
from drip_tf.sanitizers.table.exporting import exportable
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.provable.codes import codes_of, with_people
from drip_tf.sanitizers.table.release.frames import TableRelease, safe_index
from drip_tf.sanitizers.table.release.matching import NoiseSource, match
from drip_tf.sanitizers.table.release.mechanism import Mechanism
from drip_tf.sanitizers.table.release.record import RecordRelease
from drip_tf.sanitizers.table.release.stats import ReleaseStats

if TYPE_CHECKING:
    from drip_tf.sanitizers.table.fitting import Fitted, TableFitting

Names = Hashable | Sequence[Hashable]
TERMS = ("variational", "maxcorr", "maxcorr2", "ace", "kernel", "hsic")
METHODS = ("auto", "chain", *TERMS)
_USUAL_LAMBDA1 = 20.0
# A legacy model is code, and the others speak of one run, so they stay out of the model file.
_UNSTORED_SETTINGS = ("legacy", "checkpoint", "verbose", "random_state")


class TableSanitizer(Sanitizer):
    """Rewrite rows so that `private` cannot be inferred, and a model that reads them still works.

    It is a scikit-learn transformer. With none of `public`, `legacy` and `scores`, rows stay as
    close to what they were as they can.

    Args:
        private: The secret's column, or a list of them. If None, the secret is the `y` of `fit`.
        public: The column that the service predicts. Like `private`, it is never released.
        legacy: The service, whose outputs are to be kept: a fitted model, the path of an `.onnx` or
            `.keras` file, or a function of a DataFrame.
        scores: The column with the service's outputs, in place of `legacy`. It is never released.
        threshold: The score at which the service decides. Its decisions are kept above all.
        reads_secret: Whether a release may look at the secret, and so change fewer cells.
        provable: Whether to draw each row afresh from a code for the service's answer, so that
            `audit_.bound` holds for every attacker. Such a row keeps little else of its person.
        groups: The column that names each row's person, if not the table's identifier. It is
            released only if it is kept.
        keep: Columns to pass through unchanged.
        drop: Columns to leave out.
        fill: Columns to write with valid values that are drawn independently of the row.
        max_leak: The limit, 0.1 if not given. A model that leaks more does not release.
        lambda1: The weight of privacy, to do without the search and without a limit.
        method: "chain", or the privacy term with which to play the game: "variational", "maxcorr",
            "maxcorr2", "ace", "kernel" or "hsic". "auto" is the chain, and "variational" first on
            a table that is very wide.
        steps: Training steps of each of the chain's networks, or of each round of the game.
        checkpoint: A folder from which an interrupted `fit` resumes.
        verbose: Whether to show progress.
        random_state: The seed of training alone. Release noise comes from the model's key.

    Attributes:
        audit_: The `AuditReport` of rows that neither training nor the search saw, or None if
            there were under 100 people.
        limit_: The leak that the model claims to stay under, or None with `lambda1`.
        reasons_: Why the limit was not shown to hold. Empty if it was.
        lambda1_: The λ1 that was chosen.
        hold_: Of the cells that the chain could keep, the share that it does.
        search_: The settings that were tried.
        method_: The method that was used.
        rules_: What held between the columns in training and holds in a release, as sentences.
        columns_: Each column's `role` and `kind`, by name.

    Examples:
        >>> sanitizer = TableSanitizer(private="sex", public="income").fit(train)
        >>> sanitizer.columns_["sex"].role, sanitizer.columns_["age"].role
        ('private', 'sanitized')
    """

    _kind = "table"
    _restored = ("_mechanism", "_record_release", "_labels", "search_")

    search_: list[SearchPoint]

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
        """Train, search for the most useful setting under the limit, and audit the result.

        Args:
            X: A table of pandas, Polars or Arrow with the label columns, or an array.
            y: Each row's secret. It is used only if `private` is None.

        Returns:
            This sanitizer, also where it is over its limit.

        Examples:
            >>> verdict = sanitizer.fit(train).audit_.verdict()
        """
        return self._fit(self._begin_fit(X, y))

    def transform(
        self,
        X: Any,
        *,
        seed: int | None = None,
        offset: int = 0,
        key: bytes | None = None,
        groups: Hashable | None = None,
        pseudonym: bool = False,
    ) -> Any:
        """Sanitize rows. They need no label column.

        A row's noise follows the key and the row's person, or its content where nobody is named.
        So an unchanged record comes out the same in every release. Whoever knows the key, or the
        seed, knows the noise.

        Args:
            X: An array, or a table of pandas, Polars, Arrow or Dask.
            seed: In place of the key. A row's noise then depends on it and on the row's position.
            offset: With `seed`, the position of the first row.
            key: Secret bytes, in place of the model's own key.
            groups: The column that names each row's person, if not the one that `fit` found.
            pseudonym: Whether to release a keyed stand-in for each person.

        Returns:
            The release, in the kind of table that was given.

        Raises:
            LeakError: If the model is over its limit.

        Examples:
            >>> release = sanitizer.transform(test)
            >>> "sex" in release
            False
            >>> release.equals(sanitizer.transform(test))
            True
        """
        check_is_fitted(self)
        source = self._noise_source(seed, key, groups, pseudonym)
        asked = self._asked_output()
        if type(X).__module__.startswith("dask"):
            from drip_tf.distributed import transform_partitions

            task = functools.partial(_transform_partition, self, source)
            hidden = self._hidden_columns()
            lazy = transform_partitions(task, X, hidden=hidden, seed=seed, offset=offset)
            if asked == "default":
                return lazy
            release = lazy.compute()
        else:
            release = self._transform_frame(self._named(X), source, offset)
        return self._as_output(release, X, asked)

    def transform_record(
        self,
        record: Mapping[Any, Any],
        *,
        seed: int | None = None,
        offset: int = 0,
        key: bytes | None = None,
        groups: Hashable | None = None,
        pseudonym: bool = False,
    ) -> dict[Any, Any]:
        """`transform` for one record, and far quicker. Threads can call it at the same time.

        Args:
            record: The cells by column. A missing value is None.
            seed: As for `transform`.
            offset: With `seed`, the record's position.
            key: Secret bytes, in place of the model's own key.
            groups: The cell that names the person, if not the one that `fit` found.
            pseudonym: Whether to release a keyed stand-in for the person.

        Returns:
            The released cells, in a new dict.

        Raises:
            DripError: If a cell is absent or cannot be read.

        Examples:
            >>> released = sanitizer.transform_record(test.iloc[0].to_dict())
            >>> type(released["age"])
            <class 'int'>
        """
        if not hasattr(self, "_record_release"):
            check_is_fitted(self)
        source = self._noise_source(seed, key, groups, pseudonym)
        release, notices = self._record_release(record, source, offset)
        for text in notices:
            notice(text)
        return release

    @available_if(lambda self: self._is_provable)
    def codes(self, X: Any, *, seed: int | None = None) -> Codes:
        """All that the releases of a provable sanitizer depend on, besides noise.

        An audit computes the bound from these. They tell more than a release, so do not send them.

        Args:
            X: Raw rows.
            seed: The seed of the draws that replace cells which are not valid.

        Returns:
            Each row's `chances` of each code, and a label of its `kept` cells.

        Examples:
            >>> provable = TableSanitizer(private="sex", public="income", provable=True).fit(train)
            >>> len(provable.codes(test).chances) == len(test)
            True
        """
        frame = self._named(X)
        codes = codes_of(self._mechanism, frame, seed=seed)
        return with_people(codes, self._mechanism.schema, frame)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns of a release, in the training table's order.

        Args:
            input_features: Ignored. scikit-learn passes it.

        Returns:
            An array of names.

        Examples:
            >>> list(sanitizer.get_feature_names_out()[:2])
            ['age', 'workclass']
        """
        check_is_fitted(self)
        names = self._mechanism.schema.named("sanitized", "kept", "filled")
        texts = [name if isinstance(name, str) else f"x{name}" for name in names]
        return np.array(texts, dtype=object)

    @property
    def columns_(self) -> dict[Hashable, Column]:
        return dict(self._mechanism.schema.by_name)

    @property
    def method_(self) -> str:
        if self._mechanism.core.name != "game":
            return "chain"
        return self.method if self.method in TERMS else "variational"

    @property
    def rules_(self) -> list[str]:
        return self._mechanism.rules.describe()

    @property
    def _is_provable(self) -> bool:
        """Whether the fitted model is provable. A later `set_params` does not change this."""
        return hasattr(self, "_mechanism") and self._mechanism.core.name == "provable"

    @property
    def _person(self) -> Hashable | None:
        """The column that names each row's person, for an audit that was not told."""
        return self._mechanism.schema.person

    def _begin_fit(self, X: Any, y: Any = None) -> "TableFitting":
        """The first half of `fit`: check the settings, read the table, and set up training."""
        # A model that is only applied does not wait for the libraries that train and audit.
        from drip_tf.sanitizers.table.fitting import TableFitting
        from drip_tf.sanitizers.table.task import read_task

        self._check_settings()
        checkpoints = None if self.checkpoint is None else Path(self.checkpoint)
        settings = self.get_params(deep=False)
        task = read_task(X, y, settings)
        seed = training_seed(self.random_state, checkpoints)
        return TableFitting(task, settings, seed=seed, checkpoints=checkpoints)

    def _adopt(self, fitting: "TableFitting", fitted: "Fitted") -> None:
        from drip_tf.sanitizers.table.task import UNNAMED

        task = fitting.task
        schema = fitted.mechanism.schema
        columns = tuple(column for column in schema.columns if column.name != UNNAMED)
        private = tuple(name for name in schema.private if name != UNNAMED)
        named_schema = replace(schema, columns=columns, private=private)
        self._hold(replace(fitted.mechanism, schema=named_schema), [*task.private, *task.tasks])
        self.lambda1_ = float(fitted.lambda1)
        self.hold_ = 1.0 if fitted.point is None else fitted.point.hold
        self.search_ = fitted.search

    def _noise_source(
        self, seed: int | None, key: bytes | None, groups: Hashable | None, pseudonym: bool
    ) -> NoiseSource:
        """Every release starts here, and a model that is over its limit gets no further."""
        self._check_leak()
        key = self._release_key(key, seed)
        pseudonym_key = (key or self._own_key()) if pseudonym else None
        return NoiseSource(key, seed, groups, pseudonym_key)

    def _transform_frame(
        self, frame: pd.DataFrame, source: NoiseSource, offset: int
    ) -> pd.DataFrame:
        table = TableRelease(self._mechanism, source, offset)
        rows = table.name(table.read(frame, offset))
        stats = table.count(rows)
        self._check_series(stats.series)
        release = table.write(rows)
        schema = self._mechanism.schema
        named = [*schema.by_name, *filter(None, [rows.match.person])]
        kept = set(schema.named("kept"))
        hidden = [name for name in named if name not in kept]
        release.index, held = safe_index(frame, hidden, offset)
        if self._tells_by_its_numbers(release.index, stats, offset):
            release.index = pd.RangeIndex(offset, offset + len(release))
            held.append("an order that tells the secret")
        notices = stats.notices()
        if held:
            notices.append(
                f"the index holds {listing(held)}, which the release must not pass on. "
                "It is left out of the release's index."
            )
        if finding := self._order_finding(stats.order):
            notices.append(f"{finding}. Shuffle them before they are sent.")
        for text in notices:
            notice(text)
        return release

    def _tells_by_its_numbers(self, index: pd.Index, stats: ReleaseStats, offset: int) -> bool:
        """Shuffled rows can still carry their places in a table that was sorted by the secret."""
        if not pd.api.types.is_integer_dtype(index) or index.hasnans:
            return False
        if index.is_monotonic_increasing:  # the rows' own order, which is judged anyway
            return False
        return bool(self._order_finding(stats.order.renumbered(index.to_numpy("int64"), offset)))

    def _audited_rows_each(self) -> float:
        return self._mechanism.schema.rows_each

    def _release_for_audit(self, X: Any, *, seed: int) -> pd.DataFrame:
        """A person's rows share their noise, as they do under a key."""
        frame = self._named(X)
        person = self._person and match_column(self._person, frame.columns)
        repeats = person is not None and frame[person].duplicated().any()
        source = NoiseSource(seed=seed, groups=person if repeats else None)
        return TableRelease(self._mechanism, source)(frame)

    def _hidden_columns(self) -> list[Hashable]:
        """The columns whose raw values a release must not give away, as by its partitions."""
        return self._mechanism.schema.named("sanitized", "private", "filled")

    def _asked_output(self) -> str:
        """Return "default", "pandas" or "polars". scikit-learn has no public way to ask."""
        own = getattr(self, "_sklearn_output_config", {})
        return own.get("transform", get_config()["transform_output"])

    def _as_output(self, release: pd.DataFrame, given: Any, asked: str) -> Any:
        """In the kind of table that was `given`, or the kind that `set_output` has `asked` for."""
        schema = self._mechanism.schema
        found = match(schema, release.columns)
        if asked != "default":
            # scikit-learn writes `get_feature_names_out` over the names, whatever they were.
            release = release[[found[name] for name in schema.named("sanitized", "kept", "filled")]]
            return release if asked == "pandas" else containers.to_polars(release)
        if containers.is_other_table(given):
            kept = [found[name] for name in schema.named("kept") if name != schema.person]
            return containers.like(release, given, unchanged=kept)
        return release if isinstance(given, pd.DataFrame) else release.to_numpy()

    def _named(self, X: Any) -> pd.DataFrame:
        """An array has all the training columns, or all but the private and public ones."""
        frame = as_frame(X)
        if isinstance(X, pd.DataFrame) or containers.is_other_table(X):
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
            raise DripError(
                f"{option('legacy')} and {option('scores')} both say what the service answers. "
                "Give one."
            )
        if self.reads_secret and self.method in TERMS:
            raise DripError(f"only the chain can read the secret. Leave out {option('method')}.")
        if self.provable and self.method in TERMS:
            raise DripError(f"only the chain can be provable. Leave out {option('method')}.")
        if self.reads_secret and self.private is None:
            raise DripError("reads_secret needs the secret as a column. Name it with private=.")

    def _hold(self, mechanism: Mechanism, labels: list[Hashable]) -> None:
        self._mechanism = mechanism
        self._record_release = RecordRelease(mechanism)
        self._labels = labels
        self.n_features_in_ = len(self.columns_)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.array(list(self.columns_), dtype=object)

    def _settings(self) -> dict[str, Any]:
        settings = self.get_params(deep=False).items()
        return {name: _plain(value) for name, value in settings if name not in _UNSTORED_SETTINGS}

    def _state(self) -> State:
        manifest, arrays = storage.to_state(self._mechanism)
        manifest |= {
            "labels": self._labels,
            "lambda1": self.lambda1_,
            "hold": self.hold_,
            "search": [asdict(point) for point in self.search_],
            "reasons": self.reasons_,
        }
        return State(manifest, arrays)

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        manifest, arrays = migrations.table_model(manifest, arrays, self.get_params(deep=False))
        self._hold(storage.from_state(manifest, arrays), manifest["labels"])
        self.lambda1_ = manifest["lambda1"]
        self.hold_ = manifest["hold"]
        self.reasons_ = manifest["reasons"]
        self.search_ = [SearchPoint(**entry) for entry in manifest["search"]]

    def _graph(self) -> Graph:
        return exportable(self._mechanism, self._key.fingerprint)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if PICKLED_STATE not in state:
            state, stored = migrations.table_pickle(state)
            state[PICKLED_STATE] = stored
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = self.private is None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _transform_partition(
    sanitizer: TableSanitizer, source: NoiseSource, frame: pd.DataFrame, *, seed: int, offset: int
) -> pd.DataFrame:
    """`source` has the noise, so the `seed` that Dask was given is not needed."""
    return sanitizer._transform_frame(as_frame(frame), source, offset)


def _plain(value: Any) -> Any:
    if isinstance(value, str) or not hasattr(value, "__iter__"):
        return value.item() if isinstance(value, np.generic) else value
    return [_plain(item) for item in value]
