"""No library reports usage or sends a token on DRIP's behalf. Nothing here needs a network."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

EXPORT = Path(__file__).parents[1] / "drip_tf" / "export"
# The runner as a device has it, without DRIP.
RUNNER = f"sys.path.append({str(EXPORT)!r}); import runner; runner.release.started('onnx', b'')"
# Prints the variable as ONNX Runtime would find it, and ends before that loads.
AT_IMPORT = """
import os, sys

def report(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)

sys.addaudithook(report)
"""
DOWNLOAD = """
import json
from drip_tf import DripError
from drip_tf.networks.resnet import imagenet_weights

try:
    imagenet_weights()
except DripError:
    from huggingface_hub import constants
    print(json.dumps(constants.HF_HUB_DISABLE_TELEMETRY))
"""


def run(program, **variables):
    unset = ("TELEMETRY", "DO_NOT_TRACK", "HF_", "PROXY")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not any(part in name.upper() for part in unset)
    }
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=inherited | variables, text=True).strip()


@pytest.mark.parametrize(
    "use",
    ["import drip_tf, onnxruntime", RUNNER],
    ids=["drip", "runner"],
)
def test_onnx_runtime_is_silenced_before_it_loads_unless_the_user_has_chosen(use):
    assert run(AT_IMPORT + use) == "1"
    assert run(AT_IMPORT + use, ORT_DISABLE_TELEMETRY="0") == "0"


@pytest.mark.slow
def test_the_download_sends_no_token_and_no_usage(tmp_path):
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(str(self.headers))
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            silent = run(DOWNLOAD, HF_ENDPOINT=address, HF_HOME=str(tmp_path), HF_TOKEN="invented")
        finally:
            server.shutdown()
    assert json.loads(silent) is True
    assert requests
    assert not any("invented" in headers for headers in requests)
