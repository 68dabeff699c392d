"""The time and peak memory of a whole process. It needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

DRIP = [sys.executable, "-m", "drip_tf"]


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def measure(*command: object, also_fine: int = 0) -> Cost:
    """Stops unless the exit status is 0 or `also_fine`."""
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, also_fine):
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    units_per_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    return Cost(
        seconds=seconds,
        processor_seconds=usage.ru_utime + usage.ru_stime,
        megabytes=usage.ru_maxrss / units_per_megabyte,
    )
