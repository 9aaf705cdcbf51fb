import json

import pytest

import reflectfb as fb
from examples.pytorch import bytecode

from ..support import flatc, outside
from ..type_tables import generated
from .running import assert_follows, classes_of, run

SCHEMA = "torch/mobile_bytecode.fbs"
MODELS = outside.corpus_files("torch/*.ptmf")


@pytest.mark.one_engine
def test_the_format_is_declared_whole():
    schema, classes = outside.corpus(SCHEMA), classes_of(bytecode)
    assert classes.keys() == {table.name for table in generated.tables(schema).values()}
    assert_follows(schema, classes)


@pytest.mark.one_engine
def test_struct_sizes():
    sizes = json.loads(outside.fact("torch_mobile_struct_sizes.json").read_text())
    assert {name: fb.type_table(getattr(bytecode, name)).values[-1] for name in sizes} == sizes


@pytest.mark.parametrize("model", MODELS)
def test_a_rewrite_changes_only_the_note(model, tmp_path):
    model, output = outside.corpus(model), tmp_path / "noted.ptmf"
    assert ".forward: " in run("pytorch.rewrite", model, output, "hello")
    before, after = (
        flatc.to_data(outside.corpus(SCHEMA), path.read_bytes(), "--defaults-json")
        for path in (model, output)
    )
    assert after == before | {"extra_files": [{"name": "note.txt", "content": "hello"}]}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("model", MODELS)
def test_torch_gives_the_same_output(model, tmp_path):
    torch = outside.runtime("torch")
    model, output = outside.corpus(model), tmp_path / "noted.ptmf"
    run("pytorch.rewrite", model, output, "hello")
    given, files = torch.arange(16.0).reshape(1, 1, 4, 4), {"note.txt": ""}
    expected = torch.jit.load(str(model))(given)
    actual = torch.jit.load(str(output), _extra_files=files)(given)
    with torch._tensor_str.printoptions(precision=12):
        assert repr(actual) == repr(expected)
    assert files["note.txt"] == b"hello"
