"""Partitioned data sets, in this process and on a real cluster of two worker processes."""

import os
import signal
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from drip_tf import distributed, load
from drip_tf.io.tables import read_table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]


@pytest.fixture(scope="module")
def cluster():
    dask = pytest.importorskip("dask.distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        dask.LocalCluster(**options) as cluster,
        dask.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def partition(frame, suffix):
    """Twelve files of uneven length, one of them empty, whose names sort wrongly as text."""
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    edges = [0, 1, 1, *np.linspace(30, len(frame), 10, dtype=int)]
    for index in range(12):
        part = frame[edges[index] : edges[index + 1]]
        (part.to_csv if suffix == "csv" else part.to_parquet)(
            f"parts/women.{index}.{suffix}", index=False
        )


def joined(folder):
    frames = [
        pd.read_csv(path, dtype={"zip": str}, keep_default_na=False, na_values="")
        if path.suffix == ".csv"
        else pd.read_parquet(path)
        for path in sorted(Path(folder).iterdir())
    ]
    return pd.concat(frames, ignore_index=True)


def assert_same_rows(folder, release):
    ours = joined(folder)
    single = read_table(release).frame
    assert list(ours) == list(single)
    for name in ("job", "height", "income", "zip", "sex"):
        assert ours[name].tolist() == single[name].tolist()


def test_a_data_set_gives_the_rows_of_the_single_file_under_neutral_names(
    drip, model, people, release
):
    partition(people, "csv")
    assert (
        drip("apply", model, "parts", "-o", "out", "--seed", 1).out == "Wrote 240 records to out\n"
    )
    assert sorted(path.name for path in Path("out").iterdir()) == [
        f"part-{index:05}.csv" for index in range(11)
    ]
    assert_same_rows("out", release)


def test_folder_names_are_columns_unless_they_would_give_raw_values_away(drip, model, people):
    people.to_parquet("by_rate", partition_cols=["rate"])
    assert drip("apply", model, "by_rate", "-o", "out").status == 0
    assert joined("out")["rate"].value_counts().to_dict() == people["rate"].value_counts().to_dict()
    people.to_parquet("by_sex", partition_cols=["sex"])
    assert 'partitioned by "sex"' in drip("apply", model, "by_sex", "-o", "refused").err


def test_a_cluster_gives_the_seeded_result_of_one_process(drip, model, people, release, cluster):
    partition(people.assign(ssn="000"), "parquet")
    result = drip(
        "apply", model, "parts", "-o", "out", "--seed", 1, "--scheduler", cluster.scheduler.address
    )
    assert result.status == 0 and "ssn" in result.err
    assert_same_rows("out", release)


def test_a_fault_on_a_worker_is_one_line_and_leaves_no_release(drip, model, people, cluster):
    partition(people, "csv")
    people[:5].assign(height="tall").to_csv("parts/women.7.csv", index=False)
    result = drip("apply", model, "parts", "-o", "out", "--scheduler", cluster.scheduler.address)
    assert result.status == 2 and 'women.7.csv has "tall"' in result.err
    assert [path.name for path in Path().iterdir()] == ["parts"]


def test_transform_takes_a_dask_frame(model, data, cluster):
    import dask.dataframe as dd

    sanitizer = load(model)
    frame = read_table(data).frame
    lazy = dd.from_pandas(frame, npartitions=5)
    with cluster.as_current():
        seeded = sanitizer.transform(lazy, seed=1, offset=7)
        unseeded = sanitizer.transform(lazy)
        expected = sanitizer.transform(frame, seed=1, offset=7)
        pd.testing.assert_frame_equal(seeded.compute(), expected, check_dtype=False)
        assert seeded.dtypes.equals(seeded.compute().dtypes)
        assert seeded.partitions[4].compute()["income"].equals(expected["income"][192:])
        assert unseeded.compute().equals(unseeded.compute())


def test_a_worker_killed_in_mid_write_changes_nothing(
    drip, model, people, release, cluster, tmp_path
):
    def die_once_at_the_sixth_file(marker):
        from drip_tf.io.tables.writing import TableWriter

        write = TableWriter.write

        def write_then_die(self, batch):
            write(self, batch)
            if self._path.name.startswith("part-00005") and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        TableWriter.write = write_then_die

    partition(people, "csv")
    cluster.run(die_once_at_the_sixth_file, tmp_path / "died")
    result = drip(
        "apply", model, "parts", "-o", "out", "--seed", 1, "--scheduler", cluster.scheduler.address
    )
    assert result.status == 0 and Path("died").exists()
    assert len(list(Path("out").iterdir())) == 11
    assert_same_rows("out", release)


def test_a_scheduler_that_does_not_answer_is_one_line(drip, model, people, monkeypatch):
    pytest.importorskip("dask.distributed")
    monkeypatch.setattr(distributed, "_SECONDS_TO_CONNECT", 0.3)
    partition(people, "csv")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = drip(
            "apply",
            model,
            "parts",
            "-o",
            "out",
            "--scheduler",
            f"tcp://127.0.0.1:{silent.getsockname()[1]}",
        )
    assert result.status == 2 and "no Dask scheduler answers" in result.err
