"""Records where a decoded instance was read from, and passes that on to its copies.

The classes that we make have a hidden slot for this. Instances of all other classes are listed in
a table on the side, so that nothing shows in their `__dict__`.
"""

from __future__ import annotations

import enum
import functools
import gc
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Final

from .._layout import UnknownMember
from .._layout.base import FIRST_USE, ORIGIN_SLOT
from .._tuples import NamedTuple
from .sources import Source

_COPIES_ORIGINS = "__reflectfb_copies__"
_BYTES_PER_SWEPT_ENTRY = 256
# Without the GIL a reference count is two numbers, which `getrefcount` reads one after the other.
# It misses a reference that passes between threads meanwhile, so a sweep could drop a live origin.
_CAN_SWEEP = "free-threading" not in sys.version


class Origin(NamedTuple):
    """Instances hold a plain tuple of these three, which is quicker to make."""

    source: Source
    position: int
    """Where the table lies. For an unknown union member, where its offset is stored, or 0."""
    base: int
    """Where the nested buffer starts that it lies in, or else 0."""


class Dropped(enum.Enum):
    """The mark that `drop_unknown` leaves in place of an origin."""

    DROPPED = 1


DROPPED: Final = Dropped.DROPPED

LISTED: dict[int, tuple[Any, Any]] = {}
"""By an instance's id: its origin, and what keeps that id from meaning another object.

That is a weak reference, which removes the entry, or else the instance itself, until it is swept.
Without the GIL it is None instead of the instance, whose `__del__` removes the entry.
"""


def origin_of(instance: object) -> Origin | Dropped | None:
    origin = stored_origin(instance)
    return Origin(*origin) if isinstance(origin, tuple) else origin


def stored_origin(instance: Any) -> Any:
    """`origin_of`, with a plain tuple for an `Origin`."""
    if hasattr(type(instance), ORIGIN_SLOT):
        try:
            # `getattr` would ask a user's `__getattr__` about an empty slot.
            origin = object.__getattribute__(instance, ORIGIN_SLOT)
        except AttributeError:
            return None
        return _in_full(origin)
    entry = LISTED.get(id(instance))
    return entry and entry[0]


def _in_full(origin: Any) -> Any:
    """To save an allocation, the C engine gives a root its source alone."""
    return (origin, origin.position, 0) if type(origin) is Source else origin


def unknown_member_origin(union: object, tag: int) -> Any:
    """The stored origin of what a union's instance holds, if that is this unknown member."""
    held = getattr(union, "value", None)
    return stored_origin(held) if type(held) is UnknownMember and held.tag == tag else None


def set_origin(instance: object, origin: tuple[Source, int, int] | Source | Dropped) -> None:
    cls, key = type(instance), id(instance)
    stored = origin if origin is DROPPED else tuple(_in_full(origin))
    if _COPIES_ORIGINS not in vars(cls):
        _prepare_for_origins(cls)
    if hasattr(cls, ORIGIN_SLOT):
        object.__setattr__(instance, ORIGIN_SLOT, stored)
    elif cls.__weakrefoffset__:
        LISTED[key] = stored, weakref.ref(instance, functools.partial(LISTED.pop, key))
    elif _CAN_SWEEP:
        _SWEEPER.hold(instance, stored)
    else:
        LISTED[key] = stored, None


def set_origins(source: Source, trail: Iterable[tuple[object, int, int]]) -> None:
    for instance, position, base in trail:
        set_origin(instance, (source, position, base))


def keep_containers(root: object, source: Source, containers: list[tuple[Any, int]]) -> None:
    """Record where dicts and inner lists were read from, if their own tables have unknown fields.

    Only the root's source holds them, since the tables in them hold theirs. A document holds them
    itself, and so its source has only their ids, which make `compare` suspect a move.
    """
    if source.is_document:
        object.__setattr__(source, "containers", {id(v): (None, at) for v, at in containers})
    else:
        set_origin(root, source.holding(containers))


def carry_origin(original: object, copy: Any) -> Any:
    """Give `copy` the origin of `original`, and return it."""
    if type(copy) is not type(original):
        return copy
    if origin := stored_origin(original):
        set_origin(copy, origin)
    # A generic instance needs its type arguments to be written back.
    if specialized := getattr(original, "__orig_class__", None):
        object.__setattr__(copy, "__orig_class__", specialized)
    return copy


def _prepare_for_origins(cls: Any) -> None:
    """Makes copies carry origins. It waits for a first one, so other classes keep their speed."""
    with FIRST_USE:
        if _COPIES_ORIGINS in vars(cls):
            return
        type.__setattr__(cls, "__reduce_ex__", _reducing_with_origin(cls.__reduce_ex__))
        for name in ("__copy__", "__deepcopy__", "__replace__"):
            if hasattr(cls, name):
                type.__setattr__(cls, name, _copying_with_origin(getattr(cls, name)))
        if not (_CAN_SWEEP or hasattr(cls, ORIGIN_SLOT) or cls.__weakrefoffset__):
            type.__setattr__(cls, "__del__", _unlisting(getattr(cls, "__del__", None)))
        type.__setattr__(cls, _COPIES_ORIGINS, True)


def _reducing_with_origin(reduce: Callable[[Any, int], Any]) -> Callable[[Any, int], Any]:
    def __reduce_ex__(self: Any, protocol: int) -> Any:
        reduced, origin = reduce(self, protocol), stored_origin(self)
        if origin is None or isinstance(reduced, str):
            return reduced
        return _made_with_origin, (*reduced[:2], origin), *reduced[2:]

    return __reduce_ex__


def _made_with_origin(make: Callable[..., Any], arguments: tuple[Any, ...], origin: Any) -> Any:
    """Stored pickles name this function, so its name and its arguments must stay."""
    instance = make(*arguments)
    set_origin(instance, origin)
    return instance


def _copying_with_origin(copy: Callable[..., Any]) -> Callable[..., Any]:
    def copy_with_origin(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return carry_origin(self, copy(self, *arguments, **keywords))

    return copy_with_origin


def _unlisting(finalize: Callable[[Any], object] | None) -> Callable[[Any], None]:
    # Defaults, here and in `_unlist`, last while Python exits and clears this module.
    def __del__(self: Any, unlist: Callable[[object], None] = _unlist) -> None:
        try:
            if finalize:
                finalize(self)
        finally:
            unlist(self)

    return __del__


def _unlist(instance: object, listed: dict[int, Any] = LISTED) -> None:
    listed.pop(id(instance), None)


class _Sweeper:
    """Lists instances that allow no weak reference, and lets go once nothing else holds them."""

    def __init__(self) -> None:
        self._held: dict[int, None] = {}
        self._until_sweep = 0
        self._is_watching = False

    def hold(self, instance: object, origin: Any) -> None:
        if not self._is_watching:
            self._is_watching = True
            gc.callbacks.append(self._after_collection)
        # A sweep visits every entry, so it waits for as many new ones, or for as much new memory.
        is_root = origin is not DROPPED and origin[1] == origin[0].position
        self._until_sweep -= 1 + (len(origin[0].data) // _BYTES_PER_SWEPT_ENTRY if is_root else 0)
        if self._until_sweep < 0:
            self._sweep()
        LISTED[id(instance)] = origin, instance
        self._held[id(instance)] = None

    def _after_collection(self, phase: str, details: dict[str, int]) -> None:
        if phase == "stop" and details["generation"] == 2:
            self._sweep()

    def _sweep(self) -> None:
        unheld = _references((None, object()))
        # Parents are listed after their children, and freeing one frees those.
        for key in reversed(list(self._held)):
            entry = LISTED.get(key)
            if entry and _references(entry) == unheld:
                self._held.pop(key, None)
                LISTED.pop(key, None)
            del entry
        self._until_sweep = len(self._held)


def _references(entry: tuple[Any, Any]) -> int:
    return sys.getrefcount(entry[1])


_SWEEPER = _Sweeper()
