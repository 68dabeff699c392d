"""A Dask release keeps its partitions and its index, so neither may follow the secret."""

from pathlib import Path

import pandas as pd
import pytest

from drip_tf import DripError, load

dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

STORED = Path(__file__).with_name("stored") / "v1"


@pytest.fixture(scope="module")
def model():
    """It hides `sex`, keeps `region`, and sanitizes the rest."""
    return load(STORED / "table.drip")


@pytest.fixture(scope="module")
def rows():
    frame = pd.read_csv(STORED / "table-rows.csv", parse_dates=["since"])
    return frame.assign(sex=["female", "male"] * 20)


@pytest.fixture(scope="module")
def folder(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("partitioned")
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
DEALT_BY_THE_SECRET = {
    "divisions": lambda lazy: lazy.set_index("sex"),
    "a former index": lambda lazy: lazy.set_index("sex").reset_index(drop=True),
    "shuffled": lambda lazy: lazy.shuffle("sex").drop(columns="sex"),
    "sorted": lambda lazy: lazy.sort_values("sex").drop(columns="sex"),
}


@pytest.mark.parametrize("how", READ_BY_A_HIDDEN_COLUMN)
def test_files_partitioned_by_a_hidden_column_are_refused(model, folder, how):
    lazy = READ_BY_A_HIDDEN_COLUMN[how](folder)
    with pytest.raises(DripError, match=r'(partitioned by|index .* is) "(sex|Sex|job)"'):
        model.transform(lazy)


@pytest.mark.parametrize("how", DEALT_BY_THE_SECRET)
def test_a_frame_dealt_out_by_the_secret_is_refused(model, rows, how):
    lazy = DEALT_BY_THE_SECRET[how](dd.from_pandas(rows, npartitions=2))
    with pytest.raises(DripError, match=r'(partitioned by|index .* is) "sex"'):
        model.transform(lazy)


def test_partitions_that_give_nothing_away_are_released(model, rows, folder):
    by_kept_column = dd.read_parquet(folder / "region")
    assert len(model.transform(by_kept_column).compute()) == 40
    women_alone = dd.read_parquet(folder / "sex" / "sex=female")
    assert len(model.transform(women_alone).compute()) == 20
    single_rows = dd.from_pandas(rows[:4], npartitions=4)
    assert len(model.transform(single_rows).compute()) == 4
