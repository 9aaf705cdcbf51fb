"""`Schema`: a set of types, their classes and their exports."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

from .. import _layout as layout
from .contents import Contents, by_short_name

Recipe = tuple[Callable[..., "Schema"], tuple[Any, ...]]
"""The call that gives the same schema in another process."""


class Schema(Mapping[str, type[Any]]):
    """The classes of a schema, by name. `load_schema`, `parse_schema` and `schema_of` make one.

    Iteration gives full names, such as `game.Monster`. A lookup also takes a name without its
    namespace, if only one type has it.
    """

    # Schemas compare by identity. Mapping's comparison would create every class just to compare it.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, contents: Contents, recipe: Recipe) -> None:
        self._contents = contents
        self._recipe = recipe
        self._definitions = {d.full_name: d for d in contents.definitions}
        self._by_short_name = by_short_name(contents.definitions)

    @property
    def root(self) -> type[Any] | Any:
        """The class of the `root_type`, or None if the schema names none."""
        # `Any` in place of None spares type-checked callers a test that they know will pass.
        return self._contents.root.cls if self._contents.root else None

    def to_fbs(self) -> str:
        """The schema as one `.fbs` file, with its included types.

        Raises:
            SchemaError: flatc would refuse a name.
        """
        from .exporting import checked_fbs

        return checked_fbs(self._contents)

    def to_bfbs(self) -> bytes:
        """The binary schema, with its built-in attributes and doc comments.

        Raises:
            SchemaError: A name is not ASCII.
        """
        from .back_ends.bfbs import write_bfbs

        return write_bfbs(self._contents)

    def to_python(self) -> str:
        """The source of a module that declares these types, for editors and type checkers."""
        from .back_ends.python import write_python

        return write_python(self._contents)

    def __getitem__(self, name: str) -> type[Any]:
        found = self._named(name)
        if len(found) > 1:
            raise KeyError(f"{name} could be {' or '.join(map(str, found))}; give its full name")
        if not found:
            raise KeyError(name)
        return cast("type[Any]", found[0].cls)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and len(self._named(name)) == 1

    def __iter__(self) -> Iterator[str]:
        return iter(self._definitions)

    def __len__(self) -> int:
        return len(self._definitions)

    def __repr__(self) -> str:
        root = f", root {self._contents.root}" if self._contents.root else ""
        return f"<Schema of {len(self)} type{'' if len(self) == 1 else 's'}{root}>"

    def __reduce__(self) -> Recipe:
        return self._recipe

    def _named(self, name: str) -> list[layout.Definition]:
        if name in self._definitions:
            return [self._definitions[name]]
        return self._by_short_name.get(name, [])
