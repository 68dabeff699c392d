"""A Dask release keeps its partitions and its index, so neither may follow the secret."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from drip_tf import DripError, load

dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

STORED = Path(__file__).with_name("stored") / "v1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It hides `sex`, keeps `region`, and sanitizes the rest. Its key is written beside a copy."""
    return load(shutil.copy(STORED / "table.drip", tmp_path_factory.mktemp("model")))


@pytest.fixture(scope="module")
def rows():
    frame = pd.read_csv(STORED / "table-rows.csv", parse_dates=["since"])
    return frame.assign(sex=["female", "male"] * 20)


@pytest.fixture(scope="module")
def folder(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("partitioned")
    rows.to_parquet(folder / "plain.parquet")
    for key in ("sex", "job", "region"):
        rows.to_parquet(folder / key, partition_cols=[key])
    for sex, part in rows.groupby("sex"):
        (folder / "text" / f"Sex={sex}").mkdir(parents=True)
        part.drop(columns="sex").to_csv(folder / "text" / f"Sex={sex}" / "0.csv", index=False)
    return folder


READ_BY_A_HIDDEN_COLUMN = {
    "a column": lambda folder: dd.read_parquet(folder / "sex"),
    "dropped": lambda folder: dd.read_parquet(folder / "sex").drop(columns="sex"),
    "by Arrow": lambda folder: dd.read_parquet(str(folder / "sex"), filesystem="arrow"),
    "the index": lambda folder: dd.read_parquet(folder / "sex", index="sex"),
    "persisted": lambda folder: dd.read_parquet(folder / "sex").persist(),
    "text files": lambda folder: dd.read_csv(folder / "text" / "*" / "*.csv"),
    "sanitized": lambda folder: dd.read_parquet(folder / "job"),
}
SEXES = pd.DataFrame({"sex": ["female", "male"], "weight": [1, 2]})
REGIONS = pd.DataFrame({"region": ["north", "south"], "weight": [1, 2]})
DEALT_BY_THE_SECRET = {
    "divisions": lambda lazy: lazy.set_index("sex"),
    "a former index": lambda lazy: lazy.set_index("sex").reset_index(drop=True),
    "an assigned index": lambda lazy: lazy.assign(male=lazy["sex"] == "male").set_index("male"),
    "shuffled": lambda lazy: lazy.shuffle("sex"),
    "renamed": lambda lazy: lazy.rename(columns={"sex": "s"}).shuffle("s").drop(columns="s"),
    "sorted": lambda lazy: lazy.sort_values("sex"),
    "merged": lambda lazy: lazy.merge(dd.from_pandas(SEXES, npartitions=2), on="sex"),
    "merged on shared names": lambda lazy: lazy.merge(SEXES),
    "grouped": lambda lazy: lazy.groupby("sex", group_keys=False).apply(
        lambda group: group, meta=lazy._meta.drop(columns="sex")
    ),
    "filtered": lambda lazy: dd.concat([lazy[lazy["sex"] == sex] for sex in SEXES["sex"]]),
    "queried": lambda lazy: lazy.query("sex == 'male'"),
    "by a function": lambda lazy: lazy.map_partitions(lambda part: part[part["sex"] == "male"]),
}
HARMLESS_STEPS = {
    "repartitioned": lambda lazy: lazy.repartition(npartitions=3),
    "converted": lambda lazy: lazy.assign(since=dd.to_datetime(lazy["since"])),
    "filtered by a kept column": lambda lazy: lazy[lazy["region"] != "nowhere"],
    "merged on a kept column": lambda lazy: lazy.merge(REGIONS, on="region", how="left"),
    "joined end to end": lambda lazy: dd.concat([lazy.partitions[0], lazy.partitions[1]]),
    "persisted": lambda lazy: lazy.persist(),
}


@pytest.mark.parametrize("how", READ_BY_A_HIDDEN_COLUMN)
def test_files_partitioned_by_a_hidden_column_are_refused(model, folder, how):
    lazy = READ_BY_A_HIDDEN_COLUMN[how](folder)
    with pytest.raises(DripError, match=r'(partitioned by|index .* is) "(sex|Sex|job)"'):
        model.transform(lazy)


@pytest.mark.parametrize("source", ["memory", "parquet"])
@pytest.mark.parametrize("how", DEALT_BY_THE_SECRET)
def test_a_frame_dealt_out_by_the_secret_is_refused(model, rows, folder, how, source):
    if source == "memory":
        lazy = dd.from_pandas(rows, npartitions=2)
    else:
        lazy = dd.read_parquet(folder / "plain.parquet")
    dealt = DEALT_BY_THE_SECRET[how](lazy).drop(columns="sex", errors="ignore")
    # A function may read any column, and the first that is hidden is named.
    name = r"\w+" if how in ("grouped", "queried", "by a function") else "sex"
    with pytest.raises(DripError, match=rf'(ordered by|index .* is) "{name}"'):
        model.transform(dealt)


def test_a_readers_own_filter_or_index_counts_as_a_step(model, folder):
    path = folder / "plain.parquet"
    filtered = dd.read_parquet(path, filters=[("sex", "==", "male")]).drop(columns="sex")
    indexed = dd.read_parquet(path, index="sex").reset_index(drop=True)
    for lazy in (filtered, indexed):
        with pytest.raises(DripError, match='ordered by "sex"'):
            model.transform(lazy)


@pytest.mark.parametrize("how", HARMLESS_STEPS)
def test_steps_that_only_carry_a_hidden_column_along_are_allowed(model, rows, how):
    lazy = HARMLESS_STEPS[how](dd.from_pandas(rows, npartitions=2))
    assert len(model.transform(lazy).compute()) == 40


def test_partitions_that_give_nothing_away_are_released(model, rows, folder):
    by_kept_column = dd.read_parquet(folder / "region")
    assert len(model.transform(by_kept_column).compute()) == 40
    women_alone = dd.read_parquet(folder / "sex" / "sex=female")
    assert len(model.transform(women_alone).compute()) == 20
    single_rows = dd.from_pandas(rows[:4], npartitions=4)
    assert len(model.transform(single_rows).compute()) == 4
