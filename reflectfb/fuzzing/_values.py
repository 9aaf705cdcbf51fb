"""Makes up values: the numbers that programs get wrong, and small values of any type."""

from __future__ import annotations

import math
import sys
from random import Random
from typing import Any

from .. import _layout as layout
from .._json.names import TAG_KEY, VALUE_KEY
from .._layout.scalars import LARGEST_FLOAT32

_FLOAT_EDGES = (0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan)
_TEXTS = ("", "%s%n", "../x", "\0", "\N{SNOWMAN}", "A" * 300)
_DEEPEST = 8


def changed_number(declared: Any, old: Any, chance: Random) -> Any:
    """A boundary of a scalar's or an enum's type, or a number near `old`. It may be too large."""
    if isinstance(declared, layout.Enum) and declared.members and chance.random() < 0.85:
        value = chance.choice(declared.members).value
        return old ^ value if declared.flags else value
    scalar: Any = layout.scalar_of(declared)
    if scalar is layout.BOOL:
        return not old
    if scalar.is_float:
        is_narrow = scalar is layout.FLOAT32
        largest, least = (LARGEST_FLOAT32, 2.0**-149) if is_narrow else (sys.float_info.max, 5e-324)
        near = (-old, old * 2, old / 2, old + 1, old - 1)
        return chance.choice((*_FLOAT_EDGES, largest, -largest, least, *near))
    kind = chance.random()
    if kind < 0.4:
        return old + chance.choice((1, 1, -1, -1, 2, -2, old, -old // 2, -2 * old))
    if kind < 0.7:
        return chance.choice((0, 0, -1, 1, chance.randint(-8, 16)))
    if kind < 0.85:
        return chance.choice((scalar.minimum, scalar.maximum, scalar.maximum - 1))
    return (1 << chance.randrange(scalar.bits)) + chance.randint(-1, 1)


def packed(declared: layout.Type, number: Any) -> bytes:
    """An integer that does not fit wraps round, as in C, and a float becomes infinite."""
    scalar: Any = layout.scalar_of(declared)
    if scalar.is_integer:
        number = (number - scalar.minimum) % (1 << scalar.bits) + scalar.minimum
    elif not scalar.holds(number):
        number = math.copysign(math.inf, number)
    return bytes(scalar.packer.pack(number))


def changed_text(old: str, chance: Random) -> str:
    cut = chance.randint(0, len(old))
    changed = (
        old[:cut],
        old[:cut] + chr(chance.randint(32, 126)) + old[cut + 1 :],
        old + old[cut:],
    )
    return chance.choice(changed if old and chance.random() < 0.6 else _TEXTS)


def made_up(declared: layout.Type, chance: Random, depth: int = 0) -> Any:
    """A small value as plain data. A table has its required fields and a few others."""
    stored: Any = layout.wire_type(declared)

    def part(of: layout.Type) -> Any:
        return made_up(of, chance, depth + 1)

    match stored:
        case layout.Enum():
            return chance.choice(list(stored.by_value) or [0])
        case layout.Scalar():
            return stored.python_type(chance.randrange(4))
        case layout.Struct():
            return {field.name: made_up(field.type, chance, depth) for field in stored.fields}
        case layout.Array():
            return [made_up(stored.element, chance, depth)] * stored.length
        case layout.Vector():
            count = 0 if depth else chance.randrange(4)
            return {} if declared.is_map else [part(stored.element) for _ in range(count)]
        case layout.Nested():
            return made_up(stored.table, chance, depth)
        case layout.Union() if stored.members:
            member = chance.choice(stored.members)
            return {TAG_KEY: member.name, VALUE_KEY: made_up(member.type, chance, depth)}
        case layout.Table() if depth < _DEEPEST:
            data = {}
            for field in stored.fields:
                is_extra = depth < 2 and not field.deprecated and chance.random() < 0.25
                if is_extra or field.key or field.presence is layout.Presence.REQUIRED:
                    value = data[field.name] = part(field.type)
                    if field.union and isinstance(value, dict):
                        data[field.tag_name], data[field.name] = value[TAG_KEY], value[VALUE_KEY]
            return data
    return "x" if stored is layout.STRING else None
