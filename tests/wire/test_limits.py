"""Depth and total work."""

import struct
import subprocess
import sys
import tracemalloc

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.handmade import chain, doubling
from ..support.outside import PROJECT


@fb.table
class Fork:
    left: "Fork | None" = None
    right: "Fork | None" = None


@fb.table
class Empty:
    pass


@fb.table
class Many:
    items: list[Empty] | None = None
    texts: list[str] | None = None


@pytest.mark.parametrize("read", [fb.decode, fb.verify])
def test_depth_stops_where_cpp_does(read):
    schema = "table Fork { left: Fork; right: Fork; } root_type Fork;"
    assert flatc.cpp_accepts(schema, "Fork", [chain(64), chain(65)]) == [True, False]
    read(Fork, chain(64))
    with pytest.raises(fb.DecodeError, match="max_depth=64") as caught:
        read(Fork, chain(65))
    assert caught.value.path == "$" + ".left" * 64
    read(Fork, chain(65), limits=fb.Limits(max_depth=65))


def test_encode_refuses_the_depth_that_decode_would():
    deepest = fb.decode(Fork, chain(64))
    assert fb.decode(Fork, fb.encode(deepest)) == deepest
    with pytest.raises(fb.EncodeError, match="max_depth=64"):
        fb.encode(Fork(right=deepest))


def test_a_million_and_one_tables_decode_at_the_tightest_expansion():
    count = 1_000_001
    header = struct.pack("<I3H2x2HiII", 16, 6, 8, 4, 4, 4, 12, 4, count)
    offsets = struct.pack("<I", 4 * count) * count
    first = len(header) + len(offsets)
    tables = struct.pack(f"<{count}i", *range(first - 12, first - 12 + 4 * count, 4))
    many = fb.decode(Many, header + offsets + tables, limits=fb.Limits(max_expansion=1))
    assert len(many.items) == count


BOMB = """
import resource, reflectfb as fb
from tests.support.handmade import doubling
@fb.table
class Fork:
    left: "Fork | None" = None
    right: "Fork | None" = None
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
for read in fb.decode, fb.verify, lambda *given: fb.materialize(fb.view(*given)):
    try:
        read(Fork, doubling(40))
    except fb.DecodeError as error:
        print(error.reason)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is set the Linux way")
def test_a_small_buffer_that_expands_enormously_is_refused_under_a_memory_cap():
    assert len(doubling(40)) < 1024
    printed = subprocess.check_output([sys.executable, "-c", BOMB], cwd=PROJECT, text=True)
    assert printed.count("Limits(max_expansion=64)") == 3


@pytest.mark.large
def test_the_memory_for_a_class_grows_as_its_fields_do():
    def kept_by_first_use(count):
        fields = "".join(f"f{n}: int;" for n in range(count))
        cls = fb.parse_schema(f"table T {{ {fields} }} root_type T;").root
        value = cls(f0=1, **{f"f{count - 1}": 2})
        tracemalloc.start()
        try:
            assert fb.decode(cls, fb.encode(value)) == value
            return tracemalloc.get_traced_memory()[0] / count
        finally:
            tracemalloc.stop()

    assert kept_by_first_use(20_000) < 1.3 * kept_by_first_use(2000)


def test_wide_tables_count_for_what_they_build():
    names = [f"f{number}" for number in range(150)]
    body = {name: fb.field(factory=list) for name in names}
    wide = fb.table(type("Wide", (), {**body, "__annotations__": dict.fromkeys(names, list[int])}))
    holder = fb.table(type("Holder", (), {"__annotations__": {"items": list[wide]}}))
    unshared = fb.encode(Many(items=[Empty()] * 5000))
    assert len(fb.decode(holder, unshared, limits=fb.Limits(max_expansion=2)).items) == 5000
    shared = fb.encode(Many(items=[Empty()] * 10_000), share=True)
    assert len(fb.decode(Many, shared).items) == 10_000
    for read in (fb.decode, fb.verify):
        with pytest.raises(fb.DecodeError, match="max_expansion=32"):
            read(holder, shared, limits=fb.Limits(max_expansion=32))


def test_shared_strings_count_as_work_and_the_limit_can_be_raised():
    many = Many(texts=["x" * 30_000] * 800)
    buffer = fb.encode(many, share=True, limits=fb.Limits(max_expansion=1000))
    with pytest.raises(fb.DecodeError, match="max_expansion=64"):
        fb.decode(Many, buffer)
    assert fb.decode(Many, buffer, limits=fb.Limits(max_expansion=100)) == many


@pytest.mark.parametrize("value", [0, -1, 2**40, 1.5, None])
def test_a_limit_must_make_sense(value):
    with pytest.raises(ValueError, match="max_depth"):
        fb.Limits(max_depth=value)
