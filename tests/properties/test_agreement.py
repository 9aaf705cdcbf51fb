"""The engines agree with each other, and so do decoding, views and dynamic decoding."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb import strategies
from reflectfb._declare import layout_of
from reflectfb.strategies._schema_texts import Feature

from ..fuzz.checks import check_buffer
from ..fuzz.mutations import attributes_within
from ..support.engines import agreed
from .cases import cases

_WRONG = (None, -1, 256, 2**64, 1e39, 0.5, True, "x", "\ud800", b"x", [None], [[]], (1.5,), {}, int)


@pytest.mark.one_engine
@given(cases(), st.booleans(), st.booleans(), st.booleans())
def test_the_engines_write_the_same_bytes(case, force_defaults, share, size_prefixed):
    options = {"force_defaults": force_defaults, "share": share, "size_prefixed": size_prefixed}
    assert agreed(lambda: [fb.encode(value, **options) for value in case.values])[0] == "value"


@pytest.mark.one_engine
@given(cases(), st.data())
def test_the_engines_treat_wrong_values_alike(case, data):
    value = case.values[-1]
    owner, name = data.draw(st.sampled_from(list(attributes_within(value))))
    for wrong in _WRONG:
        setattr(owner, name, wrong)
        assert agreed(lambda: fb.encode(value))[0] in ("value", "EncodeError")


@pytest.mark.one_engine
@given(cases(), st.data(), st.booleans())
def test_all_readers_agree_on_valid_and_damaged_buffers(case, data, size_prefixed):
    arguments, options = (case.root, st.sampled_from(case.values)), {"size_prefixed": size_prefixed}
    assert check_buffer(case.root, data.draw(strategies.buffers(*arguments, **options)), **options)
    for _ in range(10):
        check_buffer(case.root, data.draw(strategies.damaged(*arguments, **options)), **options)


# Type tables do not say how wide a tag or an offset is.
@given(cases(Feature.WIDE_TAGS, Feature.FAR_OFFSETS), st.data())
def test_dynamic_decoding_gives_what_a_view_has(case, data):
    buffer = data.draw(strategies.buffers(case.root, st.sampled_from(case.values)))
    dynamic = fb.decode_dynamic(fb.type_table(case.root), buffer)
    _assert_same(layout_of(case.root), dynamic, fb.view(case.root, buffer))


def _assert_same(declared, dynamic, viewed):
    match declared:
        case layout.Table() | layout.Struct():
            names = fb.type_table(declared.cls).names
            for index, field in enumerate(declared.fields):
                name = names[getattr(field, "id", index)]
                assert (name in dynamic) == fb.has(viewed, field.attr)
                if name in dynamic:
                    _assert_same(field.type, dynamic[name], getattr(viewed, field.attr))
        case layout.Vector() | layout.Array():
            for pair in zip(dynamic, viewed, strict=True):
                _assert_same(declared.element, *pair)
        case layout.Union():
            _assert_same(declared.by_attr[viewed.tag].type, dynamic, viewed.value)
        case layout.Nested():
            inner = fb.decode_dynamic(fb.type_table(declared.table.cls), dynamic)
            _assert_same(declared.table, inner, viewed)
        case layout.Enum():
            member = declared.by_value.get(viewed)
            assert dynamic == (member.name if member else viewed)
        case _:
            assert repr(dynamic) == repr(viewed)
