"""One schema with most of the format's features: as classes, as a schema, and with a value."""

import enum
from typing import Annotated

import reflectfb as fb

SCHEMA = """
namespace zoo;
enum Mood : byte { CALM, WARY = 2, ANGRY = -3 }
enum Skill : ushort (bit_flags) { SWIM, FLY, DIG = 9 }
struct Point { x: float; y: short; }
struct Zone (force_align: 16) { open: bool; corners: [Point:2]; depth: double; mood: Mood; }
table Tag { name: string (key); weight: short = 5; }
union Toy { tag: Tag, spare: Tag, point: Point, note: string }
table Animal {
  name: string (required);
  legs: ubyte = 4;
  mass: double;
  serial: ulong;
  tame: bool = true;
  age: int = null;
  mood: Mood = WARY;
  skills: Skill;
  home: Zone;
  photo: [ubyte] (force_align: 16);
  meals: [float];
  trail: [Point];
  aliases: [string];
  tags: [Tag];
  moods: [Mood];
  toy: Toy;
  toys: [Toy];
  mother: Animal;
  egg: [ubyte] (nested_flatbuffer: "Tag");
  breed: string (shared);
  chip: uint (hash: "fnv1a_32");
}
root_type Animal;
file_identifier "ANML";
"""


@fb.enum(fb.int8, namespace="zoo")
class Mood(enum.IntEnum):
    CALM = 0
    WARY = 2
    ANGRY = -3


@fb.enum(fb.uint16, namespace="zoo")
class Skill(enum.IntFlag):
    SWIM = 1
    FLY = 2
    DIG = 512


@fb.struct(namespace="zoo")
class Point:
    x: fb.float32
    y: fb.int16


@fb.struct(namespace="zoo", force_align=16)
class Zone:
    open: bool
    corners: Annotated[list[Point], fb.Length(2)]
    depth: float
    mood: Mood


@fb.table(namespace="zoo")
class Tag:
    name: str = fb.field(key=True)
    weight: fb.int16 = 5


class Toy(fb.Union[Tag | Point | str], namespace="zoo"):
    tag_: Tag = fb.member(schema_name="tag")
    spare: Tag
    point: Point
    note: str


@fb.table(namespace="zoo", identifier="ANML")
class Animal:
    name: str
    legs: fb.uint8 = 4
    mass: float = 0.0
    serial: fb.uint64 = 0
    tame: bool = True
    age: fb.int32 | None = None
    mood: Mood = Mood.WARY
    skills: Skill = fb.field(default=Skill(0))
    home: Zone | None = None
    photo: bytes | None = fb.field(default=None, force_align=16)
    meals: list[fb.float32] | None = None
    trail: list[Point] | None = None
    aliases: list[str] | None = None
    tags: list[Tag] | None = None
    moods: list[Mood] | None = None
    toy: Toy | None = None
    toys: list[Toy] | None = None
    mother: "Animal | None" = None
    egg: Tag | None = fb.field(default=None, nested=True)
    breed: str | None = fb.field(default=None, shared=True)
    chip: fb.uint32 = fb.field(default=0, hashed="fnv1a_32")


def otter():
    return Animal(
        name="ötter",
        legs=3,
        mass=7.25,
        serial=2**64 - 1,
        tame=False,
        age=0,
        mood=Mood.ANGRY,
        skills=Skill.SWIM | Skill.DIG,
        home=Zone(True, [Point(1.5, -2), Point(3.0, 4)], -0.5, Mood.WARY),
        photo=b"\x01\x02\x03",
        meals=[0.5, 2.0],
        trail=[Point(1.0, 2)],
        aliases=["a", "", "bcd"],
        tags=[Tag(name="a"), Tag(name="b", weight=1)],
        moods=[Mood.CALM, Mood.ANGRY],
        toy=Toy(Tag(name="ball"), tag="spare"),
        toys=[Toy(Point(9.0, 8)), Toy("string"), Toy(Tag(name="t"), tag="tag_")],
        mother=Animal(name="mum", breed="river", aliases=[]),
        egg=Tag(name="inner", weight=7),
        breed="river",
        chip=77,
    )


OTTER = {
    "name": "ötter",
    "legs": 3,
    "mass": 7.25,
    "serial": 2**64 - 1,
    "tame": False,
    "age": 0,
    "mood": "ANGRY",
    "skills": "SWIM DIG",
    "home": {
        "open": True,
        "corners": [{"x": 1.5, "y": -2}, {"x": 3.0, "y": 4}],
        "depth": -0.5,
        "mood": "WARY",
    },
    "photo": [1, 2, 3],
    "meals": [0.5, 2.0],
    "trail": [{"x": 1.0, "y": 2}],
    "aliases": ["a", "", "bcd"],
    "tags": [{"name": "a"}, {"name": "b", "weight": 1}],
    "moods": ["CALM", "ANGRY"],
    "toy_type": "spare",
    "toy": {"name": "ball"},
    "toys_type": ["point", "note", "tag"],
    "toys": [{"x": 9.0, "y": 8}, "string", {"name": "t"}],
    "mother": {"name": "mum", "aliases": [], "breed": "river"},
    "egg": {"name": "inner", "weight": 7},
    "breed": "river",
    "chip": 77,
}
"""`otter()` as flatc's JSON has it."""
