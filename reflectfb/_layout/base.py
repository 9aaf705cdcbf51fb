"""What all types share, and how a named type is tied to its Python class."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, NoReturn, TypeVar, cast

from .._errors import Code, SchemaError
from .._tuples import NamedTuple
from .forms import Form
from .names import qualify

_T = TypeVar("_T")
_CLASS_ATTRIBUTE = "__reflectfb__"
ORIGIN_SLOT = "_fb_origin"
"""The hidden slot in which an instance keeps where it was decoded from."""
FIRST_USE = threading.RLock()
"""Held while anything is built on first use: a layout's fields, a class, a plan, a schema."""

if hasattr(os, "register_at_fork"):
    # A fork waits for the other threads to finish building. Otherwise the child would inherit
    # half-built state, and a lock that none of its threads can release.
    os.register_at_fork(
        before=FIRST_USE.acquire,
        after_in_parent=FIRST_USE.release,
        after_in_child=FIRST_USE.release,
    )


class once(Generic[_T]):
    """A cached property that is computed under a lock, so that all threads get the same object."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        if instance is None:
            return cast("_T", self)
        name, known = self._compute.__name__, vars(instance)
        with FIRST_USE:
            if name not in known:
                known[name] = self._compute(instance)
            return cast("_T", known[name])


class HasOriginSlot:
    __slots__ = (ORIGIN_SLOT,)


class Metadata(NamedTuple):
    """A declaration's doc comment and custom attributes, which do not change what is stored."""

    doc: Sequence[str] = ()
    attributes: tuple[tuple[str, str], ...] = ()


NO_METADATA = Metadata()
NO_VALUE = "0"
"""The value of an attribute that is written without one, such as `(required)`."""


class Type:
    """Anything that a field can hold. `size` and `alignment` describe its place in its parent."""

    inline: ClassVar[bool] = False
    """Whether the parent holds the value itself, rather than an offset to it."""

    joins_unions = False
    """Whether it can be a member of a union."""

    form: Form | None = None
    """For a Python type that needs no `fb.As`, what back ends know of it."""
    is_map = False
    """Whether it is a dict, stored as a vector of tables `{key; value}` that is sorted by key."""
    is_set = False
    """Whether it is a set, stored as a sorted vector."""
    is_wrapper = False
    """Whether it is stored in a table of one field, because a vector cannot hold it directly."""

    @property
    def size(self) -> int:
        return 4

    @property
    def alignment(self) -> int:
        return self.size

    def parts(self) -> Iterable[Type]:
        """The types that this one refers to directly."""
        return ()


class Definition(Type):
    """A named type: a table, struct, enum or union. Definitions compare by identity."""

    def __init__(self, name: str, namespace: str, metadata: Metadata) -> None:
        self.name = name
        self.namespace = namespace
        self.metadata = metadata
        self.implicit = False
        """Whether its class has no decorator of ours. Such a class may serve other formats too."""
        self.is_synthetic = False
        """Whether no class declares it: it exists to store a dict, an inner list or a UUID."""
        self.declared_as: Any = None
        """What users write for this type if that is not `cls`, such as `Page[str]`."""
        self.gc = True
        """If false, decoding hides a table's or a struct's instances from the cyclic collector."""
        self._derived: dict[Derived[Any], Any] = {}
        self._make_class: Callable[[Any], type] | None = None
        for part in (name, *(str(namespace).split(".") if namespace else ())):
            self.check_names([part])

    @property
    def full_name(self) -> str:
        return qualify(self.namespace, self.name)

    def bind(self, make_class: Callable[[Any], type]) -> None:
        """Say how to get this type's class, which is made only when something needs it."""
        self._make_class = make_class

    @once
    def cls(self) -> type[Any] | None:
        """The class of this type's values. If None, records decode to dicts and enums to names."""
        return self._make_class(self) if self._make_class else None

    @property
    def hint(self) -> Any:
        """What users write for this type in an annotation, or pass to `decode`."""
        return self.declared_as or self.cls

    def error(
        self, reason: str, field: str | None = None, *, code: Code = "schema_rule"
    ) -> SchemaError:
        return SchemaError(reason, str(self.full_name), field, code=code)

    def check_names(self, names: Iterable[str]) -> None:
        seen = set()
        for name in names:
            if not isinstance(name, str) or not name.isidentifier():
                raise self.error(
                    f"{name!r} is not a name; use letters, digits and _", code="bad_name"
                )
            if name in seen:
                raise self.error("this name is used twice; rename one", name, code="bad_name")
            seen.add(name)

    def __getstate__(self) -> dict[str, Any]:
        """For cloudpickle, which copies a local class with its layout: leave the caches behind."""
        read_items = None
        try:
            tuple(self.parts())
        except SchemaError as error:
            # A generic class has no fields without its arguments, and neither will its copy.
            if not getattr(self.cls, "__parameters__", ()):
                raise
            read_items = functools.partial(_fail, error)
        return {**vars(self), "_derived": {}, "_read_items": read_items}

    def __str__(self) -> str:
        return self.full_name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} layout {self.full_name}>"


def _fail(error: SchemaError) -> NoReturn:
    raise error


class Derived(Generic[_T]):
    """A cache with one value for each definition, such as its plan.

    Each value is kept on its definition, not here, so it is freed together with the class.
    """

    def __contains__(self, definition: Definition) -> bool:
        return self in definition._derived

    def __getitem__(self, definition: Definition) -> _T:
        value: _T = definition._derived[self]
        return value

    def __setitem__(self, definition: Definition, value: _T) -> None:
        definition._derived[self] = value

    def get(self, definition: Definition) -> _T | None:
        return definition._derived.get(self)

    def cached(self, definition: Definition, make: Callable[[Any], _T]) -> _T:
        """The value, made on first use. If threads race to make it, all get the same one."""
        known = definition._derived
        value: _T = known[self] if self in known else known.setdefault(self, make(definition))
        return value


SIBLINGS: Derived[Sequence[Definition]] = Derived()
"""For a type that was loaded from a schema, all of that schema's types."""


CLASS_LISTENERS: list[Callable[[type, Definition], None]] = []
"""Called for each class as it gets its layout, so that higher layers can add methods to it."""


def attach(cls: type, layout: Definition) -> None:
    """Make `cls` the class of `layout`, in both directions."""
    setattr(cls, _CLASS_ATTRIBUTE, layout)
    layout.bind(lambda _: cls)
    for listener in CLASS_LISTENERS:
        listener(cls, layout)


def attached_layout(cls: type) -> Definition | None:
    """The layout of exactly this class: a subclass does not inherit it."""
    return cast("Definition | None", vars(cls).get(_CLASS_ATTRIBUTE))


def reachable(
    root: Type, skip: Callable[[Definition], bool] = lambda _: False
) -> Iterator[Definition]:
    """`root` if it is a definition, and each definition that it uses, directly or not, once."""
    seen: set[Definition] = set()
    pending = [root]
    while pending:
        current = pending.pop()
        if isinstance(current, Definition):
            if current in seen or skip(current):
                continue
            seen.add(current)
            yield current
        pending.extend(reversed(tuple(current.parts())))
