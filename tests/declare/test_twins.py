"""An instance is taken for any class that has the same full name and layout."""

from datetime import datetime

import pytest

import reflectfb as fb

from .helpers import holder
from .orders import NOON

SHARED = """
namespace geo;
enum Axis : byte { X, Y }
struct Vector3 { x: float; y: float; z: float; }
table Label { text: string (key); from: Vector3; axis: Axis; next: Label; size: short = 1; }
union Mark { Label, Vector3 }
"""
SCENE = "table Scene { at: Vector3; labels: [Label]; mark: Mark; axis: Axis; } root_type Scene;"


def scene(cls, parts):
    at = parts["Vector3"](1, 2, 3)
    label = parts["Label"](text="b", from_=at, axis=parts["Axis"].Y, next=parts["Label"](text="c"))
    labels = [label, parts["Label"](text="a")]
    return cls(at=at, labels=labels, mark=parts["Mark"](label), axis=parts["Axis"].Y)


def test_two_schemas_that_include_the_same_types():
    ours, theirs = fb.parse_schema(SHARED + SCENE), fb.parse_schema(SHARED)
    mixed, own = scene(ours["Scene"], theirs), scene(ours["Scene"], ours)
    assert fb.encode(mixed) == fb.encode(own)
    assert fb.to_json(mixed) == fb.to_json(own)
    assert ours["Mark"](theirs["Vector3"](1, 2, 3)).tag == "Vector3"
    view = fb.view(theirs["Label"], fb.encode(mixed.labels[0]))
    assert fb.encode(ours["Scene"](labels=[view])) == fb.encode(
        ours["Scene"](labels=own.labels[:1])
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("namespace geo", "namespace map"),
        ("size: short = 1", "size: short = 2"),
        ("size: short", "size: int"),
        ("size:", "width:"),
        ("size: short = 1;", "size: short = 1; more: int;"),
        ("z: float", "z: double"),
        ("Vector3 {", "Vector3 (force_align: 16) {"),
        ("X, Y", "Y, X"),
        ("next: Label", "next: [Label]"),
    ],
)
def test_a_class_that_differs_anywhere_is_refused(old, new):
    ours, theirs = fb.parse_schema(SHARED + SCENE), fb.parse_schema(SHARED.replace(old, new))
    with pytest.raises(fb.EncodeError, match=r"labels\[0\]: expected geo.Label, got another class"):
        fb.encode(ours["Scene"](labels=[theirs["Label"](text="a")]))


def test_a_class_that_is_declared_again():
    before, after = (holder(dict[str, datetime]) for _ in range(2))
    outer = holder(after)
    assert fb.decode(outer, fb.encode(outer(x=before(x={"a": NOON})))).x == after(x={"a": NOON})


def test_names_in_python_may_differ_but_types_may_not():
    @fb.table(schema_name="Holder")
    class Renamed:
        other: int = fb.field(schema_name="x")

    outer = holder(holder(int))
    assert fb.decode(outer, fb.encode(outer(x=Renamed(other=4)))).x.x == 4
    with pytest.raises(fb.EncodeError, match="another class of that name"):
        fb.encode(outer(x=holder(datetime)(x=NOON)))
