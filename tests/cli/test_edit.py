"""`reflectfb edit`, judged by what flatc reads in its output."""

import copy
import operator
import shlex
from pathlib import Path

import pytest

import reflectfb as fb

from ..declare import orders
from ..support import flatc, handmade, outside, sample

OLDER = "table Animal { name: string (required); legs: ubyte = 4; } root_type Animal;"
_SECRET = "table T {{ secret: string; {} }} root_type T;"


@fb.table
class Grid:
    rows: list[list[int]]


def read(path):
    return flatc.to_data(sample.SCHEMA, Path(path).read_bytes())


def edit(cli, arguments, schema="zoo.fbs"):
    return cli("edit", "-s", schema, "otter.bin", *shlex.split(arguments))


@pytest.mark.one_engine
@pytest.mark.parametrize(
    ("arguments", "change"),
    [
        ("--set legs=9", lambda a: a.update(legs=9)),
        ("""--set '$.name="a=b, and longer"'""", lambda a: a.update(name="a=b, and longer")),
        ("--set mood=CALM", lambda a: a.update(mood="CALM")),
        ("--set home.corners[-1].y=7", lambda a: a["home"]["corners"][1].update(y=7)),
        ("--set photo[0]=200", lambda a: a["photo"].__setitem__(0, 200)),
        ("--set egg.weight=77", lambda a: a["egg"].update(weight=77)),
        ("--set tags[*].weight=1", lambda a: [tag.update(weight=1) for tag in a["tags"]]),
        (
            """--set 'aliases[1:1]=["x", "y"]'""",
            lambda a: a["aliases"].__setitem__(slice(1, 1), "xy"),
        ),
        (
            """--set 'toy={type: "note", value: "ball"}'""",
            lambda a: a.update(toy_type="note", toy="ball"),
        ),
        ("--delete home", lambda a: a.pop("home")),
        ("--set home=null", lambda a: a.pop("home")),
        ("--delete legs", lambda a: a.update(legs=4)),
        ("--delete aliases[0]", lambda a: a["aliases"].pop(0)),
        ("--delete meals[1:]", lambda a: a.update(meals=a["meals"][:1])),
        ("--delete meals --set meals=[2] --set meals[0]=3", lambda a: a.update(meals=[3])),
    ],
)
def test_only_what_is_named_changes(cli, otter, arguments, change):
    expected = read(otter)
    before = copy.deepcopy(expected)
    change(expected)
    assert edit(cli, f"{arguments} -o out.bin") == (0, b"", "")
    assert read("out.bin") == expected != before


def test_a_path_passes_over_the_elements_that_lack_it(cli, otter):
    expected = read(otter)
    tagged = [toy for toy in expected["toys"] if isinstance(toy, dict) and "name" in toy]
    assert 0 < len(tagged) < len(expected["toys"])
    for toy in tagged:
        toy["weight"] = 11
    assert edit(cli, "--set toys[*].weight=11 -o out.bin").status == 0
    assert read("out.bin") == expected


@pytest.mark.parametrize("target", ["--in-place", "-o otter.bin"])
def test_an_older_schema_edits_in_place_and_loses_nothing(cli, otter, write, target):
    expected = read(otter) | {"name": "a much longer name"}
    arguments = f"""--set 'name="a much longer name"' {target}"""
    assert edit(cli, arguments, write("older.fbs", OLDER)).status == 0
    assert read(otter) == expected


def test_standard_input_and_output(cli, otter):
    given = Path(otter).read_bytes()
    done = cli("edit", "-s", "zoo.fbs", "-", "--set", "legs=1", "-o", "-", stdin=given)
    assert flatc.to_data(sample.SCHEMA, done.binary) == read(otter) | {"legs": 1}


def test_an_unknown_tail_moves_only_when_asked(cli, otter, write):
    original = Path(otter).read_bytes() + b"a signature"
    write(otter, original)
    arguments = f"""--set 'name="{"long" * 40}"' --in-place"""
    message = edit(cli, arguments).error
    assert "a tail of 11 bytes" in message
    assert "add --move-tail" in message
    assert Path(otter).read_bytes() == original
    assert edit(cli, f"{arguments} --move-tail").status == 0
    assert Path(otter).read_bytes().endswith(b"a signature")
    assert read(otter)["name"] == "long" * 40


@pytest.mark.parametrize("flags", [[], ["--move-tail"]])
def test_outside_weights_are_corrected_with_or_without_the_flag(cli, flags):
    schema = outside.corpus("tflite/schema.fbs")
    model = outside.corpus("tflite/models/simple_group_norm_op.tflite")
    longer = f'description="{"long" * 100}"'
    assert cli("edit", "-s", schema, model, "--set", longer, "-o", "out.bin", *flags).status == 0

    def weights(data):
        buffers = flatc.to_data(schema, data)["buffers"]
        return [data[b["offset"] :][: b["size"]] for b in buffers if "offset" in b]

    assert weights(Path("out.bin").read_bytes()) == weights(model.read_bytes()) != []


def test_dicts_and_other_python_types(cli, write):
    write("order.bin", fb.encode(order := orders.order()))
    edits = ['--set=counts["a=b"]=5', "--delete=counts.pear", "--set=lines[7].count=4"]
    edits += ["--set=grid[2][0]=9", '--set=due="2030-01-02"', '--set=extra={"new": true}']
    schema = "tests.declare.orders:Order"
    done = cli("edit", "-s", schema, "order.bin", *edits, "--in-place")
    assert done.status == 0, done.err
    order.counts["a=b"] = 5
    del order.counts["pear"]
    order.lines[7].count, order.grid[2][0] = 4, 9
    order.due, order.extra = orders.date(2030, 1, 2), {"new": True}
    assert fb.decode(orders.Order, Path("order.bin").read_bytes()) == order


@pytest.mark.one_engine
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set lgs=1", "has no field 'lgs'; the nearest is 'legs'"),
        ("--set legs=300", "--set legs: $.legs: 300 is out of range"),
        ("--set legs.x=1", "which has no fields"),
        ("--set tags[9].weight=1", "$.tags: there is no index 9 among"),
        ("--set tags[*].wait=1", "$.tags[0]: Tag has no field 'wait'"),
        ("--set mother.mother.legs=1", "the buffer does not store this"),
        ("--set 'name=two words'", """as in --set 'name="text"'"""),
        ("--set meals=[1,", "--set meals: $.meals"),
        ("--delete name", "required"),
        ("--delete home.depth", "required"),
        ("--delete home.corners[0]", "$.home.corners: expected 2 elements, got 1"),
        ("--set legs", "expected PATH=JSON"),
        ("--delete ''", "the path is empty"),
        ("", "there is nothing to do"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(cli, otter, arguments, message):
    before = Path(otter).read_bytes()
    assert message in edit(cli, f"{arguments} --in-place").error
    assert Path(otter).read_bytes() == before


def test_the_output_must_be_named_and_may_not_be_the_schema(cli, otter):
    assert "one of the arguments -o/--output --in-place" in edit(cli, "--set legs=1").error
    assert "is an input" in edit(cli, "--set legs=1 -o zoo.fbs").error
    assert Path("zoo.fbs").read_text() == sample.SCHEMA


def test_a_deletion_that_may_leave_its_text_is_refused_and_the_advice_works(cli, write):
    data = flatc.to_binary(newer := _SECRET.format("count: uint;"), {"count": 4, "secret": "TEXT"})
    assert handmade.follow(data, handmade.field_position(data, 1)) == data.index(b"TEXT") - 4
    arguments = ("-s", write("old.fbs", _SECRET.format("")), write("a.bin", data), "--in-place")
    done = cli("edit", *arguments, "--delete", "secret")
    assert ("--keep-removed" in done.error, Path("a.bin").read_bytes()) == (True, data)
    assert cli("edit", *arguments, "--delete", "secret", "--keep-removed").status == 0
    assert flatc.to_data(newer, Path("a.bin").read_bytes()) == {"count": 4}


def test_an_edit_under_a_draft_changes_one_offset_and_appends(cli, otter):
    assert cli("infer", "otter.bin", "-o", "draft.fbs").status == 0
    assert flatc.to_data(Path("draft.fbs").read_text(), before := Path("otter.bin").read_bytes())
    arguments = """--set 'field_0="a longer name than before"' -o out.bin"""
    assert "--keep-removed" in edit(cli, arguments, "draft.fbs").error
    assert edit(cli, f"{arguments} --keep-removed", "draft.fbs").status == 0
    assert read("out.bin") == read("otter.bin") | {"name": "a longer name than before"}
    assert sum(map(operator.ne, before, Path("out.bin").read_bytes())) <= 4


@pytest.mark.one_engine
def test_setting_a_whole_table_replaces_its_unknown_fields_too(cli, write):
    text = "table M {{ name: string; {} }} table T {{ members: [M]; }} root_type T;"
    members = [{"name": name, "token": f"TOKEN {name}"} for name in "ab"]
    data = flatc.to_binary(newer := text.format("token: string;"), {"members": members})
    arguments = ("-s", write("old.fbs", text.format("")), write("a.bin", data), "--in-place")
    assert cli("edit", *arguments, "--set", 'members[0]={"name": "c"}').status == 0
    saved = Path("a.bin").read_bytes()
    assert flatc.to_data(newer, saved) == {"members": [{"name": "c"}, members[1]]}
    assert b"TOKEN a" not in saved


@pytest.mark.one_engine
def test_an_inner_list_that_a_path_changes_keeps_its_unknown_fields(cli, write):
    newer = "table Row { items: [long]; label: string; } table T { rows: [Row]; } root_type T;"
    rows = [{"items": [index], "label": f"row {index}"} for index in range(2)]
    arguments = ("-s", f"{__name__}:Grid", write("a.bin", flatc.to_binary(newer, {"rows": rows})))
    assert cli("edit", *arguments, "--in-place", "--set", "rows[1][1:]=[7]").status == 0
    rows[1]["items"].append(7)
    assert flatc.to_data(newer, Path("a.bin").read_bytes()) == {"rows": rows}
