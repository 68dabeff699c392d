from dataclasses import replace
from pathlib import Path

import pytest

from drip_tf import load
from drip_tf.cli.kinds.table import describe_rules
from drip_tf.data.rules import Rules
from drip_tf.data.rules.pairs import Follows, Never
from drip_tf.names import on_command_line

STORED = Path(__file__).parents[1] / "stored" / "v3"


@pytest.mark.parametrize("name", ["table.drip", "table-provable.drip", "vector-drip.drip"])
def test_the_audit_is_brief_unless_details_are_asked_for(name, drip):
    report = load(STORED / name).audit_
    brief = drip("inspect", STORED / name).out
    assert report.summary(details=False) in brief
    assert "SHA-256" not in brief
    with on_command_line():
        whole = report.summary()
    assert whole in drip("inspect", STORED / name, "--details").out


def test_formulas_come_first_and_values_that_never_meet_are_counted():
    sanitizer = load(STORED / "types-chain.drip")
    rules = sanitizer._mechanism.rules.rules
    fields = next(rule.fields for rule in rules if isinstance(rule, Follows))
    never = Never(fields, ((0,),))
    buried = Rules((*[never] * 31, *reversed(rules)))
    sanitizer._mechanism = replace(sanitizer._mechanism, rules=buried)

    _, first, *others, last = describe_rules(sanitizer, details=False)
    assert "never" not in first
    assert "  pay is rate × hours." in others
    assert len(others) == len(rules) - 1
    assert last.startswith("  31 more")
    assert len(list(describe_rules(sanitizer, details=True))) == 1 + len(buried)
