"""Random schemas. Rows are compared by `repr`, which tells -0.0 from 0.0 and lets NaN equal NaN."""

import attrs
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies

from ..properties.cases import cases
from ..support.outside import library
from .rows import row_of

pa = library("pyarrow")
arrow = library("reflectfb.arrow")

HALF = settings(max_examples=settings().max_examples // 2)
"""Each example here takes several times as long as most."""


def finite_columns(cls):
    """The fields that do not lead into a cycle."""
    names = []
    for field in cls.__reflectfb__.fields:
        try:
            arrow.schema(cls, columns=[field.name])
        except fb.SchemaError as error:
            assert "contains itself" in str(error)
        else:
            names.append(field.name)
    return names


def expected(values, names):
    return [{name: row[name] for name in names} for row in map(row_of, values)]


def paths_within(prefix, kind):
    """The dotted path of every field within an Arrow type."""
    while pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        kind = kind.value_type
    for field in kind if pa.types.is_struct(kind) else ():
        yield f"{prefix}{field.name}"
        yield from paths_within(f"{prefix}{field.name}.", field.type)


def at(cell, path):
    if cell is None or not path:
        return cell
    if isinstance(cell, list):
        return [at(item, path) for item in cell]
    return at(cell[path[0]], path[1:])


@HALF
@given(cases(), st.data())
def test_columns_hold_what_decoding_gives_in_every_legal_layout(case, data):
    names = finite_columns(case.root)
    layouts = (strategies.buffers(case.root, st.just(v), size_prefixed=True) for v in case.values)
    log = fb.Log(case.root, b"".join(map(data.draw, layouts)))
    table = arrow.to_table(case.root, log, columns=names)
    table.validate(full=True)
    assert table.schema == arrow.schema(case.root, columns=names)
    assert len(table) == len(case.values)
    assume(names)
    rows = expected(case.values, names)
    assert repr(table.to_pylist()) == repr(rows)

    paths = list(paths_within("", pa.struct(table.schema)))
    chosen = data.draw(st.lists(st.sampled_from(paths), min_size=1, max_size=4, unique=True))
    picked = arrow.to_table(case.root, log, columns=chosen)
    picked.validate(full=True)
    assert repr(picked.to_pylist()) == repr(
        [{path: at(row, path.split(".")) for path in chosen} for row in rows]
    )


@HALF
@given(cases(), st.booleans(), st.integers(0, 2))
def test_the_reverse_gives_the_bytes_of_encode(case, size_prefixed, skipped):
    names = finite_columns(case.root)
    others = [field for field in case.root.__reflectfb__.fields if field.name not in names]
    assume(all(field.presence.name == "OPTIONAL" for field in others))
    values = [attrs.evolve(v, **{field.attr: None for field in others}) for v in case.values] * 2
    table = arrow.to_table(case.root, values, columns=names)[skipped:]
    buffers = arrow.to_buffers(case.root, table, size_prefixed=size_prefixed)
    buffers.validate(full=True)
    wanted = [fb.encode(value, size_prefixed=size_prefixed) for value in values[skipped:]]
    assert buffers.to_pylist() == wanted


@HALF
@given(cases(), st.data())
def test_a_damaged_log_gives_the_errors_of_decoding_and_valid_arrow(case, data):
    names = finite_columns(case.root)
    damaged = strategies.damaged(case.root, st.sampled_from(case.values), size_prefixed=True)
    sound = [fb.encode(value, size_prefixed=True) for value in case.values]
    records = [*sound, *data.draw(st.lists(damaged, min_size=1, max_size=6))]
    stream = b"".join(data.draw(st.permutations(records)))
    limits = data.draw(st.sampled_from([fb.Limits(), fb.Limits(max_depth=2, max_expansion=1)]))

    by_decoding, by_columns = [], []
    values = list(fb.Log(case.root, stream, limits=limits, on_error=by_decoding.append))
    log = fb.Log(case.root, stream, limits=limits, on_error=by_columns.append)
    table = arrow.to_table(case.root, log, columns=names)
    table.validate(full=True)
    if names and len(names) == len(case.root.__reflectfb__.fields):
        advice = "; "
        assert [(str(e).partition(advice)[0], e.offset) for e in by_columns] == [
            (str(e).partition(advice)[0], e.offset) for e in by_decoding
        ]
        assert repr(table.to_pylist()) == repr(expected(values, names))
    else:
        assert len(table) >= len(values)
