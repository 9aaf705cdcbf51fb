import array
import math
from pathlib import Path

import attrs
import pytest

import reflectfb as fb

from ..support import flatc, sample
from ..support.sample import Mood, Point, Tag, Toy
from .samples import MARKUP, NODE, OLD, ZOO, doubling_buffer, is_inert, newer_buffer


@pytest.fixture
def diff(cli, write):
    def run(old, new, *flags, schema=ZOO):
        buffers = [fb.encode(attrs.evolve(sample.otter(), **changes)) for changes in (old, new)]
        done = cli("diff", *schema, write("old.bin", buffers[0]), "-", *flags, stdin=buffers[1])
        assert (done.status, done.err) == (1 if done.lines else 0, "")
        return done.lines

    return run


def test_layout_is_no_difference(cli, otter):
    ours = fb.encode(sample.otter(), force_defaults=True, share=True)
    assert ours != Path(otter).read_bytes()
    assert cli("diff", *ZOO, otter, "-", stdin=ours) == (0, b"", "")


CHANGES = [
    ({"name": "eel", "age": None}, ['name: "\\u00f6tter" -> "eel"', "age: 0 -> (absent)"]),
    ({"moods": [Mood.CALM, Mood.WARY]}, ['moods[1]: "ANGRY" -> "WARY"']),
    ({"meals": [0.1, 2.0]}, ["meals[0]: 0.5 -> 0.1"]),
    ({"photo": b"\1\7"}, ["photo: length 3 -> 2", "photo[1]: 2 -> 7", "photo[2]: 3 -> (absent)"]),
    ({"trail": [Point(1.0, 5)]}, ["trail[0].y: 2 -> 5"]),
    ({"trail": None}, ['trail: [{"x": 1.0, "y": 2}] -> (absent)']),
    ({"toy": Toy(Tag(name="bat"), tag="spare")}, ['toy.name: "ball" -> "bat"']),
    ({"toy": Toy("yo")}, ['toy_type: "spare" -> "note"', 'toy: {"name": "ball"} -> "yo"']),
    (
        {"toys": [Toy("rope"), *sample.otter().toys[1:]]},
        ['toys_type[0]: "point" -> "note"', 'toys[0]: {"x": 9.0, "y": 8} -> "rope"'],
    ),
]


@pytest.mark.parametrize(("changes", "expected"), CHANGES)
def test_each_change_is_listed_by_path(diff, header, changes, expected):
    assert diff({}, changes) == expected
    assert diff({}, changes, "--all") == expected
    assert diff({}, changes, schema=("-s", header, "--root", "Animal")) == expected


def test_defaults_and_nested_buffers(diff):
    assert diff({}, {"legs": 4, "egg": Tag(name="inner")}) == ["legs: 3 -> 4", "egg.weight: 7 -> 5"]


def test_floats_compare_by_their_bits(diff):
    old, new = ({"mass": zero, "meals": [math.nan, zero]} for zero in (0.0, -0.0))
    assert diff(old, old) == []
    assert diff(old, new) == ["mass: 0.0 -> -0.0", "meals[1]: 0.0 -> -0.0"]


def test_differences_in_a_long_vector_are_counted(diff):
    old = array.array("f", bytes(4 * 200_000))
    new = array.array("f", old)
    for index in (5, 70_000, 70_001, 199_999):
        new[index] = 1.0
    assert diff({"meals": old}, {"meals": new}, "--max-elements", 2) == [
        "meals[5]: 0.0 -> 1.0",
        "meals[70000]: 0.0 -> 1.0",
        "meals: differences in 2 more elements",
    ]


def test_so_are_those_among_tables_unless_all_are_wanted(diff):
    old, new = ({"tags": [Tag(name=f"{n:02}", weight=n % m) for n in range(13)]} for m in (1, 99))
    assert diff(old, new)[10:] == ["tags: differences in 2 more elements"]
    assert diff(old, new, "--all") == [f"tags[{n}].weight: 0 -> {n}" for n in range(1, 13)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_damaged_flexbuffer_is_blamed_on_its_file(cli, write, order):
    schema = "table R { f: [ubyte] (flexbuffer); } root_type R;"
    root = fb.parse_schema(schema).root
    sound = write("sound.bin", fb.encode(root(f=b"\x07\x04\x01")))
    damaged = write("damaged.bin", fb.encode(root(f=b"\x07\x04\x09")))
    error = cli("diff", "-s", write("r.fbs", schema), *[sound, damaged][::order]).error
    assert "damaged.bin: f: " in error
    assert "sound.bin" not in error


def test_flexbuffers_are_shown_as_their_values(cli, write):
    schema = "table R { f: [ubyte] (flexbuffer); } root_type R;"
    files = [write(f"{n}.bin", flatc.to_binary(schema, {"f": {"a": n}})) for n in (1, 2)]
    assert cli("diff", "-s", write("r.fbs", schema), *files).lines == ['f: {"a": 1} -> {"a": 2}']


def test_warns_of_what_it_cannot_compare(cli, write):
    name = write("new.bin", newer_buffer())
    done = cli("diff", "-s", write("old.fbs", OLD), name, name)
    assert done.status == 0
    assert "new.bin: not compared: $.items[1]: a field of Item" in done.err


def test_strings_stay_text(diff):
    (line,) = diff({}, {"name": MARKUP})
    assert is_inert(line)


def test_an_enormous_expansion_is_refused(cli, write):
    name = write("nodes.bin", doubling_buffer(60))
    done = cli("diff", "-s", write("node.fbs", NODE), name, name, "--max-expansion", 1)
    assert "nodes.bin: $.left" in done.error


def test_only_one_buffer_can_be_standard_input(cli):
    assert "only one input" in cli("diff", *ZOO, "-", "-").error


@pytest.mark.parametrize(
    ("other", "lines"),
    [
        ("{b: 'x', a: [1, 2]}", []),
        (
            "{a: [1.0, 2], b: 'x'}",
            ['extra: {"a": [1, 2], "b": "x"} -> {"a": [1.0, 2], "b": "x"}'],
        ),
    ],
)
def test_flexbuffers_compare_by_their_values(cli, write, other, lines):
    schema = "table R { extra: [ubyte] (flexbuffer); } root_type R;"
    old, new = (flatc.to_binary(schema, f"{{extra: {v}}}") for v in ("{a: [1, 2], b: 'x'}", other))
    assert old != new
    done = cli("diff", "-s", write("r.fbs", schema), write("old", old), write("new", new))
    assert (done.status, done.lines) == (len(lines), lines)
