"""The values that differ between two buffers of one schema. Floats compare by stored bits."""

from __future__ import annotations

import functools
import itertools
import json
import math
import operator
import struct
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .. import _layout as layout
from .._codec.position_fields import flexbuffer_sites
from .._errors import EncodeError
from .._json import flexbuffers
from .._json.settings import noting_losses
from .._paths import Step
from .._runtime.file_formats import Address
from .._runtime.options import DEFAULT_LIMITS
from .._views import materialize
from .._views.records import View
from .outside import OutsideBytes
from .pairing import Pair, Traits, aligned
from .values import Field, Value, fields_of
from .wording import counted

OUTSIDE = "outside bytes"

_NOTHING = memoryview(b"")
_CHUNK_LENGTH = 1 << 16
_SHORT_LENGTH = 64
_INTEGERS = frozenset(scalar for scalar in layout.SCALARS if scalar.is_integer)
_UNSIGNED_CODES = {s.size: s.code for s in _INTEGERS if not s.minimum}


class Change(NamedTuple):
    """A value that differs. It is None on the side whose vector ends before it."""

    old: Value | None
    new: Value | None


class Unpaired(NamedTuple):
    """An element that was inserted or removed. Its path has its index in its own buffer."""

    element: Value
    is_new: bool


class Remark(NamedTuple):
    """A difference in a vector or a dict as a whole, or in a table's outside bytes, in words."""

    container: Value
    text: str


Difference = Change | Unpaired | Remark

_Run = tuple[Sequence[int | Pair | Step], bool]
"""Indexes, pairs of them or keys, whose elements may differ; and whether they all certainly do."""


class Comparison(NamedTuple):
    """How to compare values. Their buffers must have been verified."""

    most_elements: int | None
    """For each vector, this many differing elements are given, and the rest are counted."""
    aligns: bool = False
    """Whether to look for inserted and removed elements, rather than go index by index."""
    outside: tuple[OutsideBytes, OutsideBytes] | None = None

    def differences(self, old: Value, new: Value) -> Iterator[Difference]:
        if old.held is None and new.held is None:
            return
        if old.held is None or new.held is None or old.tag != new.tag:
            yield Change(old, new)
        elif old.element_plan:
            yield from self._in_vectors(old, new)
        elif old.is_map:
            yield from self._in_maps(old, new)
        elif old.is_record:
            fields = [f for f in fields_of(old.plan) if not _is_surely_same(old.held, new.held, f)]
            if self.outside and old.plan.kind == "table":
                fields = yield from _in_outside_bytes(old, new, fields, *self.outside)
            for left, right in zip(old.entries(fields), new.entries(fields), strict=True):
                yield from self.differences(left, right)
        elif _exact(old) != _exact(new) and not _hold_one_flexbuffer(old, new):
            yield Change(old, new)

    def _in_vectors(self, old: Value, new: Value) -> Iterator[Difference]:
        if len(old.held) != len(new.held):
            yield Remark(new, f"length {len(old.held)} -> {len(new.held)}")
        runs = _aligned_runs if self.aligns and _is_worth_aligning(old, new) else _runs_by_index
        compare = functools.partial(self._in_elements, old, new)
        yield from self._up_to_the_most(new, runs(old, new), compare)

    def _in_maps(self, old: Value, new: Value) -> Iterator[Difference]:
        left, right = ({item.step: item for item in side.items()} for side in (old, new))

        def compare(key: Step) -> Iterator[Difference]:
            if key in left and key in right:
                return self.differences(left[key], right[key])
            return iter([Unpaired(left.get(key) or right[key], key in right)])

        return self._up_to_the_most(new, [(list(left | right), False)], compare)

    def _up_to_the_most(
        self, whole: Value, runs: Iterable[_Run], compare: Callable[[Any], Iterator[Difference]]
    ) -> Iterator[Difference]:
        listed = unlisted = 0
        for suspects, are_certain in runs:
            for done, suspect in enumerate(suspects):
                if listed == self.most_elements and are_certain:
                    unlisted += len(suspects) - done
                    break
                found = compare(suspect)
                if (first := next(found, None)) is None:
                    continue
                if listed == self.most_elements:
                    unlisted += 1
                else:
                    listed += 1
                    yield first
                    yield from found
        if unlisted:
            yield Remark(whole, f"differences in {counted(unlisted, 'more element')}")

    def _in_elements(self, old: Value, new: Value, suspect: int | Pair) -> Iterator[Difference]:
        indexes = (suspect, suspect) if isinstance(suspect, int) else suspect
        left, right = (
            side.element(index) if index is not None and index < len(side.held) else None
            for side, index in zip((old, new), indexes, strict=True)
        )
        if left and right:
            yield from self.differences(left, right)
        elif only := left or right:
            is_moved = not isinstance(suspect, int)
            yield Unpaired(only, only is right) if is_moved else Change(left, right)


def _in_outside_bytes(
    old: Value, new: Value, fields: list[Field], left: OutsideBytes, right: OutsideBytes
) -> Generator[Remark, None, list[Field]]:
    """Compare what two tables address, and return those of `fields` that do not say where it is."""
    before, after = left.position_of(old), right.position_of(new)
    if not (position := before or after):
        return fields
    contents = (content or _NOTHING for content in (left.content_of(old), right.content_of(new)))
    yield from (Remark(new, f"{OUTSIDE}: {text}") for text in in_bytes(*contents))
    address, inline = position.address, left.inline_field(old)
    # A dispatch operator's options hold a name besides the position.
    if inline and before and after and _rest(old, inline, address) != _rest(new, inline, address):
        address = address._replace(inline=None)
    return [field for field in fields if field.declared.id not in address[1:4]]


def _rest(table: Value, inline: Field, address: Address) -> bytes:
    """A table's byte vector, with zeros for a position that it holds."""
    options = bytearray(bytes(getattr(table.held, inline.slot.name) or b""))
    for at, size in flexbuffer_sites(bytes(options), address.keys):
        options[at : at + size] = bytes(size)
    return bytes(options)


def in_bytes(old: memoryview, new: memoryview) -> Iterator[str]:
    if len(old) != len(new):
        yield f"length {len(old)} -> {len(new)}"
    if (index := _first_difference(old, new)) is not None:
        yield f"first difference at byte {index}: {old[index]} -> {new[index]}"


def _first_difference(old: memoryview, new: memoryview) -> int | None:
    """The first index at which both have a byte, and not the same one."""
    for start in range(0, min(len(old), len(new)), _CHUNK_LENGTH):
        left, right = (bytes(side[start : start + _CHUNK_LENGTH]) for side in (old, new))
        if left != right:
            unequal = map(operator.ne, left, right)
            return next(itertools.compress(itertools.count(start), unequal), None)
    return None


def _is_surely_same(old: Any, new: Any, field: Field) -> bool:
    """A quick test for the common case: absent fields, integers, strings and short vectors."""
    declared = field.declared
    left, right = getattr(old, declared.attr), getattr(new, declared.attr)
    if left is None or right is None:
        return left is right
    if isinstance(declared.type, layout.Vector) and declared.type.element in _INTEGERS:
        return len(left) == len(right) <= _SHORT_LENGTH and list(left) == list(right)
    return isinstance(left, int | str) and left == right


def _exact(value: Value) -> Any:
    if isinstance(value.held, float):
        return value.stored_nan() or layout.FLOAT64.packer.pack(value.held)
    if value.plan.kind == "union":
        return repr(materialize(value.held))
    return bytes(value.held) if value.is_flexbuffer else value.held


def _hold_one_flexbuffer(old: Value, new: Value) -> bool:
    """Whether both are FlexBuffers with equal values, which writers may lay out differently."""
    try:
        return old.is_flexbuffer and _flexbuffer_content(old) == _flexbuffer_content(new)
    except EncodeError:
        return False


def _flexbuffer_content(value: Value) -> tuple[str, list[str]]:
    with noting_losses() as losses:
        plain = flexbuffers.to_plain(bytes(value.held), DEFAULT_LIMITS, 0)
    # As text, 1 differs from 1.0 and from true.
    return json.dumps(plain, sort_keys=True), losses


def _is_worth_aligning(old: Value, new: Value) -> bool:
    """Numbers mean something by their place, unless the vector is short and its length changed."""
    if not layout.scalar_of(old.element_plan.type):
        return True
    return len(old.held) != len(new.held) and max(len(old.held), len(new.held)) <= _CHUNK_LENGTH


def _aligned_runs(old: Value, new: Value) -> Iterator[_Run]:
    # Traits are hashes, so elements with equal traits are still compared.
    sides = ([_traits(element) for element in side.items()] for side in (old, new))
    yield list(aligned(*sides)), False


def _traits(value: Value) -> Traits:
    """A hash for each field of a table or a struct, or one for any other value."""
    if value.held is None:
        return ()
    if value.is_record:
        return value.tag, *(hash(_traits(value.field(field))) for field in fields_of(value.plan))
    if value.is_map:
        return (hash(tuple((item.step, _traits(item)) for item in value.items())),)
    if not (element := value.element_plan and value.element_plan.type):
        return (_exact(value),)
    starts = range(0, len(value.held), _CHUNK_LENGTH)
    if layout.scalar_of(element):
        chunks = (value.held[start : start + _CHUNK_LENGTH] for start in starts)
        return (hash(tuple(hash(_packed(chunk, element) or repr(chunk)) for chunk in chunks)),)
    return (hash(tuple(map(_traits, value.items()))),)


def _runs_by_index(old: Value, new: Value) -> Iterator[_Run]:
    shorter, longer = sorted((len(old.held), len(new.held)))
    element = old.element_plan.type
    for start in range(0, shorter, _CHUNK_LENGTH):
        indexes = range(start, min(start + _CHUNK_LENGTH, shorter))
        left, right = (_packed(side.held[start : indexes.stop], element) for side in (old, new))
        if left is None or right is None:
            yield indexes, False
        elif left == right:
            continue
        elif (scalar := layout.scalar_of(element)) and scalar is not layout.BOOL:
            code: Any = _UNSIGNED_CODES[scalar.size]
            unequal = map(operator.ne, memoryview(left).cast(code), memoryview(right).cast(code))
            yield list(itertools.compress(indexes, unequal)), True
        else:
            # Structs may differ only in their padding, and bools only in how they say true.
            yield indexes, False
    yield range(shorter, longer), True


def _packed(items: Any, element: layout.Type) -> bytes | None:
    """The stored form of scalars and structs, which is far quicker to compare."""
    if isinstance(items, View | bytes):
        return bytes(items) if layout.wire_type(element).inline else None  # type: ignore[arg-type]
    # Decoding may have changed the bits of a NaN.
    if isinstance(element, layout.Scalar) and not any(map(math.isnan, items)):
        return struct.pack(f"<{len(items)}{element.code}", *items)
    return None
