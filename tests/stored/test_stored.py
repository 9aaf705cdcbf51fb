"""What a release stored opens, whole, in this one; and programs for it still run."""

import io
import json
import sys
import types
from pathlib import Path

import pytest

import reflectfb as fb

from ..schemas.judging import classes_in, run_module, shape
from ..support import flatc
from ..support.outside import library
from .declarations import SHELF, VALUES, Shelf

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/manual"))
PROGRAMS = sorted(path.relative_to(HERE).as_posix() for path in HERE.glob("*/manual/*"))

each_value = pytest.mark.parametrize(("name", "value"), VALUES.items(), ids=VALUES)


@pytest.fixture(params=RELEASES)
def stored(request):
    return lambda name: (HERE / request.param / name).read_bytes()


def test_the_first_release_is_kept():
    assert "0.1.0" in RELEASES
    assert "0.1.0/manual/README.py.txt" in PROGRAMS


@each_value
@pytest.mark.parametrize("form", ["bin", "compact.bin", "defaults.bin"])
def test_buffers(stored, name, value, form):
    buffer, cls = stored(f"{name}.{form}"), type(value)
    assert fb.decode(cls, buffer, strict=True) == value
    assert fb.materialize(fb.view(cls, buffer)) == value
    assert not fb.verify(cls, buffer).unknown


@each_value
def test_logs(stored, name, value):
    log = io.BytesIO(stored(f"{name}.log"))
    assert list(fb.iter_decode(type(value), log)) == [value, value]


@each_value
@pytest.mark.parametrize("form", ["json", "defaults.json"])
def test_json(stored, name, value, form):
    text = stored(f"{name}.{form}")
    # A FlexBuffer is stored as its value, which may be written again in other bytes.
    for read in (fb.from_json(type(value), text), fb.from_dict(type(value), json.loads(text))):
        assert fb.to_dict(read, force_defaults=form != "json") == json.loads(text)
        assert fb.to_dict(read) == fb.to_dict(value)


@each_value
def test_classes_keep_their_slots_and_exported_schemas_load(stored, name, value):
    today = shape(fb.schema_of(type(value)))
    text, binary = stored(f"{name}.fbs").decode(), stored(f"{name}.bfbs")
    for schema in map(fb.parse_schema, (text, binary)):
        assert shape(schema) == today
        loaded = fb.decode(schema.root, stored(f"{name}.bin"), strict=True)
        assert fb.to_dict(loaded) == json.loads(stored(f"{name}.json"))
    assert shape(classes_in(run_module(stored(f"{name}.py.txt").decode()))) == today


def test_flatc_reads_todays_buffer_as_it_reads_the_stored_one(stored):
    schema = stored("shelf.fbs").decode()
    assert flatc.to_text(schema, fb.encode(SHELF)) == flatc.to_text(schema, stored("shelf.bin"))


def test_type_tables(stored):
    saved = json.loads(stored("shelf.tables.json"))
    table = fb.TypeTable.from_data(saved)["library.Shelf"]
    assert table == fb.type_table(Shelf)
    assert table.to_data()["tables"] == saved["tables"]
    dynamic = fb.decode_dynamic(table, stored("shelf.bin"))
    assert json.dumps(dynamic, default=list) == stored("shelf.dynamic.json").decode()


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_programs_of_the_manual_still_run(program, tmp_path, monkeypatch):
    source = (HERE / program).read_text(encoding="utf-8")
    if "numpy" in source:
        library("numpy")
    module = types.ModuleType("manual")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "manual", module)
    exec(compile(source, program, "exec"), vars(module))
