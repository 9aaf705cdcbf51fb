import concurrent.futures
import inspect
import pickle
import struct
import tracemalloc
import typing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reflectfb as fb

from ..support import flatc
from .records import Tick, records, starts, ticks, with_bad_text

VALUES = ticks(50)
RECORDS = records(VALUES)
STARTS = starts(RECORDS)
DATA = b"".join(RECORDS)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "ticks.bin").write_bytes(DATA)
    return tmp_path / "ticks.bin"


def test_every_kind_of_source_gives_the_records(path):
    for source in (path, str(path), DATA, bytearray(DATA), memoryview(DATA).cast("I")):
        log = fb.Log(Tick, source)
        assert list(log) == VALUES
        assert (len(log), log[0], log[-1], log[17]) == (50, VALUES[0], VALUES[-1], VALUES[17])


def test_records_that_flatc_wrote():
    schema = 'table Tick { number: int; text: string; } root_type Tick; file_identifier "TICK";'
    data = b"".join(
        flatc.to_binary(schema, {"number": number}, "--size-prefixed") for number in (3, 4)
    )
    assert list(fb.Log(Tick, data)) == [Tick(3), Tick(4)]


def test_an_empty_log(tmp_path):
    (tmp_path / "empty").touch()
    log = fb.Log(Tick, tmp_path / "empty")
    assert (len(log), list(log), bool(log)) == (0, [], False)
    assert [list(part) for part in log.split(2)] == [[], []]


@pytest.mark.parametrize("index", [50, 51, 56, 10**30, -51])
def test_an_index_outside(index):
    with pytest.raises(IndexError, match="log index out of range"):
        fb.Log(Tick, DATA)[index]


@given(st.slices(60), st.slices(60))
def test_slices_are_those_of_a_list(outer, inner):
    log, wanted = fb.Log(Tick, DATA)[outer][inner], VALUES[outer][inner]
    assert (list(log), len(log), bool(log)) == (wanted, len(wanted), bool(wanted))
    assert [log[index] for index in range(-len(wanted), len(wanted))] == wanted * 2
    assert list(reversed(log)) == wanted[::-1]
    assert [value for part in log.split(3) for value in part] == wanted


def test_views_read_and_edit_in_place():
    data = bytearray(DATA)
    views = fb.Log(Tick, data).views()
    assert [view.text for view in views] == [value.text for value in VALUES]
    assert fb.is_view(views[3]) and fb.is_view(views[2:][0])
    views[3].number = -1
    assert fb.Log(Tick, data)[3].number == -1


def test_the_options_of_decode():
    other = b"".join(fb.encode(v, size_prefixed=True, identifier="TOCK") for v in VALUES)
    with pytest.raises(fb.DecodeError, match="in record 0, the identifier is b'TOCK'"):
        fb.Log(Tick, other)[0]
    assert list(fb.Log(Tick, other, identifier="TOCK")) == VALUES
    with pytest.raises(LookupError):
        fb.Log(Tick, other, errors="no such handler")


def test_a_schema_with_64_bit_offsets_has_wide_prefixes():
    @fb.table(kw_only=False)
    class Wide:
        data: bytes = fb.field(vector64=True)

    values = [Wide(b"a" * size) for size in range(20)]
    log = fb.Log(Wide, b"".join(records(values)))
    assert (list(log), len(log), log[11]) == (values, 20, values[11])


@pytest.mark.parametrize("kept", [1, 3, 4, 5, len(RECORDS[-1]) - 1])
def test_a_cut_last_record_is_reported_and_all_before_it_are_read(kept):
    log = fb.Log(Tick, DATA[: STARTS[49] + kept])
    assert (len(log), list(log[:-1]), log[48]) == (50, VALUES[:49], VALUES[48])
    for read in (list, lambda log: log[-1], lambda log: list(log.views()), lambda log: [*log[::7]]):
        with pytest.raises(fb.DecodeError, match="in record 49, the stream") as caught:
            read(log)
        assert caught.value.offset == STARTS[49]


def test_on_error_is_told_of_each_damaged_record_and_reading_goes_on():
    bad, position = with_bad_text(RECORDS[7])
    data = b"".join([*RECORDS[:7], bad, *RECORDS[8:]])[:-2]
    errors = []
    log = fb.Log(Tick, data, on_error=errors.append)
    assert list(log) == VALUES[:7] + VALUES[8:49]
    assert [(e.path, e.offset) for e in errors] == [
        ("$.text", STARTS[7] + position),
        ("$", STARTS[49]),
    ]
    with pytest.raises(fb.DecodeError, match="in record 7,"):
        log[5:][2]


@pytest.mark.parametrize("claim", [2**31 - 1, 2**32 - 1])
def test_a_false_prefix_allocates_nothing(claim):
    data = DATA[: STARTS[3]] + struct.pack("<I", claim) + DATA[STARTS[3] + 4 :]
    errors = []
    list(fb.Log(Tick, DATA))
    tracemalloc.start()
    try:
        values = [*iter(fb.Log(Tick, data, on_error=errors.append))]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (values, [error.offset for error in errors]) == (VALUES[:3] + VALUES[4:], [STARTS[3]])
    assert peak < 100_000


@pytest.mark.one_engine
def test_the_index_is_small_and_spans_many_scans():
    count = 2**16 * 2 + 5
    data = RECORDS[1] * (count - 1) + RECORDS[2]
    len(fb.Log(Tick, DATA))
    tracemalloc.start()
    try:
        log = fb.Log(Tick, data)
        opening = tracemalloc.get_traced_memory()[0]
        assert len(log) == count
        indexed = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert opening < 5000 and indexed < 2 * count
    assert list(log[-2:]) == [VALUES[1], VALUES[2]]
    assert [len(part) for part in log.split(2)] == [count // 2 + 1, count // 2]


def test_threads_share_a_log_whose_index_is_not_built():
    log = fb.Log(Tick, DATA * 1400)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        indexes = [69_999, 66_000, 40, 65_536, 65_535, -1]
        assert list(pool.map(log.__getitem__, indexes)) == [VALUES[i % 50] for i in indexes]
    assert len(log) == 70_000


@pytest.mark.parametrize("count", [1, 2, 7, 200])
def test_parts_pickle_without_their_data(path, count):
    parts = fb.Log(Tick, path).split(count)
    pickles = list(map(pickle.dumps, parts))
    assert len(parts) == count and all(b"x" * 10 not in each for each in pickles)
    assert [value for each in pickles for value in pickle.loads(each)] == VALUES
    if count == 2:
        assert 24 <= len(parts[0]) <= 28


def test_a_part_counts_records_and_bytes_from_the_start_of_the_file(path):
    path.write_bytes(DATA[:-1])
    for source in (path, DATA[:-1]):
        part = pickle.loads(pickle.dumps(fb.Log(Tick, source).split(3)[2]))
        with pytest.raises(fb.DecodeError, match="in record 49,") as caught:
            list(part)
        assert caught.value.offset == STARTS[49]


def test_a_pickled_log_follows_its_file_only_while_that_grows(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    pickled = pickle.dumps(fb.Log(Tick, path.name))
    monkeypatch.chdir("/")
    with path.open("ab") as file:
        file.write(DATA)
    assert list(pickle.loads(pickled)) == VALUES
    for content in (DATA[:100], b"".join(RECORDS[::-1])):
        path.write_bytes(content)
        with pytest.raises(fb.DecodeError, match="was replaced or shortened"):
            list(pickle.loads(pickled))


def test_a_log_splits_into_at_least_one_part():
    with pytest.raises(ValueError, match="1 or more parts"):
        fb.Log(Tick, DATA).split(0)


def test_editors_can_read_the_signatures():
    assert "class Log" in inspect.getsource(fb.Log)
    assert "source" in typing.get_type_hints(fb.Log.__init__)
    assert "max_size" in typing.get_type_hints(fb.aiter_decode)
