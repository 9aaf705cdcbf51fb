"""Runs the command as a process of its own."""

import os
import subprocess
import sys

import pytest

from ..support.outside import PROJECT

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def start(*arguments, python=("-m", "reflectfb"), **options):
    search_path = os.pathsep.join([str(PROJECT), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": search_path, "TERM": "xterm"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, *python, *arguments]
    return subprocess.Popen(command, env=environment, **pipes | options)


def finish(*arguments, **options):
    """The exit status, and what was printed to standard error."""
    with start(*arguments, **options) as process:
        _, errors = process.communicate()
    return process.returncode, errors
