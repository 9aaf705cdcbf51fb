"""The commands on files that keep bytes outside the FlatBuffer, or lie in a container."""

import re
from pathlib import Path

import pytest

import reflectfb as fb
from reflectfb._inspect.path_editor import PathEditor

from ..documents.test_positions import (
    PTE,
    TFLITE,
    TWO,
    Model,
    Program,
    dispatch_options,
    program,
    tflite,
    weights_in,
)
from ..support import flatc
from ..support.outside import corpus

pytestmark = pytest.mark.one_engine

WITHOUT_TABLES = """
table Model { a: int; b: int; c: int (deprecated); description: string; }
root_type Model;
"""


@pytest.fixture
def model(write):
    write("model.fbs", TFLITE), write("bare.fbs", WITHOUT_TABLES)
    return write("model.tflite", tflite(TWO))


def edited(source, edit, cls=Model):
    document = fb.Document(cls, source)
    edit(document)
    return bytes(document)


def test_inspect_charges_outside_bytes_to_their_table(cli, write, model):
    write(model, tflite({1024: b"w" * 9000}, [(1024, 9000)] * 2) + b"an appendix")
    out = cli("inspect", "-s", "model.fbs", model).out
    assert re.search(r"buffers: .*\n +9,000 .*  \(outside bytes\)  \(2 times, 1 shared\)", out)
    assert re.search(r"\n +11 .*\(trailing bytes\)", out)
    assert re.search(r"largest .*\n +9,000 .* buffers\[0\]", out)
    assert re.search(r"9,000 .* \(outside bytes\)", cli("inspect", "-s", "bare.fbs", model).out)
    page = cli("inspect", "-s", "model.fbs", model, "--html").out
    assert '[1024,10024,"outside","buffers[0]"' in page


@pytest.mark.parametrize("schema", ["model.fbs", "bare.fbs"])
def test_diff_reports_a_changed_weight_and_not_a_moved_one(cli, write, model, schema):
    write(
        "moved.tflite",
        tflite({2048: b"second weights", 4096: b"first Weights!"}, [(4096, 14), (2048, 14)]),
    )
    assert [
        line
        for line in cli("diff", "-s", schema, model, "moved.tflite").lines
        if "(trail" not in line
    ] == [
        "buffers[0]: outside bytes: length 13 -> 14",
        "buffers[0]: outside bytes: first difference at byte 6: 119 -> 87",
    ]


def test_diff_does_not_care_whether_weights_are_inside(cli, write, model):
    def bring_in(document):
        for buffer in document.root.buffers:
            buffer.data = document.outside.pop(buffer)

    write("inside.tflite", edited(model, bring_in))
    assert cli("diff", "-s", "model.fbs", model, "inside.tflite")[:2] == (0, b"")


def test_diff_sees_through_the_positions_of_bytecode_segments_and_archives(cli, write, model):
    for name, at in (("a", 1024), ("b", 2048)):
        write(name, tflite({at: b"npu0"}, [], [{"options": dispatch_options(at, 4)}]))
    assert cli("diff", "-s", "model.fbs", "a", "b")[:2] == (0, b"")
    write("b", edited(write("a", program([b"one", b"two"])), lengthen, Program))
    (line,) = cli("diff", "-s", write("program.fbs", PTE), "a", "b").lines
    assert line.startswith("description: ")
    schema = corpus("tflite/schema.fbs")
    face = corpus("tflite/models/face_detection_short_range.tflite")
    cli("edit", "-s", schema, face, "--set", f'description="{"long" * 99}"', "-o", "b")
    (line,) = cli("diff", "-s", schema, face, "b").lines
    assert line.startswith("description: ")


def lengthen(document):
    document.root.description *= 2000


@pytest.mark.parametrize("schema", ["model.fbs", "bare.fbs"])
def test_verify_refuses_a_position_outside_the_file(cli, write, model, schema):
    assert "tables address 27 of them" in cli("verify", "-s", schema, model).out
    outcome = cli("verify", "-s", schema, write("cut.tflite", tflite(TWO)[:-1]))
    assert outcome.status == 1
    assert "not sound: $.buffers[1]: this addresses bytes 1040 to 1054" in outcome.out


def test_encode_refuses_the_json_of_such_a_model_and_names_the_command(cli, model):
    text = cli("dump", "-s", "model.fbs", model).binary
    error = cli("encode", "-s", "model.fbs", "-", "-o", "out.tflite", stdin=text).error
    assert "$.buffers[0] addresses bytes outside" in error
    assert "reflectfb edit -s model.fbs ORIGINAL --set" in error
    assert not Path("out.tflite").exists()


@pytest.mark.parametrize("flags", [[], ["--skip-unknown"]])
@pytest.mark.parametrize(
    "schema",
    [
        WITHOUT_TABLES,
        "table Buffer { data: [ubyte]; }"
        + WITHOUT_TABLES.replace("string;", "string; buffers: [Buffer];"),
    ],
    ids=["no tables", "no offsets"],
)
def test_encode_refuses_it_under_a_schema_that_lacks_positions(cli, write, model, schema, flags):
    write("old.fbs", schema)
    text = cli("dump", "-s", "old.fbs", model).binary
    error = cli("encode", "-s", "old.fbs", "-", "-o", "out.tflite", *flags, stdin=text).error
    assert "reflectfb edit -s old.fbs ORIGINAL --set" in error
    assert not Path("out.tflite").exists()


def test_bytes_go_to_a_file_and_come_from_one(cli, write, model):
    def raw(file, path):
        return cli("dump", "-s", "model.fbs", file, "--path", path, "--raw")

    def edit(*assignments):
        flags = [part for each in assignments for part in ("--set", each)]
        return cli("edit", "-s", "model.fbs", model, *flags, "--in-place")

    assert raw(model, "buffers[1]").binary == b"second weights"
    assert "outside bytes, at buffers[1]" in raw(model, "buffers[1].data").error
    assert "takes a vector" in raw(model, "description").error
    assert "one vector or table" in raw(model, "buffers[*]").error
    write("new.bin", new := bytes(range(256)))
    assert (
        edit(
            "buffers[2:2]=[{}, {}]", "buffers[*]=@new.bin", "buffers[3].data[1:255]=@new.bin"
        ).status
        == 0
    )
    saved = Path(model).read_bytes()
    assert weights_in(saved)[:2] == [new, new]
    assert flatc.to_data(TFLITE, saved)["buffers"][2] == {"data": [*new]}
    assert raw(model, "buffers[2]").binary == raw(model, "buffers[2].data").binary == new
    assert raw(model, "buffers[3].data[:3]").binary == b"\0\0\1"
    assert "only in a byte vector" in edit("description=@new.bin").error
    assert "missing.bin: No such file" in edit("buffers[0]=@missing.bin").error
    overwriting = cli(
        "edit", "-s", "model.fbs", model, "--set", "buffers[0]=@new.bin", "-o", "new.bin"
    )
    assert "is an input" in overwriting.error


def test_a_byte_vector_takes_the_place_of_outside_bytes(cli, write, model):
    write("new.bin", b"new")
    cli("edit", "-s", "model.fbs", model, "--set", "buffers[0].data=@new.bin", "--in-place")
    saved = Path(model).read_bytes()
    assert (weights_in(saved), b"first" in saved) == ([b"", b"second weights"], False)
    assert flatc.to_data(TFLITE, saved)["buffers"][0]["data"] == [*b"new"]


def test_an_edit_in_place_does_not_undo_another(cli, model):
    def result_after_another_edit(editor):
        monkeypatch.undo()
        lengthen(theirs := fb.Document(Model, path))
        theirs.save(path)
        return editor.result()

    path = Path(model).resolve()
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(PathEditor, "result", result_after_another_edit)
        outcome = cli("edit", "-s", "model.fbs", model, "--set", "a=1", "--in-place")
    assert "has changed since it was read" in outcome.error
    assert flatc.to_data(TFLITE, path.read_bytes())["description"] == "a" * 2000


@pytest.mark.parametrize("offset", ["4099", "0x1003"])
def test_an_offset_skips_a_container(cli, write, model, offset):
    write("packed.bin", b"C" * 4099 + tflite(TWO))
    schema = "-s", "model.fbs"
    raw = "dump", *schema, "--path", "buffers[0]", "--raw"
    for command in (("dump", *schema), ("inspect", *schema), raw, ("dump",), ("infer",)):
        expected = cli(*command, model)
        assert cli(*command, "packed.bin", "--offset", offset)[:2] == (0, expected.binary)
    assert cli("verify", *schema, "packed.bin", "--offset", offset).status == 0
    assert cli("diff", *schema, "packed.bin", "packed.bin", "--offset", offset).status == 0
    assert "--offset is past it" in cli("dump", *schema, model, "--offset", offset).error
    assert "does not go with" in cli("dump", *schema, model, "--offset", offset, "--stream").error


@pytest.mark.parametrize("command", [["dump"], ["inspect"], ["verify"], ["edit", "--in-place"]])
def test_a_well_known_file_is_told_its_schema(cli, model, otter, command):
    told = (
        "model.tflite is a TFLite model; its schema is tflite/converter/schema/schema.fbs in http"
    )
    assert told in cli(*command, model).err
    assert "its schema is" not in cli(*command, otter).err
