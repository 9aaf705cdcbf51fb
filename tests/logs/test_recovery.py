"""After damage, every reader gives the whole records, one error for each gap, and nothing else."""

import contextlib
import gzip
import io
import itertools
import pickle
import struct

import pytest

import reflectfb as fb
from reflectfb._logs.records import Format
from reflectfb._logs.recovery import Recovery

from ..support import flatc
from ..support.outside import library
from .crashes import MAKERS, Frame, Node, Reading, Wide, could_be_written, encoded, made
from .records import Tick, records, starts, ticks


def read(cls, data):
    errors = []
    return list(iter(fb.Log(cls, data, on_error=errors.append))), errors


def crashes(cls, seed, later=5):
    """Two records, a third cut at each byte, and more: the bytes, the whole records, the gap."""
    values = made(cls, 3 + later, seed)
    before, cut, after = encoded(values[:2]), encoded(values[2:3]), encoded(values[3:])
    for kept in range(1, len(cut)):
        if could_be_written(cls, cut, kept, values[3:]):
            # These are the very bytes of an undamaged log, so they must read with no error.
            assert read(cls, before + cut[:kept] + after)[1] == []
        else:
            gap = f"bytes {len(before)} to {len(before) + kept} "
            yield before + cut[:kept] + after, values[:2] + values[3:], gap


@pytest.mark.parametrize("later", [0, 5])
@pytest.mark.parametrize("cls", MAKERS)
@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 12), marks=pytest.mark.large)])
def test_a_record_cut_at_every_byte(cls, later, seeds):
    for seed in seeds:
        for data, whole, gap in crashes(cls, seed, later):
            values, errors = read(cls, data)
            assert values == whole
            assert [gap in str(error) for error in errors] == [True]


@pytest.mark.one_engine
@pytest.mark.parametrize("cls", [Tick, Reading])
def test_every_reader_sees_the_same_gap(cls, tmp_path):
    path = tmp_path / "log.bin"
    for data, whole, _ in crashes(cls, 0):
        path.write_bytes(data)
        errors = []
        log = fb.Log(cls, path, on_error=errors.append)
        with path.open("rb") as file:
            assert list(fb.iter_decode(cls, file, on_error=errors.append)) == whole
        assert fb.materialize(list(log.views())) == whole
        assert [value for part in log.split(3) for value in part] == whole
        assert [error.reason[:12] for error in errors] == ["in record 2,"] * 3
        assert (len(log), log[1], log[3], log[-1]) == (8, whole[1], whole[2], whole[-1])
        with pytest.raises(fb.DecodeError, match="in record 2,"):
            log[2]


def test_without_on_error_the_records_before_the_gap_come_first():
    for data, whole, gap in crashes(Reading, 1):
        values = iter(fb.Log(Reading, data))
        assert [next(values), next(values)] == whole[:2]
        with pytest.raises(fb.DecodeError, match=gap):
            next(values)


def test_columns_have_no_row_of_a_splice_even_if_its_columns_look_sound():
    arrow = library("reflectfb.arrow")
    for data, whole, _ in crashes(Frame, 3):
        table = arrow.to_table(Frame, fb.Log(Frame, data, on_error=id), columns=["number"])
        assert table["number"].to_pylist() == [value.number for value in whole]


def test_records_that_flatc_wrote():
    schema = "table R { number: int; time: long; value: double; level: double; } root_type R;"
    parts = [
        flatc.to_binary(schema, {"number": n, "value": 0.5}, "--size-prefixed") for n in (1, 2)
    ]
    for kept in range(1, len(parts[1])):
        values, errors = read(Reading, parts[0] + parts[1][:kept] + parts[0] * 2)
        assert (values, len(errors)) == ([Reading(number=1, value=0.5)] * 3, 1)


def test_later_records_that_fill_a_cut_one_exactly():
    cut, later = Tick(1, "x" * 40), Tick(2, "")
    kept = len(encoded([cut])) - len(encoded([later]))
    # A number of 200 is no UTF-8, so the splice does not verify.
    data = encoded([cut])[:kept] + encoded([Tick(200, "")] * 3)
    assert read(Tick, data)[0] == [Tick(200, "")] * 3


@pytest.mark.parametrize("cls", [Tick, Wide])
def test_an_exact_fill_that_verifies_shows_in_the_bytes_that_no_field_uses(cls):
    verifying = 0
    for seed in range(100):
        cut, *later = made(cls, 3, seed)
        kept = len(encoded([cut])) - len(encoded(later[:1]))
        data = encoded([cut])[:kept] + encoded(later)
        if kept > 0 and not could_be_written(cls, encoded([cut]), kept, later):
            assert read(cls, data)[0] == later
            with contextlib.suppress(fb.DecodeError):
                verifying += bool(fb.verify(cls, data, size_prefixed=True))
    assert verifying


def test_a_splice_that_has_the_bytes_of_a_record_is_read_as_that_record():
    later = encoded([Frame(number=2)])
    cut = encoded([Frame(number=1, payload=bytes(100))])
    written = Frame(number=1, payload=bytes(100 - len(later)) + later)
    assert cut[: -len(later)] + later == encoded([written])
    assert read(Frame, encoded([written] * 4)) == ([written] * 4, [])


def test_a_record_between_two_crashes():
    values = ticks(9)[3:]
    a, b, c, d, e, f = records(values)
    for kept in range(1, len(d)):
        data = a + b[:21] + c + d[:kept] + e + f
        got, errors = read(Tick, data)
        assert (got, len(errors)) == ([values[0], values[2], *values[4:]], 2)


@pytest.mark.parametrize("identifier", [None, "LONG"])
@pytest.mark.parametrize("content", [bytes(100), bytes(range(100))], ids=["zeros", "others"])
def test_two_cut_records_in_a_row(identifier, content):
    @fb.table(identifier=identifier)
    class Long:
        data: bytes

    record = encoded([Long(data=content)])
    got, errors = read(Long, record + record[:80] + record[:90] + record * 2)
    assert got == [Long(data=content)] * 3 and len(errors) in (1, 2)


@pytest.mark.one_engine
@pytest.mark.parametrize("cls", [Tick, Reading, Frame])
def test_two_cuts_in_a_row_of_records_of_one_size(cls):
    value = made(cls, 1, 2)[0]
    record = encoded([value])
    for first, second in itertools.product(range(1, len(record), 5), range(1, len(record), 7)):
        # Two parts that add up to a whole record leave the next where the prefix says.
        if first + second != len(record):
            got, errors = read(cls, record + record[:first] + record[:second] + record * 2)
            # The second may restore the very bytes that the first has lost.
            is_restored = (record[:first] + record[:second]).startswith(record)
            assert got == [value] * (3 + is_restored) and errors, (first, second)


@pytest.mark.parametrize("cls", MAKERS)
@pytest.mark.parametrize("junk", [b"\n", b"\r\n", b"\0", b"a note that somebody added"])
def test_a_whole_record_before_junk_is_kept(cls, junk):
    values = made(cls, 12, 0)
    data = b"".join(encoded(values[at : at + 2]) + junk for at in range(0, 12, 2))
    assert read(cls, data)[0] == values


@pytest.mark.one_engine
@pytest.mark.parametrize("cls", [Tick, Reading])
def test_many_crashes_do_not_use_up_the_search(cls):
    values = made(cls, 600, 0)
    pairs = [encoded(values[at : at + 2]) for at in range(0, 600, 2)]
    # One byte and the next prefix read as a size of many kilobytes, which gets checked.
    got, errors = read(cls, b"".join(pair + pair[:1] for pair in pairs))
    assert (got, len(errors)) == (values, 300)


HELD = [Frame(number=number, source="held") for number in (71, 72, 73)]


@pytest.mark.parametrize("payload", [fb.encode(HELD[0]), encoded(HELD), b"head" + encoded(HELD)])
def test_records_within_a_field_stay_there(payload):
    values = [Frame(number=number, payload=payload) for number in range(5)]
    assert read(Frame, encoded(values)) == (values, [])
    assert read(Frame, encoded(values) + bytes(50))[0] == values


def test_records_within_a_cut_record_are_not_taken_for_those_of_the_log():
    cut, others = encoded([Frame(number=1, payload=encoded(HELD) + b"rest")]), made(Frame, 4, 0)
    # A cut between two held records leaves the very bytes that appending those would.
    between = [cut.index(encoded(HELD)) + start for start in starts(records(HELD))]
    for kept in set(range(1, len(cut))) - set(between):
        for later in (others, []):
            if not could_be_written(Frame, cut, kept, later):
                assert read(Frame, cut[:kept] + encoded(later))[0] == later, kept


@pytest.mark.parametrize("cls", [Tick, Reading, Node])
@pytest.mark.parametrize("size", [4, 5, 4096, 1 << 21])
def test_space_that_was_never_written_is_one_gap(cls, size):
    values = made(cls, 4, 0)
    data = encoded(values)
    for log, whole in ((data + bytes(size), values), (data + bytes(size) + data, values * 2)):
        got, (error,) = read(cls, log)
        assert got == whole and f"bytes {len(data)} to {len(data) + size} " in str(error)


def test_a_prefix_that_swallows_later_records():
    record = encoded([Reading(number=5, value=0.5)])
    swallowing = struct.pack("<I", 3 * len(record) - 4) + record[4:]
    got, errors = read(Reading, record + swallowing + record * 5)
    assert (len(got), len(errors)) == (6, 1)


def test_records_of_a_newer_schema_are_recovered():
    @fb.table
    class Older:
        number: fb.int32 = 0

    for data, whole, _ in crashes(Reading, 0):
        assert [value.number for value in read(Older, data)[0]] == [v.number for v in whole]


def test_blocks_and_parts_do_not_change_what_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr("reflectfb._logs.window._FIRST_BLOCK_SIZE", 7)
    monkeypatch.setattr("reflectfb._logs.sources.LogSource.block_size", 50)
    some = list(crashes(Frame, 1))[::9]
    (path := tmp_path / "log.bin").write_bytes(b"".join(data for data, _, _ in some))
    whole = [value for _, values, _ in some for value in values]
    for source in (path, path.read_bytes(), io.BytesIO(path.read_bytes())):
        log = fb.Log(Frame, source, on_error=id)
        parts = [pickle.loads(pickle.dumps(part)) for part in log.split(17)]
        assert list(log) == [value for part in parts for value in part] == whole
        assert list(reversed(log)) == whole[::-1]


@pytest.mark.parametrize("count", [2000, 8000])
def test_the_search_is_linear_and_ends_at_the_limit(count, monkeypatch):
    """Each of many fronts claims all that follows it, and fails to verify."""
    front = encoded([Tick(1, "x")])[4:16]
    data = b"".join(struct.pack("<I", 16 * left - 4) + front for left in range(count, 0, -1))
    verified, verify = [], Format.verify
    monkeypatch.setattr(Format, "verify", lambda s, r: verified.append(len(r)) or verify(s, r))
    got, (error,) = read(Tick, b"junk!" + data)
    assert (got, error.code) == ([], "too_expanded") and "max_expansion" in str(error)
    assert sum(verified) < 80 * max(len(data), 32 * 1024)


def test_iter_decode_goes_on_from_where_the_caller_left_the_file():
    a, b, c = records(ticks(3))
    file = io.BytesIO(a + b"my own bytes" + b + c)
    values = fb.iter_decode(Tick, file)
    assert (next(values), file.read(12), list(values)) == (
        Tick(0, ""),
        b"my own bytes",
        ticks(3)[1:],
    )


def test_iter_decode_takes_a_record_that_is_finished_meanwhile(tmp_path):
    data, path = encoded(ticks(5)), tmp_path / "log.bin"
    path.write_bytes(data[:-50])
    with path.open("rb") as file, path.open("ab", buffering=0) as writing:
        values = fb.iter_decode(Tick, file)
        first = next(values)
        writing.write(data[-50:])
        assert [first, *values] == ticks(5)


@pytest.mark.parametrize("name", ["log.bin", "log.bin.gz"])
def test_iterating_after_counting_does_not_search_again(name, tmp_path, monkeypatch):
    if name.endswith(".gz"):
        library("fsspec")
    values = made(Reading, 600, 0)
    data = b"".join(encoded(values[at : at + 100])[:-9] for at in range(0, 600, 100))
    path = tmp_path / name
    path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    whole, gaps = read(Reading, path)
    assert whole == [value for at, value in enumerate(values) if at % 100 != 99]
    errors = []
    log = fb.Log(Reading, path, on_error=errors.append)
    assert len(log) == 600
    monkeypatch.delattr(Recovery, "gap_at")
    assert list(log) == list(log) == whole
    assert [(str(e), e.code, e.offset) for e in errors] == 2 * [
        (str(e), e.code, e.offset) for e in gaps
    ]
