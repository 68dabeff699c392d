"""A provable release follows from its code alone, and the bound is of rows that nothing saw."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from drip_tf import DripError, TableSanitizer, audit, load, noise
from drip_tf.auditing.bound.proof import prove
from drip_tf.auditing.tables.bound import ways_of, with_bound
from drip_tf.auditing.tables.inputs import AuditedTable
from drip_tf.cli import run
from drip_tf.cli.inspect import describe
from drip_tf.data.labels import Label
from drip_tf.io.model_file import read_model, write_model
from drip_tf.sanitizers.table.chain.density import draw
from drip_tf.sanitizers.table.provable.codes import codes_of, fingerprint

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]
STORED = Path(__file__).parents[3] / "stored" / "v2"


@pytest.fixture
def stored(tmp_path):
    """It keeps `region`, and reads and fills `sex`."""
    return load(shutil.copy(STORED / "table-provable.drip", tmp_path)).accept_leak(1)


@pytest.fixture
def rows():
    """With gaps where training had none, unseen categories, and numbers out of range."""
    rows = pd.read_csv(STORED / "table-rows.csv", parse_dates=["since"]).drop(columns="person")
    rows = pd.concat([rows] * 8, ignore_index=True).astype({"debts": float})
    rows.loc[::5, "debts"] = np.nan
    rows.loc[::7, "height"] = 999.25
    rows.loc[::9, "since"] = pd.NaT
    rows.loc[::11, "job"] = " NURSE"
    return rows


def test_different_rows_with_one_code_and_one_noise_give_one_release(stored, rows, monkeypatch):
    mechanism = stored._mechanism
    for seed in range(4):
        same = noise.uniform(1, mechanism.noise_width, seed=seed)
        with monkeypatch.context() as patch:
            patch.setattr(noise, "uniform", lambda count, *_, row=same, **__: row.repeat(count, 0))
            release = stored.transform(rows, seed=0)
        count = len(mechanism.schema.inputs)
        for_invalid = same[:, mechanism.core.noise_width :][:, :count].repeat(len(rows), 0)
        encoded = mechanism.schema.encode(mechanism.schema.values(rows), for_invalid)
        code = draw(mechanism.core.encoder.chances(encoded), same[0, 0])
        by_code = release.groupby([code, rows["region"]])
        assert (by_code.nunique(dropna=False) == 1).all(axis=None)
        assert by_code.ngroups > 2


def test_the_type_of_a_records_cell_does_not_tell_of_a_gap(stored, rows):
    record = rows.iloc[1].to_dict()
    for debts in (2, 2.0, float("nan"), None):
        assert type(stored.transform_record({**record, "debts": debts}, seed=1)["debts"]) is int


def test_a_kept_cell_counts_by_its_exact_value_even_if_unseen(stored, rows):
    regions = ["north", "north", "North", "west", "east", None]
    kept = stored.codes(rows[:6].assign(region=regions), seed=0).kept
    assert kept[0] == kept[1]
    assert len(set(kept)) == 5


def test_apply_does_not_copy_the_spelling_of_a_kept_cell(stored, rows, tmp_path):
    text = rows[:20].assign(region="north").to_csv(index=False).replace("north", "  north", 3)
    (tmp_path / "in.csv").write_text(text)
    model = str(tmp_path / "table-provable.drip")
    run(["apply", model, str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv")])
    assert set(pd.read_csv(tmp_path / "out.csv")["region"]) == {"north"}


def test_dask_gives_the_same_release(stored, rows):
    dask = pytest.importorskip("dask.dataframe")
    lazy = stored.transform(dask.from_pandas(rows, npartitions=3), seed=5)
    whole = stored.transform(rows, seed=5)
    assert lazy.compute(scheduler="sync").to_csv() == whole.to_csv()


def test_inspect_gives_the_bound_with_its_terms_and_the_rows_needed(stored):
    text = describe(stored)
    assert "With 95% confidence, nobody who sees one release" in text
    assert "little else of its person" in text
    assert f"fitting on {stored.audit_.rows_needed():,}" in text


def test_a_file_whose_codes_do_not_fit_is_refused(tmp_path):
    manifest, arrays = read_model(STORED / "table-provable.drip")
    arrays["provable/mixing"] = arrays["provable/mixing"][:1]
    write_model(tmp_path / "model.drip", manifest, arrays)
    with pytest.raises(DripError, match="damaged"):
        load(tmp_path / "model.drip")


def test_only_a_provable_model_has_codes():
    model = load(STORED.with_name("v1") / "table.drip")
    assert not hasattr(model.set_params(provable=True), "codes")


def staff(rows, seed):
    """The service's `risk` is tied to `sex` through `hours`."""
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "hours": rng.binomial(8, 0.35 + 0.3 * male),
            "grade": rng.integers(8, size=rows),
            "town": rng.choice(["Ayr", "Ely"], rows),
            "sex": np.where(male, "male", "female"),
        }
    )
    return frame.assign(risk=frame["grade"] + 0.5 * frame["hours"])


def begun(frame, **options):
    options = {"private": "sex", "scores": "risk", "steps": 1, "random_state": 0, **options}
    return TableSanitizer(provable=True, **options)._begin_fit(frame)


def test_the_search_meets_the_limit_on_new_people_and_keeps_the_score():
    fitting = begun(staff(12_000, 0), steps=400, reads_secret=True)
    new = staff(4000, 1)

    def bound(mechanism):
        ways = ways_of(lambda rows, seed: codes_of(mechanism, rows, seed=seed), new, 0)
        assert len(ways) == 2
        return prove(ways, [Label.of(new["sex"])], None, 0).bound

    mechanism = fitting.search(0.15).mechanism
    release = fitting.releasing(mechanism, seed=0)(new)
    assert bound(mechanism) < 0.15 < bound(fitting.fit(0.0).mechanism)
    assert np.corrcoef(new["risk"], release["grade"] + 0.5 * release["hours"])[0, 1] > 0.85


def test_no_choice_depends_on_the_held_out_people():
    frame = staff(300, 0).assign(person=np.arange(300) // 2)
    options = {"private": ["sex", "hours"], "groups": "person", "keep": "town"}
    first = begun(frame, **options)
    held_out = first.audited
    assert not set(frame["person"][held_out]) & set(frame["person"][first.training])
    other = frame.copy()
    other.loc[held_out, ["grade", "sex", "risk"]] = [77, "other", -5.0]
    arrays = [
        fitting.fit(8.0).mechanism.core.arrays() for fitting in (first, begun(other, **options))
    ]
    for own in arrays:
        del own["provable/fitted_on"]
    np.testing.assert_equal(*arrays)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"keep": ["hours", "grade"]}, 300, "would void the proof"),
        ({"scores": None}, 300, "needs a service"),
        ({"method": "hsic"}, 300, "only the chain"),
        ({}, 60, "100 people"),
    ],
)
def test_what_cannot_be_proven_is_refused(options, rows, message):
    with pytest.raises(DripError, match=message):
        begun(staff(rows, 0), **options).fit(1.0)


def test_an_audit_recomputes_the_bound_and_names_what_it_does_not_cover(stored, rows):
    rows = rows[:120].assign(sex=["male", "female"] * 60).rename_axis("badge")
    release = stored.transform(rows, seed=0)
    report = audit(rows, release, private="sex", sanitizer=stored)
    expected = prove(ways_of(stored.codes, rows, 0), [Label.of(rows["sex"])], None, 0)
    assert report.bound == expected.bound != stored.audit_.bound
    assert "badge" in report.proof.not_covered[0]


def bounded(model, rows, private="sex"):
    """What an audit that was told of no groups adds to a report, without its attackers."""
    table = AuditedTable.of(rows, None, private=private, public=None, groups=None, seed=0)
    subject = SimpleNamespace(table=table, release=model.transform(rows, seed=0))
    return with_bound(replace(model.audit_, proof=None), subject, model.codes)


def test_an_audit_counts_the_people_of_a_model_with_groups(stored, rows):
    rows = rows.assign(sex=["male", "female"] * 160)
    assert bounded(stored, rows).proof.secrets[0].people == 320
    rows["client"] = np.arange(320) % 40
    schema = replace(stored._mechanism.schema, person="client", grouped=True)
    stored._hold(replace(stored._mechanism, schema=schema), [])
    assert bounded(stored, rows).proof.secrets[0].people == 40
    assert bounded(stored, rows.drop(columns="client")).bound is None


def test_an_audit_counts_people_by_an_identifier_that_repeats(stored, rows):
    clients = [f"C-{1000 + row % 80}" for row in range(320)]
    rows = rows.assign(sex=["male", "female"] * 160, client_id=clients)
    assert bounded(stored, rows).proof.secrets[0].people == 80


def test_there_is_no_bound_on_rows_without_the_secret_that_the_model_reads(stored, rows):
    report = bounded(stored, rows.rename(columns={"sex": "gender"}), private="gender")
    assert report.bound is None
    assert "the sanitizer reads sex" in report.notes[0].replace('"', "")


def test_there_is_no_bound_on_the_table_that_the_model_was_fitted_on(stored, rows):
    mechanism = stored._mechanism
    core = replace(mechanism.core, fitted_on=fingerprint(mechanism.schema, rows[::-1]))
    stored._hold(replace(mechanism, core=core), [])
    report = bounded(stored, rows)
    assert report.bound is None
    assert "fitted on these very rows" in report.notes[0]
    assert bounded(stored, rows[1:]).bound is not None
