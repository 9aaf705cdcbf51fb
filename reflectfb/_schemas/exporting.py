"""Checks an exported `.fbs` by reading it back, because the reader knows flatc's naming rules."""

from __future__ import annotations

from .._errors import SchemaError
from .back_ends.common import used_by
from .back_ends.fbs import write_fbs
from .contents import Contents
from .front_ends.fbs import SchemaFile, read_fbs
from .portability import HAVE_SUBSTITUTES, obstacles

_FIX = "in a class, schema_name= renames it for schemas alone"


def checked_fbs(contents: Contents, *, portable: bool) -> str:
    for obstacle in obstacles(contents) if portable else ():
        if obstacle.feature not in HAVE_SUBSTITUTES:
            raise obstacle.error()
    text = write_fbs(contents, portable=portable)
    try:
        read_back = {d.full_name: d for d in read_fbs([SchemaFile(text)]).definitions}
    except SchemaError as error:
        refusal = SchemaError._like(error, owner=error.owner, field=error.field)
        if error.code == "bad_name":
            refusal._advised(_FIX)
        raise refusal._prefixed("flatc would refuse this: ") from None
    for definition in contents.definitions:
        reached = [used.full_name for used in used_by(read_back[definition.full_name])]
        for index, meant in enumerate(used_by(definition)):
            if reached[index : index + 1] != [meant.full_name]:
                raise definition.error(
                    f"in a .fbs, its use of {meant} would mean another type; rename that; {_FIX}",
                    code="bad_name",
                )
    return text
