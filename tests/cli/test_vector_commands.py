import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from closed.standin import standin_vectors

from drip_tf import load

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def vectors(drip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    np.savez(folder / "faces.npz", **standin_vectors(60, dimensions=8))
    result = drip(
        "fit",
        folder / "faces.npz",
        "--private",
        "Gender",
        "--groups",
        "identity",
        "--rank",
        4,
        "-o",
        folder / "v.drip",
    )
    assert result.status == 0, result.err
    return folder / "v.drip", folder / "faces.npz"


def test_vectors_are_released_without_their_labels_and_audited_through_the_map(drip, vectors):
    model, data = vectors
    assert (
        "without identity, gender"
        in drip("apply", model, data, "-o", "out.npz", "--shuffle", "--map", "map.csv").err
    )
    origins = pd.read_csv("map.csv")["raw_row"] - 1
    with np.load("out.npz") as release, np.load(data) as raw:
        assert list(release) == ["embedding"]
        np.testing.assert_array_equal(
            release["embedding"], load(model).transform(raw["embedding"])[origins]
        )
    roles = ["--private", "gender", "--groups", "identity"]
    assert (
        drip("audit", data, "out.npz", *roles, "--map", "map.csv", "--json", "report.json").status
        == 0
    )
    report = json.loads(Path("report.json").read_text())
    assert report["kind"] == "vector" and not any(
        "unrelated" in warning for warning in report["warnings"]
    )
    assert "vectors of 8 dimensions" in drip("inspect", model).out


def test_options_and_data_of_another_kind_are_refused(drip, vectors, data):
    model, faces = vectors
    assert (
        "--lambda1 cannot be used"
        in drip("fit", faces, "--private", "gender", "--lambda1", 0, "-o", "m.drip").err
    )
    assert "is a table" in drip("apply", model, data, "-o", "out.csv").err
    assert "is a table" in drip("audit", faces, data, "--private", "gender").err
