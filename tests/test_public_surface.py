"""Programs written against a release keep working. Add to public_surface.txt, and never remove."""

import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

PACKAGES = [
    "drip_tf",
    "drip_tf.auditing.closed",
    "drip_tf.objectives",
    "drip_tf.networks",
    "drip_tf.methods",
    "drip_tf.export",
]


def signature(function):
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature([p for p in parameters if p.name != "self"]))


def surface():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + signature(value)
                continue
            own = [vars(base) for base in value.__mro__ if base.__module__.startswith("drip_tf")]
            yield path + (
                signature(value.__init__) if any("__init__" in members for members in own) else ""
            )
            for member in sorted(
                {key for members in own for key in members if not re.match("_|set_.*_request", key)}
            ):
                attribute = getattr(value, member)
                yield f"{path}.{member}" + (
                    signature(attribute) if inspect.isroutine(attribute) else ""
                )


def test_the_public_names_and_their_arguments_are_those_released():
    assert (
        list(surface())
        == Path(__file__).with_name("public_surface.txt").read_text("utf-8").splitlines()
    )


def test_importing_the_package_loads_nothing_heavy():
    heavy = {"tensorflow", "keras", "pandas", "sklearn"}
    script = f"import sys, drip_tf; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
