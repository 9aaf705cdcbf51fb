"""A path that any message prints is one that `dump --path` and `edit --set` take."""

import importlib
import json
import re
from pathlib import Path
from typing import Any
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import _paths

from ..strategies.drawing import examples
from ..support import flatc, sample
from ..support.outside import library
from .samples import ZOO

pytestmark = pytest.mark.one_engine

MARK = "mark-0123"
KEYS = st.sampled_from(["a fig", "", "é", "0", "a.b", 'q"=]', "\n", "items", "key", "value", "x"])
LENIENT = {"errors": "surrogateescape"}


@fb.table
class Note:
    note: str | None = None
    from_: str | None = fb.field(default=None, schema_name="from")


class Choice(fb.Union[Note | str]):
    note: Note
    other_: Note = fb.member(schema_name="Other")
    text: str


@fb.table
class Places:
    one: Choice | None = None
    many: list[Choice] | None = None
    inner: Note | None = fb.field(default=None, nested=True)
    rows: list[list[str]] | None = None
    by_text: dict[str, Note] | None = None
    by_number: dict[fb.int8, Note] | None = None
    by_id: dict[UUID, list[str]] | None = None
    chosen: dict[str, Choice] | None = None
    dicts: list[dict[str, str]] | None = None
    extra: Any = fb.field(default=None, flexbuffer=True)


SCHEMA = ("-s", f"{__name__}:Places")


def places():
    """Values whose every string, but for keys, is the mark."""
    text = st.just(MARK)
    note = st.builds(Note, note=text, from_=text)
    choice = st.builds(Choice, note, st.sampled_from(["note", "other_"])) | st.builds(Choice, text)

    def some(items):
        return st.lists(items, min_size=1, max_size=2)

    def keyed(keys, items):
        return st.dictionaries(keys, items, min_size=1, max_size=2)

    fields = {
        "one": choice,
        "many": some(choice),
        "inner": note,
        "rows": some(some(text)),
        "by_text": keyed(KEYS, note),
        "by_number": keyed(st.integers(-2, 2), note),
        "by_id": keyed(st.uuids(), some(text)),
        "chosen": keyed(KEYS, choice),
        "dicts": some(keyed(KEYS, text)),
    }
    return [items.map(lambda held, n=name: Places(**{n: held})) for name, items in fields.items()]


def printed_paths(cli, sound, broken):
    """What each message calls the one string that is not UTF-8."""
    arrow = library("pyarrow") and importlib.import_module("reflectfb.arrow")
    value = fb.decode(Places, broken, **LENIENT)
    calls = {
        "decode": lambda: fb.decode(Places, broken),
        "verify": lambda: fb.verify(Places, broken),
        "encode": lambda: fb.encode(value),
        "to_json": lambda: fb.to_json(value),
        "from_json": lambda: fb.from_json(Places, fb.to_json(value, **LENIENT)),
        "from_dict": lambda: fb.from_dict(Places, fb.to_dict(value, **LENIENT)),
        "Arrow": lambda: arrow.to_table(Places, [broken]),
    }
    for source, call in calls.items():
        with pytest.raises(fb.Error) as caught:
            call()
        yield source, caught.value.path
    (line,) = cli("diff", *SCHEMA, "--allow-non-utf8", "-", "broken.bin", stdin=sound).lines
    yield "diff", re.match(f'(?:{_paths.QUOTED}|[^:"])*', line)[0]


@pytest.mark.parametrize("drawn", places(), ids=lambda _: "")
def test_each_message_names_a_place_that_dump_and_edit_find(cli, drawn):
    for value in examples(drawn, 4):
        sound = fb.encode(value)
        for at in (sound.index(MARK.encode()), sound.rindex(MARK.encode())):
            broken = sound[:at] + b"\xff" + sound[at + 1 :]
            Path("broken.bin").write_bytes(broken)
            source = (*SCHEMA, "broken.bin", "--allow-non-utf8")
            for path, origin in {p: o for o, p in printed_paths(cli, sound, broken)}.items():
                shown = json.dumps(cli("dump", *source, "--path", path).json)
                assert shown.count("\\udcff") == 1, (origin, path)
                assert origin == "diff" or shown == json.dumps("\udcff" + MARK[1:]), (origin, path)
                mended = shown.replace("\\udcff", MARK[0])
                done = cli("edit", *source, "--set", f"{path}={mended}", "-o", "-")
                assert done.status == 0, (origin, path, done.err)
                assert fb.decode(Places, done.binary) == value, (origin, path)


@pytest.mark.parametrize("drawn", places(), ids=lambda _: "")
def test_the_paths_of_inspect_are_taken(cli, drawn):
    data = fb.encode(examples(drawn, 3)[-1])
    lines = cli("inspect", *SCHEMA, "-", stdin=data).lines
    listed = lines[[line.endswith("and vectors") for line in lines].index(True) + 1 :]
    assert listed
    for line in listed:
        assert cli("dump", *SCHEMA, "-", "--path", line.split()[-1], stdin=data).json is not None


@given(st.lists(st.text() | KEYS | st.integers(0, 2**64)))
def test_any_steps_are_read_back(steps):
    assert _paths.parse(_paths.spell(steps)) == _paths.parse(_paths.spell_briefly(steps)) == steps


def test_a_path_goes_on_into_a_flexbuffer(cli):
    with pytest.raises(fb.EncodeError) as caught:
        fb.encode(Places(extra={"a b": [1, object()]}))
    path, data = caught.value.path, fb.encode(Places(extra={"a b": [1, "two"], "c": 3}))
    assert cli("dump", *SCHEMA, "-", "--path", path, stdin=data).json == "two"
    edits = ("--set", f"{path}=2.5", "--delete", "extra.c", "--set", "extra.d=[null]")
    done = cli("edit", *SCHEMA, "-", *edits, "-o", "-", stdin=data)
    assert fb.decode(Places, done.binary).extra == {"a b": [1, 2.5], "d": [None]}


@pytest.mark.parametrize(
    ("edits", "changes"),
    [
        (['toy_type="tag"'], {"toy_type": "tag"}),
        (['toy_type="note"', 'toy="yo"'], {"toy_type": "note", "toy": "yo"}),
        (['toy={"name": "bat"}'], {"toy": {"name": "bat"}}),
        (['toy_type="NONE"'], {"toy_type": None, "toy": None}),
        (['toys_type[2]="spare"'], {"toys_type": ["point", "note", "spare"]}),
        (
            ['toys_type=["note", "note", "tag"]', 'toys=["a", "b", {"name": "c"}]'],
            {"toys_type": ["note", "note", "tag"], "toys": ["a", "b", {"name": "c"}]},
        ),
    ],
)
def test_edit_takes_a_union_as_dump_prints_it(cli, otter, edits, changes):
    done = cli("edit", *ZOO, otter, *(f"--set={edit}" for edit in edits), "-o", "-")
    assert done.status == 0, done.err
    expected = {k: v for k, v in (sample.OTTER | changes).items() if v is not None}
    assert flatc.to_data(sample.SCHEMA, done.binary) == expected


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ('toy_type="note"', "$.toy: its tag is now note, so set its value too"),
        ('toy_type="nite"', "$.toy_type: Toy has no member 'nite'; the nearest is 'note'"),
        ('toys_type=["note"]', "expected a tag for each value"),
    ],
)
def test_a_tag_that_does_not_fit_is_refused(cli, otter, edit, message):
    assert message in cli("edit", *ZOO, otter, "--set", edit, "-o", "-").error


@fb.table
class Reading:
    value: fb.int32 = 0


@fb.table
class Readings:
    by_number: dict[fb.int8, Reading]


def test_a_number_that_could_be_a_key_or_an_entry_is_refused(cli):
    data = fb.encode(Readings(by_number={-1: Reading(value=5), 0: Reading(value=6)}))
    dump = ("dump", "-s", f"{__name__}:Readings", "-", "--path")
    assert 'write ["0"].value' in cli(*dump, "by_number[0].value", stdin=data).error
    assert cli(*dump, 'by_number["0"].value', stdin=data).json == 6
    assert cli(*dump, "by_number[0].value.value", stdin=data).json == 5
