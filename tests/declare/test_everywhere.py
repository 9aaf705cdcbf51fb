"""Every built-in Python type passes through every back end, and comes out as it went in."""

import collections.abc
import io
import json

import attrs
import cattrs
import pytest

import reflectfb as fb
from reflectfb import strategies

from ..strategies.drawing import examples
from ..support import flatc
from ..support.outside import library
from .orders import ID, Order, order


@pytest.fixture(scope="module")
def drawn():
    return examples(strategies.values(Order), 6)


def by_decode(value):
    buffer = fb.encode(value)
    assert fb.verify(Order, buffer).end == len(buffer)
    return fb.decode(Order, buffer, strict=True)


def by_sharing(value):
    return fb.decode(Order, fb.encode(value, share=True, force_defaults=True, sort_vectors=False))


def by_borrowing(value):
    target = io.BytesIO()
    fb.encode_into(value, target)
    return fb.decode(Order, target.getvalue(), copy=False)


def by_view(value):
    view = fb.view(Order, fb.encode(value))
    assert fb.materialize(view) == value
    fields = {name: getattr(view, name) for name in attrs.fields_dict(Order)}
    assert [name for name, held in fields.items() if held != getattr(value, name)] == []
    return fb.decode(Order, fb.encode(Order(**fields)))


def by_document(value):
    document = fb.Document(Order, fb.encode(order()))
    for name in attrs.fields_dict(Order):
        setattr(document.root, name, getattr(value, name))
    return fb.decode(Order, bytes(document))


def by_log(value):
    return fb.Log(Order, fb.encode(value, size_prefixed=True) * 2)[1]


def by_json(value):
    return fb.from_json(Order, fb.to_json(value))


def by_dict(value):
    return fb.from_dict(Order, json.loads(json.dumps(fb.to_dict(value))))


def by_cattrs(value):
    converter = cattrs.Converter()
    fb.configure_converter(converter)
    return converter.structure(converter.unstructure(value), Order)


def by_arrow(value):
    library("pyarrow")
    from reflectfb import arrow

    (buffer,) = arrow.to_buffers(Order, arrow.to_table(Order, [fb.encode(value)])).to_pylist()
    return fb.decode(Order, buffer)


def by_loaded_class(cls, value):
    return fb.decode(Order, fb.encode(fb.decode(cls, fb.encode(value), strict=True)))


def by_fbs(value):
    return by_loaded_class(fb.parse_schema(fb.schema_of(Order).to_fbs()).root, value)


def by_json_of_the_exported_schema(value):
    loaded = fb.parse_schema(fb.schema_of(Order).to_fbs()).root
    return fb.from_json(Order, fb.to_json(fb.decode(loaded, fb.encode(value))))


def by_bfbs(value):
    return by_loaded_class(fb.parse_schema(fb.schema_of(Order).to_bfbs()).root, value)


WAYS = [by_decode, by_sharing, by_borrowing, by_view, by_document, by_log, by_json, by_dict]
WAYS += [by_cattrs, by_arrow, by_fbs, by_json_of_the_exported_schema, by_bfbs]


@pytest.mark.parametrize("way", WAYS)
def test_round_trip(way, drawn):
    for value in [order(), *drawn]:
        assert way(value) == value


def test_exported_python_reads_and_writes_them():
    names = {"__name__": "exported"}
    exec(fb.schema_of(Order).to_python(), names)
    assert by_loaded_class(names["Order"], order()) == order()


def test_a_view_of_a_dict_is_a_mapping():
    view = fb.view(Order, fb.encode(order()))
    assert isinstance(view.counts, collections.abc.Mapping)
    assert (view.counts["été"], view.seen[ID], view.lines[-7].count) == (3, None, 3)


def test_a_document_edits_them_in_place():
    document, expected = fb.Document(Order, fb.encode(order())), order()
    assert bytes(document) == fb.encode(order())
    for root in (document.root, expected):
        root.counts["fig"] = 9
        root.lines[7].count = 2
        root.labels.add("a")
        root.grid[1].append(5)
        root.groups[0]["a"].add(2)
        root.extra["k"].append(3)
    assert fb.decode(Order, bytes(document)) == expected


def test_dynamic_decoding_shows_the_stored_form():
    buffer = fb.encode(order())
    found = fb.decode_dynamic(fb.type_table(Order), buffer)
    expected = flatc.to_data(fb.schema_of(Order).to_fbs(), buffer)
    # Type tables do not say that bytes are a FlexBuffer, and JSON has no bytes.
    assert found.pop("blobs") == [{"items": b"\0\xff"}, {"items": b""}]
    del found["extra"], expected["extra"], expected["blobs"]
    assert found == expected


@pytest.mark.one_engine
def test_the_exported_schema_is_compatible_both_ways():
    loaded = fb.parse_schema(fb.schema_of(Order).to_fbs()).root
    assert fb.breaking_changes(Order, loaded) == fb.breaking_changes(loaded, Order) == []
