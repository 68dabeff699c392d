"""What lets every example of the manual run in little time.

Each example's arguments and data are read and checked as usual. The data are few, training takes
two steps, and examples that ask for the same training, kind of audit or export share one.
"""

import functools
from dataclasses import replace

import pytest
from example_data import KEY

from drip_tf import ImageSanitizer, TableSanitizer, export
from drip_tf.auditing.trial import Trial
from drip_tf.datasets import adult
from drip_tf.networks import resnet
from drip_tf.sanitizers.base import Sanitizer
from drip_tf.sanitizers.keys import ModelKey

ROWS = 300
HASTE = {
    TableSanitizer: {"steps": 2},
    ImageSanitizer: {
        "steps": 2,
        "preset": "quick",
        "features": "identity",
        "lambda1": 0.5,
        "max_leak": None,
    },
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
        patch.setattr(export, "convert", shared_conversions(export.convert))
        for kind, settings in HASTE.items():
            patch.setattr(kind, "fit", with_settings(kind.fit, settings))
        yield


def with_settings(fit, settings):
    @functools.wraps(fit)
    def hasty_fit(self, *data, **labels):
        return fit(self.set_params(random_state=0, **settings), *data, **labels)

    return hasty_fit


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
            self._key = ModelKey.of(KEY)
            self.limit_ = 1.0  # a model that is barely trained must release all the same
            learned[key] = {name: v for name, v in vars(self).items() if name not in settings}
        vars(self).update(learned[key])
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


def shared_conversions(convert):
    converted = {}

    def convert_once(model, format):
        key = repr([format, model.input_shape, model.count_params()])
        if key not in converted:
            converted[key] = convert(model, format)
        return converted[key]

    return convert_once
