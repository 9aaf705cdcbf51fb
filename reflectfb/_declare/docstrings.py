"""Docstrings, which become a schema's doc comments."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import sys
from collections.abc import Sequence
from typing import Any

from .. import _layout as layout

_STOCK_ENUM_DOC = "An enumeration."
_CACHED_MODULES = 8


def documentation(cls: type, attribute: str | None = None) -> layout.Metadata:
    """The doc comment of a class, or with `attribute` that of one of its fields or members."""
    if attribute:
        return layout.Metadata(_AttributeDoc(cls.__module__, cls.__qualname__, attribute))
    doc = cls.__doc__ if "__doc__" in vars(cls) else None
    # A dataclass or a named tuple with no docstring gets its signature as one.
    is_signed = hasattr(cls, "__dataclass_fields__") or issubclass(cls, tuple)
    is_signature = is_signed and str(doc).startswith(f"{cls.__name__}(")
    return layout.Metadata(() if doc == _STOCK_ENUM_DOC or is_signature else _comment(doc))


class _AttributeDoc(Sequence[str]):
    """The lines of the string below an attribute, which behave as a tuple.

    Python drops such strings, so they come from the source. Parsing that is slow, and is put off
    until an export asks.
    """

    def __init__(self, module: str, qualified_name: str, attribute: str) -> None:
        self._module = module
        self._place = qualified_name, attribute

    @functools.cached_property
    def _lines(self) -> tuple[str, ...]:
        try:
            source = inspect.getsource(sys.modules[self._module])
            return _comment(_docstrings_in(source).get(self._place))
        except (KeyError, OSError, TypeError, SyntaxError):
            return ()

    def __getitem__(self, index: Any) -> Any:
        return self._lines[index]

    def __len__(self) -> int:
        return len(self._lines)

    def __eq__(self, other: object) -> bool:
        return other == self._lines

    def __hash__(self) -> int:
        return hash(self._lines)

    def __repr__(self) -> str:
        return repr(self._lines)


@functools.lru_cache(_CACHED_MODULES)
def _docstrings_in(source: str) -> dict[tuple[str, str], str]:
    """The docstrings of a module's attributes, by their class's qualified name and their own."""
    found = {}
    pending: list[tuple[str, ast.AST]] = [("", ast.parse(source))]
    while pending:
        prefix, node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            prefix += f"{node.name}.<locals>."
        elif isinstance(node, ast.ClassDef):
            for pair in itertools.pairwise(node.body):
                match pair:
                    case (
                        ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]),
                        ast.Expr(ast.Constant(str(doc))),
                    ):
                        found[prefix + node.name, name] = doc
            prefix += f"{node.name}."
        children = reversed([*ast.iter_child_nodes(node)])
        pending += [(prefix, child) for child in children if not isinstance(child, ast.expr)]
    return found


def _comment(doc: str | None) -> tuple[str, ...]:
    return tuple(f" {line}".rstrip() for line in inspect.cleandoc(doc or "").splitlines())
