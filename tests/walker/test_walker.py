"""The objects that the walker finds, judged by flatc's annotations and by the format's rules."""

import re

import pytest

import reflectfb as fb
from reflectfb._codec.roots import find_root, root_plan
from reflectfb._walker import root_object, walk

from ..support import flatc, handmade, sample

pytestmark = pytest.mark.one_engine

NODE = "table T { left: T; right: T; } root_type T;"


def root_of(cls, buffer):
    return root_object(find_root(root_plan(cls), buffer, size_prefixed=False))


def test_each_object_has_its_path_and_its_bytes():
    buffer = flatc.to_binary(sample.SCHEMA, sample.OTTER)
    found = list(walk(root_of(sample.Animal, buffer)))
    assert {s.path: buffer[s.start : s.end - 1].decode() for s in found if s.kind == "string"} == {
        "name": "ötter",
        "aliases[0]": "a",
        "aliases[1]": "",
        "aliases[2]": "bcd",
        "tags[0].name": "a",
        "tags[1].name": "b",
        "toy.name": "ball",
        "toys[1]": "string",
        "toys[2].name": "t",
        "mother.name": "mum",
        "mother.breed": "river",
        "egg.name": "inner",
        "breed": "river",
    }
    members = {s.path: (s.kind, s.tag) for s in found if s.tag}
    assert members == {
        "toy": ("table", 2),
        "toys[0]": ("struct", 3),
        "toys[1]": ("string", 4),
        "toys[2]": ("table", 1),
    }
    assert [s.path for s in found if s.is_repeat] == ["breed"]


def test_tables_and_vtables_start_where_flatc_finds_them(tmp_path):
    schema = "table A { n: int; } table R { all: [A]; one: A; } root_type R;"
    buffer = flatc.to_binary(schema, {"all": [{"n": 1}, {}, {"n": 2}], "one": {}})
    (tmp_path / "r.fbs").write_text(schema)
    (tmp_path / "r.bin").write_bytes(buffer)
    flatc.run("--annotate", "r.fbs", "--", "r.bin", cwd=tmp_path)
    text = (tmp_path / "r.afb").read_text()
    sections = re.findall(r"^(?:root_)?(table|vtable) .*:\n +\+0x(\w+)", text, re.M)
    tables = [s for s in walk(root_of(fb.parse_schema(schema).root, buffer)) if s.kind == "table"]
    found = {("table", s.position) for s in tables} | {("vtable", s.vtable) for s in tables}
    assert found == {(kind, int(at, 16)) for kind, at in sections}


def test_unknown_fields_and_members_are_reported():
    start = "table A {} table B {} root_type R;"
    newer = "union U { A, B } table R { u: U; n: short; }" + start
    older = fb.parse_schema("union U { A } table R { u: U; }" + start).root
    buffer = flatc.to_binary(newer, {"u_type": "B", "u": {}, "n": 7})
    root, member = walk(root_of(older, buffer))
    assert root.shape.unknown == {2: handmade.field_position(buffer, 2) - root.position}
    assert (member.kind, member.tag, member.path) == ("union", 2, "u")
    assert member.position == handmade.follow(buffer, handmade.field_position(buffer, 1))


def test_a_shared_or_skipped_object_is_not_entered():
    cls, buffer = fb.parse_schema(NODE).root, handmade.doubling(40)
    assert [s.is_repeat for s in walk(root_of(cls, buffer))] == [False] * 41 + [True] * 40
    paths = []
    for stored in walk(root_of(cls, buffer)):
        paths.append(stored.path)
        if stored.path == "left.left":
            stored.skip()
    assert paths == ["$", "left", "left.left", "left.right", "right"]


def test_following_every_offset_runs_out_of_budget():
    def count(stored):
        return 1 + sum(map(count, stored.children()))

    with pytest.raises(fb.DecodeError, match="max_expansion"):
        count(root_of(fb.parse_schema(NODE).root, handmade.doubling(40)))
