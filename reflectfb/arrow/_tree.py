"""Chooses the columns of a class: all, those that a user names, or those that a table has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import pyarrow as pa

from .. import _layout as layout
from .._errors import Advice
from .._lexing.errors import name_and_nearest
from .._runtime.columns import Column, Tree
from .._runtime.plans import AdaptedPlan, Plan, Slot, plan_for

Selection: TypeAlias = "dict[str, Selection] | None"
"""The fields to take of a table, a struct or a union, by name. None takes all."""

TAG = "tag"
_DEEPEST = 64
"""Arrow's own readers go no deeper."""
_MOST_COLUMNS = 100_000


class NoSuchColumn(ValueError):
    """A selection names a field that the class lacks."""


def selection_of(paths: Iterable[str]) -> Selection:
    root: dict[str, Any] = {}
    for path in paths:
        *parents, last = path.split(".")
        level: Any = root
        for name in parents:
            # Once all of a field is taken, a path within it adds nothing.
            level = {} if level is None else level.setdefault(name, {})
        if level is not None:
            level[last] = None
    return root


def tree_of(plan: Plan, selection: Selection) -> Tree:
    return Tree(_Builder(plan).column("", Slot("", plan, 0), selection, (), 0))


def python_type_of(column: Column) -> Any:
    """The built-in Python type that a column holds, or else its stored type."""
    plan = column.slot.plan
    while isinstance(plan, AdaptedPlan) and not plan.type.form:
        plan = plan.element
    return plan.type


def own_arrow_type(column: Column) -> Any:
    """The Arrow type that the column's Python type asks for, or None."""
    form = python_type_of(column).form
    return form.arrow(pa) if form and form.arrow else None


def member_name(member: layout.UnionMember) -> str:
    return member.attr if member.name == TAG else member.name


class _Builder:
    def __init__(self, root: Plan) -> None:
        self._root: Any = root.stored.type
        self._count = 0
        self._open: set[Plan] = set()
        """The tables and unions, around the current column, of which all is taken."""

    def column(
        self, name: str, slot: Slot, selection: Selection, path: tuple[str, ...], depth: int
    ) -> Column:
        column = Column(name, slot, [], is_whole=selection is None)
        plan = column.plan
        self._count += 1
        if depth > _DEEPEST or self._count > _MOST_COLUMNS:
            reason = f"the most is {_MOST_COLUMNS:,} columns, nested {_DEEPEST} deep"
            error = self._root.error(reason, ".".join(path), code="too_large")
            raise error._advised(Advice("choose fewer with {}", "columns", ...))
        if isinstance(plan.type, layout.Unresolved):
            raise plan.type.failure()
        if selection and (column.kind in ("scalar", "string") or own_arrow_type(column)):
            raise NoSuchColumn(f"{'.'.join(path)} has no fields, so no {next(iter(selection))!r}")
        if column.kind == "string":
            column.children = [Column("", Slot("", plan_for(layout.UINT8), 0), [])]
        elif column.kind in ("vector", "array", "nested"):
            element = Slot("", plan.element, 0)
            column.children = [self.column("item", element, selection, path, depth + 1)]
        elif python_type_of(column).is_wrapper:
            column.children = [
                *self._fields(column, {plan.type.fields[0].name: selection}, path, depth)
            ]
        elif column.kind != "scalar":
            if selection is None and plan in self._open:
                reason = f"{plan.type.name} contains itself here, which no Arrow type can"
                error = self._root.error(reason, ".".join(path), code="unsupported")
                sentence = "name the columns to read with {}, and leave this one out"
                raise error._advised(Advice(sentence, "columns", ...))
            if selection is None:
                self._open.add(plan)
            column.children = [*self._fields(column, selection, path, depth)]
            if selection is None:
                self._open.remove(plan)
        return column

    def _fields(
        self, parent: Column, selection: Selection, path: tuple[str, ...], depth: int
    ) -> Iterator[Column]:
        plan, is_union = parent.plan, parent.kind == "union"
        declared = plan.type.members if is_union else plan.type.fields
        fields = {member_name(each) if is_union else each.name: each for each in declared}
        known = [TAG, *fields] if is_union else fields
        for name in selection or ():
            if name not in known:
                owner = ".".join(path) or plan.type.name
                raise NoSuchColumn(f"{owner} has no field {name_and_nearest(name, known)}")
        if is_union:
            yield Column(TAG, Slot(TAG, plan.element, 0), [])
        for name, field in fields.items():
            if selection is not None and name not in selection:
                continue
            index = plan.by_name[field.attr]
            slot, within = plan.slots[index], selection and selection[name]
            # The table around an inner list has no place in a path.
            inner_path = path if python_type_of(parent).is_wrapper else (*path, name)
            column = self.column(name, slot, within, inner_path, depth + 1)
            if slot.is_union:
                column.tag_slot = plan.slots[index - 1]
            if parent.kind == "table" and field.presence is layout.Presence.DEFAULT:
                column.default = slot.omitted or (field.default or "").encode()
            yield column
