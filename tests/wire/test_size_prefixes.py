"""A size prefix that the caller did not mention, and one that is wider than the root needs."""

import asyncio
import io

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import library

PLAIN = "table Leaf {} table Tick { id: int; note: string; leaf: Leaf; } root_type Tick;"
WITH_FAR_FIELD = f"table Unrelated {{ data: [ubyte] (vector64); }} {PLAIN}"
WRITER = """
#include <cstdio>
#include "schema_generated.h"
int main() {
  for (int id = 1; id <= 3; id++) {
    flatbuffers::FlatBufferBuilder64 builder;
    FinishSizePrefixedTickBuffer(builder, CreateTickDirect(builder, id, "from C++"));
    fwrite(builder.GetBufferPointer(), 1, builder.GetSize(), stdout);
  }
}
"""


def to_columns(cls, source, **options):
    library("pyarrow")
    from reflectfb import arrow

    return arrow.to_table(cls, source, **options)


@pytest.fixture(scope="module")
def cpp_log():
    log = flatc.printed_by(WRITER, WITH_FAR_FIELD)
    assert int.from_bytes(log[:8], "little") == len(log) // 3 - 8
    return log


@pytest.mark.parametrize("schema", [WITH_FAR_FIELD, PLAIN], ids=["its schema", "the root alone"])
def test_a_log_with_prefixes_of_both_widths_reads(cpp_log, schema, tmp_path):
    tick = fb.parse_schema(schema).root
    narrow = flatc.to_binary(PLAIN, {"id": 4}, "--size-prefixed")
    (tmp_path / "log").write_bytes(log := cpp_log + narrow + cpp_log)
    ids = [1, 2, 3, 4, 1, 2, 3]

    async def received():
        reader = asyncio.StreamReader()
        reader.feed_data(log)
        reader.feed_eof()
        return [each.id async for each in fb.aiter_decode(tick, reader)]

    assert asyncio.run(received()) == ids
    assert [each.id for each in fb.iter_decode(tick, io.BytesIO(log), strict=True)] == ids
    for source in (log, tmp_path / "log"):
        assert [each.id for each in fb.Log(tick, source)] == ids
        assert fb.Log(tick, source)[-2].id == 2
    assert to_columns(tick, fb.Log(tick, log))["id"].to_pylist() == ids


def test_one_buffer_with_a_wide_prefix_reads_and_is_edited(cpp_log):
    tick, buffer = fb.parse_schema(PLAIN).root, cpp_log[: len(cpp_log) // 3]
    assert fb.decode(tick, buffer, size_prefixed=True, strict=True).note == "from C++"
    assert fb.view(tick, bytearray(buffer), size_prefixed=True).id == 1
    assert fb.verify(tick, buffer, size_prefixed=True).end == len(buffer)
    assert to_columns(tick, [buffer], size_prefixed=True)["id"].to_pylist() == [1]
    document = fb.Document(tick, buffer, size_prefixed=True)
    document.root.note = "a note that is much longer"
    assert flatc.cpp_accepts(WITH_FAR_FIELD, "Tick", [bytes(document)], size_prefixed=True)[0]
    assert fb.decode(tick, bytes(document), size_prefixed=True) == document.root


def test_a_record_with_a_zeroed_root_offset_is_not_taken_for_a_wide_one():
    tick = fb.parse_schema(PLAIN).root
    record = flatc.to_binary(PLAIN, {"id": 4}, "--size-prefixed")
    log, errors = record[:4] + bytes(4) + record[8:] + record, []
    assert list(fb.iter_decode(tick, io.BytesIO(log), on_error=errors.append)) == [tick(id=4)]
    assert [error.code for error in errors] == ["bad_root"]


def test_cpp_reads_our_prefix_under_a_schema_with_a_far_field():
    buffer = fb.encode(fb.parse_schema(WITH_FAR_FIELD).root(id=7), size_prefixed=True)
    assert int.from_bytes(buffer[:8], "little") == len(buffer) - 8
    assert flatc.cpp_accepts(WITH_FAR_FIELD, "Tick", [buffer], size_prefixed=True) == [True]


@pytest.mark.parametrize("call", ["decode", "verify", "view", "Document"])
@pytest.mark.parametrize("schema", [PLAIN, WITH_FAR_FIELD], ids=["narrow", "wide"])
def test_a_prefix_that_was_not_mentioned_is_refused(call, schema):
    types = fb.parse_schema(schema)
    tick = types.root
    values = [tick(id=number) for number in range(40)]
    values += [tick(id=7, note="x" * length) for length in range(20)]
    # The last bytes of this one are a sound table with no fields.
    values.append(tick(id=7, leaf=types["Leaf"]()))
    for value in values:
        record = fb.encode(value, size_prefixed=True)
        for source in (record, bytearray(record), record * 3):
            with pytest.raises(fb.DecodeError, match="pass size_prefixed=True"):
                getattr(fb, call)(tick, source)


def test_columns_refuse_it_too():
    tick = fb.parse_schema(PLAIN).root
    with pytest.raises(fb.DecodeError, match="pass size_prefixed=True"):
        to_columns(tick, [fb.encode(tick(id=8), size_prefixed=True)])


def test_an_empty_root_is_not_taken_for_a_prefix():
    """Its offset is the buffer's size less four, just as a prefix is."""
    tick, buffer = fb.parse_schema(PLAIN).root, flatc.to_binary(PLAIN, {})
    assert int.from_bytes(buffer[:4], "little") == len(buffer) - 4
    assert fb.decode(tick, buffer) == tick()
