"""Things from outside the project. A test skips without them, but fails under `.ci/run`."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("REFLECTFB_SHARED", PROJECT.parent / "shared"))
CORPUS = SHARED / "corpus"
TOOLS = PROJECT / ".ci" / "tools"
# The examples that the tests start look for flatc on the path too.
os.environ["PATH"] = f"{TOOLS / 'flatc' / 'bin'}{os.pathsep}{os.environ['PATH']}"
_ADVICE = {
    "flatc": "micromamba create -y -p .ci/tools/flatc -c conda-forge flatbuffers=25.12.19",
    "corpus": "see 'The corpus' in CONTRIBUTING.md",
    "facts": "see 'The corpus' in CONTRIBUTING.md",
    "the C engine": "install a C compiler, then pip install -e .",
    "g++": "apt install g++",
    "chromium": "apt install chromium",
    "firefox-esr": "apt install firefox-esr",
}


def absent(what, advice="see 'Judges' in CONTRIBUTING.md"):
    """The reason is the same for all tests that miss one thing, so that the summary is short."""
    if os.environ.get("REFLECTFB_REQUIRE_JUDGES"):
        pytest.fail(f"{what} is required here", pytrace=False)
    name = next((name for name in _ADVICE if what.startswith(name)), what)
    pytest.skip(f"{name} is missing: {_ADVICE.get(name, advice)}", allow_module_level=True)


def corpus(relative=""):
    return _existing(CORPUS / relative, f"corpus/{relative}")


def corpus_files(pattern):
    """Relative paths to parametrize with. Without a corpus, one that `corpus` reports absent."""
    return sorted(str(path.relative_to(CORPUS)) for path in CORPUS.glob(pattern)) or [pattern]


def fact(name):
    return _existing(SHARED / "facts" / name, f"facts/{name}")


def program(name):
    return shutil.which(name) or absent(name)


def library(module):
    """An optional library, or a client that a test judges with."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.removeprefix("reflectfb.").partition(".")[0]
        return absent(package, "pip install -e '.[judges]'")


def runtime(module):
    """A model runtime. These lack wheels for some Pythons, where CI may leave them out."""
    if os.environ.get("REFLECTFB_WITHOUT_RUNTIMES"):
        pytest.skip(f"{module} is left out of this run")
    return library(module)


def _existing(path, what):
    return path if path.exists() else absent(what)
