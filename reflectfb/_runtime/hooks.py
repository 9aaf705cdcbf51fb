"""Runs the code of a user's class: what remains of `__init__` after decoding, and before encoding
its validators, so that nothing is written that could not be read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs

from .. import _layout as layout
from .._errors import DecodeError, EncodeError
from .._layout.constraints import OF_PARTS, PATTERNS, Constraint, Constraints
from .._tuples import NamedTuple
from .checks import Test, passing_range, tests_of, validator_for
from .rounding import holds_float32, rounded, survive_rounding
from .validators import constraints_of, needs_instance

Check: TypeAlias = tuple[int, Test, int, int]
"""The index of a field's slot, a test of its value, and that test's `passing_range`."""

_HASH_CACHE = "_attrs_cached_hash"


class _Constrained(NamedTuple):
    """Stands in for an attrs attribute, where a field has constraints that no validator demands."""

    name: str
    validator: Any


class _Steps(NamedTuple):
    """What `__init__` does besides setting the fields."""

    extras: dict[str, Any]
    """Attributes that are not fields, with their values."""
    unstored: list[Any]
    """The attrs attributes that have no slot."""
    validated: list[Any]
    post_init: str | None


def finisher(definition: layout.Definition) -> Callable[[Any, int | None], None] | None:
    """What remains of `__init__` once the attributes are set, or None if nothing does."""
    cls: Any = definition.cls
    extras, unstored, validated, post_init = _steps(definition)
    if not (extras or unstored or validated or post_init):
        return None

    def finish(instance: Any, position: int | None) -> None:
        for name, value in extras.items():
            object.__setattr__(instance, name, value)
        for attribute in unstored:
            try:
                object.__setattr__(instance, attribute.name, _default(attribute, instance))
            except Exception as error:
                reason = f"its default fails: {explain(error)}"
                raise DecodeError(reason, position, code="refused")._within(
                    attribute.name
                ) from error
        for attribute in () if attrs.validators.get_disabled() else validated:
            try:
                attribute.validator(instance, attribute, getattr(instance, attribute.name))
            except Exception as error:
                failure = DecodeError(_refusal(error), position, code="refused")
                raise failure._within(attribute.name) from error
        try:
            if post_init:
                getattr(cls, post_init)(instance)
        except Exception as error:
            reason = f"{cls.__name__}.{post_init} fails: {explain(error)}"
            raise DecodeError(reason, position, code="refused") from error

    return finish


def write_validator(definition: layout.Definition) -> Callable[[Any], None] | None:
    """A function that refuses an instance whose stored values its validators would refuse."""
    fields = {field.attr: field for field in getattr(definition, "fields", ())}
    validated = [
        (attribute, holds_float32(fields[attribute.name].type))
        for attribute in _steps(definition).validated
        if attribute.name in fields
    ]

    def validate(instance: Any) -> None:
        for attribute, is_rounded in () if attrs.validators.get_disabled() else validated:
            try:
                value = getattr(instance, attribute.name)
                attribute.validator(instance, attribute, rounded(value) if is_rounded else value)
            except Exception as error:
                raise EncodeError(_refusal(error), code="refused")._within(
                    attribute.name
                ) from error

    return validate if validated else None


def rounding_matters(definition: layout.Definition) -> bool:
    """Whether a float may meet its constraints as it is given, and not as it is stored."""
    return any(
        holds_float32(field.type) and not survive_rounding(field.constraints)
        for field in getattr(definition, "fields", ())
    )


def only_validates(definition: layout.Definition) -> bool:
    """Whether the finisher does nothing but run attrs validators."""
    steps = _steps(definition)
    return not (steps.extras or steps.unstored or steps.post_init)


def quick_checks(
    definition: layout.Definition, slots: Mapping[str, int]
) -> tuple[Check, ...] | None:
    """All that the validators demand, or None unless each is recognised.

    These checks can only let an instance pass. If one fails, the validators run and say why.
    """
    checks = []
    for attribute in _steps(definition).validated:
        constraints = constraints_of(attribute.validator)
        if needs_instance(constraints) or attribute.name not in slots:
            return None
        index = slots[attribute.name]
        checks += [(index, test, *passing_range(test)) for test in tests_of(constraints)]
    return tuple(checks)


def enforced(definition: layout.Definition, field: Any) -> Constraints:
    """The field's constraints, less a loaded schema's patterns, which could run for ever."""
    constraints: Constraints = field.constraints
    if definition not in layout.SIBLINGS:
        return constraints
    return tuple(each for each in constraints if not _has_pattern(each))


def unchecked_instance(definition: layout.Definition, values: Iterable[tuple[str, Any]]) -> Any:
    """An instance with these attributes, made without converters, validators or post-init."""
    cls: Any = definition.cls
    instance = object.__new__(cls)
    for name, value in values:
        object.__setattr__(instance, name, value)
    return instance


def explain(error: Exception) -> str:
    # attrs' validators put the whole attribute and the value after their message.
    has_message = error.args and isinstance(error.args[0], str)
    return f"{type(error).__name__}: {error.args[0] if has_message else error}"


def _steps(definition: layout.Definition) -> _Steps:
    cls: Any = definition.cls
    extras: dict[str, Any] = {}
    if definition.declared_as and cls.__dictoffset__:
        # `Page[str](...)` sets this too. From it, `encode` learns which table the instance is.
        extras["__orig_class__"] = definition.declared_as
    if any(map(_caches_hash, cls.__mro__)):
        extras[_HASH_CACHE] = None
    is_attrs = attrs.has(cls)
    attributes = attrs.fields_dict(cls) if is_attrs else {}
    validated: list[Any] = [a for a in attributes.values() if a.validator]
    for field in getattr(definition, "fields", ()):
        known = constraints_of(getattr(attributes.pop(field.attr, None), "validator", None))
        rest = [c for c in enforced(definition, field) if c not in known and c.kind != "validator"]
        if rest:
            validated.append(_Constrained(field.attr, validator_for(tuple(rest))))
    unstored = [a for a in attributes.values() if a.default is not attrs.NOTHING]
    post_init = "__attrs_post_init__" if is_attrs else "__post_init__"
    return _Steps(extras, unstored, validated, post_init if hasattr(cls, post_init) else None)


def _default(attribute: Any, instance: object) -> Any:
    """What `__init__` gives the attribute if it gets no argument for it."""
    value, convert = attribute.default, attribute.converter
    if type(value) is attrs.Factory:
        value = value.factory(instance) if value.takes_self else value.factory()
    if hasattr(convert, "takes_self"):
        extras = [instance] * convert.takes_self + [attribute] * convert.takes_field
        return convert.converter(value, *extras)
    return convert(value) if convert else value


def _has_pattern(constraint: Constraint) -> bool:
    kind, operand = constraint
    if kind == "any_of":
        return any(_has_pattern(each) for option in operand for each in option)
    return kind in PATTERNS or (kind in OF_PARTS and any(map(_has_pattern, operand)))


def _refusal(error: Exception) -> str:
    return f"its validator refuses it: {explain(error)}"


def _caches_hash(cls: type) -> bool:
    """Whether the class's own `__hash__` is one that attrs wrote for `cache_hash=True`."""
    code = getattr(vars(cls).get("__hash__"), "__code__", None)
    return code is not None and _HASH_CACHE in code.co_names
