"""Totals and notes at a table's end are no people, and no person is taken for them."""

import pandas as pd
import pytest

from drip_tf import DripError, DripWarning
from drip_tf.data.notation.options import Hint
from drip_tf.io.tables.reading import TableStream

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

PAY = [10.5, 20, 30, 40, 50, 60]
BODY = "id,plan,pay\n" + "".join(f"{row},{'ab'[row % 2]},{pay}\n" for row, pay in enumerate(PAY))
NAMED = "name,pay\n" + "".join(f"p{row},{pay}\n" for row, pay in enumerate(PAY))
FOOTERS = {
    "a label among categories": BODY + ",Total,210.5\n",
    "a label among numbers": BODY + "\nGrand total:,,210.5\n",
    "a stale sum": BODY + ",TOTAL,999\n",
    "no label": BODY + ",,210.5\n",
    "another language": BODY + ",Yhteensä,210.5\n",
    "several rows": BODY + ",,210.5\nMean,,35.08\nSource: the ledger,,\n",
    "a note": BODY + "* Pay is in euros,,\n",
    "notes without separators": BODY + ",Total,210.5\n\nSource: the ledger, 2024\n(6 rows)\n",
    "no gap": NAMED + "Total,210.5\nMax,60\n",
    "a mean": NAMED + "Average,35.08\n",
    "decimal commas": (NAMED + "Summe,210.5\n").replace(",", ";").replace(".", ","),
}
RECORDS = {
    "a rare category": (BODY + "6,Average,70\n", {}),
    "a name": (NAMED + "Max Power,\n", {}),
    "a category of other rows": (BODY.replace("1,b", "1,Total") + "6,Total,\n", {}),
    "a category of the model": (BODY + "6,Total,\n", {"plan": Hint("text", ("a", "b", "Total"))}),
    "a sum by chance": (BODY + "6,a,210.5\n", {}),
    "a row of gaps": (BODY + ",,70\n", {}),
}


@pytest.mark.parametrize("name", FOOTERS)
def test_a_footer_is_left_out_with_a_notice(name, read):
    with pytest.warns(DripWarning, match="Left out the last .* a footer"):
        assert read(FOOTERS[name])["pay"] == PAY


@pytest.mark.parametrize("name", RECORDS)
def test_a_last_record_is_kept(name, read):
    assert len(read(*RECORDS[name])["pay"]) == 7


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_a_footer_is_found_in_any_format(suffix, read, tmp_path):
    frame = pd.DataFrame({"name": [*"abcdef", "Total"], "pay": [*PAY, sum(PAY)]})
    path = tmp_path / f"table.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path, index=False)
    assert read(path)["pay"] == PAY


def test_a_sum_is_checked_over_all_chunks_of_a_stream(save, monkeypatch):
    monkeypatch.setattr("drip_tf.io.tables.formats.delimited.BLOCK_BYTES", 1000)
    for last, rows in [(3000, 1000), (2000, 1001)]:
        stream = TableStream(save("n,m\n" + "3,1\n" * 1000 + f"{last},1000\n"))
        sizes = list(stream.map(lambda chunk: len(chunk.frame)))
        assert len(sizes) > 2
        assert sum(sizes) == stream.rows == rows


def test_a_note_among_the_records_is_refused(read):
    with pytest.raises(DripError, match=r"line 8 of .* has 1 cells"):
        read(BODY + "Source: the ledger\n6,a,70\n")


def test_subtotals_among_the_records_are_refused(read):
    with pytest.raises(DripError, match="subtotals"):
        read("plan,pay\na,1\na,2\na Total,3\nb,4\nb Total,4\nGrand Total,7\n")
