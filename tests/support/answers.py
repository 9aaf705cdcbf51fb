"""Stores what flatc answered, so that most tests which ask it also run where it is missing.

    python -m tests.support.answers [PATH...]

runs the tests and records the answers anew, or adds those of the tests in these paths. An answer
is found by a hash of the question, so a changed question skips its test and never gets a stale one.
"""

import functools
import gzip
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .outside import PROJECT

STORE = Path(__file__).with_name("answers.json.gz")
_JOURNAL = "REFLECTFB_ANSWERS_JOURNAL"
_MOST_BYTES_OF_A_TEST = 100_000


def find(question):
    """The stored answer, or None. CI gets none, because there a missing judge is a failure."""
    return None if os.environ.get("REFLECTFB_REQUIRE_JUDGES") else _stored().get(_key(question))


def note(question, answer):
    """While answers are being recorded, adds this one, which is plain data."""
    if folder := os.environ.get(_JOURNAL):
        entry = [os.environ.get("PYTEST_CURRENT_TEST", ""), _key(question), answer]
        with open(Path(folder, f"{os.getpid()}.jsonl"), "a", encoding="ascii") as journal:
            print(json.dumps(entry), file=journal)


@functools.cache
def _stored():
    return json.loads(gzip.decompress(STORE.read_bytes()))


def _key(question):
    return hashlib.sha256(ascii([_portable(part) for part in question]).encode()).hexdigest()[:20]


def _portable(part):
    """A path differs between runs, so it stands for its content and the schemas it may include."""
    if not isinstance(part, Path):
        return part
    folder, own = (part, None) if part.is_dir() else (part.parent, (part.name, part.read_bytes()))
    schemas = folder.rglob("*.fbs")
    return own, sorted((path.relative_to(folder).as_posix(), path.read_bytes()) for path in schemas)


def _worth_storing(journals):
    """Leaves out the tests whose answers are large, and answers that name a folder of this run."""
    by_test = {}
    for journal in journals:
        for test, key, answer in map(json.loads, journal.read_text().splitlines()):
            if not any(path in str(answer) for path in (tempfile.gettempdir(), str(PROJECT))):
                by_test.setdefault(test, {})[key] = answer
    small = (each for each in by_test.values() if len(json.dumps(each)) <= _MOST_BYTES_OF_A_TEST)
    return {key: answer for answers in small for key, answer in answers.items()}


def _record(paths):
    with tempfile.TemporaryDirectory() as folder:
        # The corpus belongs to other projects. It is hidden, so that no answer is made from it.
        settings = {_JOURNAL: folder, "REFLECTFB_SHARED": folder, "REFLECTFB_ENGINE": "c"}
        command = [sys.executable, "-m", "pytest", "-q", "-n", "auto", *paths]
        subprocess.run(command, cwd=PROJECT, env=os.environ | settings, check=True)
        answers = _worth_storing(Path(folder).glob("*.jsonl"))
    if not answers:
        sys.exit("flatc gave no answers, so the stored ones are left as they are")
    _store(_stored() | answers if paths else answers)


def _store(answers):
    # Similar answers compress best side by side.
    ordered = dict(sorted(answers.items(), key=lambda item: (json.dumps(item[1]), item[0])))
    STORE.write_bytes(gzip.compress(json.dumps(ordered, indent=0).encode(), mtime=0))
    print(f"{len(ordered)} answers in {STORE.stat().st_size:,} bytes")


if __name__ == "__main__":
    _record(sys.argv[1:])
