"""Loading many schemas, large ones, and from several threads or processes."""

import gc
import inspect
import linecache
import os
import pydoc
import subprocess
import sys
import threading
import typing
import weakref
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

import reflectfb as fb
from reflectfb._layout.base import FIRST_USE
from reflectfb._schemas import loading

from ..support.outside import PROJECT, library

pytestmark = pytest.mark.one_engine


def test_schemas_that_are_no_longer_used_leave_nothing_behind():
    def use(number):
        schema = fb.parse_schema(f"table T {{ field{number}: int; }}")
        assert fb.decode(schema["T"], fb.encode(schema["T"]())) == schema["T"]()
        return weakref.ref(schema)

    use(0)
    sources = set(linecache.cache)
    schemas = [use(number) for number in range(1, 100)]
    gc.collect()
    assert set(linecache.cache) <= sources
    assert [schema() for schema in schemas] == [None] * 99


def test_a_loaded_class_prints_as_attrs_would_print_it():
    table = fb.parse_schema("namespace n; table T { s: string; next: T; v: [T]; }")["T"]
    twin = attrs.make_class("T", ["s", "next", "v"])
    ours, theirs = table(s="a", v=[table()]), twin("a", None, [twin(None, None, None)])
    ours.next, theirs.next = ours, theirs
    assert repr(ours) == repr(theirs)


@pytest.mark.large
def test_a_table_of_twenty_thousand_fields():
    fields = "".join(f"f{number}: byte;" for number in range(20_000))
    table = fb.parse_schema(f"table T {{ {fields} }}")["T"]
    assert fb.decode(table, fb.encode(table(f19999=7))).f19999 == 7


def test_threads_that_read_one_schema_at_once_get_the_same_classes(monkeypatch):
    both_reading, read = threading.Barrier(2, timeout=30), loading.read_fbs

    def read_together(*arguments, **options):
        both_reading.wait()
        return read(*arguments, **options)

    monkeypatch.setattr(loading, "read_fbs", read_together)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(fb.parse_schema, ["table Raced {}"] * 2)
    assert first["Raced"] is second["Raced"]


def test_a_schema_joins_the_cache_under_the_lock(monkeypatch):
    """A weak dictionary's `setdefault` takes several steps, between which a thread can lose."""

    class Guarded(weakref.WeakValueDictionary):
        def setdefault(self, key, default):
            held.append(FIRST_USE._is_owned())
            return super().setdefault(key, default)

    held = []
    monkeypatch.setattr(loading, "_IN_USE", Guarded())
    fb.parse_schema("table T {}")
    assert held == [True]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_child_that_is_forked_during_a_load_can_load_the_same_schema():
    program = """
import os, signal, threading, reflectfb as fb
from reflectfb._schemas import loading

reading, forked, read = threading.Event(), threading.Event(), loading.read_fbs
def read_slowly(*arguments, **options):
    loading.read_fbs = read
    reading.set()
    forked.wait()
    return read(*arguments, **options)
loading.read_fbs = read_slowly

signal.alarm(60)
threading.Thread(target=fb.parse_schema, args=["table T { a: int; }"]).start()
reading.wait()
if os.fork() == 0:
    signal.alarm(60)
    table = fb.parse_schema("table T { a: int; }")["T"]
    os._exit(fb.decode(table, fb.encode(table(a=7))).a)
forked.set()
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], cwd=PROJECT, check=True)


def test_the_parser_is_not_imported_until_it_is_needed():
    program = "import sys, reflectfb; reflectfb.Schema; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=PROJECT, text=True)
    assert "_schemas.schema" in loaded
    assert "front_ends" not in loaded
    assert "back_ends" not in loaded


def test_ipython_completes_the_names_of_types(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    completer = library("IPython.core.completer")
    schema = fb.parse_schema("""
        namespace net; table Conv2D {} table Conv3D {} table Pool {} table Convex {}
        namespace other; table Convex {}""")
    shell = completer.IPCompleter(namespace={"schema": schema}, use_jedi=False)

    def completions(line):
        with completer.provisionalcompleter():
            found = shell.completions(line, len(line))
            return {line[: item.start] + item.text for item in found if item.type == "dict key"}

    assert completions('schema["Conv') == {'schema["Conv2D', 'schema["Conv3D'}
    assert completions('schema["other.') == {'schema["other.Convex'}


def test_the_public_names_can_be_inspected():
    assert "to_fbs" in pydoc.plain(pydoc.render_doc(fb.Schema))
    assert inspect.getsource(fb.Schema).startswith("class Schema(")
    typing.get_type_hints(fb.Schema)
    members = [member for name, member in vars(fb.Schema).items() if not name.startswith("_")]
    functions = [fb.load_schema, fb.parse_schema, fb.schema_of, fb.breaking_changes]
    for function in functions + [getattr(member, "fget", member) for member in members]:
        assert "return" in typing.get_type_hints(function)
        assert " _" not in str(inspect.signature(function)).replace("'", " ")
    with pytest.raises(TypeError, match="comes from load_schema"):
        fb.Schema()
