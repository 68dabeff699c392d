"""One record has one release: the key beside a model, another one, and pseudonyms."""

import shutil
import sys
import zipfile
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


def copied(model, *, with_key):
    shutil.copy(model, "model.drip")
    if with_key:
        shutil.copy(f"{model}.key", "model.drip.key")
    return "model.drip"


def test_the_key_is_its_owners_and_is_not_in_the_model(fitted):
    path, _ = fitted
    key = Path(f"{path}.key")
    assert sys.platform == "win32" or key.stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(path) as archive:
        assert key.read_bytes() not in b"".join(map(archive.read, archive.namelist()))


def test_a_missing_or_wrong_key_is_refused_and_never_replaced(drip, model, data):
    missing = drip("apply", copied(model, with_key=False), data, "-o", "out.csv")
    assert missing.status == 2
    assert "model.drip.key is missing" in missing.err
    assert not Path("model.drip.key").exists()
    Path("model.drip.key").write_text(KEY)
    wrong = drip("apply", "model.drip", data, "-o", "out.csv")
    assert wrong.status == 2
    assert "is not this model's key" in wrong.err
    assert not Path("out.csv").exists()


def test_no_output_takes_the_place_of_a_key(drip, model, data):
    key = Path(f"{copied(model, with_key=True)}.key")
    secret = key.read_bytes()
    for command in (
        ["audit", data, data, "--private", "sex", "--json", key],
        ["fit", data, "--private", "sex", "-o", key],
        ["apply", "model.drip", data, "-o", key],
    ):
        assert "the place of a model's key" in drip(*command).err
    assert key.read_bytes() == secret


def test_a_key_file_that_is_not_the_models_own_is_pointed_out(drip, model, data):
    Path("other").write_text(KEY)
    command = ["apply", model, data, "-o", "out.csv", "--key-file"]
    assert "second release" in drip(*command, "other").err
    assert "second release" not in drip(*command, f"{model}.key").err


def test_a_key_with_a_line_end_added_is_the_same_key(drip, model, data):
    drip("apply", copied(model, with_key=True), data, "-o", "first.csv")
    Path("model.drip.key").write_bytes(Path("model.drip.key").read_bytes() + b"\r\n")
    drip("apply", "model.drip", data, "-o", "second.csv")
    assert Path("first.csv").read_text() == Path("second.csv").read_text()


@pytest.mark.slow
def test_fit_takes_the_key_beside_its_output_and_none_from_the_seed(drip, people):
    people[["height", "sex"]][:40].to_csv("in.csv", index=False)
    Path("old.drip.key").write_text(KEY)
    for name in ("old", "first", "second"):
        drip("fit", "in.csv", "--private", "sex", "--steps", 1, "--seed", 0, "-o", f"{name}.drip")
    assert Path("old.drip.key").read_text() == KEY
    assert drip("apply", "old.drip", "in.csv", "-o", "out.csv").status == 0
    assert Path("first.drip.key").read_text() != Path("second.drip.key").read_text()


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_older_model_gets_its_key_at_its_first_release(drip, version):
    folder = Path(__file__).parents[1] / "stored" / version
    model = copied(folder / "table.drip", with_key=False)
    first = drip("apply", model, folder / "table-rows.csv", "-o", "first.csv")
    drip("apply", model, folder / "table-rows.csv", "-o", "second.csv")
    assert "model.drip.key was made" in first.err
    assert Path("first.csv").read_text() == Path("second.csv").read_text()


def test_equal_rows_of_unnamed_people_do_not_share_their_noise(drip, model, people):
    people.drop(columns=["name", "sex"]).iloc[[0] * 60].to_csv("in.csv", index=False)
    for name in ("first.csv", "second.csv"):
        drip("apply", model, "in.csv", "-o", name)
    assert len(pd.read_csv("first.csv").drop_duplicates()) == 60
    assert Path("first.csv").read_text() == Path("second.csv").read_text()


def test_a_pseudonym_is_the_same_each_month_and_the_map_leads_back(drip, model, data, people):
    people[::-2].to_csv("later.csv", index=False)
    drip("apply", model, data, "-o", "first.csv", "--pseudonym", "--map", "map.csv")
    drip("apply", model, "later.csv", "-o", "second.csv", "--pseudonym")
    assert "person" not in Path("first.csv").read_text()
    way_back = pd.read_csv("map.csv").set_index("pseudonym")["name"]
    assert way_back[pd.read_csv("second.csv")["name"]].tolist() == people["name"][::-2].tolist()
    drip("apply", model, data, "-o", "other.csv", "--pseudonym", "--key-file", "release.key")
    assert not set(pd.read_csv("other.csv")["name"]) & set(way_back.index)
