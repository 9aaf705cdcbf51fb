"""What must hold for any input at all. A foreign exception or a failed assertion is a finding."""

import contextlib
import itertools
import operator

import numpy

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._codec.decoding import report_on
from reflectfb._codec.roots import contiguous, find_root, root_plan
from reflectfb._declare import layout_of
from reflectfb._runtime.file_formats import FORMATS

from ..support import engines

_COMPOUND = {layout.Table, layout.Struct, layout.Nested, layout.Union, layout.Vector, layout.Array}
_MOST_VISITS = 2000
"""Views do not bound the sum of their reads, so a walk has to."""


def verify_format(cls, data, **options):
    """`fb.verify` without its check of a model's outside bytes, which `decode` does not make."""
    try:
        return fb.verify(cls, data, **options)
    except fb.DecodeError:
        if not any(identifier in bytes(data[:16]) for identifier in FORMATS):
            raise
    return report_on(find_root(root_plan(cls), contiguous(data), **options))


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
    data, decoded = tight_copy(given), []

    def decode():
        decoded.append(fb.decode(cls, data, **options))
        return decoded[0]

    def dynamic():
        return fb.decode_dynamic(fb.type_table(cls), data, **options)

    results = {
        "verify": engines.outcome(lambda: verify_format(cls, data, **options)),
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
    results["back"] = engines.outcome(lambda: check_writing_back(decoded[0], **options))
    assert results["back"][0] != "DecodeError", results
    results["rewrite"] = engines.outcome(lambda: check_rewrite(fb.drop_unknown(decoded[0])))
    assert results["rewrite"][0] != "DecodeError", results
    return results


def read_quickly(cls, given, *, walk=True, **options):
    """Run each reader on the active engine, with few comparisons. Returns whether it is sound."""
    data, errors = tight_copy(given), []
    for read in (verify_format, fb.decode):
        try:
            read(cls, data, **options)
        except fb.DecodeError as error:
            errors.append(str(error))
    assert not errors or errors == [errors[0]] * 2, errors
    if not walk:
        return not errors
    # Type tables cannot describe a union with wide tags.
    with contextlib.suppress(fb.DecodeError, fb.SchemaError):
        fb.decode_dynamic(fb.type_table(cls), data, **options)
    with contextlib.suppress(fb.DecodeError):
        contents(cls, fb.view(cls, data, **options))
    return not errors


def tight_copy(data):
    """numpy gets exactly this many bytes from malloc, so ASan sees a read just outside them."""
    return numpy.frombuffer(data, numpy.uint8).copy()


def check_writing_back(value, **options):
    """What was decoded reads the same once it is written back."""
    written = fb.encode(value, **options)
    assert repr(fb.decode(type(value), written, **options)) == repr(value)
    return written


def check_rewrite(value):
    """The first round trip may sort and round; a second changes nothing."""
    settled = fb.decode(type(value), fb.encode(value), strict=True)
    written = fb.encode(settled)
    assert repr(fb.decode(type(value), written)) == repr(settled)
    return written


def contents(cls, value):
    """The leaves of an object or a view, in order. A read that fails gives its message."""
    leaves = []
    _collect(layout_of(cls), value, leaves)
    return leaves


def _collect(declared, value, leaves):
    kind = type(declared)
    if kind is layout.Table or kind is layout.Struct:
        read, parts = getattr, [(field.attr, field.type) for field in declared.fields]
    elif kind is layout.Nested:
        read, parts = getattr, [(field.attr, field.type) for field in declared.table.fields]
    elif kind is layout.Union:
        leaves.append(value.tag)
        member = declared.by_attr.get(value.tag)
        read, parts = getattr, [("value", member and member.type)]
    else:
        leaves.append(len(value))
        read, parts = operator.getitem, zip(range(len(value)), itertools.repeat(declared.element))
    for key, held in parts:
        if len(leaves) > _MOST_VISITS:
            break
        try:
            part = read(value, key)
        except fb.DecodeError as error:
            leaves.append(f"error: {error}")
            continue
        if part is None or type(held) not in _COMPOUND:
            leaves.append(part)
        else:
            leaves.append(key)
            _collect(held, part, leaves)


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
    """JSON is refused with `DecodeError`, or else it encodes, unknown union members aside."""
    try:
        value = fb.from_json(cls, text)
    except fb.DecodeError:
        return False
    if any(isinstance(leaf, fb.UnknownMember) for leaf in contents(cls, value)):
        return True
    settled = fb.decode(cls, check_rewrite(value))
    written = fb.to_json(settled)
    assert fb.to_json(fb.from_json(cls, written)) == written
    return True
