"""Every built-in Python type passes through every back end, and comes out as it went in."""

import collections.abc
import io
import json

import attrs
import cattrs
import numpy
import pytest
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies

from ..strategies.drawing import examples
from ..support import flatc
from ..support.outside import library
from .orders import ID, Order, Parcel, order, parcel

SAMPLES = {Order: order, Parcel: parcel}


@pytest.fixture(scope="module", params=SAMPLES)
def values(request):
    # NaN is equal to nothing.
    numbers = (
        {"readings": st.lists(st.none() | st.floats(-1, 1))} if request.param is Parcel else {}
    )
    return [SAMPLES[request.param](), *examples(strategies.values(request.param, **numbers), 6)]


def stored_names(value):
    return attrs.fields_dict(type(value)).keys() - {"cache"}


def is_same(shown, value):
    if isinstance(value, numpy.ndarray):
        return numpy.array_equal(shown, value)
    if isinstance(value, dict):
        return len(shown) == len(value) and all(is_same(shown[key], value[key]) for key in value)
    return shown == value


def by_decode(value):
    buffer = fb.encode(value)
    assert fb.verify(type(value), buffer).end == len(buffer)
    return fb.decode(type(value), buffer, strict=True)


def by_sharing(value):
    return fb.decode(
        type(value), fb.encode(value, share=True, force_defaults=True, sort_vectors=False)
    )


def by_borrowing(value):
    target = io.BytesIO()
    fb.encode_into(value, target)
    return fb.decode(type(value), target.getvalue(), copy=False)


def by_view(value):
    view = fb.view(type(value), fb.encode(value))
    assert fb.materialize(view) == value
    fields = {name: getattr(view, name) for name in stored_names(value)}
    assert [name for name, held in fields.items() if not is_same(held, getattr(value, name))] == []
    return fb.decode(type(value), fb.encode(type(value)(**fields)))


def by_document(value):
    document = fb.Document(type(value), fb.encode(SAMPLES[type(value)]()))
    for name in stored_names(value):
        setattr(document.root, name, getattr(value, name))
    return fb.decode(type(value), bytes(document))


def by_log(value):
    return fb.Log(type(value), fb.encode(value, size_prefixed=True) * 2)[1]


def by_json(value):
    return fb.from_json(type(value), fb.to_json(value))


def by_dict(value):
    return fb.from_dict(type(value), json.loads(json.dumps(fb.to_dict(value))))


def by_cattrs(value):
    converter = cattrs.Converter()
    fb.configure_converter(converter)
    return converter.structure(converter.unstructure(value), type(value))


def by_arrow(value):
    library("pyarrow")
    from reflectfb import arrow

    (buffer,) = arrow.to_buffers(
        type(value), arrow.to_table(type(value), [fb.encode(value)])
    ).to_pylist()
    return fb.decode(type(value), buffer)


def by_loaded_class(cls, value):
    return fb.decode(type(value), fb.encode(fb.decode(cls, fb.encode(value), strict=True)))


def by_fbs(value):
    return by_loaded_class(fb.parse_schema(fb.schema_of(type(value)).to_fbs()).root, value)


def by_json_of_the_exported_schema(value):
    loaded = fb.parse_schema(fb.schema_of(type(value)).to_fbs()).root
    text = fb.to_json(fb.decode(loaded, fb.encode(value)))
    assert text == fb.to_json(value)
    return fb.from_json(type(value), text)


def by_stored_form(value):
    loaded = fb.parse_schema(fb.schema_of(type(value)).to_fbs(python_types=False)).root
    if type(value) is Order:
        assert fb.from_json(Order, fb.to_json(fb.decode(loaded, fb.encode(value)))) == value
    return by_loaded_class(loaded, value)


def by_bfbs(value):
    return by_loaded_class(fb.parse_schema(fb.schema_of(type(value)).to_bfbs()).root, value)


WAYS = [by_decode, by_sharing, by_borrowing, by_view, by_document, by_log, by_json, by_dict]
WAYS += [by_cattrs, by_arrow, by_fbs, by_json_of_the_exported_schema, by_stored_form, by_bfbs]


@pytest.mark.parametrize("way", WAYS)
def test_round_trip(way, values):
    for value in values:
        assert way(value) == value


@pytest.mark.parametrize("cls", SAMPLES)
def test_exported_python_reads_and_writes_them(cls):
    names = {"__name__": "exported"}
    exec(fb.schema_of(cls).to_python(), names)
    assert by_loaded_class(names[cls.__name__], SAMPLES[cls]()) == SAMPLES[cls]()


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
@pytest.mark.parametrize("cls", SAMPLES)
def test_the_exported_schema_is_compatible_both_ways(cls):
    loaded = fb.parse_schema(fb.schema_of(cls).to_fbs()).root
    assert fb.breaking_changes(cls, loaded) == fb.breaking_changes(loaded, cls) == []
