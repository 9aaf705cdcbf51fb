"""If `breaking_changes` finds nothing after a random edit, each version reads the other's data."""

import enum
import re

import attrs
import hypothesis
import pytest
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies
from reflectfb._schemas.back_ends.fbs import write_fbs
from reflectfb._schemas.contents import contents_from
from reflectfb._schemas.locks.fingerprints import fingerprint_comment
from reflectfb.strategies._schema_texts import schema_texts

pytestmark = pytest.mark.one_engine

TYPES = ("int", "uint", "byte", "long", "float", "string", "[int]", "[ubyte]", "[string]")
ATTRIBUTES = ("required", "deprecated", "key", "shared", "flexbuffer", "force_align: 8")
EDITS_OF_EACH_SCHEMA = 12


def edited(text, chance):
    """The schema with one line added, removed, moved or changed. It need not be valid."""
    lines = text.splitlines()
    at = chance.choice([index for index, line in enumerate(lines) if line.startswith(("  ", "}"))])
    line, named = lines[at], re.findall(r"\b(?:Root|Table|Enum|Struct|Union)\d+", text)
    held, attribute = chance.choice([*TYPES, *named]), chance.choice(ATTRIBUTES)
    renamed = chance.choice(named)
    replacements = [
        [f"  added: {held};", line],
        [f"  added: {held} ({attribute});", line],
        [chance.choice(("  Added,", f"  Added: {held},")), line],
        [],
        [re.sub(r"^  \w+", "  renamed", line)],
        [re.sub(r": [^ ;,]+", f": {held}", line, count=1)],
        [re.sub(r"( = [^(;]+)?(?= \(|;)", chance.choice((" = 1", " = null", "")), line, count=1)],
        [re.sub(r"( \(.*\))?;", chance.choice((f" ({attribute});", ";")), line)],
    ]
    choice = chance.randrange(len(replacements) + 2)
    if choice == len(replacements):
        return re.sub(rf"\b{renamed}\b", "Renamed", text)
    if choice > len(replacements):
        lines[at - 1 : at + 1] = line, lines[at - 1]
    else:
        lines[at : at + 1] = replacements[choice]
    return "\n".join(lines)


def assert_same(written, read, *, reader_is_older):
    """Every value is found under its name, if the reader has that name."""
    if isinstance(written, fb.Union):
        if reader_is_older and isinstance(read.value, fb.UnknownMember):
            assert written.tag not in type(read).__annotations__
            return
        assert written.tag == read.tag
        pairs = [(written.value, read.value)]
    elif attrs.has(type(written)):
        names = [field.name for field in attrs.fields(type(written))]
        known = [name for name in names if not reader_is_older or hasattr(read, name)]
        pairs = [(getattr(written, name), getattr(read, name)) for name in known]
    elif isinstance(written, list | bytes):
        pairs = zip(written, read, strict=True)
    elif isinstance(written, int):
        if isinstance(written, enum.IntEnum) and isinstance(read, enum.IntEnum):
            assert written.name == read.name
        assert written == read
        return
    else:
        assert repr(written) == repr(read)
        return
    for one, other in pairs:
        assert_same(one, other, reader_is_older=reader_is_older)


@hypothesis.settings(max_examples=10)
@hypothesis.given(schema_texts(), st.randoms(use_true_random=True))
def test_a_locks_fingerprint_changes_whenever_its_schema_does(text, chance):
    schemas_by_fingerprint = {}
    for version in (text, *(edited(text, chance) for _ in range(EDITS_OF_EACH_SCHEMA))):
        try:
            root = fb.parse_schema(version)._contents.root
        except fb.SchemaError:
            continue
        schema = write_fbs(contents_from(root), comments=False)
        assert schemas_by_fingerprint.setdefault(fingerprint_comment(root, ""), schema) == schema


@hypothesis.given(schema_texts(), st.randoms(use_true_random=True), st.data())
def test_no_breaking_change_means_that_both_read_the_others_data(text, chance, data):
    old = fb.parse_schema(text)
    old_value = data.draw(strategies.values(old.root))
    for _ in range(EDITS_OF_EACH_SCHEMA):
        new_text = edited(text, chance)
        try:
            new = fb.parse_schema(new_text)
        except fb.SchemaError:
            continue
        if new_text.strip() == text.strip() or fb.breaking_changes(old, new):
            continue
        hypothesis.note(new_text)
        assert_same(old_value, fb.decode(new.root, fb.encode(old_value)), reader_is_older=False)
        new_value = data.draw(strategies.values(new.root))
        assert_same(new_value, fb.decode(old.root, fb.encode(new_value)), reader_is_older=True)
