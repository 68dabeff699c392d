"""What lets every example of the manual run in little time.

Each example's arguments and data are read and checked as usual. The data are few, training takes
two steps, and examples that ask for the same training, or the same kind of audit, share one.
"""

import copy
from dataclasses import replace

import pytest

from drip_tf import ImageSanitizer, TableSanitizer
from drip_tf.auditing.trial import Trial
from drip_tf.datasets import adult
from drip_tf.networks import resnet
from drip_tf.sanitizers.base import Sanitizer

ROWS = 300
HASTE = {
    TableSanitizer: {"steps": 2},
    ImageSanitizer: {"steps": 2, "preset": "quick", "features": "identity"},
}
# The settings that change what a model takes and gives.
DEFINING = ("private", "public", "scores", "keep", "drop", "fill", "provable", "reads_secret")


@pytest.fixture(scope="module", autouse=True)
def thrift(hasty_attackers):
    few = [part[:ROWS] for part in adult.load_adult()]
    with pytest.MonkeyPatch.context() as patch, hasty_attackers():
        patch.setattr(adult, "load_adult", lambda: few)
        patch.setattr(resnet, "_load_imagenet", lambda model: None)  # a download
        patch.setattr(Sanitizer, "_fit", shared_training(Sanitizer._fit))
        patch.setattr(Trial, "report", shared_attacks(Trial.report))
        for kind, settings in HASTE.items():
            patch.setattr(kind, "fit", with_settings(kind.fit, settings))
        yield


def with_settings(fit, settings):
    return lambda self, *data, **labels: fit(self.set_params(**settings), *data, **labels)


def shared_training(fit):
    learned = {}

    def fit_once(self, fitting):
        settings = self.get_params(deep=False)
        records = fitting.data.records
        layout = list(getattr(records, "columns", records.shape[1:]))
        defining = [as_list(settings.get(name)) for name in DEFINING]
        key = repr([type(self), layout, defining])
        if key not in learned:
            fit(self, fitting)
            self.limit_ = 1.0  # a model that is barely trained must release all the same
            learned[key] = {name: v for name, v in vars(self).items() if name not in settings}
        vars(self).update(copy.copy(learned[key]))
        return self

    return fit_once


def as_list(value):
    return list(value) if isinstance(value, list | tuple) else [value]


def shared_attacks(report):
    found = {}

    def report_once(self, **service):
        key = (self.subject.kind, len(self.secrets), self.subject.oracle is None)
        if key not in found:
            found[key] = report(self, **service)
        return replace(found[key], max_leak=self.max_leak)

    return report_once
