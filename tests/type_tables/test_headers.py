"""Reading type tables from generated C++."""

import re

import pytest

import reflectfb as fb

from ..support import flatc, sample
from . import generated
from .test_deriving import ODDITIES

once = pytest.mark.one_engine

INNER = "enum E: byte { A, B } struct S { x: long; } table In { x: int; } union U { In }"
OUTER = """
include "inner.fbs";
union V { In, Out }
struct Holder { s: S; }
table Out { n: int; e: E; s: S; t: In; ts: [In]; u: U; us: [U]; v: V; h: Holder; }
root_type Out;
"""


@once
def test_the_42_tables_of_mnn_from_one_header(tmp_path):
    generated.mnn_headers("1.2.0", tmp_path)
    tables = fb.load_type_tables(tmp_path / "CaffeOp_generated.h")
    assert len(tables) == 42
    assert {t.name: generated.as_fact(t) for t in tables.values()} == generated.caffe_facts()


@once
def test_a_header_is_utf8_as_any_system_saves_it(tmp_path):
    generated.mnn_headers("1.2.0", tmp_path)
    header = tmp_path / "CaffeOp_generated.h"
    text, tables = f"// é\n{header.read_text()}", fb.load_type_tables(header)
    header.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert fb.load_type_tables(header) == tables
    header.write_text(text, encoding="latin-1")
    with pytest.raises(fb.SchemaError, match=r"CaffeOp_generated\.h:1:4: the text is not UTF-8"):
        fb.load_type_tables(header)


@once
def test_extreme_values_and_escaped_names():
    tables = generated.tables(ODDITIES)
    assert (tables["Long"].values, tables["Long"].names) == ((-(2**63), 4), ("LEAST", "class_"))
    assert tables["Huge"].values == (0, 2**64 - 1)
    assert (tables["Grid"].array_sizes, tables["Grid"].values) == ((3, 2), (0, 1, 4, 16))
    assert (tables["Empty"].type_codes, tables["Empty"].names) == ((), None)


@once
def test_a_header_without_names():
    named = generated.tables(sample.SCHEMA)
    for name, table in generated.tables(sample.SCHEMA, "--reflect-types").items():
        assert generated.as_fact(table) == generated.as_fact(named[name]) | {"names": None}


@once
def test_the_style_of_flatc_1_8():
    old = """
    namespace game {
    namespace geo {
    inline flatbuffers::TypeTable *PairTypeTable() {
      static flatbuffers::TypeCode type_codes[] = {
        { flatbuffers::ET_SHORT, 0, -1 },
        { flatbuffers::ET_FLOAT, 0, -1 }
      };
      static const int32_t values[] = { 0, 4, 8 };
      static const char *names[] = { "a", "b" };
      static flatbuffers::TypeTable tt = {
        flatbuffers::ST_STRUCT, 2, type_codes, nullptr, values, names
      };
      return &tt;
    }
    }  // namespace geo
    inline flatbuffers::TypeTable *NodeTypeTable() {
      static flatbuffers::TypeCode type_codes[] = {
        { flatbuffers::ET_SEQUENCE, 1, 0 },
        { flatbuffers::ET_SEQUENCE, 0, 1 }
      };
      static flatbuffers::TypeFunction type_refs[] = { geo::PairTypeTable, NodeTypeTable };
      static const char *names[] = { "pairs", "next" };
      static flatbuffers::TypeTable tt = {
        flatbuffers::ST_TABLE, 2, type_codes, type_refs, nullptr, names
      };
      return &tt;
    }
    }  // namespace game
    """
    assert generated.load(old) == generated.tables(
        "namespace game.geo; struct Pair { a: short; b: float; }"
        "namespace game; table Node { pairs: [game.geo.Pair]; next: Node; }"
    )


@once
@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda text: "\ufeff" + text.replace("\n", "\r\n"), id="BOM and CRLF"),
        pytest.param(lambda text: text.replace("TypeTable *", "TypeTable*\n"), id="reformatted"),
        pytest.param(lambda text: text.replace("::flatbuffers", "flatbuffers"), id="flatc 2"),
        pytest.param(lambda text: text.replace("zoo::", ""), id="relative references"),
        pytest.param(lambda text: text.replace('",\n', '", /* }; */ // };\n'), id="comments"),
    ],
)
def test_spelling_does_not_matter(change):
    changed = change(generated.header(sample.SCHEMA))
    assert changed != generated.header(sample.SCHEMA)
    assert generated.load(changed) == generated.tables(sample.SCHEMA)


@once
@pytest.mark.parametrize("flags", ["--gen-object-api", "--scoped-enums", "--cpp-std c++17"])
def test_other_generator_options(flags):
    (header,) = flatc.generate(sample.SCHEMA, "--cpp", generated.NAMES, *flags.split()).values()
    assert generated.load(header.decode()) == generated.tables(sample.SCHEMA)


@once
def test_a_schemas_comments_and_strings_are_not_code():
    schema = """
    namespace n;
    /// } inline const ::flatbuffers::TypeTable *FakeTypeTable() { "
    table T { s: string = "} namespace x { /*"; quote: string = "\\"\\n"; }
    """
    assert list(generated.tables(schema)) == ["n.T"]


@once
def test_a_short_name_works_where_only_one_table_has_it():
    tables = generated.tables("namespace a; table T {} table U { t: T; } namespace b; table T {}")
    assert list(tables) == ["a.T", "a.U", "b.T"]
    assert tables["U"] is tables.get("U") is tables["a.U"]
    assert tables["U"].type_refs[0] is tables["a.T"]
    assert ("U" in tables, "T" in tables, tables.get("T")) == (True, False, None)
    with pytest.raises(KeyError, match=r"T could be a\.T or b\.T"):
        tables["T"]


@once
def test_a_table_may_be_given_twice_but_not_differently():
    first, second = generated.header("table T { x: int; }"), generated.header("table T { y: int; }")
    assert list(generated.load(first, first)) == ["T"]
    with pytest.raises(fb.SchemaError, match=r"1_generated\.h:\d+: T: two different tables"):
        generated.load(first, second)


@once
def test_a_header_without_tables_says_how_to_get_them():
    with pytest.raises(fb.SchemaError, match=r"0_generated\.h: .*--reflect-names"):
        generated.load(generated.header(sample.SCHEMA, "--gen-mutable"))


@once
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("ST_TABLE, 2", "ST_TABLE, 3", "states 3 elements but has 2"),
        ("ST_TABLE, 2", "ST_LIST, 2", "'LIST' is no SequenceType"),
        ("ET_INT", "ET_HALF", "'HALF' is no ElementaryType"),
        ("ET_INT, 0, -1", "ET_INT, 0, 5", "past the end"),
        ("ET_INT, 0, -1", "ET_INT, 0", "type_codes cannot be read"),
        ("ET_INT, 0, -1", "ET_INT, 0, " + "9" * 5000, "type_codes cannot be read"),
        ('"x",', "", "2 type codes but 1 names"),
        ("names[]", "labels[]", "names are missing"),
        ("return &tt;\n}", "{ { {", "cut short"),
    ],
    ids=lambda value: value[:24],
)
def test_a_damaged_table_is_located(old, new, reason):
    header = generated.header("table T { x: int; y: bool; }")
    line = header[: header.rindex("*TTypeTable() {")].count("\n") + 1
    with pytest.raises(fb.SchemaError, match=re.escape(reason)) as caught:
        generated.load(header.replace(old, new))
    assert (caught.value.owner, caught.value.line) == ("T", line)
    assert caught.value.file.endswith("0_generated.h")


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    (folder / "inner.fbs").write_text(INNER)
    (folder / "outer.fbs").write_text(OUTER)
    flatc.run("--cpp", generated.NAMES, "inner.fbs", "outer.fbs", cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("value", "missing", "path"),
    [
        ({"e": "B"}, "E", "$.e"),
        ({"s": {"x": 1}}, "S", "$.s"),
        ({"t": {}}, "In", "$.t"),
        ({"ts": [{}]}, "In", "$.ts[0]"),
        ({"u_type": "In", "u": {}}, "U", "$.u"),
        ({"us_type": ["In"], "us": [{}]}, "U", "$.us[0]"),
        ({"v_type": "In", "v": {}}, "In", "$.v.In"),
        ({"h": {"s": {"x": 1}}}, "S", "$.h.s"),
    ],
)
def test_a_missing_table_fails_when_a_buffer_needs_it(split, value, missing, path):
    buffer = flatc.to_binary(split / "outer.fbs", value)
    with pytest.raises(fb.SchemaError) as caught:
        fb.decode_dynamic(fb.load_type_tables(split / "outer_generated.h")["Out"], buffer)
    assert str(caught.value).endswith(f"the header with {missing}TypeTable(), to read {path}")
    both = fb.load_type_tables(split / "outer_generated.h", split / "inner_generated.h")
    assert fb.decode_dynamic(both["Out"], buffer) == value


def test_a_missing_table_does_no_harm_until_then(split):
    value = {"n": 1, "ts": [], "v_type": "Out", "v": {"n": 2}}
    table = fb.load_type_tables(split / "outer_generated.h")["Out"]
    prefixed = flatc.to_binary(split / "outer.fbs", value, "--size-prefixed")
    assert fb.decode_dynamic(table, prefixed, size_prefixed=True) == value
    assert fb.format_dynamic(table, prefixed, size_prefixed=True) == (
        "{ n: 1, ts: [  ], v_type: Out, v: { n: 2 } }"
    )


@once
def test_a_missing_table_has_only_its_name(split):
    table = fb.load_type_tables(split / "outer_generated.h")["Out"]
    missing = table.type_refs[0]
    assert (missing.name, repr(missing)) == ("E", "<missing TypeTable of E>")
    for attribute in ("type_codes", "type_refs", "names"):
        with pytest.raises(fb.SchemaError, match="ETypeTable"):
            getattr(missing, attribute)
    assert fb.TypeTable.from_data(table.to_data())["Out"] == table


@once
@pytest.mark.parametrize(
    "text",
    [
        "namespace a.a; table T { z: int; } namespace a; table T {} table R { t: T; }",
        "table X { z: int; } namespace a.b; table R { x: X; } namespace a; table X {}",
        "namespace flatbuffers.goldens; table T {} table R { t: T; }",
    ],
)
def test_a_reference_means_the_type_that_the_schema_meant(text):
    assert generated.tables(text)["R"] == fb.type_table(fb.parse_schema(text)["R"])
