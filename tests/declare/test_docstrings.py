"""Docstrings become doc comments, and Python's own tools can show the public names."""

import enum
import inspect
import pydoc
import re
import typing

import pytest

import reflectfb as fb
from reflectfb import strategies

from ..support import flatc

pytestmark = pytest.mark.one_engine


class Outer:
    @fb.struct
    class Span:
        start: int
        """In bytes."""


def test_flatc_keeps_the_docstrings_of_fields_and_members():
    class Unit(enum.IntEnum):
        METRE = 0
        """The SI unit."""

    class Note(fb.Union):
        text: str
        """Free text."""

    @fb.table
    class Reading:
        """One measurement."""

        level: float = fb.field(default=0.0, schema_name="height")
        """Above the sea.

        Negative below it.
        """
        bare: int = 0
        unit: Unit = Unit.METRE
        span: Outer.Span | None = None
        note: Note | None = None

    @fb.table
    class Later(Reading):
        extra: int = 0

    text = fb.schema_of(Later).to_fbs()
    assert (
        "  /// Above the sea.\n  ///\n  /// Negative below it.\n  height: double;\n  bare" in text
    )
    (header,) = flatc.generate(text, "--cpp").values()
    for comment, code in [("The SI unit", "METRE"), ("Free text", "text"), ("In bytes", "start")]:
        assert re.search(rf"/// {comment}\.\n.*{code}", header.decode())


def test_a_class_without_source_has_none():
    names = {"fb": fb, "__name__": "typed_in"}
    exec("@fb.table\nclass T:\n    x: int\n    'Lost.'", names)
    assert "///" not in fb.schema_of(names["T"]).to_fbs()


DECLARING = "As Length Union UnknownMember enum field member struct table"


@pytest.mark.parametrize(
    "public",
    [getattr(fb, name) for name in DECLARING.split()]
    + [getattr(strategies, name) for name in strategies.__all__],
)
def test_help_source_and_hints(public):
    assert inspect.getdoc(public).splitlines()[0] in pydoc.render_doc(public)
    assert public.__name__ in inspect.getsource(public)
    typing.get_type_hints(public)
    assert not re.search(r"\b_\w", str(inspect.signature(public)))
