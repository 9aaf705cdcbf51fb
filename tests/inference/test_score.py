"""The score that the documentation states, against the true schemas of real files."""

import collections

import pytest

from benchmarks import inference

pytestmark = pytest.mark.one_engine


def test_the_kinds_of_the_corpus_are_guessed():
    counts = sum(map(inference.corpus_verdicts, inference.FORMATS), collections.Counter())
    (right, stored), (right_fields, fields) = inference.scores(counts)
    assert stored > 40_000
    assert right / stored > 0.99
    assert right_fields / fields > 0.95
