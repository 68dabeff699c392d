"""`drip apply --groups --key-file`."""

from pathlib import Path

import pandas as pd
import pytest

KEY = "4f9c1e7ab2d8603557aa90c4e1f2b3d6"


@pytest.fixture(autouse=True)
def key_file(in_empty_folder):
    Path("release.key").write_text(KEY)


def test_two_months_in_any_order_give_each_person_one_release(drip, model, data):
    lines = data.read_text("utf-8").splitlines(keepends=True)
    Path("later.csv").write_text("".join([lines[0], *reversed(lines[1:])]), "utf-8")
    keyed = ["--groups", "name", "--key-file", "release.key"]
    first = drip("apply", model, data, "-o", "first.csv", *keyed)
    second = drip("apply", model, "later.csv", "-o", "second.csv", *keyed)
    assert (first.status, second.status) == (0, 0)
    assert KEY not in first.out + first.err
    reordered = pd.read_csv("second.csv")[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(reordered, pd.read_csv("first.csv"))
    assert "name" not in reordered


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--groups", "name"], "--key-file"),
        (["--key-file", "release.key"], "--groups"),
        (["--groups", "name", "--key-file", KEY], "cannot read the key file"),
        (["--groups", "name", "--key-file", "short.key"], "too short"),
        (["--groups", "name", "--key-file", "release.key", "--seed", 1], "one of the two"),
    ],
)
def test_a_key_that_cannot_work_writes_nothing(drip, model, data, options, message):
    Path("short.key").write_text(KEY[:8])
    result = drip("apply", model, data, "-o", "out.csv", *options)
    assert result.status == 2
    assert message in result.err
    assert KEY[:8] not in result.err
    assert not Path("out.csv").exists()
