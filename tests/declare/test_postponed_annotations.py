"""`from __future__ import annotations`, also for classes that are local to a function."""

from __future__ import annotations

import enum

import attrs

import reflectfb as fb

from .helpers import round_trips


@fb.table
class Tree:
    label: Label
    branches: list[Tree] = fb.field(factory=list)


class Label(fb.Union):
    text: str
    tree: Tree


def test_classes_of_a_module():
    assert round_trips(Tree(label=Label(Tree(label=Label("a"))), branches=[Tree(label=Label("b"))]))


def test_local_classes_after_their_function_has_returned():
    def declare():
        small = fb.uint8

        @fb.table
        class Outer:
            inner: Inner

        @attrs.define
        class Inner:
            size: small
            kind: Kind

        class Kind(enum.IntEnum):
            A = 0

        return Outer(inner=Inner(1, Kind.A))

    assert round_trips(declare())


def test_plain_local_classes():
    @attrs.define
    class Inner:
        x: int

    @attrs.define
    class Outer:
        inner: Inner
        again: Outer | None = None

    assert round_trips(Outer(Inner(1), Outer(Inner(2))))


def test_classes_inside_a_class():
    @fb.table
    class Message:
        class Kind(enum.IntEnum):
            A = 0
            B = 1

        kind: Kind = Kind.A

    assert round_trips(Message(kind=Message.Kind.B))
