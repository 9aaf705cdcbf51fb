"""Runs users' code around decoding: attrs validators and `__attrs_post_init__`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs

from .._errors import DecodeError

_HASH_CACHE = "_attrs_cached_hash"


def finisher(cls: type[Any]) -> Callable[[Any, int | None], None] | None:
    """What remains of `__init__` once the attributes are set, or None if nothing does."""
    validated = [attribute for attribute in attrs.fields(cls) if attribute.validator]
    post_init = getattr(cls, "__attrs_post_init__", None)
    declarer = next(base for base in cls.__mro__ if "__attrs_attrs__" in vars(base))
    caches_hash = attrs.inspect(declarer).hashability.name == "HASHABLE_CACHED"
    if not (validated or post_init or caches_hash):
        return None

    def finish(instance: Any, position: int | None) -> None:
        if caches_hash:
            object.__setattr__(instance, _HASH_CACHE, None)
        for attribute in () if attrs.validators.get_disabled() else validated:
            try:
                attribute.validator(instance, attribute, getattr(instance, attribute.name))
            except Exception as error:
                failure = DecodeError(f"its validator refuses it: {explain(error)}", position)
                raise failure._within(attribute.name) from error
        try:
            if post_init:
                post_init(instance)
        except Exception as error:
            reason = f"{cls.__name__}.__attrs_post_init__ fails: {explain(error)}"
            raise DecodeError(reason, position) from error

    return finish


def explain(error: Exception) -> str:
    # attrs' validators put the whole attribute and the value after their message.
    has_message = error.args and isinstance(error.args[0], str)
    return f"{type(error).__name__}: {error.args[0] if has_message else error}"
