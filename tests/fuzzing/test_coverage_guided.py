"""The example under atheris and AFL++."""

import pytest

from examples.fuzzing import build, compare

from ..support import flatc
from ..support.outside import PROJECT, library, program

pytestmark = [pytest.mark.one_engine, pytest.mark.large]


@pytest.mark.parametrize(
    ("fuzzer", "target"), [(compare.atheris, "runtime.so"), (compare.afl, "runtime-afl")]
)
def test_the_mutator_finds_every_planted_fault_and_bytes_alone_do_not(
    fuzzer, target, tmp_path, monkeypatch
):
    flatc.executable(), program(build.TARGETS[target][0])
    library("atheris") if fuzzer is compare.atheris else program("afl-fuzz")
    monkeypatch.chdir(PROJECT)
    build.build(tmp_path, "runtime", target)
    assert fuzzer(tmp_path, 1, 50_000, has_mutator=True).keys() == compare.FAULTS.keys()
    assert fuzzer(tmp_path, 1, 50_000, has_mutator=False).keys() < compare.FAULTS.keys()
