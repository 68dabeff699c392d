"""Files as they are published go through the commands, and give an audit all that they hold."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow

QUICKLY = ("--lambda1", 1, "--steps", 2, "--seed", 0)


@pytest.mark.slow
@pytest.mark.usefixtures("in_haste")
def test_a_file_without_a_header_is_fitted_released_and_audited_by_column_numbers(drip, people):
    rows = people[["sex", "job", "approved", "height"]]
    rows.to_csv("raw.data", header=False, index=False)
    roles = ("--private", 1, "--public", 3)
    refused = drip("fit", "raw.data", *roles, "-o", "m.drip")
    assert refused.status == 2
    assert "--no-header" in refused.err and "male" not in refused.err

    assert drip("fit", "raw.data", "--no-header", *roles, *QUICKLY, "-o", "m.drip").status == 0
    rows[["job", "height"]].to_csv("new.data", header=False, index=False)
    for name in ("raw", "new"):
        result = drip("apply", "m.drip", f"{name}.data", "--no-header", "--seed", 1, "-o", name)
        assert result.status == 0, result.err
    assert Path("raw").read_bytes() == Path("new").read_bytes()
    release = pd.read_csv("raw", header=None, keep_default_na=False)
    assert release.shape == (len(rows), 2)
    assert set(release[0]) <= set(rows["job"])

    result = drip("audit", "raw.data", "raw", "--no-header", *roles, "--json", "audit.json")
    assert result.status == 0, result.err
    assert json.loads(Path("audit.json").read_text())["leak"] < 1


def test_json_lines_are_released_as_the_same_rows_in_csv_are(drip, model, people, release):
    rows = people.assign(joined=people["joined"].dt.strftime("%Y-%m-%d"))
    rows.to_json("raw.jsonl", orient="records", lines=True)
    assert drip("apply", model, "raw.jsonl", "--seed", 1, "-o", "out.jsonl").status == 0
    texts = {"zip": str, "rate": str}
    written = pd.read_json("out.jsonl", lines=True, dtype=texts, precise_float=True)
    wanted = pd.read_csv(release, dtype=texts, keep_default_na=False, na_values=[""])
    pd.testing.assert_frame_equal(written, wanted, check_dtype=False)


@pytest.mark.slow
@pytest.mark.parametrize("hidden_in", ["offset", "list", "index"])
def test_an_audit_finds_a_secret_in_what_typing_a_column_would_lose(drip, people, hidden_in):
    male = (people["sex"] == "male").to_numpy()
    release = people[["income"]].copy()
    if hidden_in == "offset":
        local = people["joined"] + pd.to_timedelta(np.arange(len(people)) * 361, "s")
        offsets = np.where(male, "+01:00", "+02:00")
        release["seen"] = local.dt.strftime("%Y-%m-%dT%H:%M:%S") + offsets
    elif hidden_in == "list":
        noise = np.random.default_rng(0).normal(0, 0.1, (len(people), 3))
        release["embedding"] = list(noise + male[:, None])
    else:
        release.index = people["sex"].to_numpy()
    release.to_parquet("release.parquet")
    release.assign(sex=people["sex"].to_numpy()).to_parquet("raw.parquet")
    limit = ("--private", "sex", "--max-leak", 0.25)
    result = drip("audit", "raw.parquet", "release.parquet", *limit, "--json", "audit.json")
    assert result.status == 3, result.err
    assert json.loads(Path("audit.json").read_text())["leak"] > 0.9
