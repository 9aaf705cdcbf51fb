"""The exceptions, split by what is at fault: a schema, a value or a buffer.

An error has three parts. Its code says what kind of fault it is, and is what programs test. Its
problem is a sentence for people. Its advice names an option that would help, and stays data until
it is shown, because Python and the command line spell options differently.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

from . import _paths
from ._paths import Step as Step
from ._tuples import NamedTuple

Code = Literal[
    # Stored bytes.
    "bad_root",
    "wrong_identifier",
    "out_of_bounds",
    "misaligned",
    "malformed",
    "truncated",
    "unknown_content",
    # Values, whether stored, given or written as text.
    "syntax",
    "not_utf8",
    "missing",
    "duplicate",
    "unknown_name",
    "wrong_type",
    "wrong_length",
    "out_of_range",
    "invalid",
    "refused",
    # Limits.
    "too_deep",
    "too_large",
    "out_of_reach",
    "too_expanded",
    # Edits and files.
    "not_editable",
    "would_lose_data",
    "source_changed",
    # Schemas.
    "schema_rule",
    "bad_name",
    "bad_default",
    "unsupported",
    "lock_mismatch",
]
"""The kinds of fault. `docs/reference/errors.md` says what each means."""


_LONGEST_PRINTED_PATH = 200


class Advice(NamedTuple):
    """A sentence about an option, as in `Advice("pass {} to skip it", "skip_unknown")`."""

    sentence: str
    """Has `{}` where the option goes."""
    option: str
    value: object = True
    """`...` if the user is to choose one."""

    def as_argument(self) -> str:
        argument = f"{self.option}={'' if self.value is ... else repr(self.value)}"
        is_limit = self.option in ("max_depth", "max_expansion")
        return f"Limits({argument})" if is_limit else argument


Spelling = Callable[[Advice], str | None]
"""How an option is written for one kind of user. None if that user has no such option."""


class Error(Exception):
    """The base of every error that reflectfb raises for bad input."""

    def __init__(
        self, reason: str = "", *, code: Code = "invalid", advice: Advice | None = None
    ) -> None:
        super().__init__(reason)
        self.code = code
        self._problem = reason
        self._advice: tuple[Advice, ...] = (advice,) if advice else ()

    @property
    def reason(self) -> str:
        """The message without the place."""
        return self._reason(Advice.as_argument)

    def __str__(self) -> str:
        return self._message(Advice.as_argument)

    def _reason(self, spell: Spelling) -> str:
        spelled = [(advice.sentence, spell(advice)) for advice in self._advice]
        sentences = [sentence.replace("{}", option) for sentence, option in spelled if option]
        return "; ".join([self._problem, *sentences])

    def _message(self, spell: Spelling) -> str:
        return self._reason(spell)

    def _prefixed(self, context: str) -> Self:
        """Put `context`, such as `"in record 3, "`, before the problem."""
        self._problem = context + self._problem
        self.args = (self._problem,)
        return self

    def _advised(self, advice: Advice | str) -> Self:
        """Add a remedy that the raiser could not know. A `str` is one that names no option."""
        if isinstance(advice, str):
            self._problem += f"; {advice}"
        else:
            self._advice += (advice,)
        return self

    def _without_advice(self, option: str) -> Self:
        """For a caller whose own users cannot set `option`."""
        self._advice = tuple(advice for advice in self._advice if advice.option != option)
        return self

    @classmethod
    def _like(cls, error: Error, **place: Any) -> Self:
        """The same fault as `error`, but of this class, and at `place`."""
        recast = cls(error._problem, code=error.code, **place)
        recast._advice = error._advice
        return recast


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
        code: Code = "schema_rule",
        advice: Advice | None = None,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        excerpt: str | None = None,
    ) -> None:
        super().__init__(reason, code=code, advice=advice)
        self.owner = owner
        self.field = field
        self.file = file
        self.line = line
        self.column = column
        self._excerpt = excerpt

    def _message(self, spell: Spelling) -> str:
        position = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        declaration = ".".join(part for part in (self.owner, self.field) if part)
        message = ": ".join(part for part in (position, declaration, self._reason(spell)) if part)
        return f"{message}\n{self._excerpt}" if self._excerpt else message


class PathError(Error):
    """An error about one value. Its path grows as the error unwinds, so success pays nothing."""

    def __init__(
        self, reason: str, *, code: Code = "invalid", advice: Advice | None = None
    ) -> None:
        super().__init__(reason, code=code, advice=advice)
        self._steps_outward: list[Step] = []

    def _within(self, *steps: Step) -> Self:
        """Put `steps`, outermost first, before the path known so far."""
        self._steps_outward.extend(reversed(steps))
        return self

    @property
    def path(self) -> str:
        """Where the value is, such as `$.weapons[2].damage`."""
        return _paths.spell(reversed(self._steps_outward))

    def _message(self, spell: Spelling) -> str:
        path, half = self.path, _LONGEST_PRINTED_PATH // 2
        if len(path) > _LONGEST_PRINTED_PATH:
            path = f"{path[:half]} ... {path[-half:]}"
        return f"{path}: {self._reason(spell)}"


class EncodeError(PathError):
    """The value at `path` cannot be written."""


class DecodeError(PathError):
    """A buffer or JSON text cannot be read at `path`.

    `offset` counts bytes of a buffer or characters of a text. It is None for dicts and lists.
    """

    def __init__(
        self,
        reason: str,
        offset: int | None = None,
        *,
        code: Code = "invalid",
        advice: Advice | None = None,
    ) -> None:
        super().__init__(reason, code=code, advice=advice)
        self.offset = offset

    def _message(self, spell: Spelling) -> str:
        message = super()._message(spell)
        return message if self.offset is None else f"{message} (at offset {self.offset})"


@contextmanager
def within(*steps: Step) -> Iterator[None]:
    """Put `steps` before the path of an error. A hot loop calls `_within` from its own `except`."""
    try:
        yield
    except PathError as error:
        error._within(*steps)
        raise


@contextmanager
def in_declaration(owner: str, field: str | None = None) -> Iterator[None]:
    """Name the type and the field in a `SchemaError` that does not name any yet."""
    try:
        yield
    except SchemaError as error:
        if error.owner is None:
            error.owner, error.field = owner, field
        raise
