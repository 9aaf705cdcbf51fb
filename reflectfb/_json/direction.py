"""What both directions share: how a class's function is found and kept, with cattrs or without."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, get_origin

from .. import _engine
from .. import _layout as layout
from .._declare import class_of, is_class, layout_of
from .._errors import DecodeError, EncodeError, PathError
from .._runtime import messages, plans
from .._runtime.hooks import explain
from .._runtime.options import check_errors
from .settings import Settings

if TYPE_CHECKING:
    import cattrs

Convert: TypeAlias = Callable[[Any, int], Any]
"""Converts one value. The second argument is its depth: the number of tables around it."""

_MOST_KEPT_SETTINGS = 8
_loops_of = functools.cache(_engine.loops)


def loops() -> Any:
    return _loops_of("json", _engine.active.NAME)


def common_case(kind: str, otherwise: Callable[..., Any], **details: Any) -> Convert:
    """`otherwise`, with a loop in front of it for its common values if the engine has one."""
    convert: Convert = loops().common_case(kind, otherwise, **details)
    return convert


class Hook:
    """What cattrs calls for one class. Our other hooks call `convert`, to pass on the depth."""

    def __init__(self, direction: Direction, convert: Convert) -> None:
        self._direction = direction
        self.convert = convert

    def __call__(self, value: Any, _cls: Any = None) -> Any:
        return self._direction.run(self.convert, value)


class Direction:
    """Builds the functions that go one way. With a converter, users' hooks replace some of them."""

    failure: ClassVar[type[EncodeError | DecodeError]]

    def __init__(self, settings: Settings, converter: cattrs.BaseConverter | None = None) -> None:
        check_errors(settings.errors)
        self.settings = settings
        self._converter = converter
        self._records: dict[layout.Definition, Convert] = {}

    @classmethod
    def kept(cls, owner: layout.Type, **options: Any) -> Self:
        """An instance with no converter, for values of `owner`, with `Settings(**options)`.

        It is kept on the layout, because one for all would keep every class from being collected.
        """
        is_named = isinstance(owner, layout.Definition)
        definition: Any = owner if is_named else next(layout.reachable(owner), None)
        cache = _CACHES.cached(definition, _new_cache) if definition else _FOR_UNNAMED_TYPES
        direction: Self = cache(cls, _engine.active, **options)
        return direction

    @classmethod
    def hook_factory(cls, settings: Settings) -> Callable[[Any, Any], Hook]:
        def make_hook(key: Any, converter: Any) -> Hook:
            definition = _definition_of(key)
            direction = cls(settings._replace(root=definition), converter)
            if not isinstance(key, type) or not vars(key).get("__parameters__"):
                return Hook(direction, direction._make_record(plans.plan_for(definition)))
            # cattrs finds the hook for an instance of `Page[str]` by its class, which is `Page`.
            made = functools.cache(
                lambda hint: direction._make_record(plans.plan_for(layout_of(hint)))
            )

            def by_arguments(value: Any, depth: int) -> Any:
                return made(class_of(value) if isinstance(value, key) else key)(value, depth)

            return Hook(direction, by_arguments)

        return make_hook

    def record(self, definition: layout.Definition) -> Convert:
        """The function for a table, a struct or a union."""
        if definition not in self._records:
            self._records[definition] = (
                self._from_converter(self._converter, definition)
                if self._converter
                else self._make_record(plans.plan_for(definition))
            )
        return self._records[definition]

    def run(self, convert: Convert, value: Any) -> Any:
        """Convert the whole value of one call."""
        try:
            return convert(value, 0)
        except RecursionError as error:
            raise self.explained(error) from None

    def run_record(self, definition: layout.Definition, value: Any) -> Any:
        return self.run(self.record(definition), value)

    @classmethod
    def explained(cls, error: BaseException, *_: object) -> BaseException:
        """What to raise for an exception that has ended a conversion."""
        if not isinstance(error, RecursionError):
            return error
        return cls.failure._like(messages.value_exhausts_stack())

    def _make_record(self, plan: Any) -> Convert:
        raise NotImplementedError

    def _from_converter(
        self, converter: cattrs.BaseConverter, definition: layout.Definition
    ) -> Convert:
        failure, is_reading = self.failure, self.failure is DecodeError
        find = converter.get_structure_hook if is_reading else converter.get_unstructure_hook
        is_declared = _definition_of(definition.hint) is definition
        hook: Any = find(definition.hint if is_declared else definition)
        if isinstance(hook, Hook):
            return hook.convert

        def call_users_hook(value: Any, _: int) -> Any:
            try:
                return hook(value, definition.hint) if is_reading else hook(value)
            except (failure, RecursionError):
                raise
            except Exception as error:
                raise failure(f"the converter's hook fails: {explain(error)}") from error

        return call_users_hook


def _new_cache(root: layout.Definition | None = None) -> Callable[..., Any]:
    @functools.lru_cache(_MOST_KEPT_SETTINGS)
    def direction(cls: type[Direction], _engine: object, **options: Any) -> Direction:
        return cls(Settings(root=root, **options))

    return direction


_CACHES: layout.Derived[Callable[..., Any]] = layout.Derived()
_FOR_UNNAMED_TYPES = _new_cache()


def is_ours(key: Any) -> bool:
    """Whether our hooks handle this cattrs key."""
    return isinstance(_definition_of(key), layout.Table | layout.Struct | layout.Union)


def _definition_of(key: Any) -> Any:
    """A cattrs key is a class, or one with its arguments such as `Page[str]`.

    For an undecorated class inside a table the key is its layout instead, so that the converter's
    own rules still apply to that class elsewhere.
    """
    if not is_class(key):
        return key
    definition = layout.attached_layout(get_origin(key) or key)
    return None if definition is None or definition.implicit else layout_of(key)


def each(convert: Convert, items: Iterable[Any], depth: int, failure: type[PathError]) -> list[Any]:
    results: list[Any] = []
    try:
        for item in items:
            results.append(convert(item, depth))
    except failure as error:
        error._within(len(results))
        raise
    return results


def or_none(convert: Convert) -> Convert:
    return lambda value, depth: None if value is None else convert(value, depth)


class FieldConversion(NamedTuple):
    """How one field of a table or a struct is converted. The C loops read these by position."""

    attr: str
    descriptor: Any
    key: str
    tag_key: str | None
    """Set for a union, whose `convert` gives both values, or is given all of the table's data."""
    convert: Convert
    usual: Any
    """The attribute's value when the key is absent."""
    dropped: Any = None
    """In writing, the plain data of a scalar's default, which is left out."""
    make_default: Callable[[], Any] | None = None
    """In reading, what takes the place of `usual` for an absent key. It may refuse."""
    may_be_null: bool = False
    """In reading, whether null means absent."""
