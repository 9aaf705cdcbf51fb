"""flatc 25.12.19 and its C++ headers, the judges of the format.

Where they are installed they are always asked. Elsewhere `generate`, `printed_by` and the functions
built on them give the answers that `answers.py` has stored.
"""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import answers
from .outside import PROJECT, absent, program

VERSION = "25.12.19"
_PROGRAMS = PROJECT / ".pytest_cache" / "programs"


class Refused(Exception):
    """flatc or the C++ compiler exited with an error."""


@functools.cache
def _installed():
    path = shutil.which("flatc")
    return Path(path).resolve() if path and VERSION.encode() in _call(path, "--version") else None


def executable():
    return _installed() or absent(f"flatc {VERSION}")


def _answer(question, ask, *, can_ask):
    """The bytes, by name, that `ask` returns or once returned. A refusal is an answer too."""
    question = (VERSION, *question)
    stored = None if can_ask else answers.find(question)
    if isinstance(stored, str):
        raise Refused(stored)
    if stored is not None:
        return {name: content.encode("latin-1") for name, content in stored.items()}
    try:
        files = ask()
    except Refused as refusal:
        without_folders = re.sub(r"(?<!\S)/\S+/", "", str(refusal))
        answers.note(question, without_folders)
        raise
    answers.note(question, {name: content.decode("latin-1") for name, content in files.items()})
    return files


def run(*arguments, cwd=None):
    return _call(executable(), "--no-warnings", *arguments, cwd=cwd).decode()


def generate(schema, *flags, inputs=None):
    """Run flatc on a schema, given as text or as a path. Returns the new files by name."""
    inputs = {name: bytes(content) for name, content in (inputs or {}).items()}
    ask = functools.partial(_generate, schema, flags, inputs)
    return _answer((schema, *flags, inputs), ask, can_ask=_installed())


def _generate(schema, flags, inputs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(schema, str):
            (folder / "schema.fbs").write_text(schema, encoding="utf-8")
            schema = folder / "schema.fbs"
        listed = []
        for file_name, content in inputs.items():
            (folder / file_name).write_bytes(content)
            listed += [file_name] if file_name.endswith(".json") else ["--", file_name]
        run("-o", "out", *flags, schema, *listed, cwd=folder)
        files = sorted(path for path in (folder / "out").rglob("*") if path.is_file())
        return {str(path.relative_to(folder / "out")): path.read_bytes() for path in files}


def to_binary(schema, value, *flags):
    """The buffer that flatc makes of JSON text, or of plain data."""
    text = value if isinstance(value, str) else json.dumps(value)
    (buffer,) = generate(schema, "-b", *flags, inputs={"data.json": text.encode()}).values()
    return buffer


def to_text(schema, buffer, *flags):
    flags = ("-t", "--raw-binary", "--strict-json", *flags)
    (text,) = generate(schema, *flags, inputs={"data.bin": bytes(buffer)}).values()
    return text.decode()


def to_data(schema, buffer, *flags):
    """What flatc reads in a buffer, as plain data. Its floats are rounded."""
    return json.loads(to_text(schema, buffer, *flags))


def to_bfbs(schema, *flags):
    (bfbs,) = generate(schema, "-b", "--schema", "--bfbs-builtins", *flags).values()
    return bfbs


def build(source, schema=None, *flags):
    """Compile C++ that may include "schema_generated.h", or a schema file's own header.

    Programs are kept between runs, because each takes seconds to compile.
    """
    include = executable().parents[1] / "include"
    headers = _generate(schema, ("--cpp", *flags), {}) if schema else {}
    digest = hashlib.sha256(repr((source, sorted(headers.items()))).encode()).hexdigest()
    target = _PROGRAMS / digest[:24]
    if not target.exists():
        _PROGRAMS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_PROGRAMS) as name:
            folder = Path(name)
            for file_name, content in {**headers, "main.cpp": source.encode()}.items():
                (folder / file_name).write_bytes(content)
            _call(program("g++"), "-std=c++17", "-O2", "-w", "-I", include, "main.cpp", cwd=folder)
            (folder / "a.out").replace(target)
    return target


def printed_by(source, schema, *flags, feed=b""):
    """The bytes that a C++ program, as `build` takes it, prints when it is fed these."""

    def ask():
        return {"output": _call(build(source, schema, *flags), feed=feed)}

    can_ask = _installed() and shutil.which("g++")
    return _answer((source, schema, *flags, bytes(feed)), ask, can_ask=can_ask)["output"]


def cpp_accepts(schema, root, buffers, *flags, size_prefixed=False):
    """For each buffer, whether generated C++ verifies it. `root` is spelled as in C++."""
    header = "schema" if isinstance(schema, str) else schema.stem
    namespace, _, name = root.rpartition("::")
    function = f"{namespace}::Verify{'SizePrefixed' if size_prefixed else ''}{name}Buffer"
    source = _VERIFIER.replace("HEADER", header).replace("FUNCTION", function)
    feed = b"".join(len(buffer).to_bytes(8, "little") + bytes(buffer) for buffer in buffers)
    verdicts = printed_by(source, schema, "--gen-all", *flags, feed=feed)
    return [verdict == "1" for verdict in verdicts.decode()]


_VERIFIER = """
#include <cstdio>
#include <vector>
#include "HEADER_generated.h"
int main() {
  for (uint64_t size; fread(&size, 8, 1, stdin) == 1;) {
    std::vector<uint8_t> buffer(size);
    if (size && fread(buffer.data(), size, 1, stdin) != 1) return 1;
    flatbuffers::Verifier verifier(buffer.data(), size);
    putchar(FUNCTION(verifier) ? '1' : '0');
  }
}
"""


def _call(*command, cwd=None, feed=None):
    # A sanitizer that is preloaded for our engine has no business in other programs.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(command, cwd=cwd, input=feed, env=environment, capture_output=True)
    if done.returncode:
        raise Refused((done.stdout + done.stderr).decode(errors="replace"))
    return done.stdout
