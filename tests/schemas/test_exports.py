"""`schema_of`, and the three exports of declared classes and of awkward schemas."""

import ast
import enum
import os
import subprocess
import sys
import uuid
from typing import Annotated

import hypothesis
import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb
from reflectfb import strategies
from reflectfb._schemas import reflection

from ..declare.orders import Order
from ..support import flatc, sample
from ..support.outside import PROJECT
from .judging import accepts, as_flatc_reads, classes_in, compiled, corpus_schema, run_module, shape
from .test_python_constraints import Demanding
from .test_python_types import Defaults

pytestmark = pytest.mark.one_engine

SHADOWING = """
enum Kind : byte { name, value, real, None, to_bytes, mro, nan }
enum Bits : ubyte (bit_flags) { a, b }
enum Signed : byte (bit_flags) { a }
table fb {} table list {} table enum {} table class {} table annotations {} table __Odd {}
struct Pair { Annotated: int; float: [float:2]; }
union Either { str: string, text: string, fb: fb = 7, tag: Pair, Pair }
table Hides {
  str: string = "s"; list_: [int] = []; bytes: [ubyte] = []; bool: bool; float: float = nan;
  Kind: Kind = value; other: Kind = None; Bits: Bits = "a b"; numpy: [float]; NDArray: [bool];
  Either: Either; _under: int; self: class; later: [string]; odd: __Odd; last: Kind = nan;
  cast: Signed = -1;
}
table Early { w: [Warning]; f: filter; } table Warning {} table filter {}
namespace a; table Same {} table Holder { n: [ubyte] (nested_flatbuffer: "Hides"); }
namespace b; table Same { other: a.Same; }
"""


def flatc_reads(schema, value, tmp_path):
    """What flatc reads with each of the two exports that it takes."""
    (tmp_path / "exported.bfbs").write_bytes(schema.to_bfbs())
    data = flatc.to_data(schema.to_fbs(), fb.encode(value))
    assert flatc.to_data(tmp_path / "exported.bfbs", fb.encode(value)) == data
    return data


def test_declared_classes_export_the_schema_that_they_stand_for(tmp_path):
    schema, expected = fb.schema_of(sample.Animal), as_flatc_reads(compiled(sample.SCHEMA))
    assert (schema.root, schema["zoo.Toy"]) == (sample.Animal, sample.Toy)
    assert as_flatc_reads(compiled(schema.to_fbs())) == expected
    assert as_flatc_reads(schema.to_bfbs()) == expected
    assert shape(classes_in(run_module(schema.to_python()))) == shape(schema)
    assert flatc_reads(schema, sample.otter(), tmp_path) == sample.OTTER


@hypothesis.given(strategies.schemas())
def test_any_schema_survives_each_export(schema):
    expected = shape(schema)
    assert accepts(schema.to_fbs())
    assert shape(fb.parse_schema(schema.to_fbs())) == expected
    assert shape(fb.parse_schema(schema.to_bfbs())) == expected
    assert shape(classes_in(run_module(schema.to_python()))) == expected


def test_the_text_is_as_a_person_would_write_it():
    @fb.table(namespace="game", identifier="HERO")
    class Hero:
        """Who plays."""

        name: str
        speed: fb.float32 = 0.2
        level: fb.int16 = 0

    assert fb.schema_of(Hero).to_fbs() == (
        "namespace game;\n\n"
        "/// Who plays.\n"
        "table Hero {\n"
        "  name: string (required);\n"
        "  speed: float = 0.2;\n"
        "  level: short;\n"
        "}\n\n"
        "root_type game.Hero;\n"
        'file_identifier "HERO";\n'
    )


def test_gaps_in_ids_are_filled(tmp_path):
    @fb.table
    class Part:
        toy: sample.Toy = fb.field(id=5)
        a: fb.int32 = fb.field(id=1)

    schema, part = fb.schema_of(Part), Part(toy=sample.Toy("x"), a=3)
    assert flatc_reads(schema, part, tmp_path) == {"a": 3, "toy_type": "note", "toy": "x"}
    assert shape(classes_in(run_module(schema.to_python()))) == shape(schema)


def test_a_loaded_export_has_its_gaps_again():
    @fb.table
    class Part:
        b: fb.int32 = fb.field(id=2, default=0)

    exported = fb.schema_of(Part)
    text = exported.to_fbs()
    whole = flatc.to_binary("table W { a: int; s: string; b: int; } root_type W;", {"a": 1000})
    for schema in map(fb.parse_schema, (text, exported.to_bfbs(), compiled(text))):
        assert shape(schema) == shape(exported)
        assert fb.breaking_changes(schema, Part) == []
        assert schema.to_fbs() == text
        with pytest.raises(fb.DecodeError):
            fb.decode(schema.root, whole, strict=True)


def test_an_option_that_flatc_refuses_is_not_exported():
    @fb.table
    class Wide:
        data: bytes = fb.field(flexbuffer=True, vector64=True)

    with pytest.raises(fb.SchemaError, match=r"Wide\.data: flatc would refuse .* use offset64$"):
        fb.schema_of(Wide).to_fbs()


def test_python_types_export_as_what_is_stored(tmp_path):
    @fb.table
    class Record:
        key: Annotated[uuid.UUID, fb.As(str, str, uuid.UUID)]
        weights: NDArray[numpy.float32]
        sizes: tuple[fb.uint8, ...] = ()

    schema, record = fb.schema_of(Record), Record(key=uuid.UUID(int=1), weights=numpy.ones(1))
    expected = {"key": str(record.key), "weights": [1.0], "sizes": []}
    assert flatc_reads(schema, record, tmp_path) == expected
    assert shape(classes_in(run_module(schema.to_python()))) == shape(schema)


def test_enum_aliases_export(tmp_path):
    class Level(enum.IntEnum):
        LOW = 0
        NONE = 0
        null = 1
        TOP = 1

    @fb.table
    class Gauge:
        level: Level = Level.null

    assert flatc_reads(fb.schema_of(Gauge), Gauge(level=Level.NONE), tmp_path) == {"level": "LOW"}


def test_a_field_may_have_the_name_of_another_table(tmp_path):
    @fb.table
    class Sword:
        pass

    @fb.table
    class Knight:
        weapon: Sword = fb.field(schema_name="Sword")

    assert flatc_reads(fb.schema_of(Knight), Knight(weapon=Sword()), tmp_path) == {"Sword": {}}


def test_a_nested_buffer_of_another_namespace_keeps_flatc_able_to_load_the_binary(tmp_path):
    @fb.table(namespace="farm")
    class Crate:
        tag: sample.Tag = fb.field(nested=True)

    schema, buffer = fb.schema_of(Crate), fb.encode(Crate(tag=sample.Tag(name="a")))
    (tmp_path / "crate.bfbs").write_bytes(schema.to_bfbs())
    inner = bytes(flatc.to_data(tmp_path / "crate.bfbs", buffer)["tag"])
    assert fb.decode(sample.Tag, inner).name == "a"
    assert shape(fb.parse_schema(schema.to_bfbs())) == shape(schema)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("items_length", "accessor of items"), ("Box", "name of a table"), ("größe", "ASCII")],
)
def test_a_name_that_flatc_refuses_gets_an_error_with_the_fix(name, cause):
    @fb.table
    class Box:
        items: list[int]
        size: int = fb.field(schema_name=name)

    with pytest.raises(fb.SchemaError, match=f"^Box.{name}: .*{cause}.*schema_name"):
        fb.schema_of(Box).to_fbs()


def test_two_classes_with_one_name_are_refused():
    @fb.table(namespace="zoo")
    class Tag:
        other: sample.Tag

    with pytest.raises(fb.SchemaError, match=r"zoo\.Tag: two classes have this name"):
        fb.schema_of(Tag)


def test_a_global_type_stays_apart_from_its_namesake():
    text = "table X { g: int; } table A { x: X; } namespace n; table T { x: X; } table X {}"
    schema = fb.parse_schema(text)
    for source in (schema, fb.parse_schema(schema.to_bfbs())):
        assert shape(fb.parse_schema(compiled(source.to_fbs()))) == shape(schema)


def test_a_type_may_have_a_built_in_types_name():
    schema = fb.parse_schema("namespace n; table string {} table T { a: n.string; b: string; }")
    assert shape(fb.parse_schema(compiled(schema.to_fbs()))) == shape(schema)


def test_a_type_that_no_spelling_reaches_is_refused():
    @fb.table
    class Leaf:
        pass

    @fb.table(namespace="inner", schema_name="Leaf")
    class Branch:
        leaf: Leaf

    with pytest.raises(fb.SchemaError, match=r"inner\.Leaf: .* would mean another type"):
        fb.schema_of(Branch).to_fbs()


@pytest.mark.parametrize("arrays", [False, True])
def test_a_schemas_names_hide_nothing_in_python(arrays):
    schema = fb.parse_schema(SHADOWING, numpy=arrays)
    assert shape(classes_in(run_module(schema.to_python()))) == shape(schema)


def test_exported_python_passes_mypy_and_catches_mistakes(tmp_path):
    names = [
        "tflite/schema",
        "mnn/current/MNN",
        "torch/mobile_bytecode",
        "flatbuffers/monster_test",
    ]
    schemas = {name.partition("/")[0] + "_types": corpus_schema(f"{name}.fbs") for name in names}
    schemas |= {
        "hiding": fb.parse_schema(SHADOWING, numpy=True),
        "zoo": fb.schema_of(sample.Animal),
        "orders": fb.schema_of(Order),
        "defaults": fb.schema_of(Defaults),
        "demanding": fb.schema_of(Demanding),
    }
    for name, schema in schemas.items():
        (tmp_path / f"{name}.py").write_text(schema.to_python(), encoding="utf-8")
    (tmp_path / "user.py").write_text("import zoo\nzoo.Tag(name='a', weight='heavy')\n")
    cache = PROJECT / ".pytest_cache" / "mypy-exports"
    flags = ["--strict", "--follow-imports=silent", "--no-error-summary", f"--cache-dir={cache}"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, "."],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(PROJECT)},
        capture_output=True,
        text=True,
    )
    assert [line.partition(": error")[0] for line in done.stdout.splitlines()] == ["user.py:2"], (
        done.stdout
    )


def test_comments_keep_the_joiners_and_spaces_of_other_scripts():
    comment = "👩\u200d🔬 می\u200cرود 重\u3000さ 5\xa0kg"
    schema = fb.parse_schema(f"/// {comment}\ntable T {{}}")
    assert schema.to_fbs().startswith(f"/// {comment}\n")
    assert run_module(schema.to_python()).T.__doc__ == comment


@pytest.mark.parametrize(
    "text",
    [
        '"""; import os; """',
        "\\",
        'ends in a quote"',
        "''' \\N{x} \\x {a} %s",
        "a\nimport os\ntable Extra {}",
        "a\rimport os\rtable Extra {}",
        "a\0b\x0cc\u2028d\x85e\u202ef",
        "*/ é 😀 coding: utf-7",
    ],
)
def test_comments_and_strings_stay_text(text):
    plain = fb.parse_schema("attribute note; table T { s: string = 'x' (note); }")
    described = fb.decode(reflection.Schema, plain.to_bfbs())
    (table,) = described.objects
    table.documentation = table.fields[0].documentation = [text]
    for attribute in table.fields[0].attributes:
        attribute.value = text
    schema = fb.parse_schema(fb.encode(described))

    source = schema.to_python()
    (declaration,) = ast.parse(source).body[3:]
    assert [type(node) for node in declaration.body] == [ast.Expr, ast.AnnAssign, ast.Expr]
    assert all(isinstance(node.value, ast.Constant) for node in declaration.body)
    assert run_module(source).T().s == text
    assert fb.parse_schema(schema.to_fbs())["T"]().s == text
    assert list(fb.parse_schema(compiled(schema.to_fbs()))) == ["T"]
