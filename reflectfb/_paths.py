"""How a path to a value is written and read, as in `$.weapons[2].damage` or `counts["a fig"]`.

Every message spells its paths here, so each of them parses. `_inspect/selection.py` follows one.
"""

from __future__ import annotations

from collections.abc import Iterable
from types import EllipsisType
from typing import TypeAlias

Step: TypeAlias = str | int
"""One move along a path: an index, or the name of a field, a union's member or a dict's key."""

EVERY = ...
"""The step `[*]`."""

Selector: TypeAlias = Step | slice | EllipsisType
"""A step of a path that a user wrote, which may stand for several values."""

QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"-?[0-9]{1,20}"
_SELECTOR = rf"(?:^|\.)(\w+)|\[(?:({QUOTED})|({_NUMBER})|({_NUMBER})?:({_NUMBER})?|\*)\]"


def spell(steps: Iterable[Step]) -> str:
    """As errors print a path, from `$`, the root."""
    return "$" + "".join(map(_spell_step, steps))


def spell_briefly(steps: Iterable[Step]) -> str:
    """As listings print a path, without the `$.` in front."""
    return spell(steps).removeprefix("$.")


def _spell_step(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if step.isascii() and step.isidentifier():
        return f".{step}"
    import json

    return f"[{json.dumps(step, ensure_ascii=not step.isprintable())}]"


def parse(text: str) -> list[Selector]:
    """Read either spelling. Raises ValueError. Only the last step may be a slice."""
    import json
    import re

    rest, pattern = text.removeprefix("$"), re.compile(_SELECTOR)
    steps: list[Selector] = []
    position = 0
    while position < len(rest):
        found = pattern.match(rest, position)
        if not found or (steps and isinstance(steps[-1], slice)):
            raise ValueError(f"cannot read {rest[position:]!r}; a path looks like a[0].b[*].c[2:5]")
        name, quoted, *numbers = found.groups()
        index, start, stop = (None if number is None else int(number) for number in numbers)
        if found[0] == "[*]":
            steps.append(EVERY)
        elif quoted:
            steps.append(json.loads(quoted))
        else:
            steps.append(name or (slice(start, stop) if index is None else index))
        position = found.end()
    return steps
