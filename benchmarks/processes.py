"""Whole processes: start-up, and the command line."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import flatc
from tests.support.outside import PROJECT, corpus

from . import official
from .report import duration, table, versus
from .timing import call, race

_LOAD_AND_DECODE = """
import sys, reflectfb as fb
with open(sys.argv[2], "rb") as file:
    fb.decode(fb.load_schema(sys.argv[1]).root, file.read())
"""


def measure(rounds):
    """For each task, our seconds and the peer's. Both have their bytecode cached."""
    schema, models = corpus("tflite/schema.fbs"), corpus("tflite/models")
    small, large = (
        models / "hello_world_float.tflite",
        models / "face_landmark_with_attention.tflite",
    )
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "tflite_generated.py").write_bytes(official.python_source(schema))
        environment = {**os.environ, "PYTHONPATH": str(PROJECT), "PYTHONDONTWRITEBYTECODE": ""}

        def process(*command):
            def start():
                with (Path(folder) / "output").open("wb") as output:
                    subprocess.run(
                        command,
                        cwd=folder,
                        env=environment,
                        stdout=output,
                        stderr=output,
                        check=True,
                    )

            return call("run()", run=start)

        tasks = {
            "load TFLite's schema and decode a small model; import the generated module": (
                process(sys.executable, "-c", _LOAD_AND_DECODE, schema, small),
                process(sys.executable, "-c", "import tflite_generated"),
            ),
            "`dump` the model; `flatc -t`": (
                process(sys.executable, "-m", "reflectfb", "dump", "--schema", schema, large),
                process(flatc.executable(), "-t", "--strict-json", schema, "--", large),
            ),
        }
        for name, (ours, theirs) in tasks.items():
            yield name, *race({"ours": ours, "theirs": theirs}, rounds, count=1).values()


def run(options):
    rows = [
        (n, versus(ours, theirs), duration(theirs))
        for n, ours, theirs in measure(max(1, options.rounds // 3))
    ]
    table("Whole processes", ("ours; the peer's", "reflectfb", "peer"), rows)
