"""Draws buffers, valid, mutated or damaged, together with what a report needs to say of them."""

from __future__ import annotations

import shlex
from random import Random
from typing import Any

from hypothesis import note, reject
from hypothesis import strategies as st

from .._codec import decode, encode
from .._codec.roots import find_root, root_plan
from .._json import from_dict
from .._runtime.place import Place
from .._walker import root_object
from ..fuzzing._damage import KINDS, Damaged, Sound, damage
from ..fuzzing._edits import MOST_EDITS, mutate
from ..fuzzing._seeds import Seed
from ._layouts import STYLE_SIZE, lay_out

_MOST_PLACES = 2**16
_MOST_WAYS = 2**7


@st.composite
def valid_buffers(
    draw: st.DrawFn,
    cls: type,
    values: st.SearchStrategy[Any],
    size_prefixed: bool,
    unknown_fields: bool = True,
) -> bytes:
    """The values may be dicts, as those of a type table are."""
    style = draw(st.binary(min_size=STYLE_SIZE, max_size=STYLE_SIZE))
    value = draw(values)
    value = from_dict(cls, _with_schema_names(value)) if isinstance(value, dict) else value
    return in_style(cls, value, style, size_prefixed, unknown_fields)


@st.composite
def damaged_buffers(
    draw: st.DrawFn, cls: type, values: st.SearchStrategy[Any], size_prefixed: bool
) -> Damaged:
    # The damage is drawn first, so that it stays the same while the value shrinks.
    numbers = [draw(st.integers(0, bound - 1)) for bound in (len(KINDS), _MOST_PLACES, _MOST_WAYS)]
    data = draw(valid_buffers(cls, values, size_prefixed))
    return damage(with_sites(cls, data, size_prefixed), *numbers)


@st.composite
def mutants(draw: st.DrawFn, seeds: list[Seed], donors: list[Seed]) -> bytes:
    """Each drawn number decides one edit, so Hypothesis shrinks by leaving edits out."""
    index = draw(st.integers(0, len(seeds) - 1))
    numbers = draw(st.lists(st.integers(0, 2**32), min_size=1, max_size=MOST_EDITS, unique=True))
    mutant = mutate(seeds[index], donors, [Random(number) for number in numbers]) or reject()
    edits = shlex.join(argument for edit in mutant.edits for argument in edit.arguments)
    note(f"Edits of seed {donors.index(seeds[index])}: {edits}")
    return mutant.data


def in_style(
    cls: type, value: object, style: bytes, size_prefixed: bool, unknown_fields: bool = True
) -> bytes:
    # Decoding refuses a value of another class, or one that a validator refuses.
    decoded: object = decode(cls, encode(value, allow_positions=True))
    usual = encode(decoded, force_defaults=True, allow_positions=True)
    root = root_object(_root(cls, usual, False))
    return lay_out(root, style, size_prefixed=size_prefixed, unknown_fields=unknown_fields)


def with_sites(cls: type, data: bytes, size_prefixed: bool) -> Sound:
    return Sound.at(_root(cls, data, size_prefixed))


def _with_schema_names(value: Any) -> Any:
    """A type table calls a union `class_`, as C++ does, and its tag `class_type`."""
    if not isinstance(value, dict):
        return list(map(_with_schema_names, value)) if isinstance(value, list) else value
    return {
        key[:-1] if key.endswith("_") and f"{key}type" in value else key: _with_schema_names(item)
        for key, item in value.items()
    }


def _root(cls: type, data: bytes, size_prefixed: bool) -> Place:
    return find_root(root_plan(cls), data, size_prefixed, identifier=None)
