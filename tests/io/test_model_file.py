import io
import json
import pickle
import zipfile

import numpy as np
import pytest

from drip_tf import DripError, load
from drip_tf.io import model_file
from drip_tf.io.model_file import FORMAT_VERSION, read_model, write_model


def archive(path, manifest=None, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        manifest = {"format_version": 1} if manifest is None else manifest
        file.writestr("manifest.json", json.dumps(manifest))
        for name, content in members.items():
            file.writestr(f"weights/{name}.npy", content)
    return path


def test_a_model_comes_back_as_written_and_any_truncation_is_refused(tmp_path):
    path = tmp_path / "model.drip"
    write_model(path, {"kind": "table"}, {"a/b": np.arange(6.0).reshape(2, 3)})
    manifest, arrays = read_model(path)
    assert manifest == {"format_version": FORMAT_VERSION, "kind": "table"}
    assert arrays["a/b"].tolist() == [[0, 1, 2], [3, 4, 5]]
    whole = path.read_bytes()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(DripError, match="cut short or damaged"):
            load(path)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format_version": 99}, "format version 99.*Upgrade"),
        ({"name": "another tool's"}, "not a DRIP model"),
        ([], "not a DRIP model"),
        ({"format_version": 1, "kind": "os"}, "not a DRIP model"),
        ({"format_version": 1, "kind": "table"}, "not a DRIP model"),
    ],
)
def test_a_newer_or_foreign_file_gets_a_clear_error(tmp_path, manifest, message):
    with pytest.raises(DripError, match=message):
        load(archive(tmp_path / "model.drip", manifest))


def test_no_path_and_a_loop_of_links_get_a_message(tmp_path):
    with pytest.raises(DripError, match="not None"):
        read_model(None)
    (tmp_path / "loop.drip").symlink_to(tmp_path / "loop.drip")
    with pytest.raises(DripError, match="symbolic links"):
        load(tmp_path / "loop.drip")


def test_loading_runs_no_code(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    buffer = io.BytesIO()
    np.save(buffer, np.array([MakesAFile()]), allow_pickle=True)
    for content in (buffer.getvalue(), pickle.dumps(MakesAFile())):
        with pytest.raises(DripError):
            read_model(archive(tmp_path / "model.drip", a=content))
    assert not (tmp_path / "ran").exists()


def test_sizes_are_checked_before_anything_is_unpacked(tmp_path, monkeypatch):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    with pytest.raises(DripError, match="damaged"):
        read_model(archive(tmp_path / "claims.drip", a=header.getvalue()))
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(DripError, match=r"unpacks to more than a model may \(1 MB"):
        read_model(archive(tmp_path / "large.drip", a=bytes(2**21)))
