import io
import zipfile

import numpy as np
import pytest

from drip_tf import DripError
from drip_tf.data.vectors import check_vectors
from drip_tf.io.vectors import label_names, read_vectors, write_vectors

VECTORS = np.arange(12, dtype=np.float16).reshape(4, 3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vectors.npz"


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
    assert label_names(path) == ["Gender", "identity", "age"]


def test_a_release_holds_the_vectors_alone_under_the_exact_name(tmp_path):
    write_vectors(tmp_path / "release", VECTORS)
    assert [file.name for file in tmp_path.iterdir()] == ["release"]
    with np.load(tmp_path / "release") as stored:
        assert list(stored) == ["embedding"]
        assert stored["embedding"].dtype == np.float16 and (stored["embedding"] == VECTORS).all()


def test_a_failed_write_leaves_the_earlier_release(path, monkeypatch):
    write_vectors(path, VECTORS)

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(DripError, match="No space"):
        write_vectors(path, 2 * VECTORS)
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


@pytest.mark.parametrize(
    ("shape", "message"), [((10**9, 512), "more than 4 GB"), ((10**6, 128), "cut short")]
)
def test_a_header_is_judged_before_memory_is_taken(path, shape, message):
    with_header(path, shape)
    with pytest.raises(DripError, match=message):
        read_vectors(path)


def test_a_bare_array_is_refused_by_name_with_the_way_to_convert_it(tmp_path):
    np.save(tmp_path / "vectors.npy", VECTORS)
    with pytest.raises(DripError, match=r"NumPy \.npy array.*numpy\.savez"):
        read_vectors(tmp_path / "vectors.npy")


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
