"""Loaded classes behave like declared ones."""

import copy
import enum
import functools
import gc
import inspect
import multiprocessing
import pickle
import typing
import weakref

import attrs
import numpy
import pytest

import reflectfb as fb

from ..support import flatc, sample
from .judging import compiled

ZOO = fb.parse_schema(sample.SCHEMA)


@fb.table
class HeavyTag(ZOO["Tag"]):
    grams: fb.int32 = 0


def otter(schema=ZOO):
    return fb.decode(schema.root, flatc.to_binary(sample.SCHEMA, sample.OTTER))


def test_they_read_and_write_what_flatc_and_declared_classes_do():
    buffer = fb.encode(otter())
    assert flatc.to_data(sample.SCHEMA, buffer) == sample.OTTER
    assert buffer == fb.encode(sample.otter())


def test_tables_are_slotted_and_keyword_only_and_structs_positional():
    tag = ZOO["Tag"](name="a")
    assert attrs.asdict(tag) == {"name": "a", "weight": 5}
    assert not hasattr(tag, "__dict__")
    assert repr(ZOO["Point"](1.0, 2)) == "Point(x=1.0, y=2)"
    with pytest.raises(TypeError):
        ZOO["Tag"]("a")
    with pytest.raises(TypeError, match="name"):
        ZOO["Tag"]()


def test_enums_flags_and_unions_are_the_usual_kinds():
    animal = otter()
    assert animal.mood is ZOO["Mood"].ANGRY
    assert isinstance(animal.mood, enum.IntEnum)
    assert animal.skills == ZOO["Skill"].SWIM | ZOO["Skill"].DIG
    assert isinstance(animal.skills, enum.IntFlag)
    assert isinstance(animal.toy, fb.Union)
    assert animal.toy == ZOO["Toy"](ZOO["Tag"](name="ball"), tag="spare")
    assert animal.toy.spare.name == "ball"


def test_annotations_are_real_types():
    hints = typing.get_type_hints(ZOO.root, include_extras=True)
    assert hints["legs"] == fb.uint8
    assert hints["mother"] == ZOO.root | None
    point = ZOO["Point"]
    assert hints["trail"] == list[point] | None
    assert hints["photo"] == bytes | None
    assert attrs.fields(ZOO.root).mood.type is ZOO["Mood"]
    assert inspect.signature(ZOO["Point"]).parameters["x"].annotation == fb.float32


def test_a_unions_annotations_lead_to_its_members_classes():
    schema = fb.parse_schema("namespace class.n; table A {} union U { A, value: A, s: string }")
    expected = {"A": schema["A"], "value_": schema["A"], "s": str}
    assert inspect.get_annotations(schema["U"], eval_str=True) == expected


def test_a_declared_class_can_extend_a_loaded_one():
    tag = HeavyTag(name="a", grams=9)
    assert fb.decode(ZOO["Tag"], fb.encode(tag)) == ZOO["Tag"](name="a")
    assert pickle.loads(pickle.dumps(tag)) == tag


def test_doc_comments_become_docstrings():
    schema = fb.parse_schema("""
        /// A table.
        ///   Indented.
        table T {
          /// A field.
          a: int;
        }
        /// An enum.
        enum E : int {
          /// A member.
          A
        }
        union U {
          /// A choice.
          T
        }""")
    documented = [schema["T"], schema["T"].a, schema["E"], schema["E"].A, schema["U"].T]
    assert [inspect.getdoc(thing) for thing in documented] == [
        "A table.\nIndented.",
        "A field.",
        "An enum.",
        "A member.",
        "A choice.",
    ]
    assert schema["T"].__doc__ == "A table.\n  Indented."


def test_names_that_python_cannot_spell_are_escaped():
    text = """enum E : int { None, mro, _x_, name } table in {} union U { value: in }
              table T { global: E; global_: int; self: int; __x: int; _y: int; y: int; u: U; }
              root_type T;"""
    schema = fb.parse_schema(text)
    assert list(schema["E"].__members__) == ["None_", "mro_", "x_x_", "name"]
    value = schema.root(global__=1, global_=2, self_=3, x__x=4, _y=5, y=6)
    value.u = schema["U"](schema["in"]())
    assert (value.u.tag, type(value.u.value).__name__) == ("value_", "in_")
    expected = {"global": "mro", "global_": 2, "self": 3, "__x": 4, "_y": 5, "y": 6}
    assert flatc.to_data(text, fb.encode(value)) == {**expected, "u_type": "value", "u": {}}


def test_each_instance_gets_its_own_empty_vector():
    table = fb.parse_schema("table T { a: [int] = []; b: [ubyte] = []; }")["T"]
    assert (table().a, table().b) == ([], b"")
    assert table().a is not table().a


def test_numpy_gives_arrays_that_compare_by_value():
    table = fb.parse_schema("table T { a: [float]; b: [ubyte]; c: [bool] = []; }", numpy=True)["T"]
    buffer = fb.encode(table(a=[1, 2], b=b"x"))
    value = fb.decode(table, buffer)
    assert (value.a.dtype, value.b, table().c.dtype) == (numpy.float32, b"x", numpy.bool)
    assert value == fb.decode(table, buffer) != table(a=numpy.float32([1, 3]), b=b"x")


def test_a_long_chain_of_tables_gets_its_classes():
    text = "".join(f"table T{n} {{ next: T{n + 1}; }}" for n in range(400)) + "table T400 {}"
    schema = fb.parse_schema(text)
    assert schema["T0"](next=schema["T1"]()).next.next is None


def test_lookup_takes_a_full_name_or_a_short_one_that_is_unique():
    schema = fb.parse_schema(
        "table G {} namespace a; table X {} table Y {} namespace b; table X {}"
    )
    assert list(schema) == ["G", "a.X", "a.Y", "b.X"]
    assert schema["Y"] is schema["a.Y"]
    assert ("Y" in schema, "X" in schema, "Z" in schema) == (True, False, False)
    with pytest.raises(KeyError, match=r"a\.X or b\.X"):
        schema["X"]


def test_the_same_content_gives_the_same_classes(tmp_path):
    path = tmp_path / "zoo.fbs"
    path.write_text(sample.SCHEMA, newline="")
    assert fb.load_schema(path).root is ZOO.root
    assert fb.load_schema(path, numpy=True).root is not ZOO.root
    path.write_text(sample.SCHEMA + "table More {}")
    assert "More" in fb.load_schema(path)


def test_a_schema_lives_as_long_as_an_instance_and_no_longer():
    value = fb.parse_schema("table Brief { a: int; }")["Brief"](a=1)
    gc.collect()
    schema = weakref.ref(fb.parse_schema("table Brief { a: int; }"))
    assert schema()["Brief"] is type(value)
    del value
    gc.collect()
    assert schema() is None


def test_instances_copy():
    assert copy.deepcopy(otter()) == otter()


def test_instances_classes_and_schemas_cross_a_spawn_pool(tmp_path):
    (tmp_path / "zoo.fbs").write_text(sample.SCHEMA + "// included")
    included = fb.parse_schema('include "zoo.fbs"; root_type zoo.Animal;', include=[tmp_path])
    (tmp_path / "zoo.fbs").unlink()
    binary, arrays = (
        fb.parse_schema(compiled(sample.SCHEMA)),
        fb.parse_schema(sample.SCHEMA, numpy=True),
    )
    animals = [otter(schema) for schema in (ZOO, included, binary, arrays)]
    parts = [otter().mood, otter().skills, otter().toy, ZOO["Point"], ZOO]
    buffers = [fb.encode(animal) for animal in animals]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(fb.encode, animals) == buffers
        assert pool.apply(functools.partial(fb.decode, ZOO.root), buffers[:1]) == otter()
        returned = pool.apply(list, [animals + parts])
    assert returned == animals + parts
    assert [type(value) for value in returned] == [type(value) for value in animals + parts]


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(KeyError, match="the nearest is 'Tensor'"):
        fb.parse_schema("namespace a; table Tensor {} table Model {}")["Tensr"]
