"""Hypothesis strategies for any schema, to test FlatBuffers readers in any language."""

from __future__ import annotations

from typing import Any, TypeVar, overload

try:
    import hypothesis
except ModuleNotFoundError as error:
    raise ImportError("fuzzing needs Hypothesis; install reflectfb[hypothesis]") from error

from hypothesis.strategies import SearchStrategy

from .. import _layout as layout
from .._declare import is_class, layout_of, root_layout, type_of
from .._schemas import Schema, parse_schema, schema_of
from .._type_tables import TypeTable
from ._buffers import damaged_buffers, valid_buffers
from ._damage import Damaged
from ._from_type import register
from ._values import values_of

__all__ = ["buffers", "damaged", "schemas", "values"]

T = TypeVar("T")


@overload
def values(cls: type[T], /, **fields: SearchStrategy[Any]) -> SearchStrategy[T]: ...
@overload
def values(cls: TypeTable, /, **fields: SearchStrategy[Any]) -> SearchStrategy[Any]: ...
def values(cls: type[Any] | TypeTable, /, **fields: SearchStrategy[Any]) -> SearchStrategy[Any]:
    """Valid objects of a table, struct, union or enum; for a type table, dicts.

    They respect required fields, keys and validators, and shrink toward absent fields.

    Args:
        fields: Strategies to use for single fields: `name=` for one of `cls`, and
            `**{"Type.name": ...}` for one of any type within it.
    """
    return values_of(type_of(cls)[0] if is_class(cls) else _layout(cls), fields)


def buffers(
    cls: type[Any] | TypeTable,
    /,
    values: SearchStrategy[Any] | None = None,
    *,
    size_prefixed: bool = False,
) -> SearchStrategy[bytes]:
    """Valid buffers, laid out in ways that the format allows and `encode` would not choose.

    Args:
        values: The objects to write, in place of `values(cls)`.
    """
    return valid_buffers(*_root_and_values(cls, values), size_prefixed)


def damaged(
    cls: type[Any] | TypeTable,
    /,
    values: SearchStrategy[Any] | None = None,
    *,
    size_prefixed: bool = False,
) -> SearchStrategy[bytes]:
    """Buffers that are broken in one place. A failing test's report says where and how.

    Some stay readable, with another meaning. The arguments are those of `buffers`.
    """
    return damaged_buffers(*_root_and_values(cls, values), size_prefixed).map(_noted)


def schemas() -> SearchStrategy[Schema]:
    """Whole valid schemas with a root, over all of the format's features."""
    from ._schema_texts import schema_texts

    def parse(text: str) -> Schema:
        hypothesis.note(text)
        return parse_schema(text)

    return schema_texts().map(parse)


def _layout(cls: type[Any] | TypeTable) -> layout.Definition:
    if is_class(cls):
        return layout_of(cls)
    from .._type_tables import layout_of_table

    if not isinstance(cls, TypeTable):
        raise TypeError(f"expected a class or a type table, got {type(cls).__name__}")
    return layout_of_table(cls)


def _root_and_values(
    cls: Any, given: SearchStrategy[Any] | None
) -> tuple[type, SearchStrategy[Any]]:
    root: Any = cls if is_class(cls) else schema_of(cls)[_layout(cls).full_name]
    table = root_layout(root)
    return root, values_of(table, {}) if given is None else given


def _noted(result: Damaged) -> bytes:
    hypothesis.note(f"Damage: {result.description}")
    return result.data


register()
