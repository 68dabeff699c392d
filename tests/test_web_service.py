"""The example of a web service, on a port of its own."""

import json
import runpy
import shutil
import sys
import threading
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd
import pytest

from drip_tf import load

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]
EXAMPLE = Path(__file__).parents[1] / "examples" / "web_service.py"
STORED = Path(__file__).parent / "stored" / "v3"


@pytest.fixture(scope="module")
def sanitize():
    return partial(load(STORED / "table.drip").transform_record, groups="person")


@pytest.fixture(scope="module")
def post(sanitize):
    server = runpy.run_path(EXAMPLE)["make_server"](sanitize, port=0)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def post(body):
        with closing(HTTPConnection(*server.server_address, timeout=30)) as connection:
            connection.request("POST", "/", body)
            response = connection.getresponse()
            return response.status, json.load(response)

    with server:
        yield post
        server.shutdown()


def test_a_request_gets_the_records_release(post, sanitize):
    for record in pd.read_csv(STORED / "table-rows.csv").head(5).to_dict("records"):
        expected = sanitize(record)
        expected["since"] = str(expected["since"])
        assert post(json.dumps(record | {"ssn": "000-11-2222"})) == (200, expected)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"person": 1, "job": "astronaut"}', "lacks columns"),
        ('["astronaut"]', "as a dict"),
        ("astronaut", "Expecting value"),
        ("[" * 5000, "recursion"),
        ("", "send one JSON object"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_request_is_told_why_and_gets_no_cell_back(post, body, cause):
    status, answer = post(body)
    assert status == 400
    assert cause in answer["error"]
    assert "astronaut" not in answer["error"]


def test_a_cell_that_cannot_be_read_is_a_bad_request(post):
    record = pd.read_csv(STORED / "table-rows.csv").to_dict("records")[1]
    status, answer = post(json.dumps(record | {"height": "astronaut"}))
    assert status == 400
    assert '"height"' in answer["error"]
    assert "astronaut" not in answer["error"]


def test_a_model_without_its_key_does_not_start(tmp_path, monkeypatch, capsys):
    shutil.copy(STORED / "table.drip", tmp_path)
    monkeypatch.setattr(sys, "argv", ["web_service", str(tmp_path / "table.drip"), "--port", "0"])
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(EXAMPLE)["main"]()
    assert "table.drip.key is missing" in capsys.readouterr().err
