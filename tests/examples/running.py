"""Runs an example as its user would, and compares declarations with a format's own schema."""

import contextlib
import io
import runpy
import sys

import attrs
import pytest

import reflectfb as fb

from ..type_tables import generated


def run(name, *arguments):
    """What `python -m examples.<name>` prints."""
    module = f"examples.{name}"
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as output:
        patch.setattr(sys, "argv", [module, *map(str, arguments)])
        patch.delitem(sys.modules, module, raising=False)
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    return output.getvalue()


def classes_of(*modules):
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }


def assert_follows(schema_path, classes, partial=()):
    """Each class has the names, types, ids and defaults that the schema gives its type."""
    official, loaded = generated.tables(schema_path), fb.load_schema(schema_path)
    for name, cls in classes.items():
        ours, theirs = _entries(fb.type_table(cls)), _entries(official[name])
        assert ours < theirs if name in partial else ours == theirs, name
        if official[name].sequence_type.name == "TABLE":
            assert _defaults(cls).items() <= _defaults(loaded[name]).items(), name


def _entries(table):
    positions = table.values or range(len(table.type_codes))
    return {
        (at, name, code.base_type, code.is_repeating, _referred(table, code))
        for at, name, code in zip(positions, table.names or (), table.type_codes, strict=False)
        if not name.startswith("_unused_")
    }


def _referred(table, code):
    return table.type_refs[code.sequence_ref].name if code.sequence_ref >= 0 else None


def _defaults(cls):
    return {
        field.name: f"{field.default:.6g}"
        for field in attrs.fields(cls)
        if isinstance(field.default, int | float)
    }
