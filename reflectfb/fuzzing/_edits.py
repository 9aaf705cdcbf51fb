"""Chooses the edits of a mutant: first a field of the schema, then a table, then a new value."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from .. import _layout as layout
from .._errors import Error
from .._inspect.excerpts import Excerpts
from .._inspect.selection import follow
from .._inspect.values import Field, Value
from .._json.names import TAG_KEY, VALUE_KEY
from .._json.writer import format_json
from .._paths import Step, spell_briefly
from .._previews import scalars_at
from .._runtime.options import DEFAULT_LIMITS
from .._walker import Stored
from ._seeds import Edit, Patches, Seed, Steps, Target, holds_numbers
from ._values import changed_number, changed_text, made_up, packed

MOST_EDITS = 3
STRUCTURAL_SHARE = 0.4
"""The share of edits that add, remove or replace something. The others change stored numbers."""
_ATTEMPTS = 50
_LARGEST_COPIED = 2000
"""In stored bytes. An edit's value has to fit on a command line."""


class Mutant(NamedTuple):
    data: bytes
    edits: Sequence[Edit]
    is_patched: bool = False


def edit_count(chance: Random) -> int:
    """Mostly one, because each further edit is another reason for a reader to refuse."""
    return chance.choice((1, 1, 1, 1, 1, 1, 2, MOST_EDITS))


def mutate(
    seed: Seed,
    donors: Sequence[Seed],
    chances: Sequence[Random],
    *,
    may_patch: bool = False,
    structural_share: float = STRUCTURAL_SHARE,
    max_size: float = float("inf"),
) -> Mutant | None:
    """A valid buffer with an edit for each of `chances`, or None if all attempts are refused.

    Values are borrowed from `donors`. Without `may_patch`, the bytes are those of `reflectfb edit`.
    """
    for _ in range(_ATTEMPTS if seed.open_fields else 0):
        try:
            edits = [_choose(seed, donors, chance, structural_share) for chance in chances]
            is_patched = may_patch and seed.is_patchable and all(edit.patches for edit in edits)
            data = seed.patched(edits) if is_patched else seed.written(edits)
        except Error:
            # A validator objects, an unknown field would be lost, or the edits collide.
            continue
        if data and len(data) <= max_size and (is_patched or data != seed.data):
            return Mutant(data, edits, is_patched)
    return None


def _choose(seed: Seed, donors: Sequence[Seed], chance: Random, structural_share: float) -> Edit:
    if seed.open_numbers and chance.random() >= structural_share:
        return _Choice(seed, donors, chance, *chance.choice(seed.open_numbers)).in_place()
    return _Choice(seed, donors, chance, *chance.choice(seed.open_fields)).structural()


class _Choice:
    """Makes one edit of a field, in one of the tables that can have it."""

    def __init__(
        self, seed: Seed, donors: Sequence[Seed], chance: Random, name: str, target: Target
    ) -> None:
        self._seed, self._donors, self._chance, self._name = seed, donors, chance, name
        self._field, self._declared = target.field, target.field.declared
        self._table = table = chance.choice(target.tables)
        self._child: Stored | None = table.note.get(self._declared.name)
        self._steps = [*table.steps, self._declared.name]
        self._inner: Steps = chance.choice(seed.inner_steps(table, target.field) or [()])

    def in_place(self) -> Edit:
        """Change a stored number, or cut a vector of them short."""
        seed, table, chance, vector = self._seed, self._table, self._chance, self._child
        count = _length(seed, vector) if vector else 1
        if vector and count and not self._inner and chance.random() < 0.15:
            kept, size = chance.choice((0, count - 1, count // 2)), vector.plan.element.size
            length = kept.to_bytes(vector.plan.count_size, "little")
            cut = (
                (vector.position, length),
                (vector.start + kept * size, bytes((count - kept) * size)),
            )
            return self._edit(f"{spell_briefly(self._steps)}[{kept}:]", None, cut)
        found = _number_in(seed, table, self._field, chance, self._inner)
        if not found:
            return self._set(self._steps, made_up(self._declared.type, chance))
        content = packed(found.type, self._number(found.type, found.value))
        text = format_json(scalars_at(found.type, content, 0)[0], None)
        patches = ((found.position, content),) if found.is_plain else ()
        return self._edit(spell_briefly([*self._steps, *found.steps]), text, patches)

    def structural(self) -> Edit:
        chance, declared, child, inner = self._chance, self._declared, self._child, self._inner
        is_stored = declared.name in self._table.shape.fields
        is_vector = child and child.kind == "vector" and not declared.flexbuffer
        if inner:
            if holds_numbers(self._field):
                return self.in_place()
            return self._set([*self._steps, *inner], self._element())
        is_required = declared.presence is layout.Presence.REQUIRED
        if is_stored and not is_required and chance.random() < 0.2:
            return self._edit(spell_briefly(self._steps), None)
        if child and is_vector and chance.random() < 0.85:
            return self._element_edit(_length(self._seed, child))
        if child and child.kind == "string" and not declared.union and chance.random() < 0.6:
            old = self._seed.data[child.start : child.end - 1][:_LARGEST_COPIED]
            return self._set(self._steps, changed_text(old.decode(errors="ignore"), chance))
        if layout.scalar_of(declared.type):
            return self._set(self._steps, self._plain_number(declared.default or 0))
        borrowed = self._borrowed(is_element=False)
        return self._set(self._steps, borrowed or made_up(declared.type, chance))

    def _element_edit(self, count: int) -> Edit:
        """Remove, replace or insert one element. Changes at the end leave the other indexes."""
        chance, path = self._chance, spell_briefly(self._steps)
        kind = chance.random() if count else 1
        if kind < 0.25:
            index = chance.choice((count - 1, chance.randrange(count)))
            return self._edit(f"{path}[{index}]", None)
        if kind < 0.5:
            return self._set([*self._steps, chance.randrange(count)], self._element())
        index = chance.choice((count, chance.randint(0, count)))
        return self._edit(f"{path}[{index}:{index}]", format_json([self._element()], None))

    def _element(self) -> Any:
        if layout.scalar_of(element := self._declared.element):
            found = _number_in(self._seed, self._table, self._field, self._chance)
            if found and self._chance.random() < 0.5:
                return scalars_at(element, self._seed.data, found.position)[0]
            return self._plain_number(found.value if found else 0)
        value = self._borrowed(is_element=True) or made_up(element, self._chance)
        if element is layout.STRING and isinstance(value, str) and self._chance.random() < 0.5:
            return changed_text(value, self._chance)
        return value

    def _plain_number(self, old: Any) -> Any:
        declared = self._declared.element
        return scalars_at(declared, packed(declared, self._number(declared, old)), 0)[0]

    def _number(self, declared: Any, old: Any) -> Any:
        chance, kind = self._chance, self._chance.random()
        if kind < 0.2 and (other := self._other_table()):
            found = _number_in(*other, self._field, chance)
            if found and found.type is declared and found.value != old:
                return found.value
        # Most integers in a model are indexes into some vector.
        is_integer = isinstance(declared, layout.Scalar) and declared.is_integer
        if kind < 0.45 and is_integer and (vector := self._nearby_vector()):
            return _length(self._seed, vector) + chance.choice((0, 0, -1, -1, 1))
        return changed_number(declared, old, chance)

    def _nearby_vector(self) -> Stored | None:
        """A vector of this table, or of one on the way to it."""
        vectors: list[Stored] = []
        stored: Stored | None = self._table
        while stored:
            if stored.kind == "table":
                vectors += [child for child in stored.note.values() if child.kind == "vector"]
            stored = stored.parent
        return self._chance.choice(vectors) if vectors else None

    def _other_table(self) -> tuple[Seed, Stored] | None:
        """A table of any seed that stores the same field."""
        seeds = [seed for seed in (self._seed, *self._donors) if self._name in seed.stored]
        if not seeds:
            return None
        seed = self._chance.choice(seeds)
        return seed, self._chance.choice(seed.stored[self._name].tables)

    def _borrowed(self, *, is_element: bool) -> Any:
        """Mostly, what another table has in this field, or an element of that. Otherwise None."""
        if self._chance.random() < 0.25 or not (other := self._other_table()):
            return None
        seed, table = other
        steps: list[Step] = [*table.steps, self._declared.name]
        stored = table.note.get(self._declared.name)
        if is_element:
            if not (stored and (count := _length(seed, stored))):
                return None
            steps.append(index := self._chance.randrange(count))
            stored = stored.note.get(index)
        if stored and seed.sizes[stored] > _LARGEST_COPIED:
            return None
        value = follow(seed.root, list(steps))
        return _plain(value) if isinstance(value, Value) else None

    def _set(self, steps: Sequence[Step], data: Any) -> Edit:
        return self._edit(spell_briefly(steps), format_json(data, None))

    def _edit(self, path: str, text: str | None, patches: Patches = ()) -> Edit:
        # Only the writer runs validators and conversions, and sorts a vector by its keys.
        plan = self._table.plan
        is_checked = plan.finish or plan.type.is_synthetic or self._declared.key
        is_checked = is_checked or self._field.slot.plan.kind == "adapted"
        return Edit(self._name, path, text, () if is_checked else patches)


class _Number(NamedTuple):
    type: Any
    value: Any
    position: int
    steps: list[Step]
    """From the field to the number."""
    is_plain: bool
    """Whether no key, validator or conversion lies along these steps."""


def _number_in(
    seed: Seed, table: Stored, field: Field, chance: Random, wanted: Steps = ()
) -> _Number | None:
    """One of the numbers that a field stores. The steps to it start with `wanted`."""
    name, plan = field.declared.name, field.slot.plan
    steps: list[Step] = []
    if name not in table.shape.fields:
        return None
    position, count = table.position + table.shape.fields[name].offset, 0
    if vector := table.note.get(name):
        position, count = vector.start, _length(seed, vector)
    is_plain, given = True, iter(wanted)
    while True:
        is_plain &= plan.kind != "adapted"
        stored: Any = plan.stored
        step: Any = next(given, None)
        if stored.kind in ("vector", "array"):
            if not (count := stored.length or count):
                return None
            step = step if isinstance(step, int) else chance.randrange(count)
            plan = stored.element
            position += step * plan.size
        elif stored.kind == "struct":
            names = [member.name for member in stored.type.fields]
            step = step if step in names else chance.choice(names)
            slot = stored.slots[names.index(step)]
            plan, position = slot.plan, position + slot.offset
            is_plain &= not (slot.is_key or stored.finish)
        else:
            (value,) = stored.scalar.packer.unpack_from(seed.data, position)
            return _Number(stored.type, value, position, steps, is_plain)
        steps.append(step)


def _length(seed: Seed, vector: Stored) -> int:
    """Read anew, since a patch may have shortened the vector after the analysis."""
    return int.from_bytes(seed.data[vector.position : vector.start], "little")


def _plain(value: Value) -> Any:
    """As `edit` takes it, so a union's member comes with its tag."""
    if value.element_plan and value.element_plan.kind == "union":
        return [_plain(element) for element in value.items()]
    data = Excerpts(DEFAULT_LIMITS, "strict").whole(value)
    return {TAG_KEY: value.tag, VALUE_KEY: data} if value.tag else data
