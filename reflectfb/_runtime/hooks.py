"""Finishes a decoded instance as `__init__` would: validators, and then the post-init method."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import attrs

from .. import _layout as layout
from .._errors import DecodeError
from .checks import Test, tests_of
from .validators import constraints_of, needs_instance

Check: TypeAlias = tuple[int, Test]
"""The index of a field's slot, and a test of its value."""

_HASH_CACHE = "_attrs_cached_hash"


class _Steps(NamedTuple):
    """What `__init__` does besides setting the fields."""

    extras: dict[str, Any]
    """Attributes that are not fields, with their values."""
    validated: list[Any]
    post_init: str | None


def finisher(definition: layout.Definition) -> Callable[[Any, int | None], None] | None:
    """What remains of `__init__` once the attributes are set, or None if nothing does."""
    cls: Any = definition.cls
    extras, validated, post_init = _steps(definition)
    if not (extras or validated or post_init):
        return None

    def finish(instance: Any, position: int | None) -> None:
        for name, value in extras.items():
            object.__setattr__(instance, name, value)
        for attribute in () if attrs.validators.get_disabled() else validated:
            try:
                attribute.validator(instance, attribute, getattr(instance, attribute.name))
            except Exception as error:
                failure = DecodeError(
                    f"its validator refuses it: {explain(error)}", position, code="refused"
                )
                raise failure._within(attribute.name) from error
        try:
            if post_init:
                getattr(cls, post_init)(instance)
        except Exception as error:
            reason = f"{cls.__name__}.{post_init} fails: {explain(error)}"
            raise DecodeError(reason, position, code="refused") from error

    return finish


def only_validates(definition: layout.Definition) -> bool:
    """Whether the finisher does nothing but run attrs validators."""
    steps = _steps(definition)
    return not (steps.extras or steps.post_init)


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
        checks += [(slots[attribute.name], test) for test in tests_of(constraints)]
    return tuple(checks)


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
    validated = [a for a in attrs.fields(cls) if a.validator] if is_attrs else []
    post_init = "__attrs_post_init__" if is_attrs else "__post_init__"
    return _Steps(extras, validated, post_init if hasattr(cls, post_init) else None)


def _caches_hash(cls: type) -> bool:
    """Whether the class's own `__hash__` is one that attrs wrote for `cache_hash=True`."""
    code = getattr(vars(cls).get("__hash__"), "__code__", None)
    return code is not None and _HASH_CACHE in code.co_names
