"""A seed: a real buffer that is analysed once, and then written again with a few edits."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from .._codec.roots import Buffer, contiguous, root_plan
from .._documents import Document
from .._inspect.path_editor import PathEditor
from .._inspect.selection import DeadEndError, ends, follow, refuse_dead_ends
from .._inspect.values import FLEXIBLE, Field, Value, fields_of
from .._layout.wire import OFFSET_SIZE
from .._paths import Step, parse
from .._runtime.options import DEFAULT_LIMITS
from .._runtime.place import Place
from .._walker import Shape, Stored, root_object, walk

Steps = tuple[Step, ...]
Patches = tuple[tuple[int, bytes], ...]


class Edit(NamedTuple):
    """One `--set` or `--delete` of `reflectfb edit`."""

    field: str
    """What it changes, such as `Tensor.shape`."""
    path: str
    text: str | None
    """The new value as JSON, or None to delete."""
    patches: Patches = ()
    """Positions and the bytes to put there, if that is all it takes."""

    @property
    def arguments(self) -> tuple[str, str]:
        if self.text is None:
            return "--delete", self.path
        return "--set", f"{self.path}={self.text}"


class Target(NamedTuple):
    """A field of the schema, with the tables of one seed in which it can be changed."""

    field: Field
    tables: list[Stored]


class Seed:
    """Lists a buffer's tables by field, so that a rare field is chosen as often as a common one.

    Each object's `note` is a dict of its children, by their steps.

    Attributes:
        fields: By name, every field of the tables that occur, stored or not.
        stored: Those that are stored, each with only the tables that store it.
        open_fields: The items of `fields`, less all that `confine` has ruled out.
        open_numbers: The same for `stored`, and only scalars, structs and vectors of them.
        is_patchable: Whether a stored number can be overwritten without changing anything else.
        sizes: For each object, the bytes that it takes with all that it leads to.
    """

    def __init__(self, cls: type, data: bytes, *, size_prefixed: bool = False) -> None:
        self.data = data
        self._cls, self._size_prefixed = cls, size_prefixed
        self.fields: dict[str, Target] = {}
        self.stored: dict[str, Target] = {}
        self.sizes: dict[Stored, int] = {}
        self._inner_steps: dict[tuple[Stored, str], list[Steps]] = {}
        objects = list(walk(root_object(self.place)))
        self.is_patchable = not _has_overlap(objects)
        for tables in self._tables_by_shape(objects).values():
            plan, shape = tables[0].plan, tables[0].shape
            for field in fields_of(plan):
                name = f"{plan.type.full_name}.{field.declared.name}"
                is_stored = field.declared.name in shape.fields
                if is_stored or not field.declared.deprecated:
                    self.fields.setdefault(name, Target(field, [])).tables.extend(tables)
                if is_stored:
                    self.stored.setdefault(name, Target(field, [])).tables.extend(tables)
        self._open(self.fields, self.stored)

    def _tables_by_shape(self, objects: list[Stored]) -> dict[Shape, list[Stored]]:
        """All tables but those that address data outside the FlatBuffer, which must stay found."""
        spared = {position.table for position in self._document._writer.original.positions.all}
        for stored in reversed(objects):
            size = self.sizes[stored] = self.sizes.get(stored, 0) + stored.end - stored.position
            if parent := stored.parent:
                self.sizes[parent] = self.sizes.get(parent, 0) + size
        by_shape: dict[Shape, list[Stored]] = {}
        for stored in objects:
            stored.note = {}
            if stored.parent:
                stored.parent.note[stored.step] = stored
            if stored.kind == "table" and not (stored.is_repeat or stored.position in spared):
                by_shape.setdefault(stored.shape, []).append(stored)
        return by_shape

    def _open(self, fields: dict[str, Target], stored: dict[str, Target]) -> None:
        self.open_fields = list(fields.items())
        self.open_numbers = [item for item in stored.items() if holds_numbers(item[1].field)]

    def confine(self, chosen: set[Steps]) -> None:
        """Let edits change only what lies at or below these places."""
        below: dict[Steps, list[Steps]] = {}
        for steps in sorted(chosen, key=repr):
            for length in range(1, len(steps)):
                below.setdefault(steps[:length], []).append(steps[length:])

        def is_open(table: Stored, field: Field) -> bool:
            steps = (*table.steps, field.declared.name)
            if any(steps[:length] in chosen for length in range(len(steps) + 1)):
                return True
            # A place may be an element or a struct's member. Deeper ones have their own tables.
            is_vector = field.slot.plan.stored.kind == "vector"
            inner = [
                rest
                for rest in below.get(steps, ())
                if holds_numbers(field) or (is_vector and len(rest) == 1)
            ]
            self._inner_steps[table, field.declared.name] = inner
            return bool(inner)

        def confined(targets: dict[str, Target]) -> dict[str, Target]:
            return {
                name: Target(field, kept)
                for name, (field, tables) in targets.items()
                if (kept := [table for table in tables if is_open(table, field)])
            }

        self._open(confined(self.fields), confined(self.stored))

    def inner_steps(self, table: Stored, field: Field) -> Sequence[Steps]:
        """The parts of a field that edits are confined to, if not to all of it."""
        return self._inner_steps.get((table, field.declared.name), ())

    @cached_property
    def _document(self) -> Document[Any]:
        return Document(self._cls, self.data, copy=False, size_prefixed=self._size_prefixed)

    @property
    def place(self) -> Place:
        return self._document._place

    @property
    def root(self) -> Value:
        return Value(self._document.root, root_plan(self._cls))

    def written(self, edits: Iterable[Edit]) -> bytes:
        """The bytes that `reflectfb edit` writes. Raises the errors with which it refuses."""
        editor = PathEditor(self.root, DEFAULT_LIMITS, "strict")
        try:
            for edit in edits:
                editor.edit(parse(edit.path), edit.text)
            editor.result()
            return bytes(self._document)
        finally:
            editor.undo()

    def patched(self, edits: Iterable[Edit]) -> bytes | None:
        """The quick way for edits that all have patches: one copy, and nothing is decoded.

        None if the patches overlap, or change nothing.
        """
        data, done, is_changed = memoryview(self.data), 0, False
        pieces: list[bytes | memoryview] = []
        for position, content in sorted(patch for edit in edits for patch in edit.patches):
            if position < done:
                return None
            is_changed |= not self.data.startswith(content, position)
            pieces += data[done:position], content
            done = position + len(content)
        return b"".join([*pieces, data[done:]]) if is_changed else None

    def with_patched(self, data: bytes) -> Seed:
        """A result of `patched` as a seed. Nothing has moved in it, so it shares the analysis."""
        seed = copy.copy(self)
        seed.data = data
        vars(seed).pop("_document", None)
        return seed


def _has_overlap(objects: list[Stored]) -> bool:
    """Whether any bytes have two meanings, as they can after sharing or after a byte fuzzer."""
    distinct = [stored for stored in objects if not stored.is_repeat]
    tables = [stored for stored in distinct if stored.kind == "table"]
    # A nested buffer's objects are listed too, so of its own bytes only the front counts.
    spans = [(s.position, s.start + OFFSET_SIZE if s.kind == "nested" else s.end) for s in distinct]
    spans += {(table.vtable, table.vtable + table.shape.vtable.size) for table in tables}
    spans += {
        (s.tags - OFFSET_SIZE, s.tags + s.count * s.plan.element.element.size)
        for s in distinct
        if s.tags
    }
    in_tables = (
        [(0, OFFSET_SIZE), *((at, at + slot.size) for at, _, slot in shape.fields.values())]
        for shape in {table.shape for table in tables}
    )
    return any(
        before[1] > after[0]
        for group in (spans, *in_tables)
        for before, after in itertools.pairwise(sorted(group))
    )


def as_bytes(buffer: Buffer) -> bytes:
    return bytes(contiguous(buffer))


def holds_numbers(field: Field) -> bool:
    """A FlexBuffer's bytes do not count, since a change to one of them would damage it."""
    return field.declared.element.inline and not field.declared.flexbuffer


def _stored_steps(value: Value) -> Steps:
    """A value's path with the tables that JSON leaves out: wrappers, and a dict's entries."""
    if not (parent := value.parent):
        return ()
    layers = [layer.plan.type for layer in parent.layers()]
    wrapped = [each.record.fields[0].name for each in reversed(layers) if each.is_wrapper]
    steps = (*_stored_steps(parent), *wrapped)
    if parent.is_map and parent.plan is not FLEXIBLE:
        return (*steps, list(parent.held).index(value.key), "value")
    return (*steps, value.step)


def confine(seeds: Sequence[Seed], paths: Sequence[str]) -> list[Seed]:
    """Confine the seeds to these paths, and return those that have something to change there.

    Raises ValueError for a path that is misspelled, and DecodeError for one that no seed has.
    """
    chosen: dict[Seed, set[Steps]] = {seed: set() for seed in seeds}
    for path in paths:
        steps = parse(path)
        found = [(seed, end) for seed in seeds for end in ends(follow(seed.root, steps))]
        refuse_dead_ends(end for _, end in found)
        for seed, end in found:
            if not isinstance(end, DeadEndError):
                values = end.items() if steps and isinstance(steps[-1], slice) else [end]
                chosen[seed].update(_stored_steps(value) for value in values)
    for seed in seeds if paths else ():
        seed.confine(chosen[seed])
    if not (usable := [seed for seed in seeds if seed.open_fields]):
        where = f" at {' or '.join(paths)}" if paths else ""
        raise ValueError(f"the seeds have no field to change{where}")
    return usable
