import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from drip_tf import DripError
from drip_tf.data.vectors import check_vectors
from drip_tf.io.vectors import base, open_vectors, vector_writer
from drip_tf.io.vectors.parquet import holds_vectors

VECTORS = np.arange(12, dtype=np.float16).reshape(4, 3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vectors.npz"


def read_vectors(path, labels=()):
    file = open_vectors(path)
    return file.read(), file.labels(labels)


def with_header(path, shape, dtype="<f4"):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("embedding.npy", header.getvalue() + bytes(48))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("stored", [VECTORS, np.asfortranarray(VECTORS), VECTORS.astype(">f2")])
def test_vectors_and_the_named_labels_are_read(path, save, stored):
    save(
        path,
        Embedding=stored,
        Gender=np.array([b"f", b"m", b"f", b"m"]),
        identity=np.arange(4)[:, None],
        age=[1],
    )
    vectors, labels = read_vectors(path, labels=["gender", "identity"])
    assert vectors.dtype == np.float16 and (vectors == VECTORS).all()
    assert {name: values.tolist() for name, values in labels.items()} == {
        "gender": list("fmfm"),
        "identity": [0, 1, 2, 3],
    }
    assert open_vectors(path).names == ["Gender", "identity", "age"]


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".parquet"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
@pytest.mark.parametrize("rows", [0, 4])
def test_a_release_goes_block_by_block_and_holds_the_vectors_alone(
    path, suffix, dtype, rows, monkeypatch
):
    monkeypatch.setattr(base, "_BLOCK_VALUES", 9)
    vectors = VECTORS[:rows].astype(dtype)
    np.savez(path, embedding=vectors, gender=np.arange(rows))
    source = open_vectors(path)
    output = path.with_name(f"out{suffix}")
    with vector_writer(output, source, {}) as write:
        for block in source.blocks():
            assert len(block) <= 3
            write(block)
    release = open_vectors(output)
    assert release.names == []
    np.testing.assert_array_equal(release.read(), vectors, strict=True)
    if suffix != ".parquet":
        stored = np.load(output)
        np.testing.assert_array_equal(stored if suffix == ".npy" else stored["embedding"], vectors)


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda values: pa.list_(values, 3)])
def test_parquet_keeps_the_name_and_the_type_of_its_lists(tmp_path, kind):
    cells = pa.array(VECTORS.tolist(), kind(pa.float32()))
    people = [2**60 + 1, None, 3, 4]
    pq.write_table(pa.table({"id": people, "vector": cells}), raw := tmp_path / "raw.parquet")
    source = open_vectors(raw)
    assert holds_vectors(raw) and source.labels(["ID"])["ID"].tolist() == people
    with vector_writer(tmp_path / "out.parquet", source, {"id": list("abcd")}) as write:
        write(source.read()[:1])
        write(source.read()[1:])
    assert pq.read_table(tmp_path / "out.parquet") == pa.table(
        {"vector": cells, "id": list("abcd")}
    )


@pytest.mark.parametrize(
    ("last", "message"), [(None, "row 2 .* 0 values"), ([1.0], "row 2"), ([1.0, None], "NaN")]
)
def test_a_missing_or_short_list_is_refused_by_its_row(tmp_path, last, message):
    pq.write_table(pa.table({"embedding": [[1.0, 2], [3, 4], last]}), tmp_path / "raw.parquet")
    with pytest.raises(DripError, match=message):
        read_vectors(tmp_path / "raw.parquet")


def test_lists_that_are_no_embeddings_leave_a_table_a_table(tmp_path):
    table = pa.table({"tags": [[1], [2, 3, 4, 5, 6]], "place": [[1.0, 2], [3, 4]], "age": [1, 2]})
    pq.write_table(table, tmp_path / "raw.parquet")
    assert not holds_vectors(tmp_path / "raw.parquet")


def test_a_failed_write_leaves_the_earlier_release(path):
    np.savez(path, embedding=VECTORS)
    with (
        pytest.raises(DripError, match="No space"),
        vector_writer(path, open_vectors(path), {}) as write,
    ):
        write(2 * VECTORS[:2])
        raise OSError(28, "No space left on device")
    assert (read_vectors(path)[0] == VECTORS).all() and list(path.parent.iterdir()) == [path]


def test_pickled_arrays_are_never_unpickled(path, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(path, embedding=VECTORS, gender=np.array([Touch()] * 4))
    assert len(read_vectors(path)[0]) == 4
    with pytest.raises(DripError, match="Python objects"):
        read_vectors(path, labels=["gender"])
    assert not (tmp_path / "ran").exists()


def test_a_header_is_judged_before_memory_is_taken(path, monkeypatch):
    with_header(path, (10**9, 512))
    with pytest.raises(DripError, match="cut short"):
        read_vectors(path)
    with_header(path, (4, 3))
    monkeypatch.setattr(base, "MAX_ARRAY_BYTES", 47)
    with pytest.raises(DripError, match="Split the file"):
        read_vectors(path)


def test_damaged_foreign_and_missing_files_are_named(path):
    with pytest.raises(DripError, match="cannot read"):
        read_vectors(path)
    np.savez(path, embedding=VECTORS)
    for content in (path.read_bytes()[:-30], b"a,b\n1,2\n", b""):
        path.write_bytes(content)
        with pytest.raises(DripError, match=r"not an \.npz"):
            read_vectors(path)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arr_0": VECTORS}, 'no array "embedding", only: arr_0'),
        ({"embedding": VECTORS, "gendr": np.arange(4)}, 'Did you mean "gendr"'),
        ({"embedding": VECTORS, "gender": np.arange(3)}, "each of 4 vectors"),
    ],
)
def test_missing_and_misshapen_arrays_are_named(path, arrays, message):
    np.savez(path, **arrays)
    with pytest.raises(DripError, match=message):
        read_vectors(path, labels=["gender"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[0, 1], [np.nan, 1], [-np.inf, 0]], r"2 of 3 rows \(counting from 0: 1, 2\)"),
        ([1.0, 2.0], "reshape"),
        ([["a", "b"]], "real numbers"),
        ([[1j, 2]], "real numbers"),
        ([[1, 2], [3]], "rows of one length"),
        (np.zeros((1, 5001)), "1 to 5,000"),
    ],
)
def test_what_is_not_vectors_is_refused(values, message):
    with pytest.raises(DripError, match=message):
        check_vectors(values)
