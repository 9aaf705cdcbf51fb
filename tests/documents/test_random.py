"""Random schemas, editors that lack parts of them, buffers in any layout, and runs of edits."""

import functools
import os

import pytest

import reflectfb as fb

from ..fuzz import samples
from ..support import flatc, sample
from .trials import trials

SCHEMAS = 300 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 15


@functools.cache
def texts():
    return samples.random_texts(SCHEMAS, seed=0)


@pytest.mark.one_engine
@pytest.mark.parametrize("index", range(SCHEMAS))
def test_the_result_is_the_original_with_the_edits_and_nothing_else(index):
    outcomes = list(trials(texts()[index], index))
    assert outcomes
    assert [each.refusal for each in outcomes if each.refusal and not each.edits] == []


@pytest.mark.one_engine
def test_the_cpp_verifier_and_flatc_accept_what_is_saved():
    outcomes = list(trials(sample.SCHEMA, 0, editors=12))
    saved = [each.saved for each in outcomes if each.saved and not each.size_prefixed]
    assert len(saved) > 50
    assert set(flatc.cpp_accepts(sample.SCHEMA, "zoo::Animal", saved)) == {True}
    # flatc cannot print a union without a value, or NONE in a vector, whoever wrote it.
    root, judged = fb.parse_schema(sample.SCHEMA).root, 0
    for data in saved[::3]:
        try:
            expected = flatc.to_text(
                sample.SCHEMA,
                fb.encode(fb.drop_unknown(fb.decode(root, data)), sort_vectors=False),
                "--defaults-json",
            )
        except flatc.Refused:
            continue
        assert flatc.to_text(sample.SCHEMA, data, "--defaults-json") == expected
        judged += 1
    assert judged > 10


@pytest.mark.large
@pytest.mark.one_engine
def test_many_saves_leak_nothing_and_fewer_than_one_edit_in_200_is_refused():
    schemas = enumerate(samples.random_texts(150, seed=0))
    outcomes = [each for seed, text in schemas for each in trials(text, seed, editors=8)]
    edits = sum(each.edits or 1 for each in outcomes)
    assert 200 * sum(bool(each.refusal) for each in outcomes) < edits
