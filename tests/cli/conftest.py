"""Runs commands in process, in a folder that holds the sample schema and a buffer of it."""

import functools
import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from reflectfb._cli import main
from reflectfb._cli.user_classes import separate_imports

from ..support import flatc, sample


class Outcome(NamedTuple):
    status: int
    binary: bytes
    err: str

    @property
    def out(self):
        return self.binary.decode()

    @property
    def lines(self):
        return self.out.splitlines()

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The message of a command that could not do its work."""
        assert (self.status, self.binary) == (2, b"")
        return self.err


@pytest.fixture
def cli(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.chdir(tmp_path)
    Path("zoo.fbs").write_text(sample.SCHEMA)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with separate_imports():
            status = main([str(argument) for argument in arguments])
        out, err = capsysbinary.readouterr()
        return Outcome(status, out, err.decode())

    return run


@pytest.fixture
def write(cli):
    def write_file(name, content):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write_file


@pytest.fixture
def otter(write):
    """The name of flatc's buffer of the sample value."""
    return write("otter.bin", _otter())


@pytest.fixture
def header(write):
    return write("zoo_generated.h", _header())


@functools.cache
def _otter():
    return flatc.to_binary(sample.SCHEMA, sample.OTTER)


@functools.cache
def _header():
    (text,) = flatc.generate(sample.SCHEMA, "--cpp", "--reflect-names").values()
    return text
