"""Values are compared by `repr`, which tells -0.0 from 0.0 and lets NaN equal itself."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies

from .cases import cases


@given(cases(), st.booleans(), st.booleans(), st.booleans())
def test_every_option_gives_the_value_back(case, force_defaults, share, size_prefixed):
    for value in case.values:
        options = {"force_defaults": force_defaults, "share": share, "size_prefixed": size_prefixed}
        data = fb.encode(value, **options)
        decoded = fb.decode(case.root, data, strict=True, size_prefixed=size_prefixed)
        assert repr(decoded) == repr(value)
        assert fb.encode(decoded, size_prefixed=size_prefixed) == fb.encode(
            value, size_prefixed=size_prefixed
        )
        assert fb.verify(case.root, data, size_prefixed=size_prefixed) == fb.Report(len(data), [])


@given(cases(), st.data(), st.booleans())
def test_every_legal_layout_reads_the_same(case, data, size_prefixed):
    for value in case.values:
        layouts = strategies.buffers(case.root, st.just(value), size_prefixed=size_prefixed)
        buffer = data.draw(layouts)
        assert repr(fb.decode(case.root, buffer, size_prefixed=size_prefixed)) == repr(value)
        view = fb.view(case.root, buffer, size_prefixed=size_prefixed)
        assert fb.encode(fb.drop_unknown(fb.materialize(view))) == fb.encode(value)


@given(cases())
def test_numpy_arrays_give_the_same_bytes(case):
    with_arrays = fb.parse_schema(case.text, numpy=True).root
    for data in map(fb.encode, case.values):
        assert fb.encode(fb.decode(with_arrays, data)) == data


@given(cases())
def test_values_pickle(case):
    assert list(map(fb.encode, pickle.loads(pickle.dumps(case.values)))) == list(
        map(fb.encode, case.values)
    )
