"""The classes and values of the stored files. It uses only what release 0.1.0 had."""

import enum
import fractions
import math
from typing import Annotated

import attrs

import reflectfb as fb

Ratio = Annotated[fractions.Fraction, fb.As(str, str, fractions.Fraction)]


@fb.enum(fb.int8, namespace="library", schema_names={"None_": "None"})
class Binding(enum.IntEnum):
    LOOSE = -1
    None_ = 0
    CLOTH = 7


@fb.enum(fb.uint64, namespace="library")
class Marks(enum.IntFlag):
    SIGNED = 1
    RARE = 1 << 63


class Floor(enum.IntEnum):
    GROUND = 0
    ATTIC = 70_000


@fb.struct(namespace="library")
class Size:
    unit: fb.uint8
    height: fb.float32
    binding: Binding


@fb.struct(namespace="library", force_align=16)
class Place:
    row: fb.int16
    sizes: Annotated[list[Size], fb.Length(2)]
    code: Annotated[bytes, fb.Length(3)]
    serial: int


@fb.table(namespace="library")
class Person:
    name: str = fb.field(key=True)
    born: fb.int16 | None = None


@attrs.define
class Note:
    """An undecorated class, whose `int` and `float` are 64 bits wide."""

    page: int
    weight: float
    floor: Floor = Floor.GROUND


class Source(fb.Union, namespace="library"):
    author: Person
    editor: Person
    slip: str = fb.member(tag=9)
    size: Size


@fb.table(namespace="library")
class Item:
    title: str
    copies: fb.uint16 = 1


@fb.table(namespace="library")
class Book(Item):
    """A subclass appends its slots, an override keeps its own, and a union takes two."""

    source: Source | None = None
    copies: fb.uint16 = 2
    retired: fb.int32 = fb.field(default=0, deprecated=True)
    binding: Binding = Binding.CLOTH
    marks: Marks = fb.field(default=Marks(0))
    from_: str = fb.field(default="unknown", schema_name="from", shared=True)
    sequel: "Book | None" = None


@fb.table(namespace="library")
class Card:
    """Stated ids, out of order and with gaps."""

    holder: Person | None = fb.field(id=6, default=None)
    source: Source | None = fb.field(id=3, default=None)
    number: fb.uint32 = fb.field(id=0, default=0, hashed="fnv1a_32")


@fb.table(namespace="library")
class Numbers:
    flag: bool = True
    i8: fb.int8 = 0
    u8: fb.uint8 = 0
    i16: fb.int16 = 0
    u16: fb.uint16 = 0
    i32: fb.int32 = 0
    u32: fb.uint32 = 0
    i64: fb.int64 = 0
    u64: fb.uint64 = 0
    f32: fb.float32 = 0.25
    f64: fb.float64 = 0.0
    zero: fb.int32 | None = None
    absent: fb.int32 | None = None


@fb.table(namespace="library", identifier="SHLF")
class Shelf:
    label: str
    place: Place
    books: list[Book]
    staff: list[Person]
    sources: list[Source]
    card: Card
    note: Note
    numbers: Numbers
    full: Ratio
    owner: Person = fb.field(nested=True)
    scan: bytes = fb.field(force_align=16)
    extras: bytes = fb.field(flexbuffer=True)
    widths: tuple[float, ...] = ()
    words: list[str] = fb.field(factory=list)
    bindings: list[Binding] | None = None
    sizes: list[Size] | None = None
    empty: list[bool] | None = None
    absent: list[bool] | None = None


class Wide(fb.Union, tag_type=fb.int32):
    note: Note = fb.member(tag=1000)


@fb.table
class Archive:
    """The parts of the format that type tables cannot describe."""

    name: str = fb.field(offset64=True)
    pages: list[fb.int16] = fb.field(vector64=True)
    held: list[Wide] = fb.field(factory=list)


ADA, ZOE = Person(name="Ada", born=0), Person(name="Zoë 😀")
SIZE = Size(200, 1.5, Binding.LOOSE)

SHELF = Shelf(
    label='a "quoted"\n\0label',
    place=Place(-3, [SIZE, Size(1, -2.0, Binding.None_)], b"\0\x7f\xff", -(2**40)),
    books=[
        Book(title="", source=Source(ADA, tag="editor"), marks=Marks.SIGNED | Marks.RARE),
        Book(title="II", copies=1, retired=5, binding=Binding.None_, sequel=Book(title="III")),
    ],
    staff=[ADA, ZOE],
    sources=[Source(ZOE, tag="author"), Source("a slip"), Source(SIZE)],
    card=Card(holder=ZOE, source=Source("lost"), number=4_000_000_000),
    note=Note(2**53 + 1, 0.1, Floor.ATTIC),
    numbers=Numbers(
        flag=False,
        i8=-128,
        u8=255,
        i16=-32768,
        u16=65535,
        i32=-(2**31),
        u32=2**32 - 1,
        i64=-(2**63),
        u64=2**64 - 1,
        f32=2**-149,
        f64=math.pi,
        zero=0,
    ),
    full=fractions.Fraction(2, 3),
    owner=ADA,
    scan=bytes(range(250, 256)),
    extras=bytes.fromhex("02 01 02 04 04 04 28 01"),  # The FlexBuffer [1, 2].
    widths=(1e-300, -math.inf),
    words=["same", "same", ""],
    bindings=[Binding.CLOTH, Binding.LOOSE],
    sizes=[SIZE],
    empty=[],
)
ARCHIVE = Archive(name="far", pages=[1, -2, 3], held=[Wide(Note(1, 2.0))])

VALUES = {"shelf": SHELF, "archive": ARCHIVE}
