"""The command, the code and the hardware that a result came from."""

import hashlib
import os
import platform
import sys
from pathlib import Path

import drip_tf


def command() -> str:
    """The command line, without the paths of the machine that it ran on."""
    script = Path(sys.argv[0]).resolve()
    words = [Path(word).name if os.sep in word else word for word in sys.argv[1:]]
    return " ".join(["python", f"{script.parent.name}/{script.name}", *words])


def code_digest() -> str:
    """It changes with any edit to the package or to these scripts."""
    digest = hashlib.sha256()
    for folder in (Path(drip_tf.__file__).parent, Path(__file__).parents[1]):
        for file in sorted(folder.rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def hardware() -> str:
    cards = _graphics_cards() or ["no GPU"]
    return ", ".join([_processor(), _cores(), *cards])


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    for line in lines:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _cores() -> str:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return "1 core" if count == 1 else f"{count} cores"


def _graphics_cards() -> list[str]:
    """A run that never loaded TensorFlow used none."""
    tf = sys.modules.get("tensorflow")
    if tf is None:
        return []
    cards = tf.config.list_physical_devices("GPU")
    details = map(tf.config.experimental.get_device_details, cards)
    return [card.get("device_name", "GPU") for card in details]
