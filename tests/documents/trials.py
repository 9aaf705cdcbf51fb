"""Random edits by an editor whose schema lacks random fields and members, judged by the full one.

For a longer run, which prints how often saving refuses:

    python -m tests.documents.trials SCHEMAS [SEED]
"""

import collections
import copy
import itertools
import random
import struct
import sys
from typing import Any, NamedTuple

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._declare import root_layout
from reflectfb._runtime import keys

from ..fuzz import samples

_serial = itertools.count()


def older_root(text, chance):
    """The root class of a schema that lacks some of the optional fields, and some members."""
    # The comment keeps this schema apart from any other that was parsed from the same text.
    table = fb.parse_schema(f"{text}// {next(_serial)}")._contents.root
    rate = chance.choice((0, 0.15, 0.3, 0.6))
    for definition in list(layout.reachable(table)):
        cached = vars(definition)
        if isinstance(definition, layout.Table):
            fields = definition.fields
            required = [f for f in fields if f.presence is layout.Presence.REQUIRED]
            cached["fields"] = tuple(f for f in fields if f in required or chance.random() >= rate)
            cached.pop("vtable_slots", None)
        elif isinstance(definition, layout.Union):
            members = definition.members
            cached["members"] = tuple(m for m in members if chance.random() >= rate) or members[:1]
            for name in ("by_tag", "by_attr", "numbers"):
                cached.pop(name, None)
    return table.cls


def exact(declared, value):
    """A decoded value as builtins that compare by their bits. A table is a dict by field id."""
    if value is None:
        return None
    match declared:
        case layout.Nested():
            return exact(declared.table, value)
        case layout.Table():
            return {f.id: exact(f.type, getattr(value, f.attr)) for f in declared.fields}
        case layout.Struct():
            return [exact(f.type, getattr(value, f.attr)) for f in declared.fields]
        case layout.Union():
            member = declared.by_attr[value.tag]
            return member.tag, exact(member.type, value.value)
        case layout.Vector() | layout.Array():
            return [exact(declared.element, item) for item in value]
    return struct.pack("<d", value) if isinstance(value, float) else value


def tables_in(declared, value):
    """Each table within a value, with its layout."""
    match declared:
        case _ if value is None or isinstance(value, fb.UnknownMember):
            pass
        case layout.Nested():
            yield from tables_in(declared.table, value)
        case layout.Table():
            yield declared, value
            for field in declared.fields:
                yield from tables_in(field.type, getattr(value, field.attr))
        case layout.Union() if value.tag in declared.by_attr:
            yield from tables_in(declared.by_attr[value.tag].type, value.value)
        case layout.Vector() if not declared.element.inline:
            for item in value:
                yield from tables_in(declared.element, item)


class Oracle:
    """Says what the full schema must read, given the editor's objects after the edits."""

    def __init__(self, full, older):
        self._full = {d.full_name: d for d in layout.reachable(root_layout(full))}
        self._root, self._older = full, root_layout(older)
        self._hidden = {}

    def opened(self, data, size_prefixed):
        document = fb.Document(self._older.cls, data, size_prefixed=size_prefixed)
        whole = self.read(data, size_prefixed)
        self._learn(self._older, document.root, whole)
        return document

    def was_read(self, table):
        return id(table) in self._hidden

    def read(self, data, size_prefixed):
        decoded = fb.decode(self._root, data, size_prefixed=size_prefixed)
        return exact(root_layout(self._root), decoded)

    def _learn(self, declared, value, whole):
        match declared:
            case _ if value is None:
                pass
            case layout.Nested():
                self._learn(declared.table, value, whole)
            case layout.Table():
                self._hidden[id(value)] = (value, whole)
                for field in declared.fields:
                    self._learn(field.type, getattr(value, field.attr), whole[field.id])
            case layout.Union() if isinstance(value.value, fb.UnknownMember):
                self._hidden[id(value)] = (value, whole)
            case layout.Union():
                self._learn(declared.by_attr[value.tag].type, value.value, whole[1])
            case layout.Vector() if not declared.element.inline:
                for item, part in zip(value, whole, strict=True):
                    self._learn(declared.element, item, part)

    def expected(self, value, declared=None):
        match declared := declared or self._older:
            case _ if value is None:
                return None
            case layout.Nested():
                return self.expected(value, declared.table)
            case layout.Table():
                known = {
                    f.id: self.expected(getattr(value, f.attr), f.type) for f in declared.fields
                }
                if id(value) in self._hidden:
                    return self._hidden[id(value)][1] | known
                fields = self._full[declared.full_name].fields
                return {field.id: _absent(field) for field in fields} | known
            case layout.Union() if isinstance(value.value, fb.UnknownMember):
                return self._hidden[id(value)][1]
            case layout.Union():
                member = declared.by_attr[value.tag]
                return member.tag, self.expected(value.value, member.type)
            case layout.Vector():
                is_keyed = keys.key_field(declared.element)
                order = keys.sorted_order(declared.element, value, "strict") if is_keyed else None
                return [
                    self.expected(value[i], declared.element) for i in order or range(len(value))
                ]
        return exact(declared, value)


def _absent(field):
    if field.presence is not layout.Presence.DEFAULT:
        return None
    if scalar := layout.scalar_of(field.type):
        return exact(scalar, scalar.stored(scalar.python_type(field.default)))
    return [] if isinstance(field.type, layout.Vector) else field.default


def edit(root, fresh, other, chance, was_read):
    """Make one edit under `root`, with values from it, from `fresh` or from another document."""
    top = root_layout(type(root))
    table, target = chance.choice(list(tables_in(top, root)))
    if not table.fields:
        return
    field = chance.choice(table.fields)
    held = getattr(target, field.attr)
    # A new table that is given another's objects would count as a copy of it.
    donor = chance.choice((fresh, fresh, root, other)) if was_read(target) else fresh
    # Tables also move between fields, and into and out of nested buffers.
    wanted = getattr(field.element, "table", field.element)
    if donor is not fresh and isinstance(wanted, layout.Table):
        tables = [value for found, value in tables_in(top, donor) if found is wanted]
        given = chance.sample(tables, min(2, len(tables)))
        given = given if isinstance(field.type, layout.Vector) else next(iter(given), None)
    else:
        peers = [value for found, value in tables_in(top, donor) if found is table]
        given = getattr(chance.choice(peers), field.attr) if peers else None
    if donor is fresh:
        given = copy.deepcopy(given)
    elif any(value is target for _, value in tables_in(field.type, given)):
        return
    elif isinstance(given, list):
        given = list(given)
    action = chance.choice(("assign", "assign", "remove", "insert", "insert", "reorder"))
    if isinstance(held, list) and action == "insert" and given:
        held.insert(chance.randint(0, len(held)), chance.choice(given))
    elif isinstance(held, list) and held and action == "remove":
        del held[chance.randrange(len(held))]
    elif isinstance(held, list) and action == "reorder":
        chance.shuffle(held)
    elif isinstance(held, str) and action in ("insert", "reorder"):
        setattr(
            target,
            field.attr,
            held + "longer" * chance.randint(1, 9) if action == "insert" else held[::-1],
        )
    elif action == "remove" and field.presence is layout.Presence.OPTIONAL:
        setattr(target, field.attr, None)
    elif given is not None:
        setattr(target, field.attr, given)


class Outcome(NamedTuple):
    size: int
    saved: Any
    """None if saving refused."""


def trial(oracle, data, other_data, fresh, chance, *, size_prefixed=False):
    """Edit and save a buffer three times over, and check each result. Gives the outcomes."""
    outcomes = []
    for _ in range(3):
        document = oracle.opened(data, size_prefixed)
        assert bytes(document) == data
        other = oracle.opened(other_data, size_prefixed)
        for _ in range(chance.choice((1, 1, 2, 6))):
            edit(document.root, chance.choice(fresh), other.root, chance, oracle.was_read)
        if _lacks_a_required_union(document.root):
            break
        try:
            saved = bytes(document)
        except fb.EncodeError as error:
            if "not in the schema" not in error.reason and "unknown format" not in error.reason:
                raise
            return [*outcomes, Outcome(len(data), None)]
        assert oracle.read(saved, size_prefixed) == oracle.expected(document.root)
        outcomes.append(Outcome(len(data), saved))
        data = saved
    return outcomes


def trials(text, seed, *, values=4, editors=3):
    """Trials on buffers of one schema, in `encode`'s layout and in any other that is legal."""
    chance, full = random.Random(seed), fb.parse_schema(text).root
    drawn = samples.rich_values(full, values, seed)
    drawn = [fb.decode(full, fb.encode(value)) for value in drawn]
    for _ in range(editors):
        older = older_root(text, chance)
        fresh = [_known_part(older, fb.encode(value)) for value in drawn]
        for value in drawn:
            # An editor that lacks every 64-bit field would expect a narrower prefix.
            is_as_wide = root_layout(older).prefix_size == root_layout(full).prefix_size
            prefixed = chance.random() < 0.2 and is_as_wide
            data, other = (
                _stored(each, prefixed, chance) for each in (value, chance.choice(drawn))
            )
            oracle = Oracle(full, older)
            for outcome in trial(oracle, data, other, fresh, chance, size_prefixed=prefixed):
                yield prefixed, outcome


def _known_part(older, data):
    """A value to take new objects from. An unknown member cannot be made anew, so none is left."""
    root = fb.decode(older, data)
    for table, value in list(tables_in(root_layout(older), root)):
        for field in (field for field in table.fields if field.union):
            held = getattr(value, field.attr)
            if isinstance(held, list):
                held[:] = [item for item in held if not _is_unknown(item)]
            elif _is_unknown(held):
                setattr(value, field.attr, None)
    return root


def _lacks_a_required_union(root):
    """`_known_part` can leave a table like that, which no user could save."""
    return any(
        field.presence is layout.Presence.REQUIRED and getattr(value, field.attr) is None
        for table, value in tables_in(root_layout(type(root)), root)
        for field in table.fields
    )


def _is_unknown(union):
    return union is not None and isinstance(union.value, fb.UnknownMember)


def _stored(value, size_prefixed, chance):
    if chance.random() < 0.6:
        return samples.written(value, chance, size_prefixed=size_prefixed).data
    return fb.encode(value, share=chance.random() < 0.5, size_prefixed=size_prefixed)


def main(count, seed=0):
    tally = collections.Counter()
    for index, text in enumerate(samples.random_texts(count, seed)):
        try:
            for _, (size, saved) in trials(text, seed + index, editors=8):
                tally["under 16 KiB" if size < 2**14 else "larger", saved is None] += 1
        except Exception as error:
            error.add_note(f"with seed {seed + index} and this schema:\n{text}")
            raise
    for kind in sorted({kind for kind, _ in tally}):
        print(f"{kind}: {tally[kind, True]} of {tally[kind, True] + tally[kind, False]} refused")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
