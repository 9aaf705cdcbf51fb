"""One format in two versions, for tests of what a reader on the older one writes back."""

import reflectfb as fb
from reflectfb._runtime.origins import Origin, origin_of


@fb.struct
class Point:
    x: fb.float32
    seen: bool


@fb.table
class Member:
    name: str
    rank: fb.int32 = 0


@fb.table
class NewMember(Member):
    token: str | None = None


class Lead(fb.Union):
    member: Member


class NewLead(fb.Union):
    member: NewMember
    motto: str


@fb.table
class Note:
    text: str
    marks: list[fb.int16] | None = None


@fb.table
class Job:
    title: str
    hops: fb.int32 = 0
    at: Point | None = None
    members: list[Member] | None = None
    lead: Lead | None = None
    note: Note | None = None
    sizes: list[fb.int64] | None = None
    tags: list[str] | None = None
    by_name: dict[str, Member] | None = None


@fb.table
class NewJob:
    title: str
    hops: fb.int32 = 0
    at: Point | None = None
    members: list[NewMember] | None = None
    lead: NewLead | None = None
    note: Note | None = None
    sizes: list[fb.int64] | None = None
    tags: list[str] | None = None
    by_name: dict[str, NewMember] | None = None
    secret: str | None = None


def new_job():
    return NewJob(
        title="first title",
        hops=1001,
        at=Point(0.5, True),
        members=[NewMember(name=name, rank=1001, token=f"{name}'s") for name in ("ann", "bob")],
        lead=NewLead(NewMember(name="cy", rank=1003, token="cy's")),
        note=Note(text="old note", marks=[1, 2]),
        sizes=[5, 6, 7],
        tags=["one", "two"],
        by_name={"di": NewMember(name="di", rank=1005, token="di's")},
        secret="the secret",
    )


def kept_source(instance):
    origin = origin_of(instance)
    return origin.source if isinstance(origin, Origin) else None
