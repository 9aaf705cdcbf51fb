"""Users' hooks run once for each value, wherever a text turns out to be relaxed or wrong."""

import pytest

import reflectfb as fb

from ..fuzz.json_readers import Journal, calls
from .helpers import refusal

STEPS = '{"steps": [{"label": "a", "number": 10}, {"label": "b", "number": 20}]'
ONCE_EACH = [10, ("label", "a"), 20, ("label", "b")]


@pytest.fixture(autouse=True)
def _no_calls_yet():
    calls.clear()


@pytest.mark.parametrize("end", ["}", ",}", ", last: 1}", ', "last": 0x1p0}', "} // note"])
@pytest.mark.parametrize("kind", [str, str.encode])
def test_relaxed_syntax_after_the_hooks(end, kind):
    journal = fb.from_json(Journal, kind(STEPS + end))
    assert [step.number for step in journal.steps] == [11, 23]
    assert calls == [*ONCE_EACH, "journal"]


def test_a_wrong_value_after_the_hooks_is_the_error_that_is_shown():
    error = refusal(Journal, STEPS + ', "first": -1}')
    assert (error.path, error.code, error.offset) == ("$.first", "out_of_range", len(STEPS) + 2)
    assert calls == ONCE_EACH


def test_a_repeated_key_after_the_hooks_is_the_error_that_is_shown():
    assert "'steps' is repeated" in str(refusal(Journal, STEPS + ', "steps": []}'))
    assert len(set(calls)) == len(calls)


def test_no_hook_runs_for_a_text_that_is_cut_short():
    assert refusal(Journal, STEPS).code == "syntax"
    assert calls == []


def test_a_validators_exception_is_the_cause():
    error = refusal(Journal, '{"steps": [{"label": "a"}, {"label": "a"}]}')
    assert (error.path, str(error.__cause__)) == ("$.steps[1].label", "seen before")
