"""Fuzzes runtime.cpp under atheris, and prints the run at which each planted fault is first met.

python -m examples.fuzzing.with_atheris FOLDER [--without-mutator] [libFuzzer's flags]
"""

import ctypes
import functools
import itertools
import os
import sys
import tempfile
from pathlib import Path

import atheris

from reflectfb import fuzzing

from .build import Network

FAULTS = range(11, 16)


@functools.cache
def library(folder: Path) -> ctypes.CDLL:
    """It reports its coverage to libFuzzer, which atheris loads only as fuzzing starts.

    Preloading another libFuzzer would be simpler, but that one silently ignores a custom mutator.
    """
    ctypes.CDLL(sys.modules["atheris.core_with_libfuzzer"].__file__, ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(folder.resolve() / "runtime.so"))


def main(folder: Path, *flags: str) -> None:
    runs, missing = itertools.count(1), set(FAULTS)

    def test_one_input(data: bytes) -> None:
        run, result = next(runs), library(folder).load_network(data, ctypes.c_size_t(len(data)))
        if result in missing:
            print(f"fault {result} at run {run}", flush=True)
            missing.remove(result)
            if not missing:
                os._exit(0)

    corpus = tempfile.mkdtemp(prefix="corpus-", dir=folder)
    arguments = [
        sys.argv[0],
        corpus,
        str(folder / "seeds"),
        f"-artifact_prefix={folder}/",
        "-max_len=16384",
        *flags,
    ]
    if "--without-mutator" in flags:
        atheris.Setup(arguments, test_one_input)
    else:
        # libFuzzer would pile five mutations on each other, and few such networks are accepted.
        arguments.append("-mutate_depth=1")
        atheris.Setup(arguments, test_one_input, custom_mutator=fuzzing.mutator(Network))
    atheris.Fuzz()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
