"""MCAP files, judged by the package `mcap` and by flatc."""

import concurrent.futures
import random
import time
from datetime import UTC, datetime

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import library
from .crashes import Frame, Reading
from .records import Tick, ticks

theirs = library("mcap.reader")
mcap = library("reflectfb.mcap")

pytestmark = pytest.mark.one_engine

POSE = "namespace bot; struct V { x: float; } table Pose { at: V; id: int = 3; } root_type Pose;"
VALUES = ticks(6)


@pytest.fixture
def path(tmp_path):
    """Two topics, in three chunks."""
    with mcap.Writer(tmp_path / "run.mcap") as writer:
        for number, value in enumerate(VALUES):
            writer.write("/ticks", value, time=number)
            if number % 2:
                writer.write("/readings", Reading(number=number), time=number)
                writer.flush()
    return tmp_path / "run.mcap"


def written_by_others(path, messages, **options):
    with path.open("wb") as file:
        writer = library("mcap.writer").Writer(file, **options)
        writer.start()
        pose = writer.register_schema("bot.Pose", "flatbuffer", flatc.to_bfbs(POSE))
        channels = {
            "/pose": writer.register_channel("/pose", "flatbuffer", pose),
            "/notes": writer.register_channel("/notes", "json", 0),
        }
        for number, (topic, data) in enumerate(messages):
            writer.add_message(channels[topic], number, data, number)
        writer.finish()
    return path


def chunks_of(path):
    with path.open("rb") as file:
        indexes = theirs.make_reader(file).get_summary().chunk_indexes
    return [range(i.chunk_start_offset, i.chunk_start_offset + i.chunk_length) for i in indexes]


def test_the_reader_of_mcap_accepts_our_file(path, tmp_path):
    for kind in (theirs.SeekingReader, theirs.NonSeekingReader):
        with path.open("rb") as file:
            found = list(kind(file, validate_crcs=True).iter_messages(topics=["/ticks"]))
        assert [(m.log_time, m.data) for _, _, m in found] == list(
            enumerate(map(fb.encode, VALUES))
        )
    schema, channel, _ = found[0]
    assert (schema.name, schema.encoding, channel.message_encoding) == ("Tick", *["flatbuffer"] * 2)
    assert schema.data[4:8] == b"BFBS"


def test_our_file_has_every_checksum(path):
    reader = library("mcap.stream_reader").StreamReader
    with path.open("rb") as file:
        records = list(reader(file, emit_chunks=True).records)
    names = ("uncompressed_crc", "data_section_crc", "summary_crc")
    sums = [getattr(record, name) for record in records for name in names if hasattr(record, name)]
    assert len(sums) == 5 and all(sums)


def test_read_takes_classes_or_the_schemas_in_the_file(path):
    found = list(mcap.read(path, {"/ticks": Tick}))
    assert [each for each in found if each[0] == "/ticks"] == [
        ("/ticks", v.number, v) for v in VALUES
    ]
    readings = [value for _, _, value in mcap.read(path, topics=["/readings"])]
    assert [(type(value).__name__, value.number) for value in readings] == [
        ("Reading", number) for number in (1, 3, 5)
    ]
    with pytest.raises(fb.DecodeError, match=r"no topic '/tick'.*'/ticks'"):
        list(mcap.read(path, topics=["/tick"]))


@pytest.mark.parametrize("options", [{}, {"use_chunking": False}])
def test_a_file_with_the_schema_and_the_messages_of_flatc(tmp_path, options):
    poses = [("/pose", flatc.to_binary(POSE, pose)) for pose in ({"at": {"x": 1.5}}, {"id": 0})]
    path = written_by_others(tmp_path / "bot.mcap", [("/notes", b"{}"), *poses], **options)
    with pytest.raises(fb.DecodeError, match=r"on '/notes', its messages are 'json'.*topics="):
        list(mcap.read(path))
    assert [fb.to_dict(pose) for _, _, pose in mcap.read(path, topics=["/pose"])] == [
        {"at": {"x": 1.5}},
        {"id": 0},
    ]


def test_a_file_that_is_cut_gives_its_whole_chunks_and_then_an_error(path):
    data, chunks = path.read_bytes(), chunks_of(path)
    edges = {
        edge + step for chunk in chunks for edge in (chunk.start, chunk.stop) for step in (-1, 0)
    }
    for size in sorted(edges | set(range(0, len(data), 97)) | {len(data) - 1}):
        path.write_bytes(data[:size])
        found = []
        with pytest.raises(fb.DecodeError, match="the file is unfinished") as caught:
            found.extend(mcap.read(path, {"/ticks": Tick, "/readings": Reading}))
        assert len(found) == 3 * sum(chunk.stop <= size for chunk in chunks)
        assert caught.value.code == "truncated"


def test_chunks_reach_the_file_before_it_is_closed(tmp_path):
    with mcap.Writer(path := tmp_path / "run.mcap") as writer:
        for number in range(3):
            writer.write("/frames", Frame(number=number, payload=bytes(600_000)))
        assert [frame.number for _, _, frame in mcap.read(path, on_error=id)] == [0, 1]


def test_no_changed_byte_gives_a_message_that_nobody_wrote(path):
    data, rng, classes = path.read_bytes(), random.Random(0), {"/ticks": Tick, "/readings": Reading}
    written, chunks = list(mcap.read(path, classes)), chunks_of(path)
    for position in rng.sample(range(chunks[-1].stop), 100):
        path.write_bytes(data[:position] + bytes([data[position] ^ 0x10]) + data[position + 1 :])
        errors = []
        assert all(each in written for each in mcap.read(path, classes, on_error=errors.append))
        assert errors


def test_reading_goes_on_after_a_damaged_chunk(path):
    data, errors = bytearray(path.read_bytes()), []
    data[chunks_of(path)[1][-5]] ^= 1
    path.write_bytes(data)
    found = mcap.read(path, topics=["/ticks"], on_error=errors.append)
    assert [number for _, number, _ in found] == [0, 1, 4, 5]
    assert errors[0].code == "malformed"


def test_another_file_is_refused(path):
    path.write_bytes(b"time,price\n1,2\n")
    with pytest.raises(fb.DecodeError, match="not an MCAP file"):
        list(mcap.read(path))


def test_a_recording_is_not_overwritten(path):
    before = path.read_bytes()
    with pytest.raises(FileExistsError):
        mcap.Writer(path)
    assert path.read_bytes() == before


def test_times_and_the_writers_mistakes(tmp_path):
    start = time.time_ns()
    with mcap.Writer(path := tmp_path / "run.mcap") as writer:
        writer.write("/ticks", VALUES[0])
        writer.write("/ticks", VALUES[1], datetime(2001, 9, 9, 1, 46, 40, 1, UTC))
        for bad in (1.5, -1, datetime(2001, 9, 9)):
            with pytest.raises(ValueError, match="nanoseconds since 1970"):
                writer.write("/ticks", VALUES[0], bad)
        with pytest.raises(fb.EncodeError, match="holds Tick, not Reading"):
            writer.write("/ticks", Reading())
    with pytest.raises(ValueError, match="closed"):
        writer.write("/ticks", VALUES[0])
    now, then = (when for _, when, _ in mcap.read(path))
    assert start <= now <= time.time_ns() and then == 10**18 + 1000


def test_threads_share_a_writer(tmp_path):
    def write(number):
        writer.write(f"/{number % 3}", Frame(number=number, payload=bytes(20_000)))

    with (
        mcap.Writer(path := tmp_path / "run.mcap") as writer,
        concurrent.futures.ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(write, range(200)))
    assert sorted(frame.number for _, _, frame in mcap.read(path)) == list(range(200))


def test_a_topic_as_columns(path):
    pa = library("pyarrow")
    table = mcap.to_table(path, "/ticks")
    assert table.schema.field("log_time").type == pa.timestamp("ns", "UTC")
    assert table["log_time"].cast("int64").to_pylist() == table["number"].to_pylist() == [*range(6)]
    assert mcap.to_table(path, "/readings", Reading, columns=["number"]).shape == (3, 2)


def test_a_damaged_message_is_left_out_of_the_columns_with_its_time(tmp_path):
    library("pyarrow")
    poses = [("/pose", flatc.to_binary(POSE, {"id": number})) for number in range(4)]
    poses[1] = ("/pose", b"\xff" * 16)
    path, errors = written_by_others(tmp_path / "bot.mcap", poses), []
    table = mcap.to_table(path, "/pose", on_error=errors.append)
    assert table["log_time"].cast("int64").to_pylist() == table["id"].to_pylist() == [0, 2, 3]
    assert "in message 1, on '/pose', " in str(errors[0])
