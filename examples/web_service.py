"""A web service that sanitizes one record a request, with the standard library alone.

python examples/web_service.py people.drip --port 8000
curl --json '{"age": 41, "job": "nurse"}' http://127.0.0.1:8000

It listens on this machine only, and has neither TLS nor a login. Use `transform_record` the same
way in the framework that you already run.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from drip_tf import DripError, TableSanitizer

LONGEST_BODY = 2**16  # bytes


def make_server(sanitize: Callable[[Any], dict[str, Any]], port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10  # seconds, so that a silent client does not hold a thread

        def do_POST(self) -> None:
            try:
                release = sanitize(json.loads(self.body()))
            except (RecursionError, ValueError) as error:  # no message quotes a cell
                self.answer(HTTPStatus.BAD_REQUEST, {"error": str(error)})
            else:
                self.answer(HTTPStatus.OK, release)

        def body(self) -> bytes:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 < length <= LONGEST_BODY:
                raise ValueError(f"send one JSON object of at most {LONGEST_BODY} bytes.")
            return self.rfile.read(length)

        def answer(self, status: HTTPStatus, content: dict[str, Any]) -> None:
            body = json.dumps(content, default=str).encode()  # dates become text
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def main() -> None:
    parser = argparse.ArgumentParser(description="Sanitize one JSON record a request.")
    parser.add_argument("model")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--key-file", type=Path, help="a key other than MODEL.drip.key")
    parser.add_argument("--groups", help="the key of a record that names its person")
    arguments = parser.parse_args()
    key = None if arguments.key_file is None else arguments.key_file.read_bytes()
    try:
        sanitizer = TableSanitizer.load(arguments.model)
        sanitize = partial(sanitizer.transform_record, key=key, groups=arguments.groups)
        # A model that is over its limit, or lacks its key, fails here and not at every request.
        with warnings.catch_warnings(action="ignore"):
            sanitize(dict.fromkeys([*sanitizer.columns_, arguments.groups]))
    except DripError as error:
        parser.exit(2, f"error: {error}\n")
    with make_server(sanitize, arguments.port) as server:
        print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
