"""Switches between the two engines within one process."""

import contextlib
import functools
import importlib.util
import os

import pytest

import reflectfb as fb
from reflectfb import _engine
from reflectfb._json import public, shortcuts

from .outside import absent

NAMES = ("c", "python")
_FAST_CALLS = ("encode", "decode", "verify", "view")


@contextlib.contextmanager
def using(name):
    """Run reflectfb, and the processes started meanwhile, on the named engine."""
    if name == "c" and (lacking := _engine._lacking_for_c()):
        pytest.skip(f"the C engine needs {lacking}")
    if name == "c" and not importlib.util.find_spec("reflectfb._engine._native"):
        absent("the C engine")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_engine, "active", _engine.load(name))
        patch.setattr(fb, "ENGINE", name)
        patch.setattr(public, "_calls", _json_calls(name))
        patch.setitem(os.environ, "REFLECTFB_ENGINE", name)
        for call, exported in _EXPORTED.items():
            plain = getattr(exported, "__wrapped__", exported)
            patch.setattr(fb, call, exported if name == "c" else plain)
        yield


@functools.cache
def _json_calls(_engine_name):
    return shortcuts.Calls()


def outcome(call):
    """A call's result or its error, in a form that compares equal between engines."""
    try:
        return "value", repr(call())
    except fb.Error as error:
        return type(error).__name__, str(error), getattr(error, "path", None)


def agreed(call):
    """The outcome of a call, after asserting that it is the same on both engines."""
    outcomes = []
    for name in NAMES:
        with using(name):
            outcomes.append(outcome(call))
    assert outcomes[0] == outcomes[1]
    return outcomes[0]


_EXPORTED = {call: getattr(fb, call) for call in _FAST_CALLS}
