"""Random edits by an editor whose schema lacks random fields and members, judged by the full one.

For a longer run, which prints how often saving refuses:

    python -m tests.documents.trials SCHEMAS [SEED]
"""

import collections
import copy
import itertools
import pickle
import random
import re
import struct
import sys
from typing import Any, NamedTuple

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._declare import root_layout
from reflectfb._runtime import keys

from ..fuzz import samples
from .builders import by_any

_serial = itertools.count()
_MARK = re.compile(rb"<mark \d+>")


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


def _members_in(declared, value):
    """Each union within a value that holds an unknown member."""
    for table, instance in tables_in(declared, value):
        for field in (field for field in table.fields if field.union):
            held = getattr(instance, field.attr)
            yield from filter(_is_unknown, held if isinstance(held, list) else [held])


class Oracle:
    """Says what the full schema must read, given the editor's objects after the edits."""

    def __init__(self, full, older):
        self._full = {d.full_name: d for d in layout.reachable(root_layout(full))}
        self._root, self._older = full, root_layout(older)
        self._hidden = {}
        self.cls = self._older.cls

    def learn(self, root, data, size_prefixed):
        self._learn(self._older, root, self.read(data, size_prefixed))

    def was_read(self, table):
        return id(table) in self._hidden

    def copied(self, declared, original, copy):
        """Unknown content goes with a copy."""
        for (_, first), (_, second) in zip(
            tables_in(declared, original), tables_in(declared, copy), strict=True
        ):
            if self.was_read(first):
                self._hidden[id(second)] = (second, self._hidden[id(first)][1])
        for first, second in zip(
            _members_in(declared, original), _members_in(declared, copy), strict=True
        ):
            self._hidden[id(second)] = (second, self._hidden[id(first)][1])
        return copy

    def dropped(self, declared, value):
        for _, table in tables_in(declared, value):
            self._hidden.pop(id(table), None)
        return fb.drop_unknown(value)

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


def _copy_of(oracle, table, value, chance):
    make = chance.choice((copy.copy, copy.deepcopy, fb.evolve))
    return oracle.copied(table, value, make(value))


def _holds(table, value, held):
    """A shallow copy shares its lists, so putting it into one of them would make a cycle."""
    return isinstance(held, list) and any(
        getattr(value, each.attr) is held for each in table.fields
    )


def edit(root, donors, chance, oracle):
    """Make one edit under `root`, with values from it or from donors. The first donor is new."""
    top, fresh = root_layout(type(root)), donors[0]
    table, target = chance.choice(list(tables_in(top, root)))
    if not table.fields:
        return
    field = chance.choice(table.fields)
    held = getattr(target, field.attr)
    donor = chance.choice((fresh, root, *donors))
    # Tables also move between fields, and into and out of nested buffers.
    wanted = getattr(field.element, "table", field.element)
    if donor is not fresh and isinstance(wanted, layout.Table):
        tables = [value for found, value in tables_in(top, donor) if found is wanted]
        given = chance.sample(tables, min(2, len(tables)))
        given = [
            _copy_of(oracle, wanted, each, chance) if chance.random() < 0.4 else each
            for each in given
        ]
        given = given if isinstance(field.type, layout.Vector) else next(iter(given), None)
    else:
        peers = [value for found, value in tables_in(top, donor) if found is table]
        given = getattr(chance.choice(peers), field.attr) if peers else None
    if donor is fresh:
        given = copy.deepcopy(given)
    elif any(
        value is target or _holds(found, value, held)
        for found, value in tables_in(field.type, given)
    ):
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
        setattr(target, field.attr, _mark() + "longer" * chance.randint(0, 9))
    elif action == "remove" and field.presence is layout.Presence.OPTIONAL:
        setattr(target, field.attr, None)
    elif given is not None:
        setattr(target, field.attr, given)


def change_a_scalar(root, chance):
    """Flip a number that is not its default, and so is stored."""
    found = [
        (value, field.attr)
        for table, value in tables_in(root_layout(type(root)), root)
        for field in table.fields
        if type(held := getattr(value, field.attr)) is int
        and held != field.default
        and not field.key
    ]
    for value, name in chance.sample(found, min(len(found), 1)):
        setattr(value, name, getattr(value, name) ^ 1)


class Outcome(NamedTuple):
    builder: str
    edits: int
    """0 for a changed scalar."""
    size_prefixed: bool
    saved: Any
    refusal: Any = None


class Editor:
    """Edits a root through a `Document`, or through plain `decode` and `encode`."""

    def __init__(self, oracle, data, size_prefixed, chance, *, has_tail):
        self._oracle, self._size_prefixed, self.document = oracle, size_prefixed, None
        self.moves_tails = has_tail and chance.random() < 0.7
        if self.moves_tails or chance.random() < 0.5:
            on_move = (lambda *_: None) if self.moves_tails else None
            self.document = fb.Document(
                oracle.cls, data, size_prefixed=size_prefixed, on_move=on_move
            )
            assert bytes(self.document) == data
            self.root = self.document.root
        else:
            self.root = fb.decode(oracle.cls, data, size_prefixed=size_prefixed)
        oracle.learn(self.root, data, size_prefixed)
        if chance.random() < 0.2:
            self.root = _copy_of(oracle, root_layout(oracle.cls), self.root, chance)

    def saved(self):
        if not self.document:
            return fb.encode(self.root, size_prefixed=self._size_prefixed)
        self.document.root = self.root
        try:
            return bytes(self.document)
        except fb.EncodeError as error:
            if "fb.evolve" not in error.reason:
                raise
        # This refusal is the document's promise, and no doubt. Its advice must work.
        for table, value in list(tables_in(root_layout(type(self.root)), self.root)):
            if not self._oracle.was_read(value):
                self._oracle.dropped(table, value)
        return None if _lacks_a_required_union(self.root) else bytes(self.document)


def trial(oracle, stored, other_data, fresh, chance, *, size_prefixed):
    """Edit and save a buffer three times over, and check each result. Yields the outcomes."""
    builder, data = stored
    has_tail = not size_prefixed and chance.random() < 0.2
    tail = bytes(chance.randint(1, 255) for _ in range(chance.choice((3, 8, 40, 300)) * has_tail))
    data += tail
    for _ in range(3):
        editor = Editor(oracle, data, size_prefixed, chance, has_tail=has_tail)
        donors = [chance.choice(fresh)]
        if editor.document:
            donors.append(fb.Document(oracle.cls, other_data, size_prefixed=size_prefixed).root)
            oracle.learn(donors[-1], other_data, size_prefixed)
        if not (edits := chance.choice((0, 1, 1, 1, 2, 6))):
            change_a_scalar(editor.root, chance)
        for _ in range(edits):
            edit(editor.root, donors, chance, oracle)
        if _lacks_a_required_union(editor.root):
            return
        try:
            saved = editor.saved()
        except fb.EncodeError as error:
            if error.code != "would_lose_data":
                raise
            # Only `on_move` can say that a tail may move, so that refusal is no doubt either.
            if not (has_tail and "on_move" in error.reason):
                yield Outcome(builder, edits, size_prefixed, None, error)
            return
        if saved is None:
            return
        expected = oracle.expected(editor.root)
        assert oracle.read(saved, size_prefixed) == expected
        assert tail in saved
        assert set(_MARK.findall(saved)) <= set(_MARK.findall(pickle.dumps(expected)))
        yield Outcome(builder, edits, size_prefixed, data := saved)


def trials(text, seed, *, values=4, editors=3):
    """Trials on buffers of one schema."""
    chance, full = random.Random(seed), fb.parse_schema(text).root
    drawn = samples.rich_values(full, values, seed)
    for _ in range(editors):
        older = older_root(text, chance)
        fresh = [_known_part(older, fb.encode(_marked(value, chance))) for value in drawn]
        fresh = [each for each in fresh if each]
        for value in drawn if fresh else ():
            # An editor that lacks every 64-bit field would write a narrower prefix.
            is_as_wide = root_layout(older).prefix_size == root_layout(full).prefix_size
            prefixed = chance.random() < 0.2 and is_as_wide
            stored, (_, other) = (
                by_any(text, _marked(each, chance), chance, size_prefixed=prefixed)
                for each in (value, chance.choice(drawn))
            )
            yield from trial(
                Oracle(full, older), stored, other, fresh, chance, size_prefixed=prefixed
            )


def _mark():
    return f"<mark {next(_serial) % 10**6:06}>"


def _marked(value, chance):
    """A copy in which most strings can be told apart, and a few tables are in several places."""
    cls = type(value)
    value = fb.drop_unknown(fb.decode(cls, fb.encode(value)))
    for table, instance in list(tables_in(root_layout(cls), value)):
        for field in table.fields:
            held = getattr(instance, field.attr)
            if isinstance(held, str) and field.type is layout.STRING and chance.random() < 0.8:
                setattr(instance, field.attr, _mark())
            elif held and isinstance(held, list) and field.element is layout.STRING:
                held[:] = [_mark() for _ in held]
            elif held and isinstance(held, list) and chance.random() < 0.1:
                held.append(held[0])
    # Sorting the keyed vectors here lets every builder write them as they are.
    for table, instance in reversed(list(tables_in(root_layout(cls), value))):
        for field in (each for each in table.fields if isinstance(each.type, layout.Vector)):
            held = getattr(instance, field.attr)
            if held and keys.key_field(field.element):
                held[:] = [held[at] for at in keys.sorted_order(field.element, held, "strict")]
    return value


def _known_part(older, data):
    """A value to take constructed objects from."""
    root = fb.drop_unknown(fb.decode(older, data))
    return None if _lacks_a_required_union(root) else fb.decode(older, fb.encode(root))


def _lacks_a_required_union(root):
    """`drop_unknown` can leave a table like that, which no user could save."""
    return any(
        field.presence is layout.Presence.REQUIRED and getattr(value, field.attr) is None
        for table, value in tables_in(root_layout(type(root)), root)
        for field in table.fields
    )


def _is_unknown(union):
    return union is not None and isinstance(union.value, fb.UnknownMember)


def main(count, seed=0):
    edits = 0
    saves, refusals, reasons = (collections.Counter() for _ in range(3))
    for index, text in enumerate(samples.random_texts(count, seed)):
        try:
            for outcome in trials(text, seed + index, editors=8):
                edits += outcome.edits or 1
                for kind in ("all", outcome.builder, *["one scalar"] * (not outcome.edits)):
                    saves[kind] += 1
                    refusals[kind] += bool(outcome.refusal)
                reasons.update(
                    [outcome.refusal.reason.partition(";")[0][-60:]] if outcome.refusal else []
                )
        except Exception as error:
            error.add_note(f"with seed {seed + index} and this schema:\n{text}")
            raise
    print(f"{edits} edits")
    for kind, total in sorted(saves.items()):
        print(f"{kind}: {refusals[kind]} of {total} saves refused")
    for reason, times in reasons.most_common():
        print(f"{times:5} ...{reason}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
