"""The schema language: what loads and what is refused, with flatc as the judge of both."""

import math
import struct

import pytest

import reflectfb as fb

from ..support import flatc
from .judging import accepts, as_flatc_reads, compiled, run_module, shape

pytestmark = pytest.mark.one_engine

ACCEPTED = [
    "namespace;",
    "table table { struct: int; enum: int; }",
    "table T {} union U {} enum E : int {} enum F : ubyte (bit_flags) {}",
    "\ufefftable T { a: int; }\r\n/// doc\r\ntable U {}\r\n",
    "/* a */ table /* b\n*/ T // c\n{ a /**/ : [ int ] ; }",
    "/// one\n///two\n\n// no\n///three\ntable T {\n  /// field\n  a: int;\n}\n/// dangling",
    "table T { a: int = 010; b: int = -0x1F; c: int = '12'; d: bool = \"true\"; e: ubyte = +7; }",
    "table T { a: double = .5; b: double = 5.; c: double = 1e3; d: double = 0x1.8p1; }",
    "table T { a: float = -INF; b: float = Infinity; c: float = nan (deprecated); d: float = 3; }",
    "table T { a: double = rad(180); b: double = cos(rad(60)) (deprecated); c: double = deg(1); }",
    "table T { a: long = -9223372036854775808; b: int = null; c: float = null; d: bool = null; }",
    "enum E : byte { B = 2, A = -1, C, } table T { a: E; b: E = B; c: E = -1; d: E = null; }",
    "enum E : int { A, B = 1, C = 1 }",
    "enum E : int { sin } table T { a: E = sin (deprecated); }",
    "enum E : ulong { A, B = 0xFFFFFFFFFFFFFFFF }",
    'enum F : ubyte (bit_flags) { A, B, C = 7 } table T { a: F = "A C"; b: F; c: F = 64; }',
    'enum E : int { A = 5 } table T { a: int = "E.A"; v: [E]; }',
    "namespace a.b; table A {} namespace; union U { a.b.A, X: a.b.A = 9, S: string }",
    "table A {} union U : short { A = 300 } table T { u: U (required); v: [U] (required); }",
    "table A {} union U { A } table T { b: int (id: 2); u: U (id: 1, deprecated); }",
    "table T { a: int (id: '0'); }",
    "table T { s: S; v: [S]; } struct S { a: int = 0; b: [short:0x3]; }",
    "struct S (force_align: 16) { a: byte (key); } struct R { a: byte; s: [S:2]; }",
    "table T { s: string (key); t: string (shared); u: string (offset64); v: [int] = []; }",
    'table T { a: short (hash: "fnv1_16"); b: [ulong] (hash: "fnv1a_64"); }',
    'table T { a: [ubyte] (nested_flatbuffer: "U"); b: [ubyte] (flexbuffer); } table U {}',
    "attribute a; attribute 'b c'; table T (a: 0x10, 'b c': 'x\\n', a: 2) { f: int (a); }",
    "table T (original_order) { a: int; }",
    'native_include "a.h"; table T {} root_type T; file_identifier "é12"; file_extension "t";',
    "table T { a: int; } root_type T; { a: 1 }",
    "table T { u: U; } root_type U; table U {}",
    "rpc_service S {\n/// doc\nB(T): T (streaming: 'server'); A(T): T; } table T {}",
    "table Echo {} rpc_service Echo { Say(Echo): Echo; }",
    "table A { B: B; } table B {}",
    "table T { _unused_0: ubyte (deprecated); a: int; _unused_2: ubyte (deprecated); }",
    "table A { S: S; } struct S { a: int; }",
    "namespace a; union U { a.X } namespace; union V { a.X } namespace a; table X {}",
    "table T { v: [int] (vector64); v_length: int; }",
    # Which type a name means.
    "enum X : int { A } namespace n; table X {} table T { x: X; }",
    "table X {} namespace n; table T { x: X; } table X {}",
    "namespace a; table X {} namespace a.b.c; table T { x: X; y: a.X; }",
    "namespace a; table T { x: b.X; y: Y; } namespace b; table X {} table Y {}",
    "namespace a.a; table T {} namespace a; table T { x: a.T; } table R { x: T; y: a.T; }",
    "table R {} namespace n; table R {} root_type R;",
    "union R {} namespace n; table R {} root_type R;",
    "namespace app; table Map { p: geo.Pin; } namespace geo; table Pin { n: int; }"
    "namespace app.geo; table Pin { s: string; }",
    "namespace a; table T { x: X; } enum X : int { A } namespace b; table X {}",
    "union U { int } table int {} table T { u: U; }",
    # Attributes that no reader needs, and that exports keep as they were written.
    "table T { a: [ubyte] (force_align: 64); b: [int] (force_align: 16384); }",
    "table T { a: [int] (force_align: 3); b: [int] (force_align); c: [int] (force_align: 'x'); }",
    "enum E : int { A } table T { a: E (hash: 'fnv1_32'); b: [E] (hash: 'fnv1_32'); }",
    "enum E : int { A } struct S { a: E (hash: 'fnv1_32'); }",
    "table A {} union U { A = 3 } table T { a: int = 'U.A' (id: ' 0'); }",
]

REFUSED = [
    ("", "is empty"),
    ("table T {};", "expected a declaration"),
    ("table T { a: int }", "expected ';', not '}'"),
    ("table T { a: int;", "not the end of the text"),
    ("table Té {}", "not 'é'"),
    ("table T {} /* open", "never closed"),
    ('table T { a: string = "open; }', "not closed on its line"),
    ("table T { a: int; /// doc\n}", "line of its own"),
    ('table T {} include "a.fbs";', "includes come first"),
    ('{"a": 1}', "looks like JSON"),
    ("table T { a: Int; }", "Int is not defined; did you mean int?"),
    ("namespace a; table X {} namespace b; table T { x: X; }", "did you mean a.X?"),
    ("table T { a: [[int]]; }", "do not nest"),
    ("table T { a: [int:2]; }", "belongs in a struct"),
    ("struct S { a: [int:0]; }", "from 1 to 65535"),
    ("struct S { a: [string:2]; }", "an array holds"),
    ("struct S { a: string; }", "a struct holds"),
    ("struct S { a: [int]; }", "a struct holds"),
    ("struct S {}", "at least one field"),
    ("struct S { s: S; }", "contain itself"),
    ("struct S { r: R; } struct R { a: int; }", "defined before"),
    ("struct S { a: int = 1; }", "no defaults"),
    ("struct S { a: int (deprecated); }", "a table's fields only"),
    ("struct S (force_align: 2) { a: int; }", "from 4 to 32"),
    ("table T { e: E; } enum E : int { A }", "defined before"),
    ("table T { u: U; } union U { T }", "defined before"),
    ("namespace a; table T { x: b.X; } namespace a.b; table X {}", "in full"),
    ("table T {} table T {}", "already defined"),
    ("table T { a: int; a: int; }", "used twice"),
    ("table T { a: byte = 128; }", "does not fit int8"),
    ("table T { a: int = 0xFFFFFFFF; }", "does not fit int32"),
    ("table T { a: int = 1.0; }", "expected an integer"),
    ("table T { a: int = true; }", "expected an integer"),
    ("table T { a: float = 0x10; }", "needs an exponent"),
    ("table T { a: float = log(1); }", "one of the functions"),
    ("table T { a: string = 1; }", "in quotes"),
    ("table T { a: string = null; }", "only scalars"),
    ('table T { a: string = "\\q"; }', "not an escape"),
    ('table T { a: string = "\\ud800"; }', "surrogate"),
    ('table T { a: string = "\\xff"; }', "not valid UTF-8"),
    ("table T { a: [int] = [1]; }", "only default is []"),
    ("table T { t: T = 1; }", "only scalars, strings and vectors"),
    ("table T { a: int (required); }", "cannot be required"),
    ("table T { a: int (key); b: int (key); }", "only one field"),
    ("table T { a: int = null (key); }", "cannot be optional"),
    ("table T { a: int (shared); }", "only a string"),
    ("table T { a: int (hash: 'fnv1_64'); }", "fnv1_32 or fnv1a_32"),
    ("table T { a: [int] (nested_flatbuffer: 'T'); }", "[ubyte]"),
    ("table T { a: [string] (vector64); }", "vector64 is for"),
    ("table T { a: [ubyte] (vector64, flexbuffer); }", "use offset64"),
    ("table T { a: int (id: 0); _unused_0: ubyte (id: 0, deprecated); b: int (id: 1); }", "to a"),
    ("table T { a: int (mine); }", 'attribute "mine";'),
    ("attribute a; table T (a: 1.5) {}", "expected an integer"),
    ("table T { a: int (id: 0); b: int; }", "every field or to none"),
    ("table T { a: int (id: 0); b: int (id: 2); }", "no field has id 1"),
    ("table T { a: int (id: 0); b: int (id: 0); }", "id 0 belongs to a"),
    ("table T { a: int (id: -1); }", "from 0 to"),
    ("table T { a: int (id: 'x'); }", "in its id, expected an integer"),
    ("table A {} union U { A } table T { u: U (id: 0); }", "at least 1"),
    ("enum E { A }", "integer type"),
    ("enum E : float { A }", "integer type"),
    ("enum E : bool { A }", "integer type"),
    ("enum E : ubyte { A = 255, B }", "256 does not fit"),
    ("enum E : int { A, B = 0 }", "same value as A"),
    ("enum E : int { A B }", "',' or '}'"),
    ("enum E : ubyte (bit_flags) { A = 8 }", "no bit 8"),
    ("enum E : byte (bit_flags) { A = 7 }", "does not fit"),
    ("enum E : int (force_align: 4) { A }", "force_align"),
    ("enum E : int { A = 1 } table T { e: E; }", "not a member"),
    ("enum E : int { A = 1 } struct S { e: [E:2]; }", "not a member"),
    ("enum E : int { A } table T { e: E = B; }", "no member 'B'"),
    ("enum E : int { A } table T { e: E = E.A; }", "name alone"),
    ("enum E : int { A, null } table T { e: E = null; }", "member called null"),
    ("union U { string }", "needs a name"),
    ("union U { A: int }", "a union holds"),
    ("table A {} union U { A = 256 }", "does not fit"),
    ("table A {} union U { A, A }", "used twice"),
    ("table A {} union U { A } table T { u: U; u_type: int; }", "used twice"),
    ("table A {} union U { A } table T { u: U; uType: int; }", "accessor of u"),
    ("table T { v_length: int; v: [int]; }", "accessor of v"),
    ("table A {} union U { A } table T { u: [U]; u_type_length: int; }", "accessor of u"),
    ("table T { s: string; sByteVector: int; }", "accessor of s"),
    ("table T { T: int; }", "name of a table"),
    ("union U { B } table A { B: int; } table B {}", "name of a table"),
    ("root_type T; table T {}", "defined above"),
    ("namespace a; table T {} namespace a.b; root_type T;", "did you mean a.T?"),
    ("struct S { a: int; } root_type S;", "must be a table"),
    ('file_identifier "ABC";', "exactly 4 bytes"),
    ("table T {} rpc_service S { A(T): T; } rpc_service S { B(T): T; }", "already defined"),
    ("rpc_service S {}", "at least one method"),
    ("table T {} rpc_service S { A(T): T; A(T): T; }", "used twice"),
    ("struct T { a: int; } rpc_service S { A(T): T; }", "takes a table"),
]


@pytest.mark.parametrize("text", ACCEPTED)
def test_a_schema_means_what_it_means_to_flatc(text):
    schema, expected = fb.parse_schema(text), as_flatc_reads(compiled(text))
    assert as_flatc_reads(schema.to_bfbs()) == expected
    assert as_flatc_reads(compiled(schema.to_fbs())) == expected
    assert shape(fb.parse_schema(schema.to_bfbs())) == shape(schema)


@pytest.mark.parametrize(("text", "cause"), REFUSED)
def test_what_flatc_refuses_is_refused_with_its_cause_and_place(text, cause):
    assert not accepts(text)
    with pytest.raises(fb.SchemaError) as caught:
        fb.parse_schema(text)
    assert cause in caught.value.reason
    assert caught.value.line == 1
    assert 1 <= caught.value.column <= len(text) + 1


def test_an_error_shows_its_file_line_column_and_source(tmp_path):
    path = tmp_path / "game.fbs"
    path.write_text("namespace game;\ntable Monster {\n  hp: short = 70000;\n}\n")
    with pytest.raises(fb.SchemaError) as caught:
        fb.load_schema(path)
    assert str(caught.value) == (
        f"{path}:3:15: game.Monster.hp: 70000 does not fit int16 (-32768 to 32767)\n"
        "      hp: short = 70000;\n"
        "                  ^"
    )


def test_a_rule_of_the_layout_points_at_the_field():
    with pytest.raises(fb.SchemaError) as caught:
        fb.parse_schema("table T {\n  a: int (key);\n  b: int (key);\n}")
    error = caught.value
    assert (error.owner, error.field, error.line, error.column) == ("T", "b", 3, 3)


def test_defaults_that_flatc_loses_are_kept():
    text = 'table T { a: ulong = 0xFFFFFFFFFFFFFFFF; b: float = -0.0; c: string = "0"; }'
    loaded = fb.parse_schema(text)
    for schema in (loaded, fb.parse_schema(loaded.to_bfbs()), fb.parse_schema(loaded.to_fbs())):
        value = schema["T"]()
        assert (value.a, math.copysign(1, value.b), value.c) == (2**64 - 1, -1, "0")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # A double would round these to the tie between two floats, and then to the even one.
        ("1.00000005960464477539062500001", 1 + 2**-23),
        ("1.00000017881393432617187499999", 1 + 2**-23),
        ("0x1.000001000000000001p0", 1 + 2**-23),
        ("1.000000059604644775390625", 1.0),
        ("3.4028235e38", (2 - 2**-23) * 2**127),
    ],
)
def test_a_float32_is_rounded_once(text, expected):
    assert fb.parse_schema(f"table T {{ a: float = {text}; }}")["T"]().a == expected


@pytest.mark.parametrize("default", ["float = 1e39", "double = -1e309", "double = deg(1e308)"])
def test_a_default_too_large_for_its_float_is_refused(default):
    with pytest.raises(fb.SchemaError, match="is out of range for float") as caught:
        fb.parse_schema(f"table T {{\n a: {default}; }}")
    assert caught.value.line == 2


def test_a_default_too_large_for_its_float_is_refused_in_a_binary_schema():
    binary = fb.parse_schema("table T { a: float = 1.5; }").to_bfbs()
    with pytest.raises(fb.SchemaError, match="is out of range for float32"):
        fb.parse_schema(binary.replace(struct.pack("<d", 1.5), struct.pack("<d", 1e39)))


def test_an_early_name_prefers_its_own_namespace():
    text = "namespace a; table T { x: X; } namespace b; table X {} namespace a; table X {}"
    assert shape(fb.parse_schema(text))["a.T"]["fields"]["x"].type == "a.X"


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("table A {} union U (bit_flags) { A } table T { u: U; }", {"u_type": "A", "u": {}}),
        ("table A {} union U { B: A = 1, A = 1 } table T { u: U; }", {"u_type": "A", "u": {}}),
        ("enum A : short { X } enum B : A { Y = 300 } table T { b: [B]; }", {"b": ["Y", "Y"]}),
        ("enum E : ubyte { A } table T { f: [E] (flexbuffer); }", {"f": [1, "a"]}),
        ("table T { f: [ubyte] (flexbuffer, nested_flatbuffer: 'T'); }", {"f": [1, "a"]}),
        ("struct S { a: int; } table T { n: [ubyte] (nested_flatbuffer: 'S'); a: int; }", {"a": 1}),
        ("rpc_service V { A(S): S; } struct S { a: int; } table T { s: S; }", {"s": {"a": 1}}),
    ],
)
def test_an_odd_schema_that_flatc_reads_data_with_reads_the_same(text, data):
    text += " root_type T;"
    for source in (text, compiled(text)):
        value = fb.decode(fb.parse_schema(source).root, flatc.to_binary(text, data), strict=True)
        assert fb.to_dict(value) == data
        assert flatc.to_data(text, fb.encode(value)) == data


def test_one_tag_for_two_types_is_ambiguous():
    text = "table A {} table B {} union U { A = 1, B = 1 }"
    assert accepts(text)
    with pytest.raises(fb.SchemaError, match="tag 1 belongs to A"):
        fb.parse_schema(text)


@pytest.mark.parametrize(("stated", "honoured"), [(64, 64), (4096, 4096), (16384, 4096), (3, 4)])
def test_a_vectors_alignment_is_honoured_up_to_a_page(stated, honoured):
    text = f"table T {{ s: string; data: [ubyte] (force_align: {stated}); }} root_type T;"
    for source in (text, compiled(text)):
        buffer = fb.encode(fb.parse_schema(source).root(s="abcde", data=b"weights"))
        assert buffer.index(b"weights") % honoured == 0
        assert len(buffer) <= 2 * honoured + 64
        assert bytes(flatc.to_data(text, buffer)["data"]) == b"weights"


def test_a_negative_default_of_flags_keeps_its_value():
    text = "enum F : byte (bit_flags) { A, B } table T { a: F = -1; b: F = -128; } root_type T;"
    schema = fb.parse_schema(text)
    for table in (schema.root, run_module(schema.to_python()).T):
        buffer = fb.encode(table(), force_defaults=True)
        assert flatc.to_data(text, buffer) == {"a": -1, "b": -128}


def test_content_of_the_wrong_kind_is_pointed_to_the_right_call(tmp_path):
    with pytest.raises(TypeError, match="load_schema"):
        fb.parse_schema(tmp_path / "game.fbs")
    with pytest.raises(fb.SchemaError, match="as a str"):
        fb.parse_schema(b"table T {}")


def test_a_deprecated_field_is_not_required():
    table = fb.parse_schema("table T { a: string (required, deprecated); }")["T"]
    assert fb.decode(table, fb.encode(table())).a is None


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("table T { a: " + "[" * 100_000, id="vectors"),
        pytest.param("table T { a: float = " + "sin(" * 100_000, id="functions"),
        pytest.param("namespace " + "a." * 100_000 + "a;", id="namespaces"),
        pytest.param("table T {} root_type T; " + "{" * 100_000, id="data"),
        pytest.param("table T { a: int = " + "9" * 100_000 + "; }", id="digits"),
        pytest.param("/* " * 100_000, id="comments"),
        pytest.param(
            "struct S0 { a: int; }"
            + "".join(f"struct S{n + 1} {{ a: S{n}; }}" for n in range(2000)),
            id="structs",
        ),
    ],
)
def test_excess_gets_a_short_error(text):
    with pytest.raises(fb.SchemaError) as caught:
        fb.parse_schema(text)
    assert len(str(caught.value)) < 500
