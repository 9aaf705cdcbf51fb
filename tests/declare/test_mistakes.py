"""A bad declaration fails at once, naming the class, the field and the fix."""

import enum
import re
import textwrap
import typing

import attrs
import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support.sample import Mood, Point, Tag, Toy

pytestmark = pytest.mark.one_engine

NAMES = {
    **{module.__name__: module for module in (attrs, enum, numpy, typing)},
    **{cls.__name__: cls for cls in (Mood, Point, Tag, Toy)},
    "Annotated": typing.Annotated,
    "NDArray": NDArray,
    "fb": fb,
    "NoZero": enum.IntEnum("NoZero", "ONE"),
    "__name__": "declarations",
}


def refusal(header, body):
    with pytest.raises(fb.SchemaError) as caught:
        exec(f"{header}\n{textwrap.indent(body.replace('; ', chr(10)), '    ')}", dict(NAMES))
    return str(caught.value)


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ("x: dict", "dict[K, V]"),
        ("x: frozenset", "frozenset[T]"),
        ("x: dict[bytes, int]", "a scalar, a string or a struct"),
        ("x: dict[str | None, int]", "remove `| None`"),
        ("x: dict[Point, int]", "declare Point with frozen=True"),
        ("x: dict[str, int] = {}", "fb.field(factory=dict)"),
        ("x: set[int] = set()", "fb.field(factory=set)"),
        ("x: set[list[int]]", "tuple[T, ...]"),
        ("x: set[set[int]]", "frozenset"),
        ("x: set[Toy]", "wrap the union in a table"),
        ("x: typing.Any", "fb.field(flexbuffer=True)"),
        ("x: list[list[typing.Any]] = fb.field(flexbuffer=True)", "whole field"),
        ("x: typing.Any = fb.field(default=1, flexbuffer=True)", "the factory dict or list"),
        ("x: typing.Final = 1", "Final[int]"),
        ("x: typing.Literal[1, 2]", "enum.IntEnum"),
        ("x: typing.Literal['a'] = 'b'", "expected one of ['a']"),
        ("x: complex", "an @fb.struct with the fields"),
        ("x: slice", "fb.As"),
        ("x: typing.OrderedDict[str, int]", "`list[tuple[K, V]]`, which keeps the order"),
        ("x: typing.Deque[int]", "declare it as `list[T]`"),
        ("x: typing.Iterable[int]", "declare it as `list[T]`"),
        ("x: numpy.int16", "declare it as `fb.int16`"),
        ("x: type('Name', (str,), {})", "`Annotated[Name, fb.As(str, str, Name)]`"),
        ("x: int | float", "declare it as `float`"),
        ("x: dict[tuple[int, int], int]", "@fb.struct(frozen=True)"),
        ("x: set[tuple[int, list[int]]]", "must be hashable"),
        ("x: list[int] = fb.field(shaped=True)", "shaped=True is for arrays"),
        ("x: list", "list[T]"),
        ("x: tuple[()]", "tuple[T, ...]"),
        ("x: Tag | str", "fb.Union"),
        ("x: Tag | Point | None = None", "fb.Union"),
        ("x: list[int] = []", "fb.field(factory=list)"),
        ("x: tuple[int, ...] = (1,)", "use a factory"),
        ("x: str = None", "add `| None`"),
        ("x: int | None = 3", "default it to None"),
        ("x: fb.uint8 = 256", "does not fit uint8"),
        ("x: fb.float32 = 1e39", "does not fit float32"),
        ("x: int = 'a'", "not of type int64"),
        ("x: str = 1", "not a string"),
        ("x: Point = Point(0, 0)", "make this zoo.Point optional"),
        ("x: NoZero", "give the field a default"),
        ("x: Mood = NoZero.ONE", "not a member of zoo.Mood"),
        ("x: NDArray[numpy.complex64]", "NDArray[numpy.float32]"),
        ("x: numpy.ndarray", "NDArray[numpy.float32]"),
        ("x: Annotated[list[int], fb.Length(2)]", "belongs in a struct"),
        ("x: Annotated[int, fb.As(Toy, str, int)]", "wrap the union in a table"),
        ("a: int; x = attrs.field()", "add one"),
        ("a: int = fb.field(id=0); x: int", "every field or to none"),
        ("a: int = fb.field(id=0); x: int = fb.field(id=0)", "id 0 belongs to a; pick another"),
        ("a: int = fb.field(id=0); x: Toy = fb.field(id=1)", "also takes the id before its own"),
        ("x: Toy = fb.field(id=0)", "at least 1"),
        ("x: int = fb.field(id=40000)", "from 0 to 32764"),
        ("a: int = fb.field(key=True); x: int = fb.field(key=True)", "only one field"),
        ("x: list[int] = fb.field(key=True)", "a key is a scalar"),
        ("x: str | None = fb.field(default=None, key=True)", "cannot be optional"),
        ("x: str = fb.field(deprecated=True)", "make it optional"),
        ("x: int = fb.field(shared=True)", "only a string"),
        ("x: bytes = fb.field(force_align=3)", "power of two"),
        ("x: bytes = fb.field(force_align=8192)", "from 1 to 4096"),
        ("x: str = fb.field(force_align=8)", "for vectors"),
        ("x: bytes = fb.field(nested=True)", "inner buffer's root table"),
        ("x: str = fb.field(flexbuffer=True)", "stored as bytes"),
        ("x: fb.int32 = fb.field(hashed='fnv1_64')", "fnv1_32 or fnv1a_32"),
        ("x: float = fb.field(hashed='fnv1_64')", "needs a 16, 32 or 64-bit integer"),
        ("x: list[Tag] = fb.field(offset64=True)", "numbers, bools or structs"),
        ("x: str = fb.field(vector64=True)", "for vectors"),
        ("x: Annotated[int, fb.field(id=3)]", "after `=`"),
        ("x: Annotated[list[int], fb.uint8]", "list[fb.int8]"),
        ("x: Annotated[int, fb.As]", "with its arguments"),
        ("x: int = 0; b = fb.field(type=int)", "annotate all its fields"),
        ("x: bytes = fb.field(force_align=16.0)", "power of two"),
        ("later: 'Later'; x: slice", "fb.As"),
    ],
)
def test_tables(body, fix):
    message = refusal("@fb.table\nclass T:", body)
    assert message.startswith("T.x: ")
    assert fix in message


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ("x: str", "use a table"),
        ("x: Tag", "use a table"),
        ("x: int | None", "remove `| None`"),
        ("x: list[int]", "fb.Length"),
        ("x: Annotated[list[int], fb.Length(0)]", "from 1 to 65535"),
        ("x: Annotated[list[str], fb.Length(1)]", "scalars, enums or structs"),
        ("x: int = fb.field(id=0)", "remove it"),
        ("x: NoZero", "add that member"),
    ],
)
def test_structs(body, fix):
    message = refusal("@fb.struct\nclass S:", body)
    assert message.startswith("S.x: ")
    assert fix in message


@pytest.mark.parametrize(
    ("header", "body", "expected"),
    [
        ("class U(fb.Union):", "x: int", "U.x: a union holds tables, structs and strings"),
        ("class U(fb.Union):", "x: Tag = fb.member(tag=300)", "U.x: tag 300 .* tag_type"),
        ("class U(fb.Union):", "x: Tag = fb.member(tag=0)", "U.x: tag 0 belongs to NONE"),
        ("class U(fb.Union):", "a: str; x: str = fb.member(tag=1)", "U.x: tag 1 belongs to a"),
        ("class U(fb.Union):", "x: Annotated[int, fb.As(str, str, int)]", "U.x: .*fb.As"),
        ("class U(fb.Union):", "value: Tag", "U.value: .* `value_`"),
        ("class U(fb.Union):", "x: Tag = None", "U.x: a member has no default"),
        ("class U(fb.Union):", "x: Annotated[str, fb.member(tag=7)]", "U.x: .*after `=`"),
        ("@fb.table\nclass T:", "self: int", "T: .*give a schema_name"),
        ("@fb.table\nclass T:", "x: int = fb.field(schema_name=5)", "T: 5 is not a name"),
        ("@fb.table('MONS')\nclass T:", "pass", "give options by keyword"),
        ("class U(Toy):", "x: Tag", "U: a union cannot extend another"),
        ("@fb.enum(fb.int8)\nclass E(enum.IntEnum):", "X = 128", "E.X: .* wider type"),
        ("@fb.enum(fb.float32)\nclass E(enum.IntEnum):", "X = 0", "E: .* integer type"),
        ("@fb.enum(fb.int8)\nclass E(enum.Enum):", "X = 0.5", "E: .* enum.IntEnum"),
        ("@fb.enum\nclass E(enum.IntEnum):", "X = 0", r"E: .* `@fb.enum\(fb.int8\)`"),
        ("@fb.struct\nclass S:", "pass", "S: a struct needs at least one field"),
        ("@fb.struct\nclass S:", "x: 'S'", "S: a struct cannot contain itself"),
        ("@fb.struct(force_align=2)\nclass S:", "x: int", "S: force_align .* from 8 to 32"),
        ("@fb.struct\nclass S(Tag):", "x: int", "S: its base Tag must be a struct"),
        ("@fb.table(identifier='ABC')\nclass T:", "pass", "T: an identifier has exactly 4 bytes"),
        ("@fb.table(namespace='a b')\nclass T:", "pass", "is not a name"),
        ("@fb.table\nclass T:", "x: Toy; x_type: int", "T.x_type: this name is used twice"),
        ("@fb.table\nclass T(Tag):", "weight: int = fb.field(id=5)", "T.weight: .* keeps its id"),
        ("@fb.table\nclass T(dict):", "x: int", "T: it has a built-in base class"),
        (
            "@fb.table(slots=False)\nclass A: a: int\n@fb.table\nclass T(Tag, A):",
            "pass",
            "T: both Tag and A have fields",
        ),
    ],
)
def test_whole_classes(header, body, expected):
    assert re.search(expected, refusal(header, body))


def test_a_subclass_that_lacks_its_decorator():
    class Extended(Tag):
        extra: int = 0
        LIMIT: typing.ClassVar[int] = 3

    with pytest.raises(fb.SchemaError, match=r"Extended.extra: .*decorate the class"):
        fb.encode(Extended(name="a"))


def test_the_union_that_is_advised_for_int_or_str_works():
    advice = refusal("@fb.table\nclass T:", "x: int | str").split("`")[-2]
    names = dict(NAMES)
    exec(advice, names)
    union = names["Value"]
    cls = attrs.make_class("T", {"x": attrs.field(type=list[union])})
    value = cls([union((3,)), union("three")])
    assert fb.decode(cls, fb.encode(value)) == value
