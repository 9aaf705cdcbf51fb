"""The kinds of class that work as tables, and the slots that they get."""

import enum
import inspect
import pickle
import subprocess
import sys
from typing import Annotated, NewType, Optional, get_type_hints

import attrs
import cloudpickle
import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support import flatc
from ..support.outside import PROJECT
from ..support.sample import Point, Tag, Toy, otter


def read_by_flatc(value, fields, before=""):
    assert fb.decode(type(value), fb.encode(value), strict=True) == value
    return flatc.to_data(f"{before} table R {{ {fields} }} root_type R;", fb.encode(value))


@pytest.mark.parametrize(
    "decorate",
    [
        fb.table,
        fb.table(frozen=True, cache_hash=True),
        fb.table(slots=False),
        attrs.define,
        attrs.frozen,
        attrs.frozen(slots=False),
        attrs.define(slots=False),
    ],
)
def test_any_attrs_class_is_a_table(decorate):
    @decorate
    class Player:
        name: str
        level: fb.int16 = 0
        motto: str | None = None

    player = Player(name="a", level=3)
    assert read_by_flatc(player, "name: string; level: short;") == {"name": "a", "level": 3}
    if Player.__hash__:
        assert hash(fb.decode(Player, fb.encode(player))) == hash(player)


def test_tables_are_slotted_and_keyword_only_and_structs_positional():
    assert not hasattr(Tag(name="a"), "__dict__")
    with pytest.raises(TypeError):
        Tag("a")
    assert Point(1.0, 2).y == 2


def test_a_subclass_appends_and_an_override_keeps_its_id():
    @fb.table(identifier="BASE")
    class Base:
        a: fb.int8 = 1
        b: fb.int8 = 2

    @fb.table
    class Derived(Base):
        c: fb.int8 = 3
        a: fb.int8 = 9

    value = Derived(a=1, b=5, c=6)
    assert read_by_flatc(value, "a: byte = 9; b: byte; c: byte;") == {"a": 1, "b": 5, "c": 6}
    assert fb.decode(Base, fb.encode(value)) == Base(a=1, b=5)


def test_a_subclass_that_only_adds_methods():
    class Mixin:
        def shout(self):
            return self.name.upper()

    class Loud(Mixin, Tag):
        pass

    assert fb.decode(Loud, fb.encode(Tag(name="a"))).shout() == "A"
    assert fb.encode(Loud(name="a")) == fb.encode(Tag(name="a"))


def test_a_union_takes_two_ids_and_states_the_second():
    @fb.table
    class Explicit:
        after: fb.int8 = fb.field(id=2)
        toy: Toy = fb.field(id=1)

    @fb.table
    class Implicit:
        toy: Toy
        after: fb.int8

    union = "union Toy { note: string = 4 }"
    for cls in (Explicit, Implicit):
        read = read_by_flatc(cls(toy=Toy("n"), after=1), "toy: Toy; after: byte;", union)
        assert read == {"toy_type": "note", "toy": "n", "after": 1}


def test_without_a_default_a_scalar_is_zero_and_all_else_required():
    @fb.table
    class Scalars:
        a: fb.int16
        b: float = fb.field(factory=lambda: 4.0)

    @fb.table
    class Listed:
        items: list[int]

    empty = fb.encode(Scalars(a=0, b=0.0))
    assert (len(empty), fb.decode(Scalars, empty)) == (12, Scalars(a=0, b=0.0))
    with pytest.raises(fb.DecodeError, match=r"\$.items: this required field"):
        fb.decode(Listed, empty)


def test_other_spellings_of_annotations():
    level = NewType("Level", fb.uint8)

    @fb.table
    class Spelled:
        a: level
        b: Optional["fb.int16"] = None
        c: list["Tag"] | None = None

    assert read_by_flatc(Spelled(a=level(3), b=0), "a: ubyte; b: short = null;") == {"a": 3, "b": 0}


def test_a_forward_reference_resolves_on_first_use():
    @fb.table
    class Parent:
        weights: NDArray[numpy.int8]
        child: "Child | None" = None

    assert Parent(weights=numpy.ones(2)) == Parent(weights=numpy.ones(2))
    with pytest.raises(fb.SchemaError, match=r"Parent.child: .*'Child' is not defined"):
        fb.encode(Parent(weights=[]))

    @fb.table
    class Child:
        parent: Parent | None = None

    value = Parent(weights=[1], child=Child(parent=Parent(weights=[2, 3])))
    assert fb.decode(Parent, fb.encode(value)) == value


def test_an_eq_that_the_user_wrote_stays():
    @fb.table
    class Odd:
        weights: NDArray[numpy.int8]

        def __eq__(self, other):
            return "mine"

    assert (Odd(weights=[]) == 1) == "mine"


def test_python_names_for_several_flags_are_no_members():
    @fb.enum(fb.uint8)
    class Access(enum.IntFlag):
        NONE = 0
        READ = 1
        WRITE = 2
        BOTH = 3

    @fb.table
    class File:
        access: Access = Access.NONE

    flags = "enum Access : ubyte (bit_flags) { READ, WRITE }"
    assert read_by_flatc(File(access=Access.BOTH), "a: Access;", flags) == {"a": "READ WRITE"}


def test_union_instances():
    spare = Toy(Tag(name="a"), tag="spare")
    assert (spare.tag, spare.value, spare.spare) == ("spare", Tag(name="a"), Tag(name="a"))
    assert attrs.has(Toy)
    assert get_type_hints(Toy)["spare"] is Tag
    assert (Toy("x").tag, Toy(Point(0, 0)).tag, Toy(spare.value, "tag").tag) == (
        "note",
        "point",
        "tag_",
    )
    assert spare != Toy(Tag(name="a"), tag="tag_")
    assert attrs.evolve(Toy("x"), value="y") == Toy("y")
    with pytest.raises(AttributeError, match="holds 'spare', not 'note'"):
        _ = spare.note
    with pytest.raises(TypeError, match="tag_ or spare; say which with tag="):
        Toy(Tag(name="a"))
    with pytest.raises(TypeError, match="no member of type int"):
        Toy(1)
    with pytest.raises(ValueError, match="no member 'ball'"):
        Toy("x", tag="ball")


def test_objects_and_the_calls_themselves_pickle():
    assert pickle.loads(pickle.dumps(fb.decode(type(otter()), fb.encode(otter())))) == otter()
    assert pickle.loads(pickle.dumps(fb.decode)) is fb.decode
    assert "strict" in inspect.signature(fb.decode).parameters


def test_a_later_local_class_hides_a_global_of_its_name():
    @fb.table
    class Holder:
        point: "Point"

    @fb.table
    class Point:
        label: str

    value = Holder(point=Point(label="local"))
    assert fb.decode(Holder, fb.encode(value)) == value


ALIASES = """
type Kids = list[Node]
type Same[T] = T
type Triple[Unused, T] = Annotated[list[T], fb.Length(3)]
@fb.struct
class Color:
    rgb: Triple[str, Same[fb.uint8]]
@fb.table
class Node:
    kids: Kids | None = None
    color: Color | None = None
value = Node(kids=[Node(color=Color([1, 2, 3]))])
"""
LAZY = """
@fb.table
class Node:
    code: Annotated[Code | None, fb.As(str, lambda code: code.text, lambda text: Code(text))] = None
    raw: Annotated[str, LATER] = ""
    size: Annotated[int, fb.As(str, to_text, int)]
LATER = fb.As(list[fb.int32], lambda text: [*text.encode()], lambda codes: bytes(codes).decode())
to_text = str
Code = attrs.make_class("Code", ["text"])
value = Node(code=Code("a"), raw="b", size=1)
"""


@pytest.mark.parametrize(
    ("version", "source", "fields", "expected"),
    [
        ((3, 12), ALIASES, "kids: [R]; c: C;", {"kids": [{"c": {"rgb": [1, 2, 3]}}]}),
        (
            (3, 14),
            LAZY,
            "code: string; raw: [int]; size: string;",
            {"code": "a", "raw": [98], "size": "1"},
        ),
    ],
)
def test_the_annotations_of_newer_pythons(version, source, fields, expected):
    if sys.version_info < version:
        pytest.skip(f"needs Python {version}")
    names = {"__name__": "declarations", "Annotated": Annotated, "attrs": attrs, "fb": fb}
    exec(source, names)
    assert read_by_flatc(names["value"], fields, "struct C { rgb: [ubyte:3]; }") == expected


def test_cloudpickle_copies_local_classes_that_have_been_used():
    @fb.table
    class Leaf:
        size: fb.int16 = 0

    class Either(fb.Union):
        leaf: Leaf
        text: str

    @fb.table
    class Tree:
        items: list[Either]

    tree = Tree(items=[Either(Leaf(size=3)), Either("a")])
    buffers = [fb.encode(tree), fb.encode(tree)]
    program = (
        "import pickle, sys, reflectfb; print(reflectfb.encode(pickle.load(sys.stdin.buffer)))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=cloudpickle.dumps(tree), cwd=PROJECT
    )
    assert printed.decode().strip() == str(buffers[0])
