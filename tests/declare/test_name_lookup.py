"""Which class an annotation's name means, where several have had it."""

import __future__

import sys
import types

import pytest

import reflectfb as fb

from .helpers import round_trips


@pytest.fixture(params=["postponed", "lazy"])
def run(request, monkeypatch):
    """Runs a module's source, again and again in one namespace as a reload does."""
    if request.param == "lazy" and sys.version_info < (3, 14):
        pytest.skip("needs Python 3.14")
    flags = __future__.annotations.compiler_flag if request.param == "postponed" else 0
    module = types.ModuleType("declarations")
    monkeypatch.setitem(sys.modules, module.__name__, module)

    def run(source):
        source = f"import attrs, reflectfb as fb\n{source}"
        exec(compile(source, "declarations.py", "exec", flags), vars(module))
        return module

    run.is_lazy = not flags
    return run


LOG = """
class Held(fb.Union):
    {name}: {name}
    str: str
@fb.table
class Log:
    entries: list[{name}]
    held: Held
@fb.table
class {name}:
    x: {scalar}
value = Log(entries=[{name}(x={scalar}(1.5))], held=Held({name}(x=2)))
"""


def test_a_class_further_down_wins_over_a_built_in(run):
    assert round_trips(run(LOG.format(name="Warning", scalar="int")).value)


def test_a_class_further_down_wins_over_the_one_before_a_reload(run):
    for scalar in ("int", "float"):
        assert round_trips(run(LOG.format(name="Entry", scalar=scalar)).value)


def test_a_class_above_wins_over_its_redefinition(run):
    source = """
@fb.table
class Entry: x: int
@fb.table
class Log: entry: Entry
value = Log(entry=Entry(x=1))
@fb.table
class Entry: x: str
"""
    assert round_trips(run(source).value)


def test_a_use_ahead_of_a_class_further_down_says_so(run):
    source = """
Entry = attrs.make_class("Entry", [])
@fb.table
class Log: entry: Entry
fb.encode(Log(entry=Entry()))
class Entry: pass
"""
    with pytest.raises(fb.SchemaError, match=r"Log\.entry: .*'Entry' .* a class further down"):
        run(source)


def test_each_turn_of_a_loop_has_its_own_classes(run):
    source = """
def checked(check):
    for scalar in (int, float):
        @fb.table
        class Log: entry: Entry
        @fb.table
        class Entry: x: scalar
        yield check(Log(entry=Entry(x=scalar(1.5))))
"""
    assert list(run(source).checked(round_trips)) == [True, True]


def test_a_global_wins_over_a_sibling_in_an_enclosing_class(run):
    source = """
@fb.table
class Header: size: int
class Newer:
    @fb.table
    class Header: scale: float
    @fb.table
    class Packet: header: Header
value = Newer.Packet(header=Header(size=1))
"""
    assert round_trips(run(source).value)


def test_a_global_does_not_stand_in_for_a_local_of_a_function_that_has_returned(run):
    source = """
@attrs.define
class Item: price: float
def declare():
    @attrs.define
    class Item: count: int
    @attrs.define
    class Box: item: Item
    return Box(Item(5))
value = declare()
"""
    value = run(source).value
    if run.is_lazy:
        assert round_trips(value)
    else:
        with pytest.raises(fb.SchemaError, match=r"Box\.item: .*'Item' .* returned; .*@fb\.table"):
            fb.encode(value)
