"""What exports and comparisons need to know of the Python types that need no `fb.As`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .. import _layout as layout
from .._python_types.arrays import SHAPED


def without_user_adapters(held: layout.Type) -> layout.Type:
    """What an `fb.As` stores its values as, which may be a built-in form."""
    while isinstance(held, layout.Adapted) and held.form is None:
        held = held.wire
    return held


def modules_of_forms(definitions: Iterable[layout.Definition]) -> set[str]:
    """The modules that the Python types in these definitions come from."""
    forms = (held.form for definition in definitions for held in _forms_in(definition))
    spellings = " ".join(form.annotation or form.name for form in forms if form)
    return set(re.findall(r"(\w+)}?\.", spellings))


def has_shaped_array(held: layout.Type) -> bool:
    """Whether a field of this type is declared with `shaped=True`."""
    if isinstance(held, layout.Definition) and not held.is_synthetic:
        return False
    return bool(held.form and held.form.name == SHAPED) or any(map(has_shaped_array, held.parts()))


def hashed_types(definitions: Iterable[layout.Definition]) -> set[layout.Definition]:
    """The types that a set's elements or a dict's keys are made of."""
    hashed: set[layout.Definition] = set()
    for definition in definitions:
        for held in _forms_in(definition):
            if held.is_set or held.is_map:
                start = held.wire if held.is_set else held.record.fields[0].type
                hashed.update(layout.reachable(start, skip=hashed.__contains__))
    return hashed


def metadata_with_meaning(
    item: layout.AnyField | layout.UnionMember,
) -> layout.Metadata:
    """The item's metadata, with comments that tell other languages what its value means."""
    notes = [f" {meaning}" for meaning in _meanings(item.type)]
    # An item that was loaded from an export has them already.
    added = [note for note in notes if note not in item.metadata.doc]
    doc = (*item.metadata.doc, *added)
    return item.metadata._replace(doc=doc)


def _forms_in(user: layout.Type) -> Iterator[layout.Adapted]:
    """The built-in forms that a type's own fields or members use."""
    for part in user.parts():
        if isinstance(part, layout.Adapted) and part.form:
            yield part
        if not isinstance(part, layout.Definition):
            yield from _forms_in(part)


def _meanings(held: layout.Type) -> Iterator[str]:
    held = without_user_adapters(held)
    if held.form and held.form.meaning:
        yield held.form.meaning
    stored = layout.wire_type(held)
    if isinstance(stored, layout.Vector | layout.Array):
        for meaning in _meanings(stored.element):
            yield f"Each is {meaning[0].lower()}{meaning[1:]}"
