"""Says which stored element each element of an edited vector takes the place of.

Most elements are the very objects that were read, and need no help. This is for those that cannot
be: frozen instances, which an edit replaces, and the tables that a `dict` or an `fb.As` is made
into on each save.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

from .._errors import EncodeError
from .nodes import Node


def match(
    fresh: dict[int, Any],
    displaced: dict[int, Node],
    old_items: Sequence[Any],
    identify: Callable[[Any], Hashable],
) -> dict[int, Node]:
    """Pair new and stored elements that `identify` finds equal, and take both from their dicts."""
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for index in displaced:
        waiting[identify(old_items[index])].append(index)
    places = {}
    for index, item in list(fresh.items()):
        if indexes := waiting.get(identify(item)):
            places[index] = displaced.pop(indexes.popleft())
            del fresh[index]
    return places


def match_by_index(
    fresh: Collection[int], displaced: dict[int, Node], *, is_same_length: bool
) -> dict[int, Node]:
    """Pair what is left by index. Refuses if unknown fields are left that may have an owner."""
    places = {i: displaced.pop(i) for i in fresh if is_same_length and i in displaced}
    orphans = [index for index, node in displaced.items() if node.has_unknown]
    if orphans and len(places) < len(fresh):
        raise EncodeError(
            f"stored element {orphans[0]} has fields that the schema lacks, and one of the new "
            "elements may be meant to keep them; save and open the document again between "
            "changing an element and adding or removing others"
        )
    return places
