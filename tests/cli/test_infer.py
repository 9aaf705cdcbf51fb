"""`infer`, and `dump` with no schema, on real files and on text that could escape a comment."""

import json
import re
from pathlib import Path

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import CORPUS, corpus, corpus_files

pytestmark = pytest.mark.one_engine

# Large files hold mostly weights, which take flatc and `dump` long to print.
_LARGE = 130_000
_BARE_FLOAT = re.compile(r"(?<= )-?(nan|inf)(?=,?$)", re.MULTILINE)


def models(pattern):
    paths = corpus_files(pattern)
    large = {path for path in paths if "*" not in path and (CORPUS / path).stat().st_size > _LARGE}
    return [pytest.param(path, marks=[pytest.mark.large] * (path in large)) for path in paths]


def read_with_no_schema(cli, path):
    """What `dump` shows, and what flatc reads with the draft."""
    assert cli("infer", path, "-o", "draft.fbs").status == 0
    by_flatc = flatc.to_text(Path("draft.fbs").resolve(), path.read_bytes())
    return cli("dump", path, "--compact").json, json.loads(_BARE_FLOAT.sub("0", by_flatc))


@pytest.mark.parametrize("model", models("tflite/models/*.tflite"))
def test_the_tensor_names_and_shapes_of_tflite_models_are_shown(cli, model):
    path = corpus(model)
    true = fb.view(fb.load_schema(corpus("tflite/schema.fbs")).root, path.read_bytes())
    tensors = [tensor for graph in true.subgraphs for tensor in graph.tensors]
    expected = [(t.name, None if t.shape is None else list(t.shape)) for t in tensors]
    for shown in read_with_no_schema(cli, path):
        found = [tensor for graph in shown["field_2"] for tensor in graph["field_0"]]
        assert [(t.get("field_3"), t.get("field_0")) for t in found] == expected


@pytest.mark.parametrize("model", models("mnn/models/*.mnn"))
def test_the_operator_names_of_mnn_models_are_shown(cli, model):
    path = corpus(model)
    true = fb.view(fb.load_schema(corpus("mnn/current/MNN.fbs")).root, path.read_bytes())
    for shown in read_with_no_schema(cli, path):
        assert [op.get("field_3") for op in shown["field_3"]] == [op.name for op in true.oplists]


def test_flatc_and_dump_read_the_same_with_the_draft(cli, otter):
    Path("draft.fbs").write_text(draft := cli("infer", otter).out)
    with_draft = cli("dump", "--schema", "draft.fbs", otter).json
    assert with_draft == cli("dump", otter).json
    assert with_draft.keys() == flatc.to_data(draft, Path(otter).read_bytes()).keys()


def test_a_draft_has_samples_doubts_and_the_identifier(cli, write):
    schema = """table I { name: string; size: int = 7; unused: int; empty: [float]; }
        table R { items: [I]; inner: [ubyte] (nested_flatbuffer: "I"); }
        file_identifier "DEMO"; root_type R;"""
    items = [{"name": "first", "size": 0, "empty": []}, {"name": "second", "size": 3}, {}]
    data = flatc.to_binary(schema, {"items": items, "inner": {"size": 1}})
    draft = cli("infer", write("a.bin", data + b"a tail")).out
    for line in (
        "  field_0: [Table1];",
        "// In Root.field_0, seen 3 times.",
        '  field_0: string;  // in 2 of 3: "first", "second"',
        "  // Doubt: 0 is stored, so the default may be another number.",
        "  field_1: int = null;  // in 2 of 3: 0, 3",
        "  field_2: ubyte;  // never stored, so its type is unknown",
        "  // Doubt: every vector was empty, so the type of the elements is unknown.",
        "  // Doubt: these bytes seem to be a FlatBuffer of their own (nested_flatbuffer).",
        'file_identifier "DEMO";',
    ):
        assert line in draft.splitlines()
    assert "6 bytes lie after" in draft
    rewritten = flatc.to_binary(draft, flatc.to_text(draft, data))
    assert flatc.to_data(schema, rewritten) == flatc.to_data(schema, data)


@pytest.mark.parametrize("text", ["a\n} table Evil {", "b\r} table Evil {", '*/ "\\', "c\u2028é"])
def test_a_sample_stays_in_its_comment(cli, write, text):
    data = flatc.to_binary("table R { s: string; } root_type R;", {"s": text})
    draft = cli("infer", write("a.bin", data)).out
    assert draft.isascii()
    assert list(fb.parse_schema(draft)) == ["Root"]
    assert flatc.to_data(draft, data) == {"field_0": text}


def test_an_identifier_that_would_end_its_string_is_left_out(cli, write):
    data = flatc.to_binary('table R { n: int; } file_identifier "ABCD"; root_type R;', {"n": 1})
    assert "file_identifier" not in cli("infer", write("a.bin", data.replace(b"BC", b'";'))).out


def test_the_file_that_is_no_flatbuffer_is_named(cli, otter):
    assert "zoo.fbs: $: this is not a FlatBuffer" in cli("infer", otter, "zoo.fbs").error


def test_the_advice_on_a_size_prefix_works(cli):
    data = flatc.to_binary("table R { s: string; } root_type R;", {"s": "text"}, "--size-prefixed")
    assert "use --size-prefixed" in cli("infer", "-", stdin=data).error
    assert '"text"' in cli("infer", "-", "--size-prefixed", stdin=data).out


def test_the_draft_does_not_replace_an_input(cli, otter):
    before = Path(otter).read_bytes()
    assert otter in cli("infer", otter, "-o", otter).error
    assert Path(otter).read_bytes() == before


def test_a_log_without_a_schema_is_dumped_as_the_error_advises(cli, tmp_path):
    note = fb.parse_schema("table Note { text: string; } root_type Note;").root
    records = [fb.encode(note(text=text), size_prefixed=True) for text in ("first", "second")]
    log, draft = tmp_path / "notes.log", tmp_path / "draft.fbs"
    log.write_bytes(b"".join(records))
    assert "infer --size-prefixed" in cli("dump", "--stream", log).error
    cli("infer", "--size-prefixed", log, "-o", draft)
    assert '"second"' in cli("dump", "--stream", "--schema", draft, log).out
