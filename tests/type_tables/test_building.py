"""Type tables that are built by hand, saved and loaded."""

import copy
import inspect
import json
import pickle
import pydoc
import re
import typing

import pytest

import reflectfb as fb
from reflectfb import TypeTable

from ..support import flatc, sample
from . import generated

once = pytest.mark.one_engine

SCHEMA = """
namespace n;
enum Kind: short { LOW, HIGH = 5 }
struct Pair { a: byte; b: [int:2]; }
union Load { Pair, text: string }
table Node { kind: Kind; load: Load; next: [Node]; }
root_type Node;
"""
EMPTY_BUFFER = bytes.fromhex("080000000400040004000000")
SAVED_IN_VERSION_1 = """{"format": "reflectfb type tables", "version": 1, "tables": [
  {"name": "n.Node", "sequence_type": "TABLE",
   "type_codes": [["SHORT", 0, 0], ["UTYPE", 0, 1], ["SEQUENCE", 0, 1], ["SEQUENCE", 1, 2]],
   "type_refs": ["n.Kind", "n.Load", "n.Node"], "array_sizes": [], "values": null,
   "names": ["kind", "load_type", "load", "next"]},
  {"name": "n.Kind", "sequence_type": "ENUM", "type_codes": [["SHORT", 0, 0], ["SHORT", 0, 0]],
   "type_refs": ["n.Kind"], "array_sizes": [], "values": [0, 5], "names": ["LOW", "HIGH"]},
  {"name": "n.Load", "sequence_type": "UNION",
   "type_codes": [["SEQUENCE", 0, -1], ["SEQUENCE", 0, 0], ["STRING", 0, -1]],
   "type_refs": ["n.Pair"], "array_sizes": [], "values": null, "names": ["NONE", "Pair", "text"]},
  {"name": "n.Pair", "sequence_type": "STRUCT", "type_codes": [["CHAR", 0, -1], ["INT", 1, -1]],
   "type_refs": [], "array_sizes": [2], "values": [0, 4, 12], "names": ["a", "b"]}
]}"""


def build(high=5):
    kind = TypeTable(
        "Kind",
        TypeTable.SequenceType.ENUM,
        [TypeTable.TypeCode(TypeTable.ElementaryType.SHORT, sequence_ref=0)] * 2,
        values=[0, high],
        names=["LOW", "HIGH"],
        namespace="n",
    )
    pair = TypeTable(
        "Pair",
        "STRUCT",
        ["CHAR", ("INT", True)],
        array_sizes=[2],
        values=[0, 4, 12],
        names=["a", "b"],
        namespace="n",
    )
    load = TypeTable(
        "Load",
        "UNION",
        ["SEQUENCE", ("SEQUENCE", 0, 0), "STRING"],
        type_refs=[pair],
        names=["NONE", "Pair", "text"],
        namespace="n",
    )
    node = TypeTable(
        "Node",
        "TABLE",
        [("SHORT", 0, 0), ("UTYPE", 0, 1), ("SEQUENCE", 0, 1), ("SEQUENCE", 1, 2)],
        type_refs=[kind, load, lambda: node],
        names=["kind", "load_type", "load", "next"],
        namespace="n",
    )
    return node


def test_a_hand_built_table_decodes():
    value = {"kind": "HIGH", "next": [{"load_type": "Pair", "load": {"a": 1, "b": [2, 3]}}]}
    assert fb.decode_dynamic(build(), flatc.to_binary(SCHEMA, value)) == value


@once
def test_equality_follows_references_round_cycles():
    assert build() == generated.tables(SCHEMA)["Node"]
    assert build() != build(high=6)
    assert build() != "Node"
    assert len({build(), build()}) == 1


@once
def test_repr():
    assert repr(build()) == "<TypeTable of table n.Node {kind, load_type, load, next}>"
    assert repr(build().type_codes[3]) == "TypeCode('SEQUENCE', True, 2)"
    assert (
        repr(TypeTable("T", "TABLE", ["INT", "STRING"])) == "<TypeTable of table T {INT, STRING}>"
    )


@once
def test_a_table_cannot_be_changed():
    with pytest.raises(AttributeError):
        build().names = None


@once
def test_the_saved_form_stays_as_it_is():
    assert build().to_data() == json.loads(SAVED_IN_VERSION_1)
    assert TypeTable.from_data(json.loads(SAVED_IN_VERSION_1)) == generated.tables(SCHEMA)


@once
def test_several_tables_are_saved_with_what_they_share():
    toy, zone = fb.type_table(sample.Toy), fb.type_table(sample.Zone)
    loaded = TypeTable.from_data(json.loads(json.dumps(toy.to_data(zone, toy), sort_keys=True)))
    assert list(loaded) == ["zoo.Toy", "zoo.Zone", "zoo.Tag", "zoo.Point", "zoo.Mood"]
    assert (loaded["Toy"], loaded["Zone"]) == (toy, zone)
    assert loaded["Toy"].type_refs[1] is loaded["Zone"].type_refs[0]


@once
def test_one_name_cannot_be_saved_for_two_tables():
    assert build().to_data(build()) == build().to_data()
    with pytest.raises(fb.SchemaError, match=r"n\.Node: two different tables"):
        build().to_data(build(high=6))


@once
def test_pickle_and_copy():
    node = build()
    fb.decode_dynamic(node, EMPTY_BUFFER)
    assert pickle.loads(pickle.dumps(node)) == copy.deepcopy(node) == node
    assert pickle.loads(pickle.dumps(generated.tables(SCHEMA)))["Node"] == node


def chain(kind, length, **options):
    table = TypeTable("T0", kind, ["INT"], **options)
    for index in range(1, length):
        table = TypeTable(f"T{index}", kind, [("SEQUENCE", 0, 0)], type_refs=[table], **options)
    return table


def test_a_long_chain_of_tables_needs_no_recursion():
    first = chain("TABLE", 3000)
    assert TypeTable.from_data(first.to_data())[first.name] == first
    assert fb.decode_dynamic(first, EMPTY_BUFFER) == {}


@once
@pytest.mark.parametrize(
    ("kind", "codes", "options", "reason"),
    [
        ("LIST", [], {}, "'LIST' is no SequenceType"),
        ("TABLE", ["int"], {}, "'int' is no ElementaryType"),
        ("TABLE", "INT", {}, "type_codes must be a list"),
        ("TABLE", [None], {}, "a type code is"),
        ("TABLE", [("INT", 2)], {}, "is_repeating is true or false"),
        ("TABLE", [("INT", 0, -2)], {}, "sequence_ref is an index"),
        ("TABLE", [("INT", 0, 0)], {}, "past the end of 0 type_refs"),
        ("TABLE", ["INT"], {"names": ["a", "b"]}, "1 type codes but 2 names"),
        ("TABLE", ["INT"], {"names": [1]}, "each of names must be of type str"),
        ("TABLE", ["INT"], {"values": [0]}, "a table has no values"),
        ("TABLE", [("INT", 1)], {"array_sizes": [2]}, "0 arrays but 1 array_sizes"),
        ("STRUCT", ["INT"], {}, "and then its size"),
        ("STRUCT", [("INT", 1)], {"values": [0, 8]}, "1 arrays but 0 array_sizes"),
        ("ENUM", ["INT"], {"values": [1, 2]}, "1 type codes but 2 values"),
    ],
)
def test_contradictions_are_refused_at_once(kind, codes, options, reason):
    with pytest.raises(fb.SchemaError, match=f"^Bad: .*{re.escape(reason)}"):
        TypeTable("Bad", kind, codes, **options)


def holding(other):
    code = other.type_codes[0].base_type if other.sequence_type.name == "ENUM" else "SEQUENCE"
    tag = [("UTYPE", 0, 0)] if other.sequence_type.name == "UNION" else []
    return TypeTable("Root", "TABLE", [*tag, (code, 0, 0)], type_refs=[other])


def bad(kind, *codes, **options):
    return TypeTable("Bad", kind, codes, **options)


KIND, LOAD, NODE = build().type_refs
TAGGED = [("UTYPE", 0, 0), ("SEQUENCE", 0, 0)]
LOOP = bad("STRUCT", ("SEQUENCE", 0, 0), type_refs=[lambda: LOOP], values=[0, 4])


@once
@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (bad("TABLE", "SEQUENCE"), "a SEQUENCE needs a sequence_ref"),
        (bad("TABLE", ("INT", 0, 0), type_refs=[KIND]), "INT cannot refer to"),
        (bad("TABLE", ("INT", 0, 0), type_refs=[NODE]), "INT cannot refer to"),
        (bad("TABLE", ("SEQUENCE", 0, 0), type_refs=[KIND]), "SEQUENCE cannot refer to"),
        (bad("TABLE", ("SEQUENCE", 0, 0), type_refs=["Node"]), "type_refs holds type tables"),
        (bad("TABLE", ("SEQUENCE", 0, 0), type_refs=[LOAD]), "has a UTYPE code before it"),
        (bad("TABLE", *TAGGED, type_refs=[NODE]), "has a UTYPE code before it"),
        (bad("TABLE", TAGGED[0], type_refs=[LOAD]), "must be followed by its value"),
        (bad("TABLE", *TAGGED, type_refs=[LOAD], names=["t", "u"]), "must be named u_type"),
        (bad("TABLE", "INT", "INT", names=["a", "a"]), "used twice"),
        (bad("TABLE", "INT", names=["a b"]), "is not a name"),
        (bad("STRUCT", values=[0]), "at least one field"),
        (bad("STRUCT", "STRING", values=[0, 4]), "a struct holds scalars"),
        (bad("STRUCT", "UTYPE", values=[0, 1]), "only a table holds a union's tag"),
        (bad("STRUCT", "INT", "INT", values=[0, 2, 8]), "misaligned or overlaps"),
        (bad("STRUCT", "INT", values=[0, 0]), "misaligned or overlaps"),
        (bad("STRUCT", "INT", values=[0, 2**40]), "do not fit"),
        (bad("STRUCT", ("INT", 1), values=[0, 4], array_sizes=[0]), "an array's length"),
        (LOOP, "cannot contain itself"),
        (chain("STRUCT", 100, values=[0, 4]), "nest"),
        (chain("STRUCT", 2000, values=[0, 4]), "nest"),
        (bad("UNION", "SEQUENCE", "INT"), "a union holds tables"),
        (bad("UNION", "STRING"), "tag 0 belongs to NONE"),
        (bad("ENUM", "INT", "CHAR"), "of one integer type"),
        (bad("ENUM", "FLOAT"), "an integer type"),
        (bad("ENUM", "CHAR", values=[300]), "does not fit"),
    ],
)
def test_nonsense_is_refused_before_any_buffer_is_read(table, reason):
    for _ in range(2):
        with pytest.raises(fb.SchemaError, match=re.escape(reason)):
            fb.decode_dynamic(holding(table), EMPTY_BUFFER)


@once
def test_other_data_and_later_versions_are_refused():
    with pytest.raises(fb.SchemaError, match="not saved type tables"):
        TypeTable.from_data({"tables": []})
    with pytest.raises(fb.SchemaError, match="saved in version 2"):
        TypeTable.from_data(build().to_data() | {"version": 2})


def damaged(data):
    """Copies of plain data in which one part is replaced or left out."""
    yield from (None, -1, 2**70, 1.5, "x", "n.Node", [], [[]], {})
    if isinstance(data, dict):
        for key, value in data.items():
            yield {other: data[other] for other in data if other != key}
            yield from (data | {key: part} for part in damaged(value))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield data[:index] + data[index + 1 :]
            yield from ([*data[:index], part, *data[index + 1 :]] for part in damaged(value))


def test_damaged_saved_data_raises_only_our_errors():
    value = {"kind": "HIGH", "next": [{"load_type": "Pair", "load": {"a": 1, "b": [2, 3]}}]}
    buffer, outcomes = flatc.to_binary(SCHEMA, value), set()
    for data in damaged(build().to_data()):
        try:
            tables = TypeTable.from_data(data)
            outcomes |= {type(fb.format_dynamic(tables[name], buffer)) for name in list(tables)[:1]}
        except fb.Error as error:
            outcomes.add(type(error))
    assert {str, fb.SchemaError} <= outcomes


@once
def test_loaded_tables_are_a_dict_that_its_owner_may_change():
    tables = TypeTable.from_data(json.loads(SAVED_IN_VERSION_1))
    assert [name for name in dir(tables) if name not in dir({}) and name[0] != "_"] == []
    node = tables.pop("n.Node")
    tables.clear()
    assert node == fb.type_table(fb.parse_schema(SCHEMA).root)


def test_the_tools_of_introspection_work():
    assert "type_refs" in pydoc.render_doc(fb.TypeTable)
    assert "class TypeTable" in inspect.getsource(fb.TypeTable)
    assert typing.get_type_hints(fb.TypeTable)["sequence_type"] is fb.TypeTable.SequenceType
    assert typing.get_type_hints(fb.TypeTable.__init__)["namespace"] is str
    assert typing.get_type_hints(fb.TypeTable.TypeCode)["base_type"] is fb.TypeTable.ElementaryType
