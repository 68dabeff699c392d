from dataclasses import replace

import pytest

from drip_tf import DripWarning
from drip_tf.data.rules import Rules
from drip_tf.sanitizers.table.exporting import exportable


def test_export_warns_of_a_column_that_it_will_not_compute(people, untrained):
    frame = people(300)[["age", "income"]].eval("lifetime = age * income")
    mechanism = replace(untrained(frame), rules=Rules.learn(frame))
    with pytest.warns(DripWarning, match="does not compute lifetime"):
        exportable(mechanism)
