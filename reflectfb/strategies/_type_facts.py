"""Facts about the types under one root that drawing needs, worked out once per strategy."""

from __future__ import annotations

import difflib
import functools
import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from .. import _layout as layout
from .._codec.position_fields import PositionFields
from .._runtime.file_formats import FORMATS
from .._runtime.plans import table_plan
from ._constraints import FREE, Wanted, narrowed

Record = layout.Table | layout.Struct


def _position_fields(root: layout.Type) -> Iterator[tuple[Record, str]]:
    """The fields that address bytes outside the FlatBuffer, if `root` is of a known format."""
    if isinstance(root, layout.Table) and (known := FORMATS.get((root.identifier or "").encode())):
        for address in known.addresses:
            fields = PositionFields(table_plan(root), address)
            if fields.table and fields.numbers:
                yield from ((fields.table.type, attr) for attr in fields.numbers)


class TypeFacts:
    def __init__(self, root: layout.Type, overrides: Mapping[str, st.SearchStrategy[Any]]) -> None:
        self._root = root
        self._records = [part for part in layout.reachable(root) if isinstance(part, Record)]
        self.overrides = {self._locate(root, name): given for name, given in overrides.items()}
        self.positions = set(_position_fields(root))
        """These stay absent: a drawn value has no outside bytes, so `encode` would refuse them."""
        self._wanted: dict[tuple[Record, str], Wanted] = {}
        self._heights: dict[layout.Type, float] = {}
        self.strategy = functools.cache(lambda make, low, high: make(st, low, high))
        """Calls a form's `strategy` once, because making a strategy costs more than drawing."""
        self._measure()
        if self.height(root) == math.inf:
            raise InvalidArgument(
                f"{root} has no finite value: its required fields lead back to themselves, "
                "or to a union without members"
            )

    def wanted(self, record: Record, field: layout.AnyField) -> Wanted:
        if (place := (record, field.attr)) not in self._wanted:
            self._wanted[place] = narrowed(Wanted(is_key=field.key), field.constraints)
        return self._wanted[place]

    def is_needed(self, field: layout.Field, wanted: Wanted) -> bool:
        """Whether absence would break the schema, or may not pass a constraint or an `fb.As`."""
        if field.presence is layout.Presence.DEFAULT:
            is_users = isinstance(field.type, layout.Adapted) and not field.type.form
            return is_users or wanted != FREE
        return field.presence is layout.Presence.REQUIRED or wanted.needs_value or field.key

    def registered(self, declared: layout.Type) -> st.SearchStrategy[Any] | None:
        """The strategy that the user gave to `st.register_type_strategy` for this type's class."""
        if isinstance(declared, layout.Adapted):
            # The user's class is an enum or a named tuple, unless the type is one of Python's own.
            is_users = declared.form and (declared.choices or not declared.form.name)
            cls = declared.python_type if is_users else None
        else:
            is_users = isinstance(declared, layout.Definition) and not declared.declared_as
            cls = getattr(declared, "cls", None) if is_users else None
        # A strategy for the root's class may well be built on this very one.
        if cls is None or declared is self._root:
            return None
        given = _registered_strategies().get(cls)
        is_ours = getattr(given, "__module__", "").startswith("reflectfb.")
        return None if given is None or is_ours else st.from_type(cls)

    def height(self, declared: layout.Type) -> float:
        """How deep tables nest in this type's smallest value, or in a vector's smallest element."""
        match stored := layout.wire_type(declared):
            case layout.Table():
                return self._heights.get(stored, math.inf)
            case layout.Union() | layout.Nested() | layout.Vector():
                return min(map(self.height, stored.parts()), default=math.inf)
        return 0

    def _measure(self) -> None:
        needs = {
            table: [field.type for field in table.fields if self._needs_content(table, field)]
            for table in self._records
            if isinstance(table, layout.Table)
        }
        while True:
            heights: dict[layout.Type, float] = {
                table: 1 + max(map(self.height, needed), default=0)
                for table, needed in needs.items()
            }
            if heights == self._heights:
                return
            self._heights = heights

    def _needs_content(self, table: layout.Table, field: layout.Field) -> bool:
        if (table, field.attr) in self.overrides or not self.is_needed(
            field, self.wanted(table, field)
        ):
            return False
        is_vector = isinstance(layout.wire_type(field.type), layout.Vector)
        return not is_vector or self.wanted(table, field).shortest > 0

    def _locate(self, root: layout.Type, name: str) -> tuple[Record, str]:
        """The field that `field`, `Type.field` or `namespace.Type.field` names."""
        known: dict[str, list[tuple[Record, str]]] = {}
        for record in self._records:
            prefixes = {f"{record.name}.", f"{record.full_name}.", *[""] * (record is root)}
            for field in record.fields:
                for prefix in prefixes:
                    known.setdefault(prefix + field.attr, []).append((record, field.attr))
        if name not in known:
            hint = "".join(
                f"; did you mean {n}?" for n in difflib.get_close_matches(name, known, 1)
            )
            raise InvalidArgument(f"{root} has no field {name!r}{hint}")
        found = [place for place in known[name] if f"{place[0]}.{place[1]}" == name] or known[name]
        if len(found) > 1:
            raise InvalidArgument(f"several types have the field {name}; add its namespace")
        return found[0]


def _registered_strategies() -> Mapping[Any, Any]:
    """Hypothesis has no public way to ask whether a class has a strategy of its own."""
    types = sys.modules.get("hypothesis.strategies._internal.types")
    return getattr(types, "_global_type_lookup", {})
