"""From file to file: two inputs with the same levels, in any spelling, give the same bytes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drip_tf import load

STORED = Path(__file__).parents[1] / "stored"
AMOUNTS = ["height", "net", "tax", "total", "rate", "pay", "since_call"]
MODELS = [
    f"{version}/types-{core}" for version in ("v2", "v3") for core in ("chain", "game", "provable")
]
WORDS = [str, str.upper, str.title, " {}".format, "{}  ".format]
NUMBERS = ["{}".format, "{:.4f}".format, "{:,.2f}".format, " {}".format]
FLAGS = [("False", "True"), ("no", "yes"), ("FALSE", "TRUE")]


def moved_within_levels(model, rows, generator):
    """Other amounts, wherever those have the same level."""
    rows = rows.copy()
    for name in AMOUNTS:
        column = model.columns_[name]
        other = (rows[name] * generator.uniform(0.97, 1.03, len(rows))).astype(float)
        other = other.round(column.bins.decimals)
        before, after = (column.level(column.type.read(cells)) for cells in (rows[name], other))
        rows[name] = rows[name].astype(float).round(2).mask(before == after, other)
    return rows


def respelled(rows, generator, *, words_alone):
    """Each cell in a spelling of its own."""

    def each(cells, spellings):
        picks = generator.integers(len(spellings), size=len(cells))
        pairs = zip(picks, cells, strict=True)
        return [None if pd.isna(cell) else spellings[pick](cell) for pick, cell in pairs]

    columns = {name: each(rows[name], WORDS) for name in ("job", "band", "grade")}
    if words_alone:
        return rows.assign(**columns)
    columns |= {name: each(rows[name], NUMBERS) for name in AMOUNTS}
    words = FLAGS[generator.integers(len(FLAGS))]
    return rows.assign(**columns, owner=[words[flag] for flag in rows["owner"]])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("seed", "noise"), [(0, []), (1, ["--seed", 5])], ids=["key", "seed"])
def test_the_same_levels_give_the_same_bytes(drip, name, seed, noise):
    for file in STORED.glob(f"{name}.drip*"):
        shutil.copy(file, ".")
    model = f"{Path(name).name}.drip"
    generator = np.random.default_rng(seed)
    rows = pd.read_parquet(STORED / "v3" / "types-rows.parquet")
    rows["tag"] = rows["tag"].map(bytes.hex)
    rows[AMOUNTS] = rows[AMOUNTS].astype(float)
    rows.to_csv("first.csv", index=False)
    # The game of format 2 was trained on each number's exact rank, and still reads it.
    other = rows if name == "v2/types-game" else moved_within_levels(load(model), rows, generator)
    assert name == "v2/types-game" or (other["net"] != rows["net"]).mean() > 0.5
    # Format 2 holds no notation of numbers and flags, so there a whole column's counts as dialect.
    second = respelled(other, generator, words_alone=name.startswith("v2"))
    second.to_csv("second.csv", index=False)

    for source in ("first", "second"):
        result = drip("apply", model, f"{source}.csv", "-o", f"{source}-out.csv", *noise)
        assert result.status == 0, result.err
    assert Path("first-out.csv").read_text() == Path("second-out.csv").read_text()


def test_one_cell_s_currency_sign_does_not_become_the_column_s(drip):
    for file in STORED.glob("v3/types-chain.drip*"):
        shutil.copy(file, ".")
    rows = pd.read_parquet(STORED / "v3" / "types-rows.parquet")
    rows["tag"] = rows["tag"].map(bytes.hex)
    rows["net"] = rows["net"].astype(float).astype(str)
    rows.to_csv("plain.csv", index=False)
    rows.loc[0, "net"] = "$" + rows.loc[0, "net"]
    rows.to_csv("stray.csv", index=False)

    for source in ("plain", "stray"):
        result = drip("apply", "types-chain.drip", f"{source}.csv", "-o", f"{source}-out.csv")
        assert result.status == 0, result.err
    assert Path("stray-out.csv").read_text() == Path("plain-out.csv").read_text()
