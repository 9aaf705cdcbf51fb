"""Generic classes and dataclasses as tables."""

import dataclasses
import pickle
import sys
from typing import ClassVar, Generic, Literal, Optional, TypeVar

import attrs
import cloudpickle
import pytest

import reflectfb as fb

from ..support import flatc
from .helpers import holder, round_trips
from .orders import Line, Page

K = TypeVar("K")
T = TypeVar("T")


@fb.table
class Tree(Generic[T]):
    value: "T"
    children: "list[Tree[T]]" = fb.field(factory=list)


@fb.table
class Indexed(Page[T], Generic[K, T]):
    index: dict[K, T] = fb.field(factory=dict)


def name_of(hint):
    return fb.type_table(hint).name


def test_a_class_with_its_arguments_is_a_root():
    buffer = fb.encode(Page[str](items=["a"]))
    assert flatc.to_data("table P { items: [string]; } root_type P;", buffer) == {"items": ["a"]}
    assert fb.decode(Page[str], buffer) == Page(items=["a"])
    assert fb.view(Page[str], buffer).items[0] == "a"
    assert fb.encode(fb.decode(Page[str], buffer)) == buffer
    assert fb.decode(Page[int], fb.encode(Page[int](items=[5]))).items == [5]
    assert fb.encode(pickle.loads(pickle.dumps(Page[str](items=["a"])))) == buffer
    assert fb.from_json(Page[str], fb.to_json(Page[str](items=["a"]))) == Page(items=["a"])


def test_without_its_arguments_the_error_gives_two_ways_that_work():
    with pytest.raises(fb.SchemaError, match=r"Page.items: T is a .* `Page\[str\]`, or derive"):
        fb.encode(Page(items=["a"]))

    class Names(Page[str]):
        pass

    assert fb.encode(Names(items=["a"])) == fb.encode(Page[str](items=["a"]))


def test_a_frozen_root_needs_a_class_of_its_own():
    @fb.table(frozen=True)
    class Box(Generic[T]):
        item: T

    class Note(Box[str]):
        pass

    with pytest.raises(fb.SchemaError, match="which a frozen or slotted root needs"):
        fb.encode(Box[str](item="a"))
    assert round_trips(Note(item="a"))


def test_a_subclass_appends_to_the_fields_of_its_base():
    @fb.table
    class Prices(Indexed[str, float]):
        unit: str

    schema = """
        table E { key: string (key); value: double; }
        table P { items: [double]; last: double = null; index: [E]; unit: string; } root_type P;
    """
    prices = Prices(items=[0.5], index={"a": 1.5}, unit="kg")
    expected = {"items": [0.5], "index": [{"key": "a", "value": 1.5}], "unit": "kg"}
    assert flatc.to_data(schema, fb.encode(prices)) == expected
    assert round_trips(prices)


def test_a_generic_class_can_hold_itself_or_a_class_further_down():
    @fb.table
    class Forest:
        tree: Tree["Leaf"]

    @fb.table
    class Leaf:
        n: int

    assert round_trips(Forest(tree=Tree(value=Leaf(n=1), children=[Tree(value=Leaf(n=2))])))


def test_a_struct_can_be_generic():
    @fb.struct(frozen=True)
    class Pair(Generic[T]):
        a: T
        b: T

    assert b"\x01\x02\x03\x04" in fb.encode(holder(list[Pair[fb.int8]])(x=[Pair(1, 2), Pair(3, 4)]))


@pytest.mark.one_engine
@pytest.mark.parametrize(
    ("hint", "name"),
    [
        (Page[fb.uint8], "Page_Uint8"),
        (Page[int], "Page_Int64"),
        (Page[Line], "Page_Line"),
        (Page[Page[bytes]], "Page_PageBytes"),
        (Page[Literal["on", "off"]], "Page_OffOn"),
        (Tree[str | None], "Tree_OptionalString"),
        (Indexed[str, tuple[float, ...]], "Indexed_String_TupleFloat64"),
    ],
)
def test_names(hint, name):
    assert name_of(hint) == name


@pytest.mark.one_engine
def test_each_set_of_arguments_is_one_table_however_it_is_spelled():
    @fb.table
    class Both:
        a: Page[int]
        b: Page[fb.int64]
        c: Page["int"]
        d: Tree[Optional[str]]  # noqa: UP045
        e: Tree[str | None]

    text = fb.schema_of(Both).to_fbs()
    assert (text.count("table Page_"), text.count("table Tree_")) == (1, 1)


@pytest.mark.one_engine
def test_arguments_that_grow_without_end_are_refused():
    @fb.table
    class Nest(Generic[T]):
        value: T
        deeper: "Nest[list[T]] | None"

    with pytest.raises(fb.SchemaError, match="nest without end"):
        holder(Nest[int])


def test_a_class_that_never_uses_its_variable_needs_no_arguments():
    @fb.table
    class Id(Generic[T]):
        number: int

    assert round_trips(Id(number=1))
    assert round_trips(Id[str](number=1))


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the syntax of Python 3.12")
@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_type_parameter_syntax(future):
    names = {"fb": fb, "__name__": "boxes"}
    exec(f"{future}\n@fb.table\nclass Box[Item]:\n    item: Item", names)
    box = names["Box"][str]
    assert fb.decode(box, fb.encode(box(item="a"))).item == "a"


def test_cloudpickle_copies_local_classes_with_synthetic_tables():
    @fb.table
    class Box(Generic[T]):
        items: dict[str, T]

    shelf = holder(Box[int])(x=Box(items={"a": 1}))
    buffer = fb.encode(shelf)
    assert fb.encode(cloudpickle.loads(cloudpickle.dumps(shelf))) == buffer


@pytest.mark.parametrize("options", [{}, {"slots": True}, {"frozen": True}])
def test_a_dataclass_is_a_table(options):
    @dataclasses.dataclass(**options)
    class Base(Generic[T]):
        name: T
        LIMIT: ClassVar[int] = 3
        size: fb.int16 = 7

    @dataclasses.dataclass(**options)
    class Derived(Base[str]):
        _: dataclasses.KW_ONLY
        tags: "list[str]" = dataclasses.field(default_factory=list)

    schema = "table D { name: string; size: short = 7; tags: [string]; } root_type D;"
    assert flatc.to_data(schema, fb.encode(Derived("a", 8, tags=["t"]))) == {
        "name": "a",
        "size": 8,
        "tags": ["t"],
    }
    assert fb.decode(Derived, flatc.to_binary(schema, {"name": "a"})) == Derived("a")
    assert "///" not in fb.schema_of(Derived).to_fbs()
    assert not attrs.has(Derived)


def test_a_dataclass_checks_itself_when_decoded():
    @dataclasses.dataclass
    class Positive:
        x: int

        def __post_init__(self):
            if self.x <= 0:
                raise ValueError("too small")

    with pytest.raises(fb.DecodeError, match="__post_init__ fails: ValueError: too small"):
        fb.decode(Positive, fb.encode(holder(int)(x=-1)))


@pytest.mark.one_engine
def test_what_a_dataclass_cannot_have():
    @dataclasses.dataclass
    class Secret:
        key: dataclasses.InitVar[str]

    @dataclasses.dataclass
    class Keyed:
        name: str = fb.field(key=True)

    with pytest.raises(fb.SchemaError, match=r"Secret.key: .*would not be stored"):
        fb.encode(Secret("k"))
    with pytest.raises(fb.SchemaError, match=r"Keyed.name: .*@fb.table"):
        fb.encode(Keyed("k"))


def test_a_dataclass_adds_no_fields_to_an_attrs_class():
    @dataclasses.dataclass
    class Mixin:
        ignored: int = 0

    @fb.table
    class Mixed(Mixin):
        x: int

    assert fb.encode(Mixed(x=5)) == fb.encode(holder(int)(x=5))


def test_generic_classes_are_members_of_unions():
    class Result(fb.Union):
        tree: Tree[int]
        names: Page[str]
        counts: Page[int]

    assert Result(Tree(value=1)).tag == "tree"
    with pytest.raises(TypeError, match="could be names or counts; say which with tag="):
        Result(Page(items=[]))
    assert round_trips(holder(Result)(x=Result(Page(items=[1]), tag="counts")))
