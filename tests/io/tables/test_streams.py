import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import kstest

from drip_tf import DripError, DripWarning
from drip_tf.io.tables import read_table, reading, shuffling
from drip_tf.io.tables.reading import TableStream


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "held_bytes"), [(1, 0), (3, 0), (3, 10**6)])
def test_the_last_row_decides_the_types_of_the_first_chunk(
    threads, held_bytes, save, small_blocks, monkeypatch
):
    monkeypatch.setattr(reading, "thread_count", lambda: threads)
    monkeypatch.setattr(reading, "_HELD_BYTES", held_bytes)
    path = save("n;code;day;late\n" + "1.234;7;01/02/2024;\n" * 200 + "0,5;007;01/31/2024;true\n")
    stream = TableStream(path, alone=True)
    chunks = list(stream.map(lambda chunk: chunk))
    assert len(chunks) > 10 and stream.rows == 201
    assert chunks[0].frame.iloc[0, :3].tolist() == [1234.0, "7", pd.Timestamp(2024, 1, 2)]
    assert len({tuple(chunk.frame.dtypes) for chunk in chunks}) == 1
    joined = pd.concat(chunk.frame for chunk in chunks)
    pd.testing.assert_frame_equal(joined, read_table(path).frame)


def test_a_file_that_grows_between_the_passes_is_refused(save):
    stream = TableStream(save("a\n1\n"))
    save("a\n1\n2\n")
    with pytest.raises(DripError, match="changed while"):
        list(stream.map(lambda chunk: chunk))


def test_a_sample_is_uniform_announced_and_independent_of_chunks(save, monkeypatch):
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 1000)
    path = save("row\n" + "".join(f"{row}\n" for row in range(20_000)))
    with pytest.warns(DripWarning, match="20,000 rows, so a uniform sample of 1,000"):
        whole = read_table(path, sample=True)
        monkeypatch.setattr("drip_tf.io.tables.formats.delimited.BLOCK_BYTES", 4096)
        chunked = read_table(path, sample=True)
    assert whole.frame["row"].tolist() == sorted(set(whole.positions))
    assert chunked.frame.equals(whole.frame)
    assert kstest(whole.positions / 20_000, "uniform").pvalue > 0.01
    assert read_table(path, positions=whole.positions).frame.equals(whole.frame)


def test_rows_are_reordered_through_several_buckets_and_the_map_undoes_it(tmp_path, monkeypatch):
    monkeypatch.setattr(shuffling, "_BUCKET_BYTES", 1000)
    places = shuffling.draw_order(1000, seed=1)
    batches = pa.table({"row": np.arange(1000)}).to_batches(250)
    shuffled = list(shuffling.reorder(batches, places, tmp_path))
    rows = np.concatenate([batch["row"] for batch in shuffled])
    assert len(shuffled) > 10 and not list(tmp_path.iterdir())
    pairs = {"release_row": places + 1, "raw_row": range(1, len(places) + 1)}
    pd.DataFrame(pairs).sort_values("release_row").to_csv(tmp_path / "map.csv", index=False)
    assert pd.read_csv(tmp_path / "map.csv")["raw_row"].tolist() == (rows + 1).tolist()
    assert rows[shuffling.read_map(tmp_path / "map.csv", 1000)].tolist() == list(range(1000))


def test_a_map_that_a_spreadsheet_saved_again_is_read(save):
    path = save("Raw_row;Release_row;\r\n3;1;\r\n1;2;\r\n2;3;\r\n;;\r\n")
    assert shuffling.read_map(path, 3).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    "text", ["release_row,raw_row\n1,1\n2,1\n", "release_row,raw_row\n1,1\n", "a,b\n1,2\n", ""]
)
def test_a_wrong_map_is_refused(text, save):
    with pytest.raises(DripError, match="map"):
        shuffling.read_map(save(text), 2)
