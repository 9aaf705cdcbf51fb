"""Each feature both ways: flatc reads what we write, and we read what flatc writes."""

import enum
import math
import struct
import uuid
from typing import Annotated

import attrs
import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support import flatc
from ..support.handmade import field_position, first_element
from ..support.sample import OTTER, SCHEMA, Animal, otter


def both_ways(schema, value, data):
    ours, theirs = fb.encode(value), flatc.to_binary(schema, data)
    assert flatc.to_data(schema, ours) == flatc.to_data(schema, theirs)
    assert fb.decode(type(value), theirs, strict=True) == value
    assert fb.decode(type(value), ours, strict=True) == value
    assert len(ours) <= 1.02 * len(theirs)
    return ours, theirs


def table_of(**fields):
    """A table class from `name=annotation` or `name=(annotation, default)`."""
    pairs = {name: spec if isinstance(spec, tuple) else (spec,) for name, spec in fields.items()}
    body = {name: pair[1] for name, pair in pairs.items() if pair[1:]}
    annotations = {name: pair[0] for name, pair in pairs.items()}
    return fb.table(type("R", (), {**body, "__annotations__": annotations}))


def schema_of(fields, before=""):
    return f"{before} table R {{ {fields} }} root_type R;"


def test_all_features_at_once():
    ours, theirs = both_ways(SCHEMA, otter(), OTTER)
    assert ours == theirs
    assert flatc.to_data(SCHEMA, ours) == OTTER
    assert ours[4:8] == b"ANML"


def test_generated_cpp_verifies_our_buffers():
    options = [{}, {"share": True}, {"force_defaults": True}]
    buffers = [fb.encode(value, **o) for value in (otter(), Animal(name="")) for o in options]
    cut = buffers[0][:-16]
    assert flatc.cpp_accepts(SCHEMA, "zoo::Animal", [*buffers, cut]) == [True] * 6 + [False]


def test_size_prefix():
    ours = fb.encode(otter(), size_prefixed=True)
    assert int.from_bytes(ours[:4], "little") == len(ours) - 4
    assert flatc.cpp_accepts(SCHEMA, "zoo::Animal", [ours], size_prefixed=True) == [True]
    assert fb.decode(Animal, ours, size_prefixed=True, strict=True) == otter()
    theirs = flatc.to_binary(SCHEMA, {"name": "x", "mass": 2.0}, "--size-prefixed")
    assert fb.encode(Animal(name="x", mass=2.0), size_prefixed=True) == theirs


@pytest.mark.parametrize(
    ("annotation", "keyword", "low", "high"),
    [
        (bool, "bool", False, True),
        (fb.int8, "byte", -128, 127),
        (fb.uint8, "ubyte", 0, 255),
        (fb.int16, "short", -(2**15), 2**15 - 1),
        (fb.uint16, "ushort", 0, 2**16 - 1),
        (fb.int32, "int", -(2**31), 2**31 - 1),
        (fb.uint32, "uint", 0, 2**32 - 1),
        (fb.int64, "long", -(2**63), 2**63 - 1),
        (fb.uint64, "ulong", 0, 2**64 - 1),
        (int, "long", -(2**63), 2**63 - 1),
        (fb.float32, "float", -(2.0**127), 0.25),
        (fb.float64, "double", -1e300, 0.1),
        (float, "double", -1e300, 0.1),
    ],
)
def test_scalars_are_byte_for_byte_flatcs(annotation, keyword, low, high):
    optional = (annotation | None, None)
    cls = table_of(a=annotation, b=annotation, c=optional, d=optional, v=list[annotation])
    schema = schema_of("a: T; b: T; c: T = null; d: T = null; v: [T];".replace("T", keyword))
    data = {"a": low, "b": high, "c": type(low)(0), "v": [low, high, low]}
    ours, theirs = both_ways(schema, cls(**data), data)
    assert ours == theirs


def test_defaults_are_omitted_unless_forced():
    cls = table_of(a=(fb.int16, 7), f=(fb.float32, 0.1), z=(float, 0.0))
    schema = schema_of("a: short = 7; f: float = 0.1; z: double;")
    assert fb.encode(cls()) == bytes.fromhex("08000000 04000400 04000000")
    assert fb.encode(cls(f=float(numpy.float32(0.1)))) == fb.encode(cls())
    forced = flatc.to_binary(schema, {"a": 7, "f": 0.1, "z": 0}, "--force-defaults")
    assert fb.encode(cls(), force_defaults=True) == forced


def test_negative_zero_and_nan_survive():
    cls = table_of(zero=(fb.float32, 0.0), nan=(float, math.nan), payload=(float, math.nan))
    payload = struct.unpack("<d", bytes.fromhex("3412000000 00f8ff"))[0]
    back = fb.decode(cls, fb.encode(cls(zero=-0.0, payload=payload)))
    assert math.copysign(1, back.zero) == -1
    assert math.isnan(back.nan)
    assert struct.pack("<d", back.payload).hex() == "341200000000f8ff"


def test_string_and_vector_defaults_apply_to_reading():
    cls = table_of(s=(str, "x"), v=(list[int], fb.field(factory=list)), t=(tuple[str, ...], ()))
    schema = schema_of('s: string = "x"; v: [long] = []; t: [string] = [];')
    first, second = (fb.decode(cls, flatc.to_binary(schema, {})) for _ in range(2))
    assert first == cls(s="x", v=[], t=())
    assert first.v is not second.v
    both_ways(schema, cls(t=("a",)), {"s": "x", "v": [], "t": ["a"]})


def test_absent_differs_from_empty():
    cls = table_of(s=(str | None, None), v=(list[float] | None, None), b=(bytes | None, None))
    schema = schema_of("s: string; v: [double]; b: [ubyte];")
    both_ways(schema, cls(), {})
    both_ways(schema, cls(s="", v=[], b=b""), {"s": "", "v": [], "b": []})


def test_strings_stay_strings():
    cls = table_of(s=str, v=list[str])
    data = {"s": "a\0é😀", "v": ["b", "x" * 5000, "ü" * 300]}
    both_ways(schema_of("s: string; v: [string];"), cls(**data), data)


def test_array_of_structs_in_a_struct():
    @fb.struct
    class P:
        x: fb.int32

    @fb.struct
    class S:
        v: Annotated[list[P], fb.Length(2)]

    schema = schema_of("s: S;", "struct P { x: int; } struct S { v: [P:2]; }")
    ours, _ = both_ways(
        schema, table_of(s=S)(s=S([P(1), P(2)])), {"s": {"v": [{"x": 1}, {"x": 2}]}}
    )
    assert ours[field_position(ours, 0) :][:8] == bytes.fromhex("01000000 02000000")


def test_arrays_in_every_container():
    @fb.struct
    class S:
        raw: Annotated[bytes, fb.Length(3)]
        pair: Annotated[tuple[fb.int16, ...], fb.Length(2)]
        grid: Annotated[NDArray[numpy.float64], fb.Length(2)]

    schema = schema_of("s: [S];", "struct S { raw: [ubyte:3]; pair: [short:2]; grid: [double:2]; }")
    value = table_of(s=list[S])(s=[S(b"abc", (1, -2), numpy.array([0.5, 2]))])
    both_ways(schema, value, {"s": [{"raw": [97, 98, 99], "pair": [1, -2], "grid": [0.5, 2]}]})


@pytest.mark.parametrize("size", [3, 2000])
@pytest.mark.parametrize("alignment", [8, 16, 32])
def test_force_align(alignment, size):
    cls = table_of(s=str, d=(bytes, fb.field(force_align=alignment)))
    schema = schema_of(f"s: string; d: [ubyte] (force_align: {alignment});")
    ours, theirs = both_ways(schema, cls(s="x", d=b"\xab" * size), {"s": "x", "d": [0xAB] * size})
    assert first_element(ours, 1) % alignment == 0
    assert ours == theirs


def test_numpy_vectors_compare_and_own_their_data():
    cls = table_of(f=NDArray[numpy.float32], b=(NDArray[numpy.bool_] | None, None))
    value = cls(f=numpy.array([1, 2], "f4"), b=numpy.array([True, False]))
    ours, _ = both_ways(schema_of("f: [float]; b: [bool];"), value, {"f": [1, 2], "b": [1, 0]})
    back = fb.decode(cls, ours)
    assert back.f.dtype == numpy.float32
    back.f[0] = 9
    assert back != value
    assert fb.decode(cls, ours) != attrs.evolve(value, b=None)


def test_unlisted_enum_values_are_ints_and_come_back():
    @fb.enum(fb.int8)
    class Flags(enum.IntFlag):
        A = 1
        B = 2

    plain = enum.IntEnum("Plain", {"X": 0, "FAR": 100_000})
    cls = table_of(e=list[plain], f=list[Flags])
    enums = "enum Plain : int { X, FAR = 100000 } enum Flags : byte (bit_flags) { A, B }"
    data = {"e": [100_000, 5], "f": [3, 0, 5, -1]}
    ours, _ = both_ways(schema_of("e: [Plain]; f: [Flags];", enums), cls(**data), data)
    back = fb.decode(cls, ours)
    assert [type(item) for item in back.e + back.f] == [plain, int, Flags, Flags, int, int]


def test_ids_gaps_and_deprecated_fields():
    cls = table_of(
        late=(fb.int8, fb.field(id=3)),
        old=(str | None, fb.field(default=None, id=0, deprecated=True)),
    )
    schema = schema_of("old: string (deprecated); a: int; b: int; late: byte;")
    both_ways(schema, cls(late=4, old="kept"), {"old": "kept", "late": 4})


def test_a_table_of_many_fields():
    names = [f"f{index}" for index in range(150)]
    cls = table_of(**{name: (fb.int16 if i % 3 else float, 0) for i, name in enumerate(names)})
    fields = " ".join(f"{name}: {'short' if i % 3 else 'double'};" for i, name in enumerate(names))
    data = {name: index for index, name in enumerate(names) if index % 7}
    ours, theirs = both_ways(schema_of(fields), cls(**data), data)
    assert ours == theirs


def test_equal_vtables_and_shared_strings_are_written_once():
    item = table_of(s=(str, fb.field(shared=True)), n=fb.int32)
    data = [{"s": "again", "n": n} for n in range(1, 50)]
    schema = schema_of("v: [I];", "table I { s: string (shared); n: int; }")
    ours, theirs = both_ways(
        schema, table_of(v=list[item])(v=[item(**d) for d in data]), {"v": data}
    )
    assert ours == theirs
    assert ours.count(b"again") == 1


def test_hashes():
    cls = table_of(
        a=(fb.uint32, fb.field(hashed="fnv1_32")),
        b=(fb.uint64, fb.field(hashed="fnv1a_64")),
        c=(list[fb.int32], fb.field(hashed="fnv1a_32")),
    )
    schema = schema_of(
        'a: uint (hash: "fnv1_32"); b: ulong (hash: "fnv1a_64"); c: [int] (hash: "fnv1a_32");'
    )
    data = {"a": "a", "b": "a", "c": ["a", "héllo", 7]}
    assert fb.encode(cls(**data)) == flatc.to_binary(schema, data)
    back = fb.decode(cls, fb.encode(cls(**data)))
    assert (back.a, back.b) == (84696446, 12638996441114005292)


def test_a_flexbuffer_field_holds_its_bytes():
    cls = table_of(s=str, f=(bytes, fb.field(flexbuffer=True)))
    value = cls(s="abcd", f=bytes.fromhex("02 01 02 04 04 04 28 01"))
    ours, _ = both_ways(
        schema_of("s: string; f: [ubyte] (flexbuffer);"), value, {"s": "abcd", "f": [1, 2]}
    )
    assert first_element(ours, 1) % 8 == 0


def test_a_nested_buffer_is_aligned_for_its_content():
    inner = table_of(x=float)
    cls = table_of(s=str, n=(inner, fb.field(nested=True)))
    schema = schema_of('s: string; n: [ubyte] (nested_flatbuffer: "I");', "table I { x: double; }")
    for text in ("", "four"):
        ours, _ = both_ways(schema, cls(s=text, n=inner(x=1.5)), {"s": text, "n": {"x": 1.5}})
        assert first_element(ours, 1) % 8 == 0


def test_as_stores_any_type():
    as_bytes = Annotated[uuid.UUID, fb.As(bytes, lambda u: u.bytes, lambda b: uuid.UUID(bytes=b))]
    as_code = Annotated[str, fb.As(fb.uint8, ord, chr)]
    cls = table_of(u=as_bytes, none=(as_bytes | None, None), c=(as_code, "x"), v=list[as_code])
    schema = schema_of("u: [ubyte]; none: [ubyte]; c: ubyte = 120; v: [ubyte];")
    both_ways(schema, cls(u=uuid.UUID(int=5), v=["a"]), {"u": [0] * 15 + [5], "v": [97]})


def test_keyed_vectors_are_sorted_by_utf8_bytes():
    key = table_of(k=(str, fb.field(key=True)))
    cls = table_of(v=list[key])
    names = ["b", "😀", "ab", "\uffff", "a", "é"]
    value = cls(v=[key(k=name) for name in names])
    schema = schema_of("v: [K];", "table K { k: string (key); }")
    theirs = flatc.to_binary(schema, {"v": [{"k": name} for name in names]})
    assert fb.decode(cls, fb.encode(value)) == fb.decode(cls, theirs)
    assert [item.k for item in value.v] == names
    assert fb.decode(cls, fb.encode(value, sort_vectors=False)) == value


def test_scalar_keys_sort_stably_with_nan_last():
    @fb.struct
    class K:
        k: fb.float32 = fb.field(key=True)
        n: fb.int8 = 0

    cls = table_of(v=list[K])
    keys = [math.nan, 0.1, -2.0, float(numpy.float32(0.1)), 0.1]
    back = fb.decode(cls, fb.encode(cls(v=[K(key, n) for n, key in enumerate(keys)])))
    assert [item.n for item in back.v] == [2, 1, 3, 4, 0]
