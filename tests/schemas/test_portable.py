"""Portable exports, with flatc as the judge for each language."""

import re
from uuid import UUID

import hypothesis
import pytest

import reflectfb as fb
from reflectfb import strategies
from reflectfb._schemas.portability.checks import portability_warnings

from ..support import flatc
from .judging import LANGUAGES, compiled, corpus_schema, languages_refusing, shape

pytestmark = pytest.mark.one_engine


def named_languages(error):
    return set(re.split(", | and ", re.search(r" for (.*?);", error.reason)[1]))


def check_portable(schema):
    text = schema.to_fbs(portable=True)
    assert flatc.generate(text, *LANGUAGES.values())
    if len({"." in name for name in schema}) == 1:
        assert shape(fb.parse_schema(text)) == shape(schema)
    assert fb.breaking_changes(schema, fb.parse_schema(text)) == []
    return text


def test_defaults_of_strings_and_vectors_become_attributes():
    @fb.table
    class Post:
        tags: list[str] = fb.field(factory=list)
        body: bytes = b""
        title: str = 'no "title" é'
        empty: str = ""
        zero: str = "0"
        brackets: str = "[]"

    schema = fb.schema_of(Post)
    assert languages_refusing(schema.to_fbs()) == set(LANGUAGES) - {"C++", "Rust", "Swift"}
    text = check_portable(schema)
    assert languages_refusing(text) == set()
    assert fb.parse_schema(text).to_fbs() == schema.to_fbs()
    assert fb.parse_schema(text).to_fbs(portable=True) == text
    assert shape(fb.parse_schema(compiled(text))) == shape(schema)
    # Other languages do not know these defaults, so they must be stored.
    assert flatc.to_data(text, fb.encode(Post()))["title"] == 'no "title" é'
    assert fb.decode(Post, flatc.to_binary(text, {})) == Post()


def test_cpp_compiles_a_dict_whose_keys_are_uuids():
    @fb.table
    class Stock:
        counts: dict[UUID, int]

    schema = fb.schema_of(Stock)
    (warning,) = portability_warnings(schema._contents)
    assert warning.startswith("Stock_CountsEntry.key: flatc writes broken code")
    program = '#include "schema_generated.h"\nint main() {}'
    with pytest.raises(flatc.Refused, match="cannot convert"):
        flatc.build(program, schema.to_fbs())
    assert flatc.build(program, check_portable(schema)).exists()


@pytest.mark.parametrize(
    ("text", "place", "as_advised"),
    [
        (
            "table A {} union U { A } table T { u: [U]; }",
            "T.u",
            "table A {} union U { A } table One { u: U; } table T { u: [One]; }",
        ),
        ("union U { S: string }", "U.S", "table S { s: string; } union U { S }"),
        (
            "struct S { a: int; } union U { S }",
            "U.S",
            "struct S { a: int; } table W { s: S; } union U { W }",
        ),
        ("table A {} union U : int { A }", "U", "table A {} union U { A }"),
        ("struct S { a: [int:2]; }", "S.a", "struct S { a0: int; a1: int; }"),
        ("table T { s: string (offset64); }", "T.s", "table T { s: string; }"),
        ("table T { v: [int] (vector64); }", "T.v", "table T { v: [int]; }"),
    ],
)
def test_what_some_languages_lack_is_refused_by_name(text, place, as_advised):
    schema = fb.parse_schema(text)
    with pytest.raises(fb.SchemaError, match=f"^{place}: flatc refuses") as caught:
        schema.to_fbs(portable=True)
    assert named_languages(caught.value) == languages_refusing(schema.to_fbs())
    check_portable(fb.parse_schema(as_advised))


@pytest.mark.parametrize(
    ("text", "place", "languages"),
    [
        ("table String {}", "String", {"Java"}),
        ("table T { hash_code: int; }", "T.hash_code", {"Java"}),
        ("table T { init: int; }", "T.init", {"Go", "Python"}),
        ("table Table {}", "Table", {"C++"}),
        ("table T { builder: int; }", "T.builder", {"Go", "Java", "Python"}),
        ("table T { data: [ubyte]; data_bytes: int; }", "T.data_bytes", {"Go"}),
        ("table T {} root_type T; file_identifier 'a\"bc';", "T", {"C++", "Go", "Java"}),
        ("table Game {} table GameStart {}", "GameStart", {"Go"}),
        ("namespace a; table A { b: b.B; } namespace b; table B { a: a.A; }", "[ab].[AB]", {"Go"}),
    ],
)
def test_a_name_that_breaks_generated_code_is_refused(text, place, languages):
    with pytest.raises(fb.SchemaError, match=f"^{place}: flatc ") as caught:
        fb.parse_schema(text).to_fbs(portable=True)
    assert named_languages(caught.value) == languages


def test_a_docstring_stays_a_comment_and_a_bool_key_becomes_an_attribute():
    @fb.table
    class Switches:
        r"""Not */ the end of C:\users"""

        labels: dict[bool, str]

    files = flatc.generate(check_portable(fb.schema_of(Switches)), "--java")
    assert rb"Not * / the end of C:\\users" in files["Switches.java"]
    assert b"lookup_by_key" not in files["Switches_LabelsEntry.java"]


def test_generated_python_compiles_with_nested_tables_in_namespaces():
    schema = fb.parse_schema("""
        namespace a; table Far {} namespace b; table Near {}
        table T { f: [ubyte] (nested_flatbuffer: "a.Far"); n: [ubyte] (nested_flatbuffer: "Near"); }
    """)
    source = flatc.generate(check_portable(schema), "--python")["b/T.py"]
    compile(source, "T.py", "exec")
    assert b"NNestedRoot" in source


def test_types_without_a_namespace_join_the_roots():
    schema = fb.parse_schema("table Line {} namespace shop; table T { l: Line; } root_type T;")
    assert set(fb.parse_schema(check_portable(schema))) == {"shop.Line", "shop.T"}


@hypothesis.given(strategies.schemas())
def test_any_schema_is_portable_or_refused_for_a_reason(schema):
    try:
        check_portable(schema)
    except fb.SchemaError as error:
        for language in named_languages(error) if "flatc refuses" in error.reason else ():
            with pytest.raises(flatc.Refused):
                flatc.generate(schema.to_fbs(), LANGUAGES[language])


@pytest.mark.parametrize("name", ["tflite/schema.fbs", "mnn/current/MNN.fbs"])
def test_real_schemas_are_portable(name):
    check_portable(corpus_schema(name))
