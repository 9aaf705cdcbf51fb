"""Every public schema in the corpus, against flatc and through each export."""

import functools

import pytest

import reflectfb as fb
from reflectfb._layout import Presence

from ..support import flatc
from ..support.outside import corpus, corpus_files
from .judging import (
    as_flatc_reads,
    classes_in,
    compiled,
    corpus_schema,
    include_folder,
    run_module,
    shape,
)

pytestmark = pytest.mark.one_engine

REFUSED = "flatbuffers/name_clash_test/invalid_test1.fbs"
UNREADABLE_FOR_FLATC = "flatbuffers/64bit/test_64bit.fbs"
every_schema = pytest.mark.parametrize(
    "name", [name for name in corpus_files("**/*.fbs") if name != REFUSED]
)


@functools.cache
def flatcs_bfbs(name):
    return compiled(corpus(name), "-I", include_folder())


@functools.cache
def expected(name):
    return as_flatc_reads(flatcs_bfbs(name))


def as_flatc_has_it(described):
    """flatc takes the string default "0" for none."""
    for record in described["objects"]:
        for field in record["fields"]:
            if field["name"] == "zero_string":
                field["optional"] = True
    return described


@every_schema
def test_our_binary_schema_says_what_flatcs_does(name):
    ours = as_flatc_reads(corpus_schema(name).to_bfbs())
    assert as_flatc_has_it(ours) == expected(name)


@every_schema
def test_flatc_compiles_the_exported_text_to_the_same_binary_schema(name):
    assert as_flatc_reads(compiled(corpus_schema(name).to_fbs())) == expected(name)


@every_schema
def test_flatcs_binary_schema_loads_like_the_text(name):
    from_text, from_binary = shape(corpus_schema(name)), fb.parse_schema(flatcs_bfbs(name))
    for described in from_text.values():
        for key, field in described.get("fields", {}).items():
            if isinstance(field.default, str):  # flatc does not store it.
                described["fields"][key] = field._replace(default=None, presence=Presence.OPTIONAL)
    assert shape(from_binary) == from_text
    assert shape(fb.parse_schema(from_binary.to_fbs())) == from_text


@every_schema
def test_our_binary_schema_loads_again_and_flatc_takes_it(name, tmp_path):
    schema = corpus_schema(name)
    (tmp_path / "ours.bfbs").write_bytes(schema.to_bfbs())
    again = fb.load_schema(tmp_path / "ours.bfbs")
    assert shape(again) == shape(schema)
    assert fb.breaking_changes(schema, again) == []
    if name != UNREADABLE_FOR_FLATC:
        flatc.run("-b", tmp_path / "ours.bfbs", cwd=tmp_path)


def test_flatc_cannot_load_even_its_own_binary_schema_with_a_vector64_of_structs(tmp_path):
    (tmp_path / "own.bfbs").write_bytes(compiled("struct S {a:int;} table T {v:[S] (vector64);}"))
    with pytest.raises(flatc.Refused, match="failed to load binary schema"):
        flatc.run("-b", tmp_path / "own.bfbs", cwd=tmp_path)


@every_schema
def test_exported_python_imports_to_the_same_layout(name):
    schema = corpus_schema(name)
    assert shape(classes_in(run_module(schema.to_python()))) == shape(schema)


def test_the_schema_that_flatc_refuses_is_refused():
    with pytest.raises(flatc.Refused):
        flatc.to_bfbs(corpus(REFUSED))
    with pytest.raises(fb.SchemaError, match=r"A\.X: .* already defined at .*invalid_test2\.fbs:3"):
        fb.load_schema(corpus(REFUSED))


@pytest.mark.parametrize("name", ["monster_test", "arrays_test"])
def test_shipped_binary_schemas_load_like_their_text(name):
    binary, text = (corpus_schema(f"flatbuffers/{name}.{kind}") for kind in ("bfbs", "fbs"))
    assert shape(binary) == shape(text)
