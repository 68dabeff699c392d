"""Sanitize one record of a table with ONNX Runtime and NumPy alone.

drip export people.drip --format onnx -o people.onnx
echo '{"age": 41, "job": "nurse"}' | python examples/onnx_record.py people.onnx people.drip.key

The same program runs a LiteRT export.
"""

import argparse
import json
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description="Sanitize the JSON record on standard input.")
    parser.add_argument("model", help="an export, with its .json and .pyz files beside it")
    parser.add_argument("key", type=Path, help="the model's key, such as people.drip.key")
    arguments = parser.parse_args()

    sys.path.insert(0, f"{arguments.model}.pyz")
    from drip_runner import Runner

    sanitize = Runner.load(arguments.model, key=arguments.key.read_bytes())
    print(json.dumps(sanitize(json.load(sys.stdin))))


if __name__ == "__main__":
    main()
