"""Hypothesis strategies for any schema, to test FlatBuffers readers in any language."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar, overload

try:
    import hypothesis
except ModuleNotFoundError as error:
    raise ImportError("fuzzing needs Hypothesis; install reflectfb[hypothesis]") from error

from hypothesis.strategies import SearchStrategy

from .. import _layout as layout
from .._codec.roots import Buffer
from .._declare import is_class, layout_of, root_layout, type_of
from .._schemas import Schema, parse_schema, schema_of
from .._type_tables import TypeTable
from ..fuzzing._damage import Damaged
from ..fuzzing._seeds import Seed, as_bytes, confine
from ._buffers import damaged_buffers, mutants, valid_buffers
from ._from_type import register
from ._values import values_of

__all__ = ["buffers", "damaged", "mutations", "schemas", "values"]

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
    unknown_fields: bool = True,
) -> SearchStrategy[bytes]:
    """Valid buffers, laid out in ways that the format allows and `encode` would not choose.

    Args:
        values: The objects to write, in place of `values(cls)`.
        unknown_fields: Give some tables a field from a newer schema.
    """
    return valid_buffers(*_root_and_values(cls, values), size_prefixed, unknown_fields)


def mutations(
    cls: type[Any] | TypeTable,
    /,
    *seeds: Buffer,
    paths: Iterable[str] | None = None,
    size_prefixed: bool = False,
) -> SearchStrategy[bytes]:
    """Valid buffers that are a few edits from one of `seeds`, and shrink to the fewest edits.

    A failing test's report has the edits, as arguments of `reflectfb edit`.

    Args:
        paths: Change only what lies at or below these, such as `"subgraphs[*].operators"`.

    Raises:
        DecodeError: A seed is not valid, or no seed has one of the paths.
    """
    if not seeds:
        raise TypeError("mutations needs at least one seed; for random buffers, use buffers")
    root = _root_class(cls)
    donors = [Seed(root, as_bytes(seed), size_prefixed=size_prefixed) for seed in seeds]
    chosen = [paths] if isinstance(paths, str) else list(paths or ())
    return mutants(confine(donors, chosen), donors)


def damaged(
    cls: type[Any] | TypeTable,
    /,
    values: SearchStrategy[Any] | None = None,
    *,
    size_prefixed: bool = False,
) -> SearchStrategy[bytes]:
    """Buffers that are broken in one place. A failing test's report says where and how.

    Some stay readable, with another meaning. The arguments are as for `buffers`.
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


def _root_class(cls: Any) -> type:
    root: type = cls if is_class(cls) else schema_of(cls)[_layout(cls).full_name]
    return root


def _root_and_values(
    cls: Any, given: SearchStrategy[Any] | None
) -> tuple[type, SearchStrategy[Any]]:
    root = _root_class(cls)
    table = root_layout(root)
    return root, values_of(table, {}) if given is None else given


def _noted(result: Damaged) -> bytes:
    hypothesis.note(f"Damage: {result.description}")
    return result.data


register()
