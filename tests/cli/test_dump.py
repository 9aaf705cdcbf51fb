import functools
import json
import operator
import struct
from pathlib import Path

import pytest

import reflectfb as fb

from ..support import flatc, sample
from .samples import MARKUP, NODE, OLD, ZOO, doubling_buffer, is_inert, newer_buffer

OTTER = sample.OTTER


def test_prints_what_flatc_reads(cli, otter):
    done = cli("dump", *ZOO, otter)
    assert done.json == flatc.to_data(sample.SCHEMA, Path(otter).read_bytes())
    assert done.err == ""


def test_reads_standard_input_and_writes_a_file(cli, otter):
    done = cli("dump", *ZOO, "-", "-o", "out.json", "--compact", stdin=Path(otter).read_bytes())
    assert done == (0, b"", "")
    (line,) = Path("out.json").read_text().splitlines()
    assert json.loads(line) == OTTER


@pytest.mark.parametrize("shortening", [(), ("--max-elements", 99)])
@pytest.mark.parametrize("flags", [(), ("--force-defaults",)])
def test_defaults_are_those_of_flatc(cli, write, flags, shortening):
    schema = "enum F: ubyte (bit_flags) { A } table R { a: int = 3; f: F; z: float; } root_type R;"
    buffer = flatc.to_binary(schema, {"z": 0.5})
    done = cli("dump", "-s", write("r.fbs", schema), "-", *flags, *shortening, stdin=buffer)
    assert done.json == flatc.to_data(schema, buffer, *["--defaults-json"] * len(flags))


PATHS = {
    "$": [],
    "name": ["name"],
    "$.home.corners[1]": ["home", "corners", 1],
    "home.corners": ["home", "corners"],
    "home.corners[1:]": ["home", "corners", slice(1, None)],
    "skills": ["skills"],
    "moods[-1]": ["moods", -1],
    "photo[1:3]": ["photo", slice(1, 3)],
    "meals": ["meals"],
    "tags[1].weight": ["tags", 1, "weight"],
    "toy": ["toy"],
    "toy_type": ["toy_type"],
    "toy.name": ["toy", "name"],
    "toy.spare.name": ["toy", "name"],
    "toys": ["toys"],
    "toys[1:]": ["toys", slice(1, None)],
    "toys_type[2]": ["toys_type", 2],
    "toys[0].y": ["toys", 0, "y"],
    "mother.aliases": ["mother", "aliases"],
}


@pytest.mark.parametrize("shortening", [(), ("--max-elements", 99)])
@pytest.mark.parametrize("path", [*PATHS, "egg.weight"])
def test_a_path_gives_that_part_of_the_json(cli, otter, path, shortening):
    expected = functools.reduce(operator.getitem, PATHS.get(path, ["egg", "weight"]), OTTER)
    assert cli("dump", *ZOO, otter, "--path", path, *shortening).json == expected


@pytest.mark.parametrize("path", list(PATHS)[1:])
def test_paths_work_with_only_a_header(cli, otter, header, path):
    done = cli("dump", "-s", header, "--root", "Animal", otter, "--path", path)
    assert done.json == functools.reduce(operator.getitem, PATHS[path], OTTER)


def test_a_path_to_what_is_not_stored_gives_its_default(cli, otter):
    assert cli("dump", *ZOO, otter, "--path", "mother.legs").json == 4
    assert cli("dump", *ZOO, otter, "--path", "mother.toy").json is None


def test_a_path_has_the_schemas_spelling(cli, write):
    schema = "table R { global: int; } root_type R;"
    buffer = flatc.to_binary(schema, {"global": 7})
    assert cli("dump", "-s", write("r.fbs", schema), "-", "--path=global", stdin=buffer).json == 7


def test_a_path_reads_nothing_off_its_way(cli, otter):
    damaged = Path(otter).read_bytes().replace(b"mum\0", b"mum!")
    assert "$.mother.name" in cli("dump", *ZOO, "-", stdin=damaged).error
    assert cli("dump", *ZOO, "-", "--path", "tags", stdin=damaged).json == OTTER["tags"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("tags[0].wieght", "$.tags[0]: Tag has no field 'wieght'; the nearest is 'weight'"),
        ("tags[2]", "$.tags: there is no index 2 among 2 elements"),
        ("tags.name", "$.tags: this is of type [Tag], which has no fields"),
        ("name[0]", "$.name: this is of type string, which has no elements"),
        ("mother.mother.name", "$.mother.mother: the buffer does not store this"),
        ("tags[x]", "cannot read '[x]'"),
        ("tags[:1].name", "cannot read '.name'"),
    ],
)
def test_a_wrong_path_is_explained(cli, otter, path, message):
    assert message in cli("dump", *ZOO, otter, "--path", path).error


def test_shortened_vectors_say_so(cli, otter):
    done = cli("dump", *ZOO, otter, "--max-elements", 2)
    cut = ("photo", "aliases", "toys_type", "toys")
    assert done.json == OTTER | {key: {"$length": 3, "$first": OTTER[key][:2]} for key in cut}
    assert "the rest of 4 vectors, so it cannot be encoded" in done.err


@pytest.mark.parametrize(
    ("declared", "elements"),
    [("[ubyte]", [1, 2]), ("[string]", ["a", "b"]), ("[T]", [{}, {}]), ("[bool]", [True, True])],
)
def test_no_reader_takes_shortened_json(cli, write, declared, elements):
    schema = f"table T {{ s: string; }} table R {{ v: {declared}; }} root_type R;"
    source = ("-s", write("r.fbs", schema), "-")
    done = cli("dump", *source, "--max-elements", 1, stdin=flatc.to_binary(schema, {"v": elements}))
    assert "was shortened" in cli("encode", *source, "--skip-unknown", stdin=done.binary).error
    with pytest.raises(flatc.Refused):
        flatc.to_binary(schema, done.out, "--unknown-json")


def test_warns_of_all_that_the_json_lacks(cli, write):
    done = cli("dump", "-s", write("old.fbs", OLD), "-", stdin=newer_buffer() + b"PK\3\4")
    assert done.json == {"items": [{"n": 1}, {"n": 2}], "u_type": 2}
    assert "$.items[1]: a field of Item with id 1 is not in the schema" in done.err
    assert "$.u: a member of U with tag 2 is not in the schema" in done.err
    assert "trailing bytes" in done.err


@pytest.mark.parametrize(("path", "warns"), [("items", 1), ("items[1]", 1), ("items[0]", 0)])
def test_with_a_path_warns_only_of_that_part(cli, write, path, warns):
    done = cli("dump", "-s", write("old.fbs", OLD), "-", "--path", path, stdin=newer_buffer())
    assert done.err.count("$.items[1]: a field of Item") == done.err.count("warning") == warns


def test_a_nan_keeps_its_payload(cli, otter):
    payload = struct.pack("<Q", 0x7FF8_0000_0000_0123)
    buffer = Path(otter).read_bytes().replace(struct.pack("<d", 7.25), payload)
    dumped = cli("dump", *ZOO, "-", stdin=buffer)
    assert dumped.err == ""
    assert payload in cli("encode", *ZOO, "-", stdin=dumped.binary).binary


@pytest.mark.parametrize("flags", [(), ("--max-elements", 1), ("--path=left", "--max-elements=1")])
def test_an_enormous_expansion_is_refused(cli, write, flags):
    source = ("-s", write("node.fbs", NODE), "-", "--max-expansion", 1)
    assert "--max-expansion 1" in cli("dump", *source, *flags, stdin=doubling_buffer(60)).error


def test_strings_stay_text(cli):
    done = cli("dump", *ZOO, "-", stdin=fb.encode(sample.Animal(name=MARKUP)))
    assert is_inert(done.out)
    assert done.json == {"name": MARKUP}


STARRED = """
table A { x: int; } table B { y: int; } union U { A, B }
table Item { name: string; shape: [int]; u: U; }
table Group { items: [Item]; } table R { groups: [Group]; }
root_type R;
"""
ITEMS = [
    {"name": "a", "shape": [1, 2], "u_type": "A", "u": {"x": 5}},
    {"shape": [3], "u_type": "B", "u": {"y": 6}},
]


@pytest.fixture
def starred(cli, write):
    buffer = flatc.to_binary(STARRED, {"groups": [{"items": ITEMS}, {"items": []}, {}]})
    source = ("-s", write("r.fbs", STARRED), write("r.bin", buffer))
    return lambda path, *flags: cli("dump", *source, "--path", path, *flags)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("groups[0].items[*]", ITEMS),
        ("groups[0].items[*].name", ["a", None]),
        ("groups[0].items[*].shape[1]", [2, None]),
        ("groups[0].items[*].shape[:1]", [[1], [3]]),
        ("groups[0].items[*].u.y", [None, 6]),
        ("groups[0].items[*].u_type", ["A", "B"]),
        ("groups[1].items[*].name", []),
        ("groups[*].items[*].shape[*]", [[[1, 2], [3]], [], None]),
    ],
)
def test_a_star_gives_a_list_with_null_where_the_path_leads_nowhere(starred, path, expected):
    assert starred(path).json == expected


def test_a_starred_path_that_leads_nowhere_at_all_is_explained(starred):
    assert "the nearest is 'name'" in starred("groups[*].items[*].nmae").error
    assert "$.groups[0]: this is of type Group" in starred("groups[0][*]").error


def test_a_starred_list_is_shortened_too(starred):
    done = starred("groups[0].items[*].shape", "--max-elements", 1)
    assert done.json == {"$length": 2, "$first": [{"$length": 2, "$first": [1]}]}


def test_stars_do_not_get_round_the_limits(cli, write):
    schema = write("r.fbs", "table R { v: [R]; n: int; } root_type R;")
    cls = fb.load_schema(schema).root
    value = cls()
    for _ in range(9):
        value = cls(v=[value] * 20)
    arguments = ("-", "--path", "v[*]." * 9 + "n", "--max-expansion", 1)
    done = cli(
        "dump",
        "-s",
        schema,
        *arguments,
        stdin=fb.encode(value, share=True, limits=fb.Limits(max_expansion=2**30)),
    )
    assert "--max-expansion 1" in done.error


def test_natural_utf8_prints_text_as_flatc_does(cli, otter):
    line = '"name": "ötter"'
    assert line in flatc.to_text(sample.SCHEMA, Path(otter).read_bytes(), "--natural-utf8")
    done = cli("dump", *ZOO, otter, "--natural-utf8")
    assert line in done.out
    assert done.json == OTTER


def test_natural_utf8_still_escapes_bytes_that_are_not_utf8(cli, otter):
    buffer = Path(otter).read_bytes().replace(b"mum", b"m\xffm")
    done = cli("dump", *ZOO, "-", "--natural-utf8", "--allow-non-utf8", stdin=buffer)
    assert "m\\udcffm" in done.out
