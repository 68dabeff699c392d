"""`drip audit --changes`: the file of the records whose decision the release flips."""

from pathlib import Path

import numpy as np
import pandas as pd

from drip_tf.data.notation.cells import defuse, strings
from drip_tf.data.service import Service
from drip_tf.errors import DripError
from drip_tf.io.atomic import write_text


def check_decides(service: Service) -> None:
    if not service.rule.decisions:
        raise DripError(
            "--changes lists decisions, and the legacy model gives numbers. "
            "Give the --threshold from which it says yes."
        )


def numbered(flips: pd.DataFrame, raw_rows: np.ndarray, release_rows: np.ndarray) -> pd.DataFrame:
    """`DecisionRule.flips` after each record's places in both files, from 1 as in a map."""
    places = {"raw_row": raw_rows[flips.index] + 1, "release_row": release_rows[flips.index] + 1}
    return pd.DataFrame(places, flips.index).join(flips)


def write_changes(path: Path, flips: pd.DataFrame) -> None:
    """For its owner alone, since it ties released records to raw ones."""
    texts = flips.select_dtypes(exclude="number").astype("str").fillna("")
    safe = {name: defuse(strings(cells)).to_pylist() for name, cells in texts.items()}
    write_text(path, flips.assign(**safe).to_csv(index=False, lineterminator="\n"), private=True)
