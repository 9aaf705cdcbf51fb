"""Checks an exported `.fbs` by reading it back, because the reader knows flatc's naming rules."""

from __future__ import annotations

from .. import _layout as layout
from .._errors import SchemaError
from .back_ends.common import used_by
from .back_ends.fbs import write_fbs
from .contents import Contents
from .front_ends.fbs import SchemaFile, read_fbs
from .portability.checks import check_portable

_FIX = "in a class, schema_name= renames it for schemas alone"


def checked_fbs(contents: Contents, *, portable: bool, python_types: bool = True) -> str:
    if portable:
        contents = _all_in_namespaces(contents)
        check_portable(contents)
    text = write_fbs(contents, portable=portable, python_types=python_types)
    read_back(text, contents)
    return text


def _all_in_namespaces(contents: Contents) -> Contents:
    """If only some types have a namespace, the others join the root's, or else the first one."""
    namespaces = [d.namespace for d in (contents.root, *contents.definitions) if d]
    if all(namespaces) or not any(namespaces):
        return contents
    copy = read_back(write_fbs(contents), contents)
    for definition in copy.definitions:
        definition.namespace = definition.namespace or next(filter(None, namespaces))
    return copy


def read_back(text: str, contents: Contents) -> Contents:
    """The schema in `text`, after a check that flatc would take it to mean `contents`."""
    try:
        copy = read_fbs([SchemaFile(text)])
    except SchemaError as error:
        refusal = SchemaError._like(error, owner=error.owner, field=error.field)
        if error.code == "bad_name":
            refusal._advised(_FIX)
        raise refusal._prefixed("flatc would refuse this: ") from None
    copies = {definition.full_name: definition for definition in copy.definitions}
    for definition in contents.definitions:
        twin = copies[definition.full_name]
        if _placement(twin) != _placement(definition):
            reason = "a .fbs cannot state its padding without the force_align that type tables lack"
            raise definition.error(reason, code="unsupported")
        reached = [used.full_name for used in used_by(twin)]
        for index, meant in enumerate(used_by(definition)):
            if reached[index : index + 1] != [meant.full_name]:
                raise definition.error(
                    f"in a .fbs, its use of {meant} would mean another type; rename that; {_FIX}",
                    code="bad_name",
                )
    return copy


def _placement(definition: layout.Definition) -> tuple[int, ...]:
    return (*definition.offsets, definition.size) if isinstance(definition, layout.Struct) else ()
