"""The rows of Table III: their names, their settings, and what each costs."""

from functools import cache
from typing import NamedTuple

from credit.folds import Case, Method

QUICK_STEPS = 200
PRINTED_STEPS = 6000
VFAE_STEPS = 4000
ABLATION = "drip-max-central"  # the row that only --ablation runs


class Row(NamedTuple):
    name: str
    seconds: float  # for one fold, on the reference machine


ROWS = {
    "raw": Row("Raw rows", 4),
    "guess": Row("Guessing", 0),
    "drip-max-1": Row("DRIP-Max as printed, λ1 = 1", 9),
    "drip-max-2": Row("DRIP-Max as printed, λ1 = 2", 7),
    "drip-max-4": Row("DRIP-Max as printed, λ1 = 4", 7),
    "drip-max-legacy": Row("DRIP-Max, legacy terms", 7),
    ABLATION: Row("DRIP-Max, legacy terms, one curator", 6),
    "vfae": Row("VFAE", 7),
    "dca": Row("DCA", 2),
    "dpca": Row("DPCA", 2),
    "drip-tuned": Row("TableSanitizer (not the paper's)", 22),
}
NAMES = {key: row.name for key, row in ROWS.items()}
_ONLY_IN_CASE = {"drip-max-4": 1, "dca": 1, "drip-max-2": 2, "dpca": 2}


def rows_of(case: Case) -> list[str]:
    return [row for row in ROWS if _ONLY_IN_CASE.get(row, case.number) == case.number]


@cache  # so that a process traces each game once
def methods_of(case: Case, quick: bool) -> dict[str, Method]:
    """The method of each row but guessing. A case has its own, since a method keeps its game."""
    from credit import methods  # loads TensorFlow, which --help and a wrong argument do without

    def steps(count: int) -> int:
        return QUICK_STEPS if quick else count

    printed = methods.printed_trainer(steps=steps(PRINTED_STEPS))
    legacy = methods.legacy_trainer(steps=steps(methods.LEGACY_STEPS))
    central = methods.legacy_trainer(steps=steps(methods.LEGACY_STEPS), curators=None)
    smoke_options = {"lambda1": 8, "steps": 2} if quick else {}
    return {
        "raw": methods.raw,
        **{f"drip-max-{lambda1}": methods.drip(printed, lambda1) for lambda1 in (1, 2, 4)},
        "drip-max-legacy": methods.SearchedDrip(legacy),
        ABLATION: methods.SearchedDrip(central),
        "vfae": methods.vfae(steps=steps(VFAE_STEPS)),
        "dca": methods.compressive,
        "dpca": methods.compressive,
        "drip-tuned": methods.table_sanitizer(**smoke_options),
    }
