"""Mutants of real models get past the checks of the real runtimes."""

import re
import subprocess
import sys

import pytest

from ..support.outside import PROJECT, corpus, runtime

pytestmark = [pytest.mark.one_engine, pytest.mark.large]


@pytest.mark.parametrize(("name", "module"), [("LiteRT", "ai_edge_litert"), ("MNN", "MNN")])
def test_a_third_of_the_mutants_load(name, module):
    runtime(module), corpus()
    command = [sys.executable, "-m", "tests.fuzzing.runtimes", name, "20"]
    printed = subprocess.check_output(command, cwd=PROJECT, text=True)
    loaded, count = map(int, re.search(r"(\d+) of (\d+) loaded", printed).groups())
    assert count >= 40
    assert count / 3 <= loaded < count
