"""The exceptions, split by what is at fault: a schema, a value or a buffer."""

from __future__ import annotations

from typing import Self

Step = str | int
"""One move along a path: a field's name or a vector's index."""

_LONGEST_PRINTED_PATH = 200


class Error(Exception):
    """The base of every error that reflectfb raises for bad input."""


class SchemaError(Error):
    """A declaration or a schema breaks a rule.

    A class is located by `owner` and `field`, a schema file by `file`, `line` and `column`.
    """

    def __init__(
        self,
        reason: str,
        owner: str | None = None,
        field: str | None = None,
        *,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        excerpt: str | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.owner = owner
        self.field = field
        self.file = file
        self.line = line
        self.column = column
        self._excerpt = excerpt

    def __str__(self) -> str:
        position = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        declaration = ".".join(part for part in (self.owner, self.field) if part)
        message = ": ".join(part for part in (position, declaration, self.reason) if part)
        return f"{message}\n{self._excerpt}" if self._excerpt else message


class PathError(Error):
    """An error about one value. Its path grows as the error unwinds, so success pays nothing."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self._steps_outward: list[Step] = []

    def _within(self, *steps: Step) -> Self:
        """Put `steps`, outermost first, before the path known so far."""
        self._steps_outward.extend(reversed(steps))
        return self

    @property
    def path(self) -> str:
        """Where the value is, such as `$.weapons[2].damage`."""
        steps = reversed(self._steps_outward)
        return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)

    def __str__(self) -> str:
        path, half = self.path, _LONGEST_PRINTED_PATH // 2
        if len(path) > _LONGEST_PRINTED_PATH:
            path = f"{path[:half]} ... {path[-half:]}"
        return f"{path}: {self.reason}"


class EncodeError(PathError):
    """The value at `path` cannot be written."""


class DecodeError(PathError):
    """A buffer or JSON text cannot be read at `path`.

    `offset` counts bytes of a buffer or characters of a text. It is None for dicts and lists.
    """

    def __init__(self, reason: str, offset: int | None = None) -> None:
        super().__init__(reason)
        self.offset = offset

    def __str__(self) -> str:
        message = super().__str__()
        return message if self.offset is None else f"{message} (at offset {self.offset})"
