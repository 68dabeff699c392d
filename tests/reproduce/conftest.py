import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "reproduce"


@pytest.fixture(scope="session")
def run_script():
    """Run a script in a folder, as someone would who has no data."""
    environment = {name: value for name, value in os.environ.items() if name != "DRIP_DATA"}

    def run(script, *arguments, folder):
        command = [sys.executable, SCRIPTS / script, *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def read_rows():
    """One statistic of a result's JSON file, by row and metric."""

    def read(path, statistic="mean"):
        rows = {}
        for row, cells in json.loads(path.read_text())["rows"].items():
            rows[row] = {metric: cell[statistic] for metric, cell in cells.items()}
        return rows

    return read
