"""What a file holds besides its values: a header, a tail, an order of keys, the bits of a NaN."""

import struct
from pathlib import Path

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus
from .samples import ZOO


@pytest.fixture
def program():
    """ExecuTorch's schema and a file with no segments. Its header starts with "eh00"."""
    content = corpus("executorch/portable.pte").read_bytes()
    assert content[8:12] == b"eh00"
    document = fb.Document(fb.load_schema(schema := corpus("executorch/program.fbs")).root, content)
    document.outside.clear()
    return ("-s", schema), bytes(document)


def test_a_header_is_named_and_fails_a_strict_check(cli, program):
    schema, cut = program
    verified = cli("verify", *schema, "-", "--strict", stdin=cut)
    assert (verified.status, len(verified.lines)) == (1, 2)
    assert "a header of" in verified.out
    assert "left out of the JSON: a header of" in cli("dump", *schema, "-", stdin=cut).err
    assert "(custom header)" in cli("inspect", *schema, "-", stdin=cut).out
    assert b"eh00".hex() in cli("inspect", *schema, "-", "--html", stdin=cut).out


def test_headers_are_compared_as_bytes(cli, write, program):
    schema, content = program
    content, other = (content.replace(b"eh00", magic) for magic in (b"my00", b"my01"))
    done = cli("diff", *schema, write("old.pte", content), write("new.pte", other))
    assert done == (1, b"(header): first difference at byte 3: 48 -> 49\n", "")
    assert cli("diff", *schema, "old.pte", "old.pte") == (0, b"", "")


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (b"tail", b"tail", []),
        (b"tail", b"", ["length 4 -> 0"]),
        (b"tail", b"tall", ["first difference at byte 2: 105 -> 108"]),
        (b"x" * 70_000 + b"a", b"x" * 70_000 + b"b", ["first difference at byte 70000: 97 -> 98"]),
    ],
    ids=["equal", "dropped", "changed", "long"],
)
def test_so_are_tails(cli, otter, write, old, new, lines):
    buffer = Path(otter).read_bytes()
    done = cli("diff", *ZOO, write("old.bin", buffer + old), "-", stdin=buffer + new)
    assert (done.status, done.err) == (bool(lines), "")
    assert done.lines == [f"(trailing bytes): {line}" for line in lines]


KEYED = """
table I { name: string (key); } struct S { n: int (key); }
table Inner { structs: [S]; } union U { Inner }
table R { items: [I]; pick: int; inners: [Inner]; u: U; }
root_type R;
"""
ASCENDING, DESCENDING = ({"structs": [{"n": n}, {"n": 0}]} for n in (-1, 1))


@pytest.mark.parametrize(
    ("value", "paths"),
    [
        ({"items": [{"name": "a"}, {"name": "a"}, {"name": "z"}], "inners": [ASCENDING]}, []),
        ({"items": [{"name": "z"}, {"name": "a"}]}, ["$.items"]),
        ({"inners": [ASCENDING, DESCENDING, DESCENDING]}, ["$.inners[1].structs"]),
        ({"u_type": "Inner", "u": DESCENDING}, ["$.u.structs"]),
    ],
)
def test_a_vector_that_a_rewrite_would_reorder_is_named(cli, write, value, paths):
    # Without the keys, flatc keeps the order that it is given.
    buffer = flatc.to_binary(KEYED.replace(" (key)", ""), value)
    source = ("-s", write("r.fbs", KEYED), "-")
    verified, dumped = (cli(command, *source, stdin=buffer) for command in ("verify", "dump"))
    assert [line.split(":")[0].strip() for line in verified.lines[1:]] == paths
    assert verified.status == 0
    assert dumped.err.count("would reorder") == dumped.err.count("--no-sort-vectors") == len(paths)
    kept = cli("encode", *source, "--no-sort-vectors", stdin=dumped.binary).binary
    assert flatc.to_data(KEYED, kept) == value


FLOATS = """
struct S { pad: short; f: float; fs: [float: 2]; } table T { f: float; } union U { T, S }
table R {
  f: float; v: [float]; s: S; ss: [S]; ts: [T]; u: U; us: [U];
  n: [ubyte] (nested_flatbuffer: "T");
}
root_type R;
"""
MARK = 1234.5
STRUCTS = {"pad": 0, "f": MARK, "fs": [0, 0]}, {"pad": 0, "f": 0, "fs": [0, MARK]}
PLACES = {
    "f": {"f": MARK},
    "v[1]": {"v": [0, MARK]},
    "s.f": {"s": STRUCTS[0]},
    "ss[1].fs[1]": {"ss": [STRUCTS[0] | {"f": 0}, STRUCTS[1]]},
    "ts[1].f": {"ts": [{}, {"f": MARK}]},
    "u.f": {"u_type": "S", "u": STRUCTS[0]},
    "us[1].f": {"us_type": ["T", "T"], "us": [{}, {"f": MARK}]},
    "n.f": {"n": {"f": MARK}},
}


@pytest.mark.parametrize("schema", ["r.fbs", "tables.json"])
@pytest.mark.parametrize("path", PLACES)
def test_a_signalling_nan_differs_from_its_quiet_twin(cli, write, path, schema):
    assert cli("convert", write("r.fbs", FLOATS), "-o", "tables.json").status == 0
    buffer = flatc.to_binary(FLOATS, PLACES[path])
    old, new = (
        write(f"{bits}.bin", buffer.replace(struct.pack("<f", MARK), struct.pack("<I", bits)))
        for bits in (0x7F800001, 0x7FC00001)
    )
    assert cli("diff", "-s", schema, old, old).status == 0
    done = cli("diff", "-s", schema, old, new)
    assert done.status == 1
    # Type tables take a nested buffer for bytes.
    if (path, schema) != ("n.f", "tables.json"):
        assert done.lines == [f'{path}: "nan:0x1" -> "nan:0x400001"']
