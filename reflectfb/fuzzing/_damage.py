"""Breaks a valid buffer in one place, with the numbers that readers get wrong."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from .. import _layout as layout
from .._layout.wire import OFFSET_SIZE
from .._runtime.place import Place
from ._sites import Role, Site, find_sites

_TRUNCATION, _MISALIGNMENT = "truncation", "misalignment"
KINDS = (
    *Role,
    _TRUNCATION,
    _MISALIGNMENT,
    # These have the most ways to be wrong.
    Role.OFFSET,
    Role.LENGTH,
    Role.VTABLE_ENTRY,
    Role.TAG,
)


class Sound(NamedTuple):
    data: bytes
    sites: list[Site]

    @classmethod
    def at(cls, root: Place) -> Sound:
        return cls(root.source, list(find_sites(root)))


class Damaged(NamedTuple):
    data: bytes
    description: str
    part: str = ""
    """What was broken, in the same words for all elements of a vector."""


def damage(sound: Sound, kind: int, place: int, way: int) -> Damaged:
    """Any three numbers choose a damage. If the buffer lacks that kind, another is taken."""
    data, sites = sound
    chosen = KINDS[kind % len(KINDS)]
    if chosen == _TRUNCATION:
        site = sites[place % len(sites)]
        size = (len(data) - 1, site.position + site.size - 1, site.position)[way % 3]
        return Damaged(data[:size], f"cut to {size} of its {len(data)} bytes", _TRUNCATION)
    if chosen == _MISALIGNMENT:
        return _shifted(sound, (1, 2, 4)[way % 3])
    candidates = [site for site in sites if site.role is chosen]
    if not candidates:
        return damage(sound, kind - 1, place, way)
    site = candidates[place % len(candidates)]
    old = _number_at(data, site)
    wrapped = {new % 256**site.size: why for new, why in _replacements(site, old, sound, place)}
    options = [(new, why) for new, why in wrapped.items() if new != old]
    new, why = options[way % len(options)]
    where = f"the {site.role.value} of {site.path}, at byte {site.position}"
    names = [step for step in (*site.owner.steps, site.step) if isinstance(step, str)]
    description = f"{where}, is {new} in place of {old}: {why}"
    return Damaged(_with_number(data, site, new), description, " ".join([site.role.value, *names]))


def _replacements(site: Site, old: int, sound: Sound, place: int) -> Iterator[tuple[int, str]]:
    end = site.owner.region.end
    remaining, top_bit = end - site.position, 1 << 8 * site.size - 1
    match site.role:
        case Role.OFFSET:
            yield remaining, "it points just past the end"
            yield 0, "it points to itself"
            yield (remaining - 1) & -OFFSET_SIZE, "it points to the last bytes"
            yield old + 1, "its target is misaligned"
            yield old + 2, "its target is misaligned"
            yield old + OFFSET_SIZE, "it points into its target"
            yield top_bit - OFFSET_SIZE, "it points far past the end"
            yield top_bit, "it is negative if read as signed"
            yield -OFFSET_SIZE, "it wraps round, and points backward"
            starts = [s for s in sound.sites if s.role in (Role.VTABLE_OFFSET, Role.LENGTH)]
            other = starts[place // 3 % len(starts)]
            yield other.position - site.position, f"it points to {other.path}"
        case Role.LENGTH:
            stride = site.type.size if site.type else 1
            fitting = (remaining - site.size) // stride
            yield fitting + 1, "the last element lies past the end"
            yield fitting, "it takes in all that follows"
            yield old + 1, "it is one too many"
            yield old - 1, "it is one too few"
            yield 0, "it is empty"
            yield top_bit - 1, "it is huge"
            yield top_bit, "it is negative if read as signed"
            yield -1, "adding to it overflows"
            if stride > 1:
                yield -(-2 * top_bit // stride), "its size in bytes overflows"
        case Role.VTABLE_OFFSET:
            yield -remaining, "the vtable is just past the end"
            yield site.position + 2, "the vtable is before the start"
            yield 2 - remaining, "the vtable is the last two bytes"
            yield old + 1, "the vtable is misaligned"
            yield 0, "the table is its own vtable"
            yield top_bit, "negating it overflows"
            yield top_bit - 2, "the vtable is far before the start"
            vtables = [s for s in sound.sites if s.role is Role.VTABLE_SIZE]
            other = vtables[place // 3 % len(vtables)]
            yield site.position - other.position, f"it is the vtable of {other.path}"
        case Role.VTABLE_SIZE:
            yield remaining + 2 & -2, "the vtable runs past the end"
            yield old + 1, "it is odd"
            yield old + 2, "the vtable takes in what follows"
            yield old - 2, "the vtable loses its last entry"
            yield 0, "it is less than the header"
            yield 2, "it is less than the header"
            yield -2, "it is the largest"
        case Role.TABLE_SIZE:
            yield 0, "the fields lie outside the table"
            yield -1, "the table runs past the end"
        case Role.VTABLE_ENTRY:
            yield 0, "the field is missing"
            yield end - site.owner.position, "the field is just past the end"
            yield end - site.owner.position - 1, "the field starts at the last byte"
            yield old + 1, "the field is moved by a byte"
            yield old + OFFSET_SIZE, "the field overlaps what follows"
            yield old - OFFSET_SIZE, "the field overlaps what precedes"
            yield -8, "the field is far away"
        case Role.TAG if isinstance(site.type, layout.Union):
            yield from _unlisted(site.type.by_tag, site)
            yield 0, "it says NONE"
            members = site.type.members
            for member in members[place % 7 :: 7][:3] or members[:3]:
                yield member.tag, f"the value is read as {member.type}"
        case Role.ENUM if isinstance(site.type, layout.Enum):
            yield from _unlisted(site.type.by_value, site)
        case Role.ENUM:
            yield 2, "a bool is neither 0 nor 1"
        case Role.TERMINATOR:
            yield ord("x"), "the string does not end"
            yield 0xFF, "the string does not end"
        case Role.TEXT:
            yield 0xFF, "the string is not UTF-8"
            yield 0xE2, "the string ends within a character"
        case Role.SIZE_PREFIX:
            yield old + 1, "it runs past the end"
            yield old - OFFSET_SIZE, "it cuts the data short"
            yield 0, "it leaves no data"
            yield -1, "adding to it overflows"
    if site.role in (Role.IDENTIFIER, Role.TAG, Role.ENUM):
        yield old ^ 0x20, "one bit is flipped"


def _unlisted(listed: Collection[int], site: Site) -> Iterator[tuple[int, str]]:
    wrapped = {number % 256**site.size for number in listed}
    for number in (max(listed, default=0) + 1, -1):
        if number % 256**site.size not in wrapped:
            yield number, "the schema does not list it"


def _shifted(sound: Sound, distance: int) -> Damaged:
    """Shift all the data after the header together, so that only its alignment is wrong."""
    data, sites = sound
    header_size = 0
    for site in itertools.takewhile(lambda site: site.role is not Role.VTABLE_OFFSET, sites):
        header_size += site.size
        if site.role is not Role.IDENTIFIER:
            data = _with_number(data, site, _number_at(data, site) + distance)
    moved = data[:header_size] + bytes(distance) + data[header_size:]
    return Damaged(
        moved, f"all that follows the header is moved by {distance} bytes", _MISALIGNMENT
    )


def _number_at(data: bytes, site: Site) -> int:
    return int.from_bytes(data[site.position : site.position + site.size], "little")


def _with_number(data: bytes, site: Site, number: int) -> bytes:
    end = site.position + site.size
    stored: bytes = (number % 256**site.size).to_bytes(site.size, "little")
    return data[: site.position] + stored + data[end:]
