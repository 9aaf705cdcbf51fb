"""Things from outside the project. A test skips without them, but fails under `.ci/run`."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("REFLECTFB_SHARED", PROJECT.parent / "shared"))
CORPUS = SHARED / "corpus"


def absent(what):
    if os.environ.get("REFLECTFB_REQUIRE_JUDGES"):
        pytest.fail(f"{what} is required here", pytrace=False)
    pytest.skip(f"{what} is not available", allow_module_level=True)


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
        return absent(module)


def runtime(module):
    """A model runtime. These lack wheels for some Pythons, where CI may leave them out."""
    if os.environ.get("REFLECTFB_WITHOUT_RUNTIMES"):
        pytest.skip(f"{module} is left out of this run")
    return library(module)


def _existing(path, what):
    return path if path.exists() else absent(what)
