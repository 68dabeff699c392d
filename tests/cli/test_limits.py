"""An owner who reads no small print cannot ship more than the limit."""

import json
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, load
from drip_tf.data.estimate import Estimate
from drip_tf.export import export

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")


def audited_at(model, leak, reach=0.03, rows=8000):
    """Save the model anew, as if its audit had found this."""
    sanitizer = load(model)
    (secret,) = sanitizer.audit_.secrets
    found = Estimate(leak, max(leak - reach, 0), leak + reach)
    attacks = tuple(replace(attack, leak=found) for attack in secret.attacks)
    secrets = (replace(secret, attacks=attacks, rows=rows),)
    sanitizer.audit_ = replace(sanitizer.audit_, secrets=secrets, max_leak=None)
    sanitizer.limit_ = 0.1
    sanitizer.save("model.drip")
    return "model.drip"


@pytest.mark.slow
def test_fit_saves_a_model_that_is_over_its_limit_and_exits_3(drip, people, hasty_attackers):
    people[["height", "income", "sex"]].assign(title=people["sex"]).to_csv("in.csv", index=False)
    options = ["--private", "sex", "--keep", "title", "--steps", 1]
    with hasty_attackers():
        result = drip("fit", "in.csv", *options, "-o", "model.drip")
    assert result.status == 3
    assert drip("inspect", "model.drip").status == 0
    assert drip("apply", "model.drip", "in.csv", "-o", "out.csv").status == 3


def test_every_way_out_refuses_a_model_over_its_limit(drip, model, data, people):
    leaky = audited_at(model, 0.4)
    for command in (["apply", leaky, data], ["export", leaky, "--format", "onnx"]):
        result = drip(*command, "-o", "out.csv")
        assert result.status == 3
        assert "leak is 0.40" in result.err
        assert "--max-leak 0.4" in result.err
    assert not Path("out.csv").exists()

    dask = pytest.importorskip("dask.dataframe")
    sanitizer = load(leaky)
    for release in (
        lambda: sanitizer.transform(people),
        lambda: sanitizer.transform(people, seed=1),
        lambda: sanitizer.transform_record(people.iloc[0].to_dict()),
        lambda: sanitizer.transform(dask.from_pandas(people, npartitions=2)),
        lambda: export(sanitizer, "out.onnx", format="onnx"),
    ):
        with pytest.raises(DripError, match=r"accept_leak\(0.4\)"):
            release()


def test_the_owner_can_accept_a_leak_and_the_model_file_does_not_remember(drip, model, data):
    leaky = audited_at(model, 0.4)
    assert drip("apply", leaky, data, "-o", "out.csv", "--max-leak", 0.2).status == 3
    assert drip("apply", leaky, data, "-o", "out.csv", "--max-leak", 0.4).status == 0
    load(leaky).accept_leak(0.4).save(leaky)
    assert drip("apply", leaky, data, "-o", "out.csv").status == 3


def test_a_model_over_its_limit_can_still_be_audited(drip, model, data, release, hasty_attackers):
    options = ["--private", "sex", "--model", audited_at(model, 0.4), "--json", "audit.json"]
    with hasty_attackers():
        assert drip("audit", data, release, *options).status == 0
    assert json.loads(Path("audit.json").read_text())["threat_model"] == "informed"


def test_a_leak_that_noise_could_show_on_few_rows_releases_with_a_notice(drip, model, data):
    result = drip("apply", audited_at(model, 0.2, reach=0.2, rows=80), data, "-o", "out.csv")
    assert result.status == 0
    assert "does not show that it is under the limit" in result.err


def test_a_model_without_a_limit_states_its_leak(drip, model, data):
    assert "claims no limit" in drip("apply", model, data, "-o", "out.csv").err
    assert "leak" not in drip("apply", audited_at(model, 0.05), data, "-o", "out.csv").err


def test_a_stored_model_over_its_limit_is_refused_too(drip):
    stored = Path(__file__).parents[1] / "stored" / "v1"
    rows = stored / "table-rows.csv"
    # As if it had been fitted with no dial. Its audit found 0.44.
    with ZipFile(stored / "table.drip") as old, ZipFile("old.drip", "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        manifest["settings"]["lambda1"] = None
        for name in old.namelist():
            new.writestr(name, json.dumps(manifest) if name == "manifest.json" else old.read(name))
    refused = drip("apply", "old.drip", rows, "-o", "out.csv")
    assert (refused.status, Path("out.csv").exists()) == (3, False)
    assert "leak is 0.44" in refused.err
    assert drip("apply", "old.drip", rows, "-o", "out.csv", "--max-leak", 0.45).status == 0


def test_a_longer_series_than_the_audits_is_refused(drip, model, people):
    rng = np.random.default_rng(0)
    months = pd.concat([people] * 9).assign(income=rng.lognormal(10.5, 0.4, 9 * len(people)))
    months.round(2).to_csv("in.csv", index=False)
    result = drip("apply", audited_at(model, 0.06), "in.csv", "-o", "out.csv", "--groups", "name")
    assert result.status == 3
    assert "9.0 times as many" in result.err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    "order",
    [
        lambda rows: rows.sort_values("sex"),
        lambda rows: rows.iloc[np.argsort(rows.groupby("sex").cumcount() * 2 + (rows.sex > "g"))],
        lambda rows: rows.assign(sex=np.where(np.arange(len(rows)) % 5, "male", "female")),
    ],
    ids=["sorted", "in turns", "every fifth"],
)
def test_an_order_that_tells_the_secret_is_refused(drip, model, people, order):
    order(people).to_csv("in.csv", index=False)
    result = drip("apply", model, "in.csv", "-o", "out.csv")
    assert (result.status, Path("out.csv").exists()) == (3, False)
    assert "--shuffle" in result.err
    assert drip("apply", model, "in.csv", "-o", "out.csv", "--shuffle").status == 0


@pytest.mark.parametrize("masked", [False, True])
def test_without_the_secret_the_models_guess_judges_the_order(drip, masked):
    from every_type import every_type

    rows = every_type(600, seed=2).sort_values("sex").drop(columns="sex")
    rows = rows.assign(sex="REDACTED") if masked else rows
    rows.to_parquet("in.parquet", index=False)
    model = Path(__file__).parents[1] / "stored" / "v3" / "types-chain.drip"
    result = drip("apply", model, "in.parquet", "-o", "out.parquet")
    assert result.status == 3
    assert "guess" in result.err


def test_only_the_informed_attacker_gives_a_pass_unless_the_user_asks(drip, hasty_attackers):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=1500), "sex": rng.integers(2, size=1500)})
    rows.to_csv("raw.csv", index=False)
    rows[["x"]].to_csv("out.csv", index=False)
    command = ["audit", "raw.csv", "out.csv", "--private", "sex", "--max-leak", 0.3]
    with hasty_attackers():
        assert drip(*command).status == 3
        assert drip(*command, "--threat", "retrained").status == 0
