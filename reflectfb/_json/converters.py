"""Connects the mapping to cattrs, so that users can replace the hook of any one class."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import cattrs

from .. import _layout as layout
from .._errors import DecodeError, EncodeError, PathError
from .._runtime import messages
from .._runtime.hooks import explain
from .expansion import check_expansion
from .settings import Settings

Convert: TypeAlias = Callable[[Any, int], Any]
"""Converts one value. The second argument is its depth: the number of tables around it."""

_PRIVATE: layout.Derived[dict[object, Any]] = layout.Derived()
_FOR_UNNAMED_TYPES: dict[object, Any] = {}


class Hook:
    """What cattrs calls for one class. Our other hooks call `convert`, to pass on the depth."""

    def __init__(self, convert: Convert) -> None:
        self.convert = convert


class UnstructureHook(Hook):
    def __call__(self, value: Any) -> Any:
        try:
            return self.convert(value, 0)
        except RecursionError:
            raise messages.value_exhausts_stack() from None


class StructureHook(Hook):
    def __init__(self, convert: Convert, settings: Settings) -> None:
        super().__init__(convert)
        self._settings = settings

    def __call__(self, data: Any, _: Any = None) -> Any:
        if not self._settings.for_text:
            check_expansion(data, self._settings.limits)
        try:
            return self.convert(data, 0)
        except RecursionError:
            raise DecodeError("the data nests too deep for this thread's stack") from None


class Direction:
    """Builds the functions that go one way, for one converter."""

    def __init__(self, converter: cattrs.BaseConverter, settings: Settings) -> None:
        self.converter = converter
        self.settings = settings

    @classmethod
    def register(cls, converter: cattrs.BaseConverter, settings: Settings) -> None:
        raise NotImplementedError

    @classmethod
    def private(cls, owner: layout.Type, settings: Settings) -> Any:
        """An instance on a converter of its own, which lives as long as `owner`.

        One converter for all would keep every class that it has seen from being collected.
        """
        definition = next(layout.reachable(owner), None)
        cache = _PRIVATE.cached(definition, lambda _: {}) if definition else _FOR_UNNAMED_TYPES
        if (cls, settings) not in cache:
            converter = cattrs.BaseConverter()
            cls.register(converter, settings)
            cache[cls, settings] = cls(converter, settings)
        return cache[cls, settings]


def each(convert: Convert, items: Iterable[Any], depth: int, failure: type[PathError]) -> list[Any]:
    results: list[Any] = []
    try:
        for item in items:
            results.append(convert(item, depth))
    except failure as error:
        error._within(len(results))
        raise
    return results


def is_record(key: Any) -> bool:
    """Whether our hooks handle this cattrs key.

    The key is a table, struct or union class. For an undecorated class inside a table it is the
    layout instead, so that the converter's own rules still apply to that class elsewhere.
    """
    if isinstance(key, type):
        key = layout.attached_layout(key)
        if key is None or key.implicit:
            return False
    return isinstance(key, layout.Table | layout.Struct | layout.Union)


def definition_of(key: Any) -> Any:
    return layout.attached_layout(key) if isinstance(key, type) else key


def unstructurer(converter: cattrs.BaseConverter, definition: layout.Definition) -> Convert:
    hook = converter.get_unstructure_hook(_dispatch_key(definition))
    return _as_convert(hook, hook, EncodeError)


def structurer(converter: cattrs.BaseConverter, definition: layout.Definition) -> Convert:
    hook = converter.get_structure_hook(_dispatch_key(definition))
    return _as_convert(hook, lambda data: hook(data, definition.cls), DecodeError)


def _dispatch_key(definition: layout.Definition) -> Any:
    return definition.cls if is_record(definition.cls) else definition


def _as_convert(
    hook: object, call: Callable[[Any], Any], failure: type[EncodeError | DecodeError]
) -> Convert:
    if isinstance(hook, Hook):
        return hook.convert

    def call_users_hook(value: Any, _: int) -> Any:
        try:
            return call(value)
        except (failure, RecursionError):
            raise
        except Exception as error:
            raise failure(f"the converter's hook fails: {explain(error)}") from error

    return call_users_hook
