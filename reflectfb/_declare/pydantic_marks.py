"""pydantic's own marks in an annotation: the tests that they stand for, and those that are refused.

This is imported only for such a mark, and so only if the user's program has imported pydantic.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

import pydantic
from pydantic.fields import FieldInfo
from pydantic_core import SchemaValidator, core_schema

from .._errors import SchemaError
from .._layout.constraints import Constraint

_FUNCTIONS = ("AfterValidator", "BeforeValidator", "PlainValidator", "WrapValidator")
_OF_ONE_TYPE = ("UuidVersion", "PathType")
_TEXT_OPTIONS = ("strip_whitespace", "to_lower", "to_upper", "ascii_only")
_HARMLESS = ("Examples", "WithJsonSchema", "FailFast", "AllowInfNan", "_PydanticGeneralMetadata")
_FIELD_OPTIONS = {
    **dict.fromkeys(("alias", "validation_alias", "serialization_alias"), "schema_name="),
    **dict.fromkeys(("exclude", "exclude_if"), "stored=False"),
    "frozen": "on_setattr=attrs.setters.frozen",
    "default_factory": "factory=",
}
"""Options of pydantic's `Field`, each with the option of ours that does its job."""


def constraints_of_mark(mark: Any) -> Iterator[Constraint]:
    """What a mark demands of a value, whatever that was made from."""
    if getattr(mark, "pattern", None):
        yield Constraint("search", re.compile(mark.pattern))
    if getattr(mark, "allow_inf_nan", None) is False:
        yield Constraint("predicate", math.isfinite)
    if limits := _options(mark, ("max_digits", "decimal_places")):
        yield Constraint("predicate", _digit_test(limits))
    kind = _kind(mark)
    if kind in _FUNCTIONS:
        name = f"{kind}({getattr(mark.func, '__name__', '')}), and be left unchanged by it"
        yield Constraint("predicate", _Accepts(mark, name, is_for_any=True))
    elif kind in _OF_ONE_TYPE:
        yield Constraint("predicate", _Accepts(mark, repr(mark)))
    for option, is_set in _options(mark, _TEXT_OPTIONS).items():
        if is_set:
            rule = pydantic.StringConstraints(**{option: True})  # type: ignore[arg-type]
            yield Constraint("predicate", _Accepts(rule, f"{option}=True as it is given"))


def refuse_unless_served(mark: Any) -> None:
    """Refuse a mark on how to parse or show a value, since pydantic leaves both to our classes."""
    if isinstance(mark, FieldInfo):
        unserved = [ours for name, ours in _FIELD_OPTIONS.items() if getattr(mark, name, None)]
        if unserved or not mark.is_required():
            way = unserved[0] if unserved else "default="
            raise SchemaError(
                f"pydantic's Field can only add constraints here; use fb.field({way})"
            )
    elif getattr(mark, "strict", None):
        raise SchemaError(
            'pydantic\'s strict mode would not hold, since JSON reads "12" as a number; '
            "remove it, as encode checks types anyway"
        )
    elif (kind := _kind(mark)) not in (*_FUNCTIONS, *_OF_ONE_TYPE, *_HARMLESS, "Strict"):
        raise SchemaError(
            f"pydantic's {kind} would have no effect here; remove it, or use fb.As or a converter"
        )


class _Accepts:
    """Whether pydantic takes a value as it is. Decoding converts nothing, so a change is a no."""

    def __init__(self, mark: Any, name: str, *, is_for_any: bool = False) -> None:
        self.__name__, self._mark, self._is_for_any = name, mark, is_for_any
        annotated: Any = Annotated
        # Strategies draw among these, since few UUIDs have the right version by chance.
        version = getattr(mark, "uuid_version", None)
        self._fb_met_by = (Constraint("one_of", _uuids(version)),) if version else ()
        self._adapter: Any = functools.cache(lambda cls: pydantic.TypeAdapter(annotated[cls, mark]))

    def __call__(self, value: Any) -> bool:
        adapter = self._adapter(Any if self._is_for_any else type(value))
        try:
            result = adapter.validate_python(value)
        except pydantic.ValidationError:
            return False
        return result is value or bool(result == value)

    def __eq__(self, other: object) -> bool:
        """An annotation is read more than once, and its test should not run once for each."""
        return isinstance(other, _Accepts) and self._mark == other._mark

    def __hash__(self) -> int:
        return hash(self.__name__)


def _uuids(version: int) -> tuple[UUID, ...]:
    # `UUID` takes versions above 5 only from Python 3.14.
    spread = (UUID(int=(2**128 - 1) * step // 255, version=1).int for step in range(256))
    return tuple(UUID(int=bits ^ (version ^ 1) << 76) for bits in spread)


def _kind(mark: Any) -> str:
    """The name of pydantic's class, also if the mark is of a subclass, or is itself a class."""
    classes = (mark if isinstance(mark, type) else type(mark)).__mro__
    return next(each.__name__ for each in classes if each.__module__.startswith("pydantic."))


def _options(mark: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(mark, name, None)) is not None}


def _digit_test(limits: dict[str, Any]) -> Callable[[Any], bool]:
    """pydantic has its own way to count a `Decimal`'s digits, so it does the counting."""
    validator = SchemaValidator(core_schema.decimal_schema(**limits))

    def test(value: Any) -> bool:
        return validator.isinstance_python(value)

    test.__name__ = ", ".join(f"{name}={limit}" for name, limit in limits.items())
    places = limits.get("decimal_places", 0)
    enough = [Constraint("multiple_of", Decimal(10) ** -places)]
    if "max_digits" in limits:
        bound = Decimal(10) ** (limits["max_digits"] - places)
        enough += Constraint("gt", -bound), Constraint("lt", bound)
    # Strategies draw within these, since few values pass by chance.
    test._fb_met_by = tuple(enough)  # type: ignore[attr-defined]
    return test
