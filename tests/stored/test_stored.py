"""What a release stored opens, whole, in this one; and programs for it still run."""

import io
import json
import re
import sys
import types
from pathlib import Path

import pytest

import reflectfb as fb

from ..schemas.judging import run_module, shape
from ..support import flatc
from ..support.outside import library
from . import locked
from .declarations import VALUES, Shelf
from .more_types import VOYAGE
from .python_types import ORDER

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/manual"))
PROGRAMS = sorted(path.relative_to(HERE).as_posix() for path in HERE.glob("*/manual/*"))

FIRST_STORED_BY = {"shelf": "0.1.0", "archive": "0.1.0", "order": "0.2.0", "voyage": "0.3.0"}

UPGRADES: dict[str, list[tuple[str, str]]] = {
    "0.1.0/manual/reading-and-writing.py.txt": [
        ("fb.encode(fb.decode(Model, file))", "fb.encode(fb.drop_unknown(fb.decode(Model, file)))")
    ],
    "0.2.0/manual/guides-editing.py.txt": [("weights, memoryview)", "weights, bytes)")],
    "0.2.0/manual/guides-json.py.txt": [("to_fbs()", "to_fbs(python_types=False)")],
}
"""For a program that a listed break affects, the changelog's step as (old text, new text)."""
_OPTIONAL_IMPORT = re.compile(
    r"(?m)^(?:import|from|from reflectfb import) (annotated_types|arrow|duckdb|mcap|polars)\b"
)

each_release = pytest.mark.parametrize("release", RELEASES)
each_value = pytest.mark.parametrize(
    ("release", "name", "value"),
    [
        pytest.param(release, name, value, id=f"{release}-{name}")
        for name, value in {**VALUES, "order": ORDER, "voyage": VOYAGE}.items()
        for release in RELEASES[RELEASES.index(FIRST_STORED_BY[name]) :]
    ],
)


@pytest.fixture
def stored(release):
    return lambda name: (HERE / release / name).read_bytes()


def test_the_releases_are_kept():
    assert {"0.1.0", "0.2.0", "0.3.0"} <= set(RELEASES)


@each_value
@pytest.mark.parametrize("form", ["bin", "compact.bin", "defaults.bin"])
def test_buffers(stored, name, value, form):
    buffer, cls = stored(f"{name}.{form}"), type(value)
    assert fb.decode(cls, buffer, strict=True) == value
    assert fb.materialize(fb.view(cls, buffer)) == value
    assert not fb.verify(cls, buffer).unknown


@each_value
def test_logs(stored, name, value):
    log, cls = stored(f"{name}.log"), type(value)
    assert list(fb.iter_decode(cls, io.BytesIO(log))) == [value, value]
    assert list(fb.Log(cls, log)) == [value, value]


@each_value
def test_documents(stored, name, value):
    document = fb.Document(type(value), stored(f"{name}.bin"))
    assert document.root == value
    assert bytes(document) == stored(f"{name}.bin")


@each_value
@pytest.mark.parametrize("form", ["json", "defaults.json"])
def test_json(stored, name, value, form):
    text = stored(f"{name}.{form}")
    # A FlexBuffer is stored as its value, which may be written again in other bytes.
    for read in (fb.from_json(type(value), text), fb.from_dict(type(value), json.loads(text))):
        assert fb.to_dict(read, force_defaults=form != "json") == json.loads(text)
        assert fb.to_dict(read) == fb.to_dict(value)


@each_value
def test_classes_keep_their_slots_and_exported_schemas_load(stored, release, name, value):
    today = shape(fb.schema_of(type(value)))
    text, binary = stored(f"{name}.fbs").decode(), stored(f"{name}.bfbs")
    for schema in map(fb.parse_schema, (text, binary)):
        assert shape(schema) == today
        loaded = fb.decode(schema.root, stored(f"{name}.bin"), strict=True)
        assert fb.decode(type(value), fb.encode(loaded), strict=True) == value
        # The schemas of 0.2.0 do not record Python's types, which have JSON of their own.
        if (release, name) != ("0.2.0", "order"):
            assert fb.to_dict(loaded) == json.loads(stored(f"{name}.json"))
    module = run_module(stored(f"{name}.py.txt").decode())
    assert shape(fb.schema_of(getattr(module, type(value).__name__))) == today


@pytest.mark.parametrize(
    ("release", "name", "value"),
    [("0.1.0", "shelf", VALUES["shelf"]), ("0.2.0", "order", ORDER), ("0.3.0", "voyage", VOYAGE)],
)
def test_flatc_reads_todays_buffer_as_it_reads_the_stored_one(stored, name, value):
    schema, old = stored(f"{name}.fbs").decode(), stored(f"{name}.bin")
    assert flatc.to_text(schema, fb.encode(value)) == flatc.to_text(schema, old)


@each_release
def test_type_tables(stored):
    saved = json.loads(stored("shelf.tables.json"))
    table = fb.TypeTable.from_data(saved)["library.Shelf"]
    assert table == fb.type_table(Shelf)
    assert table.to_data()["tables"] == saved["tables"]
    dynamic = fb.decode_dynamic(table, stored("shelf.bin"))
    assert json.dumps(dynamic, default=list) == stored("shelf.dynamic.json").decode()


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.mcap")), ids=lambda path: path.parent.name)
def test_mcap_files(path):
    library("mcap")
    from reflectfb import mcap

    assert list(mcap.read(path, {"orders": type(ORDER)})) == [("orders", 7, ORDER)]
    [(_, _, by_its_own_schema)] = mcap.read(path)
    assert fb.to_dict(by_its_own_schema) == fb.to_dict(ORDER)


@pytest.mark.parametrize(
    "lock", sorted(HERE.glob("*/*.lock.fbs")), ids=lambda path: path.parent.name
)
def test_a_lock_file_still_matches_its_class_and_no_other(lock):
    assert fb.encode(locked.declare(lock)(number=1))
    with pytest.raises(fb.SchemaError, match="its constraints changed"):
        fb.encode(locked.declare(lock, longest=9)(number=1))


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_programs_of_the_manual_still_run(program, tmp_path, monkeypatch):
    source = (HERE / program).read_text(encoding="utf-8")
    for old, new in UPGRADES.get(program, ()):
        assert old in source
        source = source.replace(old, new)
    for name in _OPTIONAL_IMPORT.findall(source):
        library("pyarrow" if name == "arrow" else name)
    module = types.ModuleType("manual")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "manual", module)
    exec(compile(source, program, "exec"), vars(module))
