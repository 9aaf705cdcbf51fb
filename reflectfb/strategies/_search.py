"""Runs a strategy outside of a test."""

from __future__ import annotations

import contextlib
import sys
import tempfile
from collections.abc import Callable
from typing import TypeVar

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import Flaky

_T = TypeVar("_T")


class _Found(Exception):
    pass


class _Stopped(BaseException):
    """Hypothesis takes any `Exception` for a failure to shrink."""

    def __init__(self, cause: Exception | None = None) -> None:
        self.cause = cause


def search(
    strategy: st.SearchStrategy[_T],
    fails: Callable[[_T], bool],
    *,
    seed: int,
    is_over: Callable[[], bool] = lambda: False,
    most: int = sys.maxsize,
) -> None:
    """Call `fails` on values until one fails, and then on ever simpler ones. Stop if `is_over`.

    Hypothesis keeps the first tenth of the `most` values small, up to 50 of them.
    """

    def stop_if_over() -> None:
        if is_over():
            raise _Stopped

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=most,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        report_multiple_bugs=False,
        database=None,
        deadline=None,
    )
    @hypothesis.given(st.builds(stop_if_over), strategy)
    def attempt(_: None, value: _T) -> None:
        try:
            has_failed = fails(value)
        except Exception as error:
            raise _Stopped(error) from None
        if has_failed:
            raise _Found

    # Hypothesis keeps its caches in the current folder unless it is given another.
    with tempfile.TemporaryDirectory() as home:
        set_hypothesis_home_dir(home)
        try:
            with contextlib.suppress(_Found, Flaky):
                attempt()
        except _Stopped as stop:
            if stop.cause:
                raise stop.cause from None
        finally:
            set_hypothesis_home_dir(None)
