import os

import pytest

import reflectfb as fb

from .crashes import encoded
from .records import Tick, ticks

VALUES = ticks(12)


class Idle(Exception):
    pass


@pytest.fixture
def path(tmp_path):
    (tmp_path / "ticks.bin").write_bytes(encoded(VALUES[:3]))
    return tmp_path / "ticks.bin"


@pytest.fixture
def follow(path, monkeypatch):
    """Follows the log. Each time that the reader waits, the next of `steps` happens."""

    def run(*steps, log=None):
        remaining, values, errors = iter(steps), [], []

        def sleep(_):
            if (step := next(remaining, None)) is None:
                raise Idle
            step()

        monkeypatch.setattr("reflectfb._logs.following.time.sleep", sleep)
        with pytest.raises(Idle):
            values.extend((log or fb.Log(Tick, path, on_error=errors.append)).follow())
        return values, errors

    return run


def appending(path, data):
    def append():
        with path.open("ab") as file:
            file.write(data)

    return append


def test_records_that_arrive_a_byte_at_a_time(path, follow):
    steps = [appending(path, bytes([byte])) for byte in encoded(VALUES[3:6])]
    assert follow(*steps) == (VALUES[:6], [])


def test_a_slice_is_followed_from_its_start(path, follow):
    log = fb.Log(Tick, path)[-1:]
    assert follow(appending(path, encoded(VALUES[3:5])), log=log)[0] == VALUES[2:5]


@pytest.mark.parametrize("new", [VALUES[3:4], VALUES[3:]], ids=len)
def test_a_truncation_even_if_the_file_has_grown_again(path, follow, new):
    assert follow(lambda: path.write_bytes(encoded(new))) == (VALUES[:3] + new, [])


@pytest.mark.skipif(os.name != "posix", reason="Windows does not rename an open file")
def test_a_rotation_loses_nothing_that_the_old_file_still_gets(path, follow):
    old = path.with_suffix(".1")
    values, errors = follow(
        lambda: path.rename(old),
        path.touch,
        appending(old, encoded(VALUES[3:6])[:-1]),
        appending(path, encoded(VALUES[6:])),
    )
    assert (values, [error.code for error in errors]) == (VALUES[:5] + VALUES[6:], ["truncated"])


def test_a_crash_and_plain_appending(path, follow):
    cut = encoded([Tick(0, "x" * 999)])[:50]
    values, errors = follow(appending(path, cut), appending(path, encoded(VALUES[3:])))
    assert (values, len(errors)) == (VALUES, 1)


@pytest.mark.filterwarnings("ignore:.*unfinished record")
def test_a_crash_and_a_new_writer(path, follow):
    def restart():
        with fb.LogWriter(Tick, path) as writer:
            writer.extend(VALUES[3:])

    assert follow(appending(path, encoded(VALUES[9:10])[:30]), restart) == (VALUES, [])


def test_only_one_whole_local_file_can_be_followed(path):
    log = fb.Log(Tick, path)
    for other in (fb.Log(Tick, b""), fb.Log(Tick, [path, path]), log[:1], log[::2]):
        with pytest.raises(ValueError, match="one local, uncompressed file"):
            other.follow()
