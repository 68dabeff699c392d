import gzip
import json

import pytest

from drip_tf import DripError
from drip_tf.data.notation.options import Expected, Hint
from drip_tf.io.tables import read_table, write_table
from drip_tf.io.tables.reading import TableStream
from drip_tf.io.tables.writing import table_writer

pytestmark = pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")

CLEAN = (
    '{"age":56,"job":"café \\"x\\"","zip":"90210","pay":1.234,"ok":true,"id":9007199254740993}\n'
    '{"age":null,"job":"=nurse","zip":"10001","pay":20.5,"ok":false,"id":1}\n'
)
VALUES = {
    "age": [56, None],
    "job": ['café "x"', "=nurse"],
    "zip": [90210, 10001],
    "pay": [1.234, 20.5],
    "ok": [True, False],
    "id": [9007199254740993, 1],
}
NESTED = '{"who": {"age": 41, "home": {"town": "Ede"}}, "tags": [1,"a"], "note": ""}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_json_lines_are_read_and_written_back_byte_for_byte(encoding, line_end, read, rewritten):
    content = (3 * CLEAN).replace("\n", line_end).encode(encoding)
    assert read(content) == {name: 3 * cells for name, cells in VALUES.items()}
    assert rewritten(content) == content


def test_keys_may_come_late_in_any_order_or_not_at_all(read, small_blocks):
    values = read("// rows\n" + '{"a": 1, "b": 2}\n\n' * 100 + '{}\n{"c": "x", "a": 3}')
    last = {name: cells[-3:] for name, cells in values.items()}
    assert last == {"a": [1, None, 3], "b": [2, None, None], "c": [None, None, "x"]}


def test_the_order_of_the_keys_does_not_show_which_of_them_the_first_line_lacks(read):
    assert list(read('{"z": 1, "a": 3}\n{"z": 1, "m": 2, "a": 3}\n')) == ["z", "m", "a"]
    assert list(read('{"z": 1, "a": 3}\n{"a": 1, "z": 3}\n')) == ["a", "z"]


def test_inner_objects_are_columns_and_are_nested_again(read, rewritten):
    assert list(read(NESTED)) == ["who.age", "who.home.town", "tags", "note"]
    written = rewritten(5 * NESTED, lambda frame: frame.assign(**{"who.age": 42}))
    assert written.decode() == 5 * NESTED.replace("41", "42")


def test_an_attacker_gets_lists_as_lists(save):
    frame = read_table(save(NESTED), expected=Expected(others=Hint(intact=True))).frame
    assert frame["tags"].tolist() == [[1, "a"]]


@pytest.mark.parametrize("text", [CLEAN, NESTED])
def test_kept_columns_are_copied_with_their_types(text, save, tmp_path):
    stream = TableStream(save(text), expected=Expected(others=Hint("text")))
    names = [column.name for column in stream.dialect.columns]
    with table_writer(tmp_path / "out.jsonl", stream.dialect, verbatim=names) as writer:
        for batch in stream.map(lambda chunk: writer.encode(chunk.frame, chunk.cells)):
            writer.write(batch)
    assert (tmp_path / "out.jsonl").read_text(encoding="utf-8") == text


def test_a_table_in_another_notation_becomes_plain_json(save, tmp_path):
    table = read_table(save("pay;ok;day;zip\n1.200,50 €;TRUE;31.01.2024;00501\n?;?;?;?\n"))
    write_table(table.frame, tmp_path / "out.jsonl.gz", table.dialect)
    lines = gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()
    first = {"pay": 1200.5, "ok": True, "day": "2024-01-31", "zip": "00501"}
    assert list(map(json.loads, lines)) == [first, dict.fromkeys(first)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n\n{"a": "Ann', "line 3 .* not one JSON object"),
        ('{"a": 1}\n[1]\n', "line 2 .*another kind of value"),
        ('{"a": 1}\n{"a": {"b": 2}}\n', '"a" is an object in some lines'),
        pytest.param(
            '{"a": 1}\n{"a": ' + "[" * 900 + "]" * 900 + "}", "line 2 .* 100 deep", id="deep"
        ),
        ('{"a": "\\ud83d"}\n', "half a character"),
        ('{\n "a": [1, 2]\n}\n', "one JSON document"),
        ('{"a": {"0": 1, "1": 2}}', "one JSON document"),
    ],
)
def test_faulty_json_is_refused_with_its_cause(text, message, read, save):
    with pytest.raises(DripError, match=message):
        read(save(text, "table.json"))


def test_many_brackets_are_no_depth_in_a_string_or_side_by_side(read):
    lines = [{"a": [[1]] * 200}, {"a": '"' + "[" * 2000}, {"a": "[" * 2000}]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    assert len(read(text)["a"]) == len(read(text, {"a": Hint(intact=True)})["a"]) == 3
