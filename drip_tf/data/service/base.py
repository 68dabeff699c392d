"""The one interface to a service: records to scores, classes and decisions."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.data.labels import Label
from drip_tf.data.service.decisions import DecisionRule
from drip_tf.data.service.feeds import ArrayFeed, Feed, ImageFeed, TableFeed
from drip_tf.data.service.models import Model
from drip_tf.data.service.opening import open_model
from drip_tf.data.service.outputs import read_outputs
from drip_tf.data.service.text import FileText
from drip_tf.errors import DripError

# The records on which a model is tried, to learn what its outputs are.
_MOST_TRIED = 20_000
_FEWEST_TRIED = 500


@dataclass(frozen=True)
class Service:
    """The user's model, or a stand-in for it.

    `Service.of` reads the user's model. `Service(function, rule)` is a stand-in, whose function
    takes records and gives scores as the rule describes them.

    Example:
        >>> import numpy as np
        >>> from sklearn.linear_model import RidgeClassifier
        >>> vectors = np.array([[-2.0], [-1.0], [1.0], [2.0]])
        >>> model = RidgeClassifier().fit(vectors, ["no", "no", "yes", "yes"])
        >>> service = Service.of(model, vectors)
        >>> service.classes, service.rule.threshold
        (('no', 'yes'), 0.0)
        >>> service.decisions(vectors).tolist()
        [0, 0, 1, 1]
    """

    function: Callable[[Any], np.ndarray]
    rule: DecisionRule
    feed: Feed | None = None  # turns records into what the user's model takes

    @classmethod
    def of(
        cls,
        model: Any,
        records: Any,
        *,
        task: Label | None = None,
        threshold: float | None = None,
        private: Iterable[Hashable] = (),
        public: Iterable[Hashable] = (),
        file: FileText | None = None,
    ) -> "Service":
        """Read the user's model, by trying it on raw records.

        Args:
            model: A fitted estimator, a booster, a Keras model, a function of records, or the path
                of an `.onnx` or `.keras` file. A `Service` is returned as it is.
            records: A DataFrame, or the user's own array of vectors or images. Later images are
                brought to the type, range and shape of these before the model gets them.
            task: What the model predicts, for each record. Its classes then name the model's.
            threshold: The score from which the model says yes, in place of its own.
            private: Columns that a model which does not name its own gets only if it needs them.
            public: Columns that such a model never gets.
            file: The file that a table was read from, whose own cells go to text inputs.

        Returns:
            The service. `DripError` is raised if the model cannot read the records, or gives all
            of them the same scores.
        """
        if isinstance(model, Service):
            return model
        feeds = _feeds(open_model(model), records, set(private), set(public), file)
        most = int(np.clip(feeds[0].batch_size, _FEWEST_TRIED, _MOST_TRIED))
        tried = np.linspace(0, len(records) - 1, min(len(records), most)).astype(int)
        cells = None if file is None or file.cells is None else file.cells.iloc[tried]
        feed, answer, labels = _first_that_runs(feeds, records.take(tried, axis=0), cells)
        task = None if task is None else task[tried]
        outputs, rule = read_outputs(feed.model, answer, labels, task, threshold)
        return cls(outputs, rule, feed)

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The name of each column of the scores, or None if they are numbers."""
        return self.rule.classes

    @property
    def stand_in(self) -> bool:
        return self.feed is None

    @property
    def model(self) -> Model | None:
        """The user's model. Its `network` is the Keras model, for a caller who needs gradients."""
        return None if self.feed is None else self.feed.model

    @property
    def columns(self) -> list[Hashable]:
        """The columns of a table that the user's model reads, in its order."""
        return self.feed.columns if isinstance(self.feed, TableFeed) else []

    def scores(self, records: Any, cells: pd.DataFrame | None = None) -> np.ndarray:
        """(records, outputs) floats, computed in batches. `rule` says what they mean.

        `cells` has the same rows as a file spells them, in the columns for which that is known.
        """
        if self.feed is None:
            return self.function(records)
        with self.feed.explaining():
            scores = [self.function(inputs) for inputs in self.feed.batches(records, cells)]
        return np.concatenate([np.empty((0, self.rule.outputs)), *scores])

    def decisions(self, records: Any) -> np.ndarray:
        """Each record's place in `rule.decisions`."""
        return self.rule.decide(self.scores(records))


def _feeds(
    model: Model, records: Any, private: set[Hashable], public: set[Hashable], file: FileText | None
) -> list[Feed]:
    """The ways to hand these records to the model, in the order in which to try them."""
    if isinstance(records, pd.DataFrame):
        return [*TableFeed.candidates(model, records, private, public, file)]
    return [ArrayFeed(model, records) if records.ndim == 2 else ImageFeed(model, records)]


def _first_that_runs(
    feeds: list[Feed], records: Any, cells: pd.DataFrame | None
) -> tuple[Feed, pd.DataFrame, np.ndarray | None]:
    """A feed, the model's answer through it, and the classes that the model names, if it does."""
    failures = []
    for feed in feeds:
        try:
            with feed.explaining():
                batches = list(feed.batches(records, cells))
                answer = pd.concat(map(feed.model.answer, batches))
                labels = [named for named in map(feed.model.labels, batches) if named is not None]
        except DripError as error:
            failures.append(error)
        else:
            return feed, answer, np.concatenate(labels) if labels else None
    raise failures[0]
