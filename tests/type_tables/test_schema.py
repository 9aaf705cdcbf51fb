"""`schema_of` a type table: classes from flatc's generated headers alone."""

import json
import pickle

import pytest

import reflectfb as fb

from ..support import flatc, outside
from . import generated

TEXT = """
    namespace game;
    enum Color : byte { Red, None }
    struct Point { x: int; y: int; }
    table Weapon { name: string (key); }
    union Held { Weapon, value: Point }
    table Monster {
      hp: short = 100; color: Color = None; from: string; path: [Point]; held: Held;
      weapons: [Weapon];
    }
    root_type Monster;
"""
ORC = {
    "hp": 0,
    "from": "north",
    "path": [{"x": 1, "y": 2}],
    "held_type": "value",
    "held": {"x": 3, "y": 4},
    "weapons": [{"name": "axe"}, {"name": "bow"}],
}
MODELS = {
    "mnn/models/nasnet.mnn": ("mnn/current/MNN.fbs", "MNN.Net"),
    "tflite/models/trained_lstm_int8.tflite": ("tflite/schema.fbs", "tflite.Model"),
}


def monster_table(flag=generated.NAMES):
    return generated.tables(TEXT, flag)["Monster"]


def root_of(model):
    schema, root = MODELS[model]
    return fb.schema_of(generated.tables(outside.corpus(schema))[root]).root


def test_its_root_decodes_views_and_verifies():
    schema, data = fb.schema_of(monster_table()), flatc.to_binary(TEXT, ORC)
    orc = fb.decode(schema.root, data)
    assert (orc.hp, orc.color, orc.from_) == (0, None, "north")
    assert orc.held == schema["Held"](schema["Point"](3, 4))
    assert fb.view(schema.root, data).weapons[1].name == "bow"
    assert fb.verify(schema.root, data).end == len(data)
    assert fb.to_dict(orc) == ORC
    with pytest.raises(fb.DecodeError):
        fb.verify(schema.root, data[:-8])


def test_a_zero_is_stored_because_the_default_is_unknown():
    schema = fb.schema_of(monster_table())
    data = fb.encode(schema.root(hp=0, color=schema["Color"].Red))
    assert flatc.to_data(TEXT, data) == {"hp": 0, "color": "Red"}


def test_a_table_without_names_has_numbered_fields():
    root = fb.schema_of(monster_table("--reflect-types")).root
    assert fb.view(root, flatc.to_binary(TEXT, ORC)).field_2 == "north"


def test_equal_tables_give_the_same_classes_and_instances_pickle():
    root = fb.schema_of(monster_table()).root
    assert fb.schema_of(generated.load(generated.header(TEXT))["Monster"]).root is root
    orc = fb.decode(root, flatc.to_binary(TEXT, ORC))
    assert pickle.loads(pickle.dumps(orc)) == orc
    assert fb.decode_dynamic(monster_table(), fb.encode(orc)) == ORC


def test_64_bit_offsets_and_wide_tags_are_read_from_the_header_and_saved():
    text = """
        namespace n; table A { x: int; } union U : int { A }
        table T { s: string (offset64); v: [int] (vector64); u: [U]; } root_type T;
    """
    root = fb.parse_schema(text).root
    values = {"s": "far", "v": [1, 2], "u_type": ["A", "A"], "u": [{"x": 1}, {"x": 2}]}
    data = fb.encode(fb.from_dict(root, values))
    for table in (generated.tables(text)["T"], fb.type_table(root)):
        for same in (table, fb.TypeTable.from_data(json.loads(json.dumps(table.to_data())))["T"]):
            assert fb.decode_dynamic(same, data) == values
            assert fb.to_dict(fb.decode(fb.schema_of(same).root, data)) == values


def test_a_missing_table_is_named():
    saved = monster_table().to_data()
    saved["tables"] = [table for table in saved["tables"] if table["name"] != "game.Weapon"]
    with pytest.raises(fb.SchemaError, match=r"game\.Weapon: this type table is missing"):
        fb.schema_of(fb.TypeTable.from_data(saved)["Monster"])


def test_an_export_reads_the_same_values():
    text, data = fb.schema_of(monster_table()).to_fbs(), flatc.to_binary(TEXT, ORC)
    assert flatc.to_data(text, data) == ORC
    with pytest.raises(fb.SchemaError, match="cannot say that its defaults"):
        fb.schema_of(monster_table()).to_python()


def test_padding_that_a_schema_cannot_state_is_not_exported():
    table = generated.tables("struct S (force_align: 16) { a: int; } table T { s: [S]; }")["T"]
    with pytest.raises(fb.SchemaError, match=r"S: a \.fbs cannot state its padding"):
        fb.schema_of(table).to_fbs()


@pytest.mark.parametrize("model", MODELS)
def test_a_real_model_reads_as_flatc_reads_it(model):
    schema, data = outside.corpus(MODELS[model][0]), outside.corpus(model).read_bytes()
    text = fb.to_json(fb.decode(root_of(model), data))
    ours, theirs = (
        hash(flatc.to_text(schema, each, "--defaults-json"))
        for each in (flatc.to_binary(schema, text), data)
    )
    assert ours == theirs


def test_it_goes_to_arrow():
    outside.library("pyarrow")
    from reflectfb import arrow

    root = fb.schema_of(monster_table()).root
    table = arrow.to_table(root, [flatc.to_binary(TEXT, ORC), flatc.to_binary(TEXT, {})])
    assert table["hp"].to_pylist() == [0, None]
    assert table["path"].to_pylist() == [ORC["path"], None]
