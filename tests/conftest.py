"""Runs every test on both engines, and keeps property tests seeded and quick."""

import collections
import os

import hypothesis
import pytest
from hypothesis.internal.conjecture import providers

import reflectfb as fb

from .support import engines

hypothesis.settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, database=None
)
hypothesis.settings.register_profile("long", max_examples=1000, deadline=None, print_blob=True)
hypothesis.settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
# Hypothesis mixes in constants from the modules imported so far, which would make a seeded test
# depend on the tests that ran before it.
providers._get_local_constants = lambda: providers._local_constants

_DEFAULT_ENGINE = fb.ENGINE
_FORCED_ENGINE = os.environ.get("REFLECTFB_ENGINE")


def pytest_generate_tests(metafunc):
    once = _FORCED_ENGINE or metafunc.definition.get_closest_marker("one_engine")
    metafunc.parametrize("engine", [_DEFAULT_ENGINE] if once else engines.NAMES, indirect=True)


@pytest.fixture(autouse=True)
def engine(request):
    with engines.using(request.param):
        yield request.param


def pytest_terminal_summary(terminalreporter):
    """End the run with what was skipped, and how to get it."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = collections.Counter(
        report.longrepr[2].removeprefix("Skipped: ") for report in skipped
    )
    if reasons:
        terminalreporter.section("skipped")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:5}  {reason.splitlines()[0][:120]}")
