"""`Schema`: a set of types, their classes and their exports."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from .by_name import ByName
from .services import Service

if TYPE_CHECKING:
    from .contents import Contents


class Schema(ByName[type[Any]]):
    """The classes of a schema, by name. `load_schema`, `parse_schema` and `schema_of` make one.

    Iteration gives full names, such as `game.Monster`. A lookup also takes a name without its
    namespace, if only one type has it.
    """

    if TYPE_CHECKING:
        _contents: Contents
        _recipe: tuple[Callable[..., Schema], tuple[Any, ...]]

    # Schemas compare by identity. Mapping's comparison would create every class just to compare it.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self) -> None:
        raise TypeError("a Schema comes from load_schema, parse_schema or schema_of")

    @property
    def root(self) -> type[Any] | Any:
        """The class of the `root_type`, or None if the schema names none."""
        # `Any` in place of None spares type-checked callers a test that they know will pass.
        return self._contents.root.hint if self._contents.root else None

    @property
    def services(self) -> Mapping[str, Service]:
        """The schema's `rpc_service` declarations, by name, which are looked up as types are.

        A service has a `name`, and `methods` by name. A method has a `name`, the `path` that gRPC
        calls it by, `request` and `response` classes, and `streaming`, which is "none", "client",
        "server" or "bidi".
        """
        return ByName({s.full_name: s.with_classes() for s in self._contents.services})

    def to_fbs(self, *, portable: bool = False, python_types: bool = True) -> str:
        """The schema as one `.fbs` file, with its included types.

        Args:
            portable: Write what flatc compiles for C++, C#, Go, Java, Kotlin, Python, Rust, Swift
                and TypeScript alike. The default of a string or a vector then becomes an
                attribute, which reflectfb reads back and other languages ignore.
            python_types: Record Python's types and constraints in attributes. Without them, the
                schema loads in its stored form, whose JSON is what flatc reads.

        Raises:
            SchemaError: flatc would refuse a name; or, with `portable`, some of those
                languages lack a field's type, or cannot have a name.
        """
        from .exporting import checked_fbs

        return checked_fbs(self._contents, portable=portable, python_types=python_types)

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

        for table in self._contents.definitions:
            if getattr(table, "from_type_table", False):
                raise table.error(
                    "a declared class cannot say that its defaults and alignments are unknown, "
                    "as a type table's are; use the classes of schema_of, or export a .fbs",
                    code="unsupported",
                )
        return write_python(self._contents)

    def to_json_schema(self) -> dict[str, Any]:
        """The JSON Schema, in draft 2020-12, of what `to_json` writes for the root.

        Each type is under `$defs`, by its full name.
        """
        from .back_ends.json_schema import write_json_schema

        return write_json_schema(self._contents)

    def __getitem__(self, name: str) -> type[Any]:
        # The items are definitions, whose classes are made only when they are asked for.
        definition: Any = super().__getitem__(name)
        return cast("type[Any]", definition.hint)

    def __repr__(self) -> str:
        root = f", root {self._contents.root}" if self._contents.root else ""
        return f"<Schema of {len(self)} type{'' if len(self) == 1 else 's'}{root}>"

    def __reduce__(self) -> tuple[Callable[..., Schema], tuple[Any, ...]]:
        return self._recipe

    @classmethod
    def _holding(
        cls, contents: Contents, recipe: tuple[Callable[..., Schema], tuple[Any, ...]]
    ) -> Schema:
        """The real constructor. `recipe` is the call that gives this schema in another process."""
        schema = object.__new__(cls)
        schema._contents, schema._recipe = contents, recipe
        definitions: dict[str, Any] = {d.full_name: d for d in contents.definitions}
        ByName.__init__(schema, definitions)
        return schema
