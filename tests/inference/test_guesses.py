"""What `infer_type_table` makes of buffers that flatc wrote from a known schema."""

import pytest

import reflectfb as fb
from reflectfb._inference.draft import write_draft
from reflectfb._inference.guessing import guess

from ..support import flatc

pytestmark = pytest.mark.one_engine


def written(declarations, value, *flags):
    return flatc.to_binary(f"{declarations} root_type R;", value, *flags)


def read_blind(declarations, value):
    data = written(declarations, value)
    return fb.decode_dynamic(fb.infer_type_table(data), data)


def values(record):
    """The same nesting with the made-up names left out."""
    if isinstance(record, dict):
        return tuple(map(values, record.values()))
    return list(map(values, record)) if isinstance(record, list) else record


def test_scalars_have_their_width_and_are_told_from_floats():
    schema = "table R { a: ubyte; b: short; c: int; d: long; e: float; f: double; g: int; }"
    value = {"a": 200, "b": -300, "c": 70_001, "d": 2**40 + 1, "e": 0.5, "f": 0.1, "g": -1}
    assert values(read_blind(schema, value)) == tuple(value.values())


def test_fields_are_named_by_id_and_the_table_has_no_names():
    data = written("table R { a: int; b: string; c: int; d: short; }", {"b": "text", "d": 3})
    table = fb.infer_type_table(data)
    assert table.names is None
    assert fb.decode_dynamic(table, data) == {"field_1": "text", "field_3": 3}
    assert fb.TypeTable.from_data(table.to_data())["Root"] == table


@pytest.mark.parametrize(
    ("element", "elements", "expected"),
    [
        ("ubyte", [1, 2, 3, 4, 5], b"\1\2\3\4\5"),
        ("ubyte", [0, 1], b"\0\1"),
        ("ubyte", list(b"no terminator..."), b"no terminator..."),
        ("short", [1, -2, 3], None),
        ("int", [5], None),
        ("int", [0, 0, 0], None),
        ("int", [1, 224, 224, 3], None),
        ("int", [4, 8, 16], None),
        ("long", [1, 2, 3], None),
        ("float", [0.5, 0.0, -2.0], None),
        ("double", [0.1, 1e9], None),
        ("string", ["one", "", "é"], None),
        ("P", [{"x": 1, "y": 2, "n": 3}] * 2, [(1.0, 2.0, 3)] * 2),
        ("T", [{"s": "ab"}, {}], [("ab",), ()]),
    ],
)
def test_a_vector_has_the_elements_that_reach_the_next_object(element, elements, expected):
    schema = f"""struct P {{ x: float; y: float; n: int; }} table T {{ s: string; }}
        table R {{ last: string; v: [{element}]; first: string; }}"""
    value = {"last": "the end", "v": elements, "first": "the start"}
    assert values(read_blind(schema, value)) == ("the end", expected or elements, "the start")


@pytest.mark.parametrize("text", ["", "x", "two\nlines", "\x01é\x02", "日本語", "four", "\0\0\0\1"])
def test_strings(text):
    assert read_blind("table R { s: string; }", {"s": text}) == {"field_0": text}


def test_text_that_is_not_utf8_is_raw_bytes():
    data = written("table R { s: string; }", {"s": "some text"}).replace(b"x", b"\xff")
    assert fb.decode_dynamic(fb.infer_type_table(data), data) == {"field_0": b"some te\xfft"}


def test_a_struct_of_odd_size_is_raw_bytes():
    schema = "struct C { r: ubyte; g: ubyte; b: ubyte; } table R { c: C; n: int; }"
    value = {"c": {"r": 1, "g": 2, "b": 3}, "n": 7}
    assert values(read_blind(schema, value)) == ((b"\1\2\3",), 7)


def test_a_number_is_not_taken_for_an_offset_whatever_it_points_at():
    schema = """table Leaf { name: string; sizes: [int]; }
        table R { number: int; leaves: [Leaf]; title: string; weights: [float]; }"""
    value = {
        "leaves": [{"name": f"leaf {n}", "sizes": [1, 0, 0, 3][n:]} for n in (0, 2, 1, 0)],
        "title": "a title",
        "weights": [0.0, 0.0, 0.5, 0.25, 0.0, 1.0],
    }
    root = fb.parse_schema(f"{schema} root_type R;").root
    wrong = []
    for number in (4, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128):
        data = fb.encode(fb.from_dict(root, {"number": number, **value}))
        found = values(fb.decode_dynamic(fb.infer_type_table(data), data))
        if found != (number, *values(value)):
            wrong.append((number, found))
    assert wrong == []


UNION = """table A { s: string; } table B { x: float; y: short; } table Empty {}
    struct P { x: float; y: float; z: float; }
    union U { A, B = 5, Empty, P, text: string }"""
MEMBERS = [
    ("A", {"s": "text"}, "member_1", ("text",)),
    ("B", {"x": 0.5, "y": 2}, "member_5", (0.5, 2)),
    ("Empty", {}, "member_6", ()),
    ("P", {"x": 1, "y": 2, "z": 3}, "member_7", (1.0, 2.0, 3.0)),
    ("text", "words", "member_8", "words"),
]


def test_a_byte_before_tables_whose_shape_varies_is_a_union():
    items = [{"u_type": name, "u": value} for name, value, *_ in MEMBERS]
    found = read_blind(
        f"{UNION} table I {{ u: U; }} table R {{ all: [I]; }}", {"all": [*items, {}]}
    )
    assert values(found) == ([*(member[2:] for member in MEMBERS), ()],)
    assert list(found["field_0"][0]) == ["field_1_type", "field_1"]


def test_a_vector_of_unions():
    names, stored, tags, expected = map(list, zip(*MEMBERS, strict=True))
    found = read_blind(f"{UNION} table R {{ u: [U]; }}", {"u_type": names, "u": stored})
    assert values(found) == (tags, expected)


@pytest.mark.parametrize("kinds", [(0, 1, 2), (1, 2, 3)])
def test_an_enum_before_tables_of_one_shape_is_no_union(kinds):
    schema = "table P { x: int; y: int; } table I { kind: ubyte; p: P; } table R { all: [I]; }"
    found = read_blind(schema, {"all": [{"kind": k, "p": {"x": 1, "y": 3}} for k in kinds]})
    assert [item.get("field_0", 0) for item in found["field_0"]] == list(kinds)


def test_several_buffers_are_judged_together():
    schema = "table R { v: [int]; s: string; }"
    letter, numbers = written(schema, {"v": [65]}), written(schema, {"v": [1, 2], "s": "text"})
    assert fb.decode_dynamic(fb.infer_type_table(letter), letter) == {"field_0": "A"}
    table = fb.infer_type_table(letter + b"odd", bytearray(numbers))
    assert fb.decode_dynamic(table, letter) == {"field_0": [65]}
    assert fb.decode_dynamic(table, numbers) == {"field_0": [1, 2], "field_1": "text"}


def test_a_size_prefix_of_eight_bytes_is_read():
    text = """
        table Other { data: [ubyte] (vector64); }
        table R { name: string; }
        root_type R;
        file_identifier "WIDE";
    """
    root = fb.parse_schema(text).root
    data = fb.encode(root(name="orc"), size_prefixed=True)
    assert int.from_bytes(data[:8], "little") == len(data) - 8
    with pytest.raises(fb.DecodeError, match="use size_prefixed=True"):
        fb.infer_type_table(data)
    table = fb.infer_type_table(data, size_prefixed=True)
    assert fb.decode_dynamic(table, data, size_prefixed=True) == {"field_0": "orc"}
    draft = write_draft(guess([data], True, fb.Limits()), True)
    assert 'file_identifier "WIDE";' in draft


def test_a_size_prefix_is_asked_for_and_counts_in_alignment():
    schema, value = "table R { n: long; v: [double]; }", {"n": 2**40, "v": [0.1, 0.2]}
    prefixed, bare = written(schema, value, "--size-prefixed"), written(schema, value)
    with pytest.raises(fb.DecodeError, match="use size_prefixed=True"):
        fb.infer_type_table(prefixed)
    with pytest.raises(fb.DecodeError, match="leave out size_prefixed=True"):
        fb.infer_type_table(bare, size_prefixed=True)
    table = fb.infer_type_table(prefixed + b"next record", size_prefixed=True)
    assert table == fb.infer_type_table(bare)
    assert values(fb.decode_dynamic(table, prefixed, size_prefixed=True)) == tuple(value.values())


def test_a_table_that_is_shared_from_afar_is_shown_in_both_places():
    # A binary schema's root table is also one of its objects.
    tables = "".join(f"table T{n} {{ first: int; second: string; }}" for n in range(5))
    data = flatc.to_bfbs(f"{tables} root_type T0;")
    found = fb.decode_dynamic(fb.infer_type_table(data), data)
    assert found["field_4"]["field_0"] == "T0"
    assert found["field_4"] == found["field_0"][0]
