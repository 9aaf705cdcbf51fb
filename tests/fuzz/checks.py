"""What must hold for any input at all. A foreign exception or a failed assertion is a finding."""

import contextlib
import ctypes
import itertools

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._declare import layout_of

from ..support import engines

_MOST_VISITS = 2000
"""Views do not bound the sum of their reads, so a walk has to."""


def check_buffer(cls, data, *, size_prefixed=False):
    """Read a buffer in every way on both engines. Returns whether it is sound."""
    results = []
    for name in engines.NAMES:
        with engines.using(name):
            results.append(read_every_way(cls, data, size_prefixed=size_prefixed))
    assert results[0] == results[1], results
    return results[0]["verify"][0] == "value"


def read_every_way(cls, given, **options):
    """The outcome of each reader on the active engine, after checking them against each other."""
    # Unlike `bytes`, this has no header or spare byte that would hide a stray read from ASan.
    data = (ctypes.c_ubyte * len(given)).from_buffer_copy(given)
    decoded = []

    def decode():
        decoded.append(fb.decode(cls, data, **options))
        return decoded[0]

    def dynamic():
        return fb.decode_dynamic(fb.type_table(cls), data, **options)

    results = {
        "verify": engines.outcome(lambda: fb.verify(cls, data, **options)),
        "decode": engines.outcome(decode),
        "view": engines.outcome(lambda: contents(cls, fb.view(cls, data, **options))),
        "dynamic": engines.outcome(dynamic),
    }
    assert engines.outcome(lambda: fb.decode(cls, given, **options)) == results["decode"], results
    if not decoded:
        assert results["verify"] == results["decode"], results
        return results
    assert results["verify"][0] == "value", results
    assert results["view"] == ("value", repr(contents(cls, decoded[0]))), results
    results["rewrite"] = engines.outcome(lambda: check_rewrite(decoded[0]))
    assert results["rewrite"][0] != "DecodeError", results
    return results


def check_rewrite(value):
    """The first round trip may sort and round; a second changes nothing."""
    settled = fb.decode(type(value), fb.encode(value), strict=True)
    written = fb.encode(settled)
    assert repr(fb.decode(type(value), written)) == repr(settled)
    return written


def contents(cls, value):
    """The leaves of an object or a view, in order. A read that fails gives its message."""
    return list(itertools.islice(_leaves(layout_of(cls), lambda: value), _MOST_VISITS))


def _leaves(declared, read):
    try:
        value = read()
    except fb.DecodeError as error:
        yield f"error: {error}"
        return
    if value is None or isinstance(value, fb.UnknownMember):
        yield value
    elif isinstance(declared, layout.Nested):
        yield from _leaves(declared.table, lambda: value)
    elif isinstance(declared, layout.Table | layout.Struct):
        yield declared.name
        for field in declared.fields:
            yield from _leaves(field.type, lambda field=field: getattr(value, field.attr))
    elif isinstance(declared, layout.Union):
        yield value.tag
        member = declared.by_attr.get(value.tag)
        yield from _leaves(member and member.type, lambda: value.value)
    elif isinstance(declared, layout.Vector | layout.Array):
        yield len(value)
        for index in range(len(value)):
            yield from _leaves(declared.element, lambda index=index: value[index])
    else:
        yield value


def check_schema(source):
    """Text or a binary schema is refused with `SchemaError`, or else it works and exports."""
    try:
        schema = fb.parse_schema(source)
    except fb.SchemaError:
        return False
    with contextlib.suppress(fb.SchemaError):
        classes = [schema[name] for name in schema]
        for cls in classes:
            fb.type_table(cls)
    exports = []
    for export in (schema.to_fbs, schema.to_bfbs):
        with contextlib.suppress(fb.SchemaError):
            exports.append(export())
    for exported in exports:
        assert fb.breaking_changes(schema, fb.parse_schema(exported)) == []
    with contextlib.suppress(fb.SchemaError):
        compile(schema.to_python(), "exported.py", "exec")
    return True


def check_header(path, data):
    """A header is refused with `SchemaError`, or else its tables can be saved and used."""
    try:
        tables = fb.load_type_tables(path)
    except fb.SchemaError:
        return False
    for table in tables.values():
        with contextlib.suppress(fb.SchemaError, fb.DecodeError):
            fb.format_dynamic(table, data)
        with contextlib.suppress(fb.SchemaError):
            assert table in fb.TypeTable.from_data(table.to_data()).values()
    return True


def check_json(cls, text):
    """JSON is refused with `DecodeError`, or else its value can be written in both forms."""
    try:
        value = fb.from_json(cls, text)
    except fb.DecodeError:
        return False
    settled = fb.decode(cls, check_rewrite(value))
    written = fb.to_json(settled)
    assert fb.to_json(fb.from_json(cls, written)) == written
    return True
