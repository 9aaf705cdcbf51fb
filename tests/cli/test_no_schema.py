"""Reading with no `--schema`: a guess, or a FlexBuffer."""

import json

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus, library
from .samples import ZOO

SCHEMA = "table R { name: string; shape: [int]; } root_type R;"


@pytest.fixture
def buffers(write):
    values = ({"name": name, "shape": [1, 224, 3]} for name in ("first", "other"))
    return [write(f"{value['name']}.bin", flatc.to_binary(SCHEMA, value)) for value in values]


def test_dump_guesses_and_says_so(cli, buffers):
    done = cli("dump", buffers[0])
    assert done.json == {"field_0": "first", "field_1": [1, 224, 3]}
    assert "guess" in done.err


def test_so_do_inspect_and_diff(cli, buffers):
    inspected = cli("inspect", buffers[0])
    assert "field_0: string" in inspected.out
    with open(buffers[1], "rb") as file:
        compared = cli("diff", buffers[0], "-", stdin=file.read())
    assert (compared.status, compared.lines) == (1, ['field_0: "first" -> "other"'])
    assert inspected.err.count("guess") == compared.err.count("guess") == 1


def test_the_file_that_is_no_flatbuffer_is_named(cli, buffers, write):
    assert "error: notes.txt: " in cli("diff", buffers[0], write("notes.txt", "just words")).error


def test_the_advice_about_a_size_prefix_works(cli):
    buffer = flatc.to_binary(SCHEMA, {"name": "first"}, "--size-prefixed")
    assert "--size-prefixed" in cli("dump", "-", stdin=buffer).error
    assert cli("dump", "-", "--size-prefixed", stdin=buffer).json == {"field_0": "first"}


def test_the_tensor_names_of_a_model_show(cli):
    model = corpus("tflite/models/hello_world_float.tflite")
    graph = fb.decode(fb.load_schema(corpus("tflite/schema.fbs")).root, model.read_bytes())
    done = cli("dump", model, "--path", "field_2[0].field_0[*].field_3")
    assert done.json == [tensor.name for tensor in graph.subgraphs[0].tensors]


VALUE = {"name": "ötter", "sizes": [1, 2.5, None, True]}


def test_a_flexbuffer_of_the_official_library_is_dumped(cli):
    buffer = bytes(library("flatbuffers.flexbuffers").Dumps(VALUE))
    assert cli("dump", "--flexbuffer", "-", stdin=buffer).json == VALUE
    assert "ötter" in cli("dump", "--flexbuffer", "--natural-utf8", "-", stdin=buffer).out


@pytest.mark.parametrize("value", [VALUE, [1, "two"], "text", 7, None])
def test_the_official_library_reads_an_encoded_flexbuffer(cli, value):
    done = cli("encode", "--flexbuffer", "-", stdin=json.dumps(value).encode("utf-8-sig"))
    assert library("flatbuffers.flexbuffers").Loads(done.binary) == value


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (("dump",), b"", "<stdin>: $: this is empty"),
        (("dump",), b"hello", "<stdin>: $: "),
        (("dump", *ZOO), b"", "--schema does not apply"),
        (("dump", "--path", "a"), b"", "--path does not apply"),
        (("encode", "--size-prefixed"), b"1", "--size-prefixed does not apply"),
        (("encode",), b'{"a": ', "line 1"),
        (("encode",), b'{"a": "\xff"}', "<stdin>: $: line 1, column 8: the text is not UTF-8"),
        (("encode", "--max-depth", 2), b"{a: [[1]]}", "--max-depth"),
    ],
)
def test_what_cannot_be_a_flexbuffer_is_refused(cli, arguments, stdin, message):
    assert message in cli(*arguments, "--flexbuffer", "-", stdin=stdin).error


def test_no_advice_names_a_flag_that_a_flexbuffer_refuses(cli):
    error = cli("encode", "--flexbuffer", "-", stdin=rb'{"a": "\udcff"}').error
    assert "UTF-8" in error
    assert "--allow" not in error
    assert "errors=" not in error
