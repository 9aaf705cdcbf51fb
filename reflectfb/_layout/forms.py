"""What back ends may know of a Python type that needs no `fb.As`.

The entries are in `_python_types`. A back end reads these fields, and never asks which type it has.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal

from .._tuples import NamedTuple


class Text(NamedTuple):
    """The standard text of a type that is not stored as a string. JSON shows this."""

    spell: Callable[[Any], str]
    parse: Callable[[str], Any]
    """Raises `ValueError` or `OverflowError` for a text that it cannot read."""
    expected: str
    is_unchanged: Callable[[Any], bool]
    """Whether a value is surely valid, and would be read back from a buffer just as it is."""


class Form(NamedTuple):
    """One Python type's traits. For each that it leaves out, back ends go by the stored type."""

    name: str
    """As in `datetime.date` or `dict`. Exported schemas record it, so it must never change.

    It is empty for a user's own class that a schema shows as an ordinary definition.
    """
    meaning: str = ""
    """A comment in exported schemas, for readers in other languages."""
    structure: Literal["value", "map", "set", "wrapper"] = "value"
    """See `Type.is_map`, `is_set` and `is_wrapper`."""
    annotation: str = ""
    """How Python source spells it, if not as its name followed by its arguments in brackets.

    `{0}` stands for the first argument, and `{typing}` for that module or built-in name.
    """
    text: Text | None = None
    dtype: str = ""
    """For a float that is stored as its bits, the dtype in numpy. JSON shows the float."""
    json_schema: Mapping[str, Any] = {}
    """The keywords of JSON Schema that describe the string in JSON, besides its `type`."""
    arrow: Callable[[Any], Any] | None = None
    """Takes the module `pyarrow`, and gives the type of a column."""
    surely_valid: str = ""
    """A pattern of stored strings that a column need not try one by one."""
    strategy: Callable[[Any, Any, Any], Any] | None = None
    """Takes `hypothesis.strategies`, and the least and the greatest wanted value or None."""
    limits: tuple[Any, Any] | None = None
    """The least and the greatest value, for a type that is stored as an integer in its order."""
    factories: tuple[type, ...] = ()
    """The factories that give what an absent field reads as."""
    is_immutable: bool = True
    changes_meaning: bool = True
    """Whether it refuses some stored values or gives them a meaning of its own."""
    has_arbitrary_zero: bool = False
    """Whether a stored 0 is a value that nobody would choose as a default, as 1970 is."""
    sorts_as_stored: bool = False
    """Whether Python orders the values as their stored forms are ordered."""
    in_c: tuple[str, Any] | None = None
    """If the C engine converts it: its name there, and its zero or empty value if C needs that."""

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]
