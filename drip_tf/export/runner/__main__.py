"""Sanitize JSON records, one on each line of standard input."""

import argparse
import json
import sys
from pathlib import Path

from .release import Runner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--key-file", type=Path, required=True, help="such as MODEL.drip.key")
    parser.add_argument("--groups", help="the field that names each record's person")
    arguments = parser.parse_args()
    try:
        runner = Runner.load(sys.argv[0].removesuffix(".pyz"), key=arguments.key_file.read_bytes())
        for line in filter(bytes.strip, sys.stdin.buffer):
            print(json.dumps(runner(json.loads(line), groups=arguments.groups)), flush=True)
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
