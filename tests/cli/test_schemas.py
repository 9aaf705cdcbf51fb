"""What --schema takes, and the commands that take only schemas."""

import json
from pathlib import Path

import pytest

import reflectfb as fb

from ..support import flatc, sample
from ..support.outside import corpus
from .samples import NEW, OLD, ZOO

POINTS = """
import uuid
from typing import Annotated
import reflectfb as fb
from widths import Width
print("imported")

@fb.table
class Point:
    x: Width = 0
    next: "Point | None" = None
    key: Annotated[uuid.UUID, fb.As(str, str, uuid.UUID)] | None = None
"""


@pytest.fixture
def points(write):
    def write_version(folder, width):
        write(f"{folder}/widths.py", f"from reflectfb import {width} as Width")
        return write(f"{folder}/points.py", POINTS) + ":Point"

    return write_version


def test_a_binary_schema_and_a_module(cli, otter, write):
    bfbs = write("zoo.bfbs", flatc.to_bfbs(sample.SCHEMA))
    assert cli("dump", "-s", bfbs, otter).json == sample.OTTER
    assert cli("dump", "-s", f"{sample.__name__}:Animal", otter).json == sample.OTTER


@pytest.mark.parametrize("flags", [(), ("--max-elements", 1)])
@pytest.mark.parametrize("source", ["points:Point", "./points.py:Point"])
def test_a_users_own_classes(cli, points, source, flags):
    points(".", "int16")
    value = {"next": {"x": 5, "key": "12345678-1234-5678-1234-567812345678"}}
    schema = "table Point { x: short; next: Point; key: string; } root_type Point;"
    assert (
        cli("dump", "-s", source, "-", *flags, stdin=flatc.to_binary(schema, value)).json == value
    )


def test_root_and_include(cli, write):
    write("lib/base.fbs", "namespace n; table In { x: int; }")
    write("top.fbs", 'include "base.fbs"; table Out { c: n.In; }')
    buffer = flatc.to_binary("table In { x: int; } root_type In;", {"x": 1})
    assert "base.fbs" in cli("dump", "-s", "top.fbs", "-").error
    source = ("-s", "top.fbs", "-I", "lib", "-")
    assert "name the root table with --root" in cli("dump", *source).error
    assert cli("dump", *source, "--root", "In", stdin=buffer).json == {"x": 1}


def test_several_headers(cli, write):
    schema, model = corpus("mnn/1.2.0/MNN.fbs"), corpus("mnn/models/squeezenetv1.1.mnn")
    flatc.run("--cpp", "--reflect-names", *schema.parent.glob("*.fbs"))
    headers = [f"--schema={path}" for path in Path().glob("*.h")]
    names = [op["name"] for op in flatc.to_data(schema, model.read_bytes())["oplists"]]
    assert [
        op["name"] for op in cli("dump", *headers, "--root=Net", model).json["oplists"]
    ] == names
    only_one = ("-s", "MNN_generated.h", "--root=Net", model)
    assert "Input" in cli("dump", *only_one).error
    assert "header" in cli("verify", *only_one).error


@pytest.mark.parametrize(
    ("name", "content", "suffix", "message"),
    [
        ("a.fbs", "table R { x: nt; }", "", "a.fbs:1:14"),
        ("a.fbs", "", "", "a.fbs"),
        ("a.bfbs", "not a schema", "", "a.bfbs"),
        ("a.h", "int main() {}", "", "--reflect-names"),
        ("a.json", "{", "", "a.json is not JSON"),
        ("a.json", b"\xff\xff\xff", "", "a.json:1:1: the text is not UTF-8"),
        ("a.json", "{}", "", "a.json: these are not saved type tables"),
        ("a.py", "", "", "a.py:Monster"),
        ("a.py", "", ":R", "a.py has no class R"),
        ("a.py", "R = 1", ":R", "a.py:R is not a class"),
        ("a.py", "class R: pass", ":R", "R"),
        ("a.py", "def (", ":R", "cannot import a.py: SyntaxError"),
        ("a.py", "import not_installed", ":R", "No module named 'not_installed'"),
        ("a.py", "raise SystemExit(0)", ":R", "cannot import a.py: SystemExit"),
        ("a.py", "import attrs\n@attrs.define\nclass R: x: 'Gone'", ":R", "Gone"),
    ],
)
def test_a_bad_schema_is_explained(cli, otter, write, name, content, suffix, message):
    assert message in cli("dump", "-s", write(name, content) + suffix, otter).error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("-s", "gone.fbs"), "gone.fbs: No such file"),
        (("-s", "gone.py:R"), "cannot import gone.py"),
        (("-s", "gone:R"), "No module named 'gone'"),
        (("-s", "."), "error: .: "),
        ((*ZOO, *ZOO), "give one schema"),
        ((*ZOO, "--root", "Anmal"), "the nearest is 'Animal'"),
        ((*ZOO, "--root", "Point"), "must be a table"),
        (("-s", "zoo_generated.h"), "--root"),
        (("-s", "zoo_generated.h", "--root", "Mood"), "must be a table"),
    ],
)
def test_wrong_schema_flags_are_explained(cli, otter, header, flags, message):
    assert message in cli("dump", *flags, otter).error


def test_a_header_serves_for_editing(cli, header, otter):
    tables = ("-s", header, "--root", "Animal")
    expected = cli("dump", *ZOO, otter).json | {"name": "a longer name than before"}
    edit = ("--set", f'name="{expected["name"]}"', "--in-place")
    assert cli("edit", *tables, otter, *edit).status == 0
    assert cli("dump", *ZOO, otter).json == expected


def test_a_schema_converts_to_json_schema(cli):
    printed = cli("convert", ZOO[1], "--to", "jsonschema").json
    assert printed == fb.load_schema(ZOO[1]).to_json_schema()
    assert cli("convert", ZOO[1], "-o", "zoo.schema.json").status == 0
    assert json.loads(Path("zoo.schema.json").read_text()) == printed


@pytest.mark.parametrize("output", ["out.fbs", "out.bfbs", "out.py"])
def test_a_converted_schema_reads_the_same(cli, otter, output):
    done = cli("convert", "zoo.fbs", "-o", output)
    assert (done.status, done.binary) == (0, b"")
    # The sample has unions that some languages lack, which matters only to flatc.
    assert bool(done.err) == output.endswith(".fbs")
    source = f"{output}:Animal" if output.endswith(".py") else output
    assert cli("dump", "-s", source, otter).json == sample.OTTER


def test_flatc_takes_a_converted_class(cli, otter):
    text = cli("convert", f"{sample.__name__}:Animal", "--to", "fbs").out
    assert flatc.to_data(text, Path(otter).read_bytes()) == sample.OTTER


def test_type_tables_are_those_of_flatc(cli, otter, header):
    expected = fb.load_type_tables(header)
    for source in (("zoo.fbs",), (header, "--root", "Animal")):
        assert cli("convert", *source, "-o", "tables.json").status == 0
        assert fb.TypeTable.from_data(json.loads(Path("tables.json").read_text())) == expected
        assert cli("dump", "-s", "tables.json", otter, "--path=toys").json == sample.OTTER["toys"]


def test_convert_reads_text_or_binary_from_standard_input(cli):
    for piped in (b"\xef\xbb\xbf" + sample.SCHEMA.encode(), flatc.to_bfbs(sample.SCHEMA)):
        text = cli("convert", "-", "--to", "fbs", "--root", "Tag", stdin=piped).out
        assert list(fb.parse_schema(text)) == ["zoo.Tag"]


def test_convert_names_the_languages_that_refuse_a_schema_and_its_advice_works(cli, write):
    write("a.fbs", "table T { tags: [string] = []; note: string = 'none'; }")
    warned = cli("convert", "a.fbs", "--to", "fbs")
    assert (warned.status, warned.err) == (
        0,
        "reflectfb: warning: T.tags: flatc refuses a default on a string or a vector for C#, Go, "
        "Java, Kotlin, Python and TypeScript; add --portable (and 1 more like it)\n",
    )
    with pytest.raises(flatc.Refused):
        flatc.generate(warned.out, "--ts")
    assert cli("convert", "a.fbs", "-o", "b.fbs", "--portable") == (0, b"", "")
    assert flatc.generate(Path("b.fbs").read_text(), "--ts")
    assert cli("compat", "a.fbs", "b.fbs").status == 0
    assert cli("compat", "b.fbs", "a.fbs").status == 0


def test_convert_writes_nothing_that_cannot_be_portable(cli, write):
    write("a.fbs", "struct S { a: [int:2]; }")
    error = cli("convert", "a.fbs", "-o", "b.fbs", "--portable").error
    assert "S.a: flatc refuses a fixed array for Go and Kotlin" in error
    assert not Path("b.fbs").exists()
    assert "only to a .fbs" in cli("convert", "a.fbs", "-o", "b.py", "--portable").error


def test_convert_may_rewrite_a_schema_in_its_own_format(cli, write):
    write("a.fbs", "table T{a:int;}")
    assert cli("convert", "a.fbs", "-o", "a.fbs").status == 0
    assert Path("a.fbs").read_text() == "table T {\n  a: int;\n}\n"


def test_compat_reports_a_method_that_is_gone(cli, write):
    old = write("old.fbs", "table T {} rpc_service S { A(T): T; B(T): T; }")
    done = cli("compat", old, write("new.fbs", "table T {} rpc_service S { A(T): T; }"))
    assert (done.status, done.lines[0][:28]) == (1, "S.B: this method was removed")


def test_convert_needs_a_format(cli):
    assert "--to" in cli("convert", "zoo.fbs", "-o", "out.txt").error


def test_compat_passes_additions_and_fails_breaks(cli, write):
    done = cli("compat", "-", write("new.fbs", NEW), stdin=OLD.encode())
    assert done == (0, b"no breaking changes\n", "")
    done = cli("compat", "new.fbs", write("next.fbs", NEW.replace("n: int", "n: long")))
    assert done.status == 1
    assert done.lines[0].startswith("Item.n: ")
    assert done.lines[1:] == ["1 breaking change"]
    assert cli("compat", "new.fbs", "next.fbs", "--root", "A").status == 0


def test_compat_does_not_pass_an_empty_input(cli):
    assert "empty" in cli("compat", "-", "zoo.fbs").error


def test_compat_gives_each_version_its_own_modules(cli, points):
    done = cli("compat", points("old", "int16"), points("new", "int32"))
    assert done.status == 1
    assert done.lines[0].startswith("Point.x: ")
