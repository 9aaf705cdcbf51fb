"""flatc lays random schemas out as we do, and each of us reads the other's buffers."""

import pytest
from hypothesis import given

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb import strategies
from reflectfb._declare import layout_of
from reflectfb.strategies._schema_texts import Feature, schema_texts

from ..strategies.drawing import examples
from ..support import flatc
from ..support.outside import corpus
from .cases import cases

pytestmark = pytest.mark.one_engine

# flatc's own JSON conversion corrupts or refuses these.
_CONVERTIBLE = cases(Feature.WIDE_TAGS, Feature.FAR_OFFSETS, Feature.STRUCT_KEYS)


@given(schema_texts())
def test_flatc_derives_the_same_layout(text):
    schema = fb.parse_schema(text)
    reflection = fb.load_schema(corpus("flatbuffers/reflection.fbs")).root
    for source in (text, schema.to_fbs()):
        for theirs in fb.decode(reflection, flatc.to_bfbs(source)).objects:
            ours = layout_of(schema[theirs.name])
            if theirs.is_struct:
                assert (ours.size, ours.alignment) == (theirs.bytesize, theirs.minalign)
                offsets = dict(zip((f.name for f in ours.fields), ours.offsets, strict=True))
            else:
                offsets = {slot.name: slot.vtable_offset for slot in ours.vtable_slots}
                _assert_same_defaults(ours, {field.name: field for field in theirs.fields})
            assert offsets == {field.name: field.offset for field in theirs.fields}


def _assert_same_defaults(table, their_fields):
    for field in table.fields:
        scalar, theirs = layout.scalar_of(field.type), their_fields[field.name]
        assert (field.presence is layout.Presence.REQUIRED) == theirs.required
        if scalar and field.presence is layout.Presence.DEFAULT:
            if scalar.is_float:
                # Adding zero drops the sign of -0.0, as flatc's binary schemas do.
                ours = scalar.stored(field.default) + 0.0
                assert repr(ours) == repr(scalar.stored(theirs.default_real))
            elif field.default < 2**63:
                assert field.default == theirs.default_integer


@given(_CONVERTIBLE)
def test_each_reads_what_the_other_writes(case):
    for value in case.values:
        # Without the flag, and in a nested buffer even with it, flatc drops the sign of a zero.
        if "nested_flatbuffer" in case.text and "-0.0" in repr(value):
            continue
        theirs = flatc.to_binary(case.text, fb.to_json(value), "--force-defaults")
        assert repr(fb.decode(case.root, theirs, strict=True)) == repr(value)
        assert flatc.to_text(case.text, fb.encode(value)) == flatc.to_text(case.text, theirs)


def test_our_buffers_are_at_most_2_percent_larger_on_random_schemas():
    pairs = [(case.text, value) for case in examples(_CONVERTIBLE, 100) for value in case.values]
    _assert_as_small(pairs)


@pytest.mark.parametrize("path", ["tflite/schema.fbs", "mindspore/current/model.fbs"])
def test_our_buffers_are_at_most_2_percent_larger_on_real_schemas(path):
    values = examples(strategies.values(fb.load_schema(corpus(path)).root), 30)
    _assert_as_small([(corpus(path), value) for value in values])


def _assert_as_small(pairs):
    for schema, value in pairs:
        theirs = flatc.to_binary(schema, fb.to_json(value))
        # flatc saves the bytes of a -0.0 by losing it, so compare on the values that it kept.
        kept = fb.decode(type(value), theirs)
        assert repr(kept).replace("-0.0", "0.0") == repr(value).replace("-0.0", "0.0")
        assert len(fb.encode(kept, allow_positions=True)) <= 1.02 * len(theirs)
