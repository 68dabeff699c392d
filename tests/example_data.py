"""The files and variables that the manual's examples take for granted, made on first use."""

import json
import re
from functools import cached_property
from pathlib import Path

from drip_tf import TableSanitizer
from drip_tf.datasets import adult

KEY = b"an example key, which guards nothing"


class Cupboard:
    def lay_out(self, example):
        """Write those of the files that the example names, and that are not there yet."""
        writers = {
            "train.csv": self._csv("train"),
            "test.csv": self._csv("test"),
            "release.csv": self._csv("release"),
            "adult.drip": lambda path: self.sanitizer.save(path),
            "record.json": lambda path: path.write_text(json.dumps(self.record)),
            "release.key": lambda path: path.write_bytes(KEY),
        }
        for name in writers.keys() & re.findall(r"[\w.]+", example):
            if not Path(name).exists():
                writers[name](Path(name))

    def values_for(self, example):
        """The variables that the example names."""
        names = {name for name, value in vars(Cupboard).items() if type(value) is cached_property}
        return {name: getattr(self, name) for name in names & set(re.findall(r"\w+", example))}

    def _csv(self, name):
        return lambda path: getattr(self, name).to_csv(path, index=False)

    @cached_property
    def train(self):
        return adult.load_adult()[0]

    @cached_property
    def test(self):
        return adult.load_adult()[1]

    @cached_property
    def sanitizer(self):
        return TableSanitizer(private="sex", public="income", random_state=0).fit(self.train)

    @cached_property
    def release(self):
        return self.sanitizer.transform(self.test)

    @cached_property
    def record(self):
        return self.test.head(1).to_dict("records")[0]
