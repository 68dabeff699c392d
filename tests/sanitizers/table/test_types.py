"""Types that come back as they went in, in pandas, Polars and Arrow, with nothing raw in them."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context

from drip_tf import DripError, TableSanitizer

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
ROWS = 200


def arrow_table():
    rng = np.random.default_rng(0)
    gaps = rng.random(ROWS) < 0.1
    small = rng.integers(0, 900, ROWS)
    few = rng.integers(0, 3, ROWS)
    cents = [decimal.Decimal(int(number)).scaleb(-2) for number in small]
    levels = ["low", "middle", "high"]
    return pa.table(
        {
            "date32": pa.array(small.astype("int32"), pa.date32(), mask=gaps),
            "zoned": pa.array(small * 10**9, pa.timestamp("us", "Asia/Tokyo")),
            "uint64": pa.array(small, pa.uint64()),
            "huge": pa.array(rng.integers(2**63, 2**64, ROWS, dtype="uint64")),
            "large": pa.array(rng.integers(2**60, 2**61, ROWS), mask=gaps),
            "codes": pa.array(2**53 + 1 + few),
            "int8": pa.array(few, pa.int8(), mask=gaps),
            "flag": pa.array(few > 0, mask=gaps),
            "duration": pa.array(small * 1234, pa.duration("ms"), mask=gaps),
            "time": pa.array(small * 60 * 10**6, pa.time64("us"), mask=gaps),
            "binary": pa.array([[b"\x00\xff", b"yes", None][index] for index in few]),
            "decimal": pa.array(cents, pa.decimal128(9, 2)),
            "text": pa.array(np.array(levels)[few], mask=gaps),
            "ordered": pa.DictionaryArray.from_arrays(few.astype("int8"), levels, ordered=True),
        }
    )


TABLE = arrow_table()
FEW = ["codes", "int8", "flag", "binary", "text", "ordered"]  # each value has a level of its own
AS_PANDAS = {
    "numpy": TABLE.drop_columns(["large", "decimal"]).to_pandas(),
    "arrow": TABLE.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.fixture(scope="module")
def keeping(untrained_sanitizer):
    return untrained_sanitizer(AS_PANDAS["arrow"], keep_logit=99)


@pytest.fixture(scope="module")
def redrawing(untrained_sanitizer):
    return untrained_sanitizer(AS_PANDAS["arrow"], keep_logit=-99)


@pytest.mark.parametrize("backend", AS_PANDAS)
def test_cells_that_keep_their_level_come_back_in_their_type(untrained_sanitizer, backend):
    frame = AS_PANDAS[backend]
    release = untrained_sanitizer(frame, keep_logit=99).transform(frame)
    pd.testing.assert_series_equal(release.dtypes, frame.dtypes)
    assert pa.table(release[FEW]).to_pydict() == pa.table(frame[FEW]).to_pydict()
    for name in frame.columns.difference(FEW):
        assert ranks(release[name]).corr(ranks(frame[name])) > 0.97, name


def ranks(cells):
    return pd.Series(pa.array(cells).to_pylist(), dtype=object).dropna().rank()


def test_an_arrow_table_comes_back_as_one(keeping, redrawing):
    assert keeping.transform(TABLE).select(FEW).to_pydict() == TABLE.select(FEW).to_pydict()
    assert redrawing.transform(TABLE).schema == TABLE.schema
    assert redrawing.transform(TABLE.to_batches()[0]).schema == TABLE.schema


def test_a_polars_table_comes_back_as_one(keeping, redrawing):
    table = pl.DataFrame(TABLE).cast({"ordered": pl.Enum(["low", "middle", "high"])})
    assert keeping.transform(table)[FEW].equals(table[FEW])
    assert redrawing.transform(table).schema == table.schema
    with pytest.raises(DripError, match="Collect"):
        keeping.transform(table.lazy())


def test_redrawn_cells_look_like_kept_ones(redrawing):
    release = redrawing.transform(TABLE, seed=0).to_pydict()
    assert set(release["codes"]) == {2**53 + 1, 2**53 + 2, 2**53 + 3}
    assert set(release["binary"]) == {b"\x00\xff", b"yes", None}
    assert np.mean([number % 2 for number in release["huge"]]) == pytest.approx(0.5, abs=0.15)
    assert not set(release["huge"]) & set(TABLE["huge"].to_pylist())
    assert {time.second for time in release["time"] if time} == {0}
    assert max(filter(None, release["duration"])) < datetime.timedelta(seconds=900 * 1.234)


def test_a_large_value_that_many_share_is_drawn_exactly(untrained_sanitizer):
    largest = np.iinfo("int64").max
    frame = pd.DataFrame({"limit": np.where(np.arange(ROWS) % 4, np.arange(ROWS), largest)})
    release = untrained_sanitizer(frame, keep_logit=-99).transform(frame, seed=0)["limit"]
    assert release.dtype == "int64"
    assert set(release[release > ROWS]) == {largest}


def test_times_of_day_that_are_text_stay_text(untrained_sanitizer):
    frame = pd.DataFrame({"at": [f"{row // 60:02}:{row % 60:02}:00" for row in range(ROWS)]})
    release = untrained_sanitizer(frame, keep_logit=-99).transform(frame, seed=0)
    assert release["at"].dtype == "str"
    assert set(release["at"]) <= set(frame["at"])


def test_a_duration_means_the_same_in_any_unit(untrained_sanitizer):
    frame = pd.DataFrame({"wait": pd.to_timedelta(np.arange(ROWS), unit="s")})
    sanitizer = untrained_sanitizer(frame.astype("m8[s]"))
    fine, coarse = (sanitizer.transform(frame.astype(unit)) for unit in ("m8[ns]", "m8[s]"))
    assert fine["wait"].tolist() == coarse["wait"].tolist()


@pytest.fixture(scope="module")
def jobs(untrained_sanitizer):
    frame = pd.DataFrame({"job": ["clerk", "driver", "nurse"] * 20, "age": np.arange(60)})
    return untrained_sanitizer(frame, keep_logit=-99)


RAW_JOBS = {"job": ["NURSE", "astronaut"], "age": [30, 40]}


@pytest.mark.parametrize("ordered", [False, True])
def test_a_category_type_tells_nothing_of_the_raw_cells(jobs, ordered):
    frame = pd.DataFrame(RAW_JOBS | {"job": pd.Categorical(RAW_JOBS["job"], ordered=ordered)})
    frame.attrs["first"] = "astronaut"
    release = jobs.transform(frame)
    assert release["job"].cat.categories.tolist() == ["clerk", "driver", "nurse"]
    assert release["job"].cat.ordered == ordered
    assert release.attrs == release["job"].attrs == {}


def test_an_arrow_dictionary_tells_nothing_of_the_raw_cells(jobs):
    cells = pa.array(["nurse", "astronaut", "driver", "clerk"]).dictionary_encode()
    table = pa.table({"job": cells, "age": [1, 2, 3, 4]}, metadata={"first": "astronaut"})
    for given in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        release = pa.table(jobs.transform(given))
        assert release["job"].chunk(0).dictionary.to_pylist() == ["clerk", "driver", "nurse"]
        assert b"first" not in (release.schema.metadata or {})


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(RAW_JOBS["job"])])
def test_a_polars_type_tells_nothing_of_the_raw_cells(jobs, dtype):
    table = pl.DataFrame(RAW_JOBS, schema_overrides={"job": dtype})
    release = jobs.transform(table)["job"]
    assert release.dtype.base_type() == dtype.base_type()
    assert set(release.to_arrow().dictionary.to_pylist()) <= {"clerk", "driver", "nurse"}


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_set_output_puts_reordered_columns_under_their_own_names(jobs, library, output):
    expected = jobs.transform(pd.DataFrame(RAW_JOBS), seed=0).to_dict("list")
    reordered = library({"Age ": RAW_JOBS["age"], "job": RAW_JOBS["job"]})
    with config_context(transform_output=output):
        release = jobs.transform(reordered, seed=0)
    assert type(release).__module__.startswith(output)
    assert {name: release[name].to_list() for name in release.columns} == expected


def test_a_record_that_was_taken_for_the_header_is_not_printed(jobs):
    frame = pd.DataFrame({"nurse": ["clerk"], "ann@example.org": ["bo@example.org"]})
    with pytest.raises(DripError, match="header=None") as error:
        jobs.transform(frame)
    assert "example.org" not in str(error.value)


@pytest.mark.slow
def test_a_polars_table_can_be_fitted_saved_and_loaded(barely_fitted, tmp_path):
    table = pl.DataFrame(TABLE).head(90).with_columns(sex=np.arange(90) % 2)
    sanitizer = barely_fitted(table)
    sanitizer.save(tmp_path / "model.drip")
    release = TableSanitizer.load(tmp_path / "model.drip").transform(table, seed=0)
    assert release.columns == TABLE.column_names
    assert release.equals(sanitizer.transform(table, seed=0))


def test_text_that_pandas_left_unparsed_is_sanitized_and_keeps_its_spelling(untrained_sanitizer):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=ROWS), "D")
    frame = pd.DataFrame(
        {
            "joined": days.strftime("%Y-%m-%d"),
            "pay": [f"{amount:,.2f}" for amount in rng.uniform(10**4, 10**5, ROWS)],
            "zip": rng.choice(["02139", "90210"], ROWS),
            "owner": rng.random(ROWS) < 0.5,
            "debts": rng.choice([0, 1, np.nan], ROWS),
        }
    )
    sanitizer = untrained_sanitizer(frame)
    release = sanitizer.transform(frame, seed=0)
    assert release["joined"].str.fullmatch(r"202\d-\d\d-\d\d").all()
    assert release["pay"].str.fullmatch(r"\d\d,\d{3}\.\d\d").all()
    typed = frame.assign(
        zip=frame["zip"].astype(int),
        owner=np.where(frame["owner"], "yes", "no"),
        debts=frame["debts"].map("{:.0f}".format).replace("nan", "?"),
    )
    for name, column in sanitizer.columns_.items():
        np.testing.assert_array_equal(column.type.read(typed[name]), column.type.read(frame[name]))
