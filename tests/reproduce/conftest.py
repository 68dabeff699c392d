import io
import json
import os
import runpy
import sys
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest
from threadpoolctl import threadpool_limits

SCRIPTS = Path(__file__).parents[2] / "reproduce"


@pytest.fixture(scope="session")
def run_script():
    """Run a script in a folder, as someone would who has no data.

    It runs in this process, which spares loading TensorFlow anew, and its settings are undone.
    """

    def run(script, *arguments, folder):
        command = [str(SCRIPTS / script), *arguments]
        status = 0
        import drip_tf.backend  # noqa: F401  It must not load under a script's settings.

        with (
            chdir(folder),
            patch.dict(os.environ),
            patch.object(sys, "argv", command),
            patch.object(warnings, "formatwarning"),
            warnings.catch_warnings(),
            threadpool_limits(),
            redirect_stdout(io.StringIO()) as stdout,
            redirect_stderr(io.StringIO()) as stderr,
        ):
            os.environ.pop("DRIP_DATA", None)
            try:
                runpy.run_path(command[0], run_name="__main__")
            except SystemExit as stop:
                status = stop.code
        return CompletedProcess(command, status, stdout.getvalue(), stderr.getvalue())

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
