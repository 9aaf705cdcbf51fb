"""`breaking_changes`, and readers that meet data of another version."""

import pytest

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus
from .judging import corpus_schema

AB = "table A { x: int; } table B { y: string; }"

# Old, new, and how the one sentence starts.
CAUGHT_BY_FLATC = [
    ("table T { a: int; }", "table T { a: long; }", "T.a: its type changed from int32 to int64"),
    ("table T { a: int; }", "table T { a: uint; }", "T.a: its type changed from int32 to uint32"),
    ("table T { a: [int]; }", "table T { a: int; }", "T.a: its type changed from [int32]"),
    ("table T { a: int; }", "table T { b: string; }", "T.b: it takes the id of a, and its type"),
    ("table T { a: int; }", "table T { b: int; a: int; }", "T.a: its id moved from 0 to 1"),
    ("table T { a: int; b: int; }", "table T { a: int; }", "T.b: it was removed"),
    ("table T { a: int = 1; }", "table T { a: int = 2; }", "T.a: its default changed from 1 to 2"),
    (
        "table T { a: int; }",
        "table T { a: int = null; }",
        "T.a: its default changed from 0 to null",
    ),
    ("table T { a: string = 'x'; }", "table T { a: string = 'y'; }", "T.a: its default changed"),
    ("table T { a: string; }", "table T { a: string (offset64); }", "T.a: it changed from a 32"),
    (
        "table T { a: [int] (offset64); }",
        "table T { a: [int] (vector64); }",
        "T.a: it changed from offset64 to vector64",
    ),
    (
        "table T { a: [int] (vector64); }",
        "table T { a: [int] (offset64); }",
        "T.a: it changed from vector64 to offset64",
    ),
    ("enum E : int { A, B }", "enum E : int { A, C, B }", "E.B: its value changed from 1 to 2"),
    ("enum E : int { A }", "enum E : byte { A }", "E: its type changed from int32 to int8"),
    (AB + "union U { A }", AB + "union U { B, A }", "U.A: its tag changed from 1 to 2"),
    (AB + "union U { A }", AB + "union U : int { A }", "U: its type changed from uint8 to int32"),
    (AB + "table T { a: A; }", AB + "table T { a: B; }", "T.a: its type changed from A to B"),
]

MISSED_BY_FLATC = [
    (
        "table T { a: int; fee: int; }",
        "table T { a: int; discount: int; }",
        "T.discount: it takes the id of fee, so the old data of fee reads as this",
    ),
    ("struct S { a: int; }", "struct S { b: int; }", "S.b: it takes the place of a, so"),
    ("enum E : int { A }", "enum E : int { C, B }", "E.C: it takes the value of A, so"),
    (AB + "union U { A }", AB + "union U { C: A }", "U.C: it takes the tag of A, so"),
    (
        AB + "table T { n: [ubyte] (nested_flatbuffer: 'A'); }",
        AB + "table T { n: [ubyte]; }",
        "T.n: its type changed from nested A to [uint8]",
    ),
    ("table T { a: [ubyte] (flexbuffer); }", "table T { a: [ubyte]; }", "T.a: it is no longer a"),
    (
        "table T { a: int; }",
        "table T { b: int = 1; }",
        "T.b: it takes the id of a, and its default",
    ),
    ("table T { a: string; }", "table T { a: string (required); }", "T.a: it became required"),
    (
        "table T { a: string (required); }",
        "table T { a: string; }",
        "T.a: it is no longer required",
    ),
    ("table T { a: int (deprecated); }", "table T { b: int; }", "T.b: it takes the id of a"),
    ("table T {}", "table T { a: string (required); }", "T.a: it is new and required"),
    ("table T { a: int; }", "table T { a: int (key); }", "T.a: it became the key"),
    ("table T { a: int (key); }", "table T { a: int; }", "T.a: it is no longer the key"),
    (
        "table T { a: int (hash: 'fnv1_32'); }",
        "table T { a: int (hash: 'fnv1a_32'); }",
        "T.a: its hash changed",
    ),
    (
        AB + "table T { n: [ubyte] (nested_flatbuffer: 'A'); }",
        AB + "table T { n: [ubyte] (nested_flatbuffer: 'B'); }",
        "T.n: its type changed from nested A to nested B",
    ),
    (
        "struct S{a:int;} table R{s:[S];}",
        "struct S{a:int;b:int;} table R{s:[S];}",
        "S: its size changed from 4 to 8 bytes with b",
    ),
    (
        "struct S { a: int; b: int; }",
        "struct S (force_align: 8) { a: int; b: int; }",
        "S: its alignment changed from 4 to 8",
    ),
    (
        "struct S { a: long; b: [byte:2]; }",
        "struct S { a: long; b: [byte:3]; }",
        "S.b: its type changed from [int8:2] to [int8:3]",
    ),
    (
        "struct S { a: int; b: byte; }",
        "struct S { a: int; b: byte; c: byte (key); }",
        "S.c: it is new and the key",
    ),
    (
        "namespace v1; table T { a: int; }",
        "namespace v2; table T { a: string; }",
        "v2.T.a: its type changed",
    ),
    (
        "table T {} root_type T;",
        "table T { a: string (offset64); } root_type T;",
        "T: 64-bit fields change its size prefix from 4 to 8 bytes",
    ),
    (
        "table T { a: string (required); }",
        "table T { a: string (required, deprecated); }",
        "T.a: it is deprecated and no longer required, so old readers refuse",
    ),
    ("enum E : int { A, B }", "enum E : int { A }", "E.B: it was removed"),
    (AB + "union U { A, B }", AB + "union U { A }", "U.B: it was removed"),
    (AB + "union U { M: A }", AB + "union U { M: B }", "U.M: its type changed from A to B"),
    (AB + "root_type A;", AB + "root_type B;", "B: it replaced A as the root"),
    (
        "table A { x: int; } root_type A;",
        "table B { x: float; } root_type B;",
        "B.x: its type changed",
    ),
    (
        "table T {} root_type T; file_identifier 'OLD1';",
        "table T {} root_type T; file_identifier 'NEW1';",
        "T: the file identifier changed from 'OLD1' to 'NEW1'",
    ),
]

HARMLESS = [
    ("table T { a: int; }", "table T { a: int; b: string; } table New {}"),
    ("table T { a: int; }", "table T { b: int (deprecated); }"),
    ("table T { a: int (deprecated); }", "table T { a: int; }"),
    ("table T { a: int; b: byte; }", "table T { b: byte (id: 1); a: int (id: 0); }"),
    ("table T { a: float = 1.0; b: float = nan; }", "table T { a: float = 1.00; b: float = NaN; }"),
    ("table T { a: int; }", "enum E : int { A } table T { a: E; }"),
    ("enum E : int { A } table T { a: E; }", "table T { a: int; }"),
    (
        "table A {} table T { n: [ubyte] (nested_flatbuffer: 'A'); }",
        "table B {} table T { n: [ubyte] (nested_flatbuffer: 'B'); }",
    ),
    ("table T { a: int; }", "table T { a: int (hash: 'fnv1_32'); }"),
    ("table T { a: int (hash: 'fnv1_32'); }", "table T { a: int; }"),
    ("table T { a: int (hash: 'fnv1_32'); }", "table T { a: int (hash: 'fnv1_32'); b: int; }"),
    ("enum E : int { A }", "enum E : int { A, B }"),
    ("enum E : int { A, B, Old = 1 }", "enum E : int { A, B }"),
    ("namespace v1; table T { a: int; }", "namespace v2; table T { a: int; }"),
    (AB + "union U { A }", AB + "union U { A, B }"),
    ("table A { a: A; } root_type A;", "namespace n; table B { a: B; } root_type B;"),
]


def changes(old, new):
    return fb.breaking_changes(fb.parse_schema(old), fb.parse_schema(new))


def conforms(old, new, folder):
    (folder / "old.fbs").write_text(old)
    try:
        flatc.generate(new, "-b", "--conform", folder / "old.fbs")
    except flatc.Refused:
        return False
    return True


@pytest.mark.one_engine
@pytest.mark.parametrize(("old", "new", "start"), CAUGHT_BY_FLATC + MISSED_BY_FLATC)
def test_a_break_gets_one_sentence(old, new, start, tmp_path):
    (sentence,) = changes(old, new)
    assert sentence.startswith(start)
    assert conforms(old, new, tmp_path) == ((old, new, start) in MISSED_BY_FLATC)


@pytest.mark.one_engine
@pytest.mark.parametrize(("old", "new"), HARMLESS)
def test_what_leaves_the_wire_alone_is_no_break(old, new):
    assert changes(old, new) == []


MISREAD = "so stored values are misread"
GROWN = f"{MISREAD}; a struct cannot change, so add a new one."


@pytest.mark.one_engine
@pytest.mark.parametrize(
    ("old", "new", "sentences"),
    [
        (
            "table T { a: int; }",
            "table T { a: int; } file_identifier 'NEW1';",
            [
                "The schema: the file identifier changed from none to 'NEW1', "
                "so readers that check it refuse the other's buffers."
            ],
        ),
        (
            "table T { a: int = null; b: int (deprecated); c: [ubyte]; }",
            "table T { a: int = 1; d: int; c: [ubyte] (flexbuffer); }",
            [
                "T.a: its default changed from null to 1, "
                "so buffers that omit it change their meaning.",
                "T.d: it takes the id of b, and that field was deprecated, "
                "so its old values read as this one's.",
                "T.c: it became a flexbuffer, which the stored bytes need not be.",
            ],
        ),
        (
            "struct S { a: int; }",
            "struct S { a: int; b: int; c: int; }",
            [f"S: its size changed from 4 to 12 bytes with b, c, {GROWN}"],
        ),
        (
            "struct S { a: int; }",
            "struct S { b: int; a: int; }",
            [
                f"S: its size changed from 4 to 8 bytes, {GROWN}",
                "S.a: it moved from byte 0 to 4, so it finds no old data, and its own reads as b.",
            ],
        ),
        (
            "struct S { a: int; b: int; c: int; }",
            "struct S { a: int; }",
            [
                f"S: its size changed from 12 to 4 bytes, {GROWN}",
                "S.b: it was removed, which loses its data.",
                "S.c: it was removed, which loses its data.",
            ],
        ),
        (
            AB + "union U { A, Old: A, Last: A }",
            AB + "union U { New: B = 2, Last: A }",
            [
                "U.A: it was removed, so a stored tag of 1 has no meaning.",
                "U.New: it takes the tag of Old, so the old data of Old reads as this; "
                'if it means the same, keep its name in schemas with schema_name="Old".',
                f"U.New: its type changed from A to B, {MISREAD}.",
            ],
        ),
        (
            "table A {} table B {} table T { a: A; }",
            "table B {} table T { a: B; }",
            [f"T.a: its type changed from A to B, {MISREAD}."],
        ),
        (
            "table A {} table T { n: [ubyte] (nested_flatbuffer: 'A'); }",
            "table A {} table T { n: [byte]; }",
            [f"T.n: its type changed from nested A to [int8], {MISREAD}."],
        ),
        (
            "enum X : int { A }",
            "table X {}",
            ["X: it changed from an enum to a table, which is stored otherwise."],
        ),
    ],
)
def test_every_break_is_told_in_full(old, new, sentences):
    assert changes(old, new) == sentences


@pytest.mark.one_engine
def test_every_removed_field_is_reported():
    found = changes("table T { a: int; b: int; c: int; }", "table T { a: int; }")
    assert [sentence[:19] for sentence in found] == ["T.b: it was removed", "T.c: it was removed"]


def test_swapped_struct_fields_and_a_change_of_kind_are_breaks():
    moved = changes("struct S { a: int; b: int; }", "struct S { b: int; a: int; }")
    assert [sentence[:31] for sentence in moved] == [
        "S.a: it moved from byte 0 to 4,",
        "S.b: it moved from byte 4 to 0,",
    ]
    (sentence,) = changes("struct S { a: int; }", "table S { a: int; }")
    assert sentence.startswith("S: it changed from a struct to a table")


def test_classes_compare_with_schemas():
    @fb.table
    class T:
        a: fb.float32 = 0.1

    assert fb.breaking_changes(fb.parse_schema("table T { a: float = 0.1; }"), T) == []
    assert len(fb.breaking_changes(T, fb.parse_schema("table T { a: float = 0.2; }"))) == 1


def test_two_classes_are_compared_whatever_their_names_and_kinds():
    schema = fb.parse_schema("""
        struct S1 { a: int; } struct S2 { a: long; } enum E1 : int { A, B } enum E2 : int { A }
        table T { a: int; }""")
    assert "S2: its size changed" in fb.breaking_changes(schema["S1"], schema["S2"])[0]
    assert "E2.B: it was removed" in fb.breaking_changes(schema["E1"], schema["E2"])[0]
    assert "from a struct to a table" in fb.breaking_changes(schema["S1"], schema["T"])[0]


def test_a_subclass_extends_a_base_that_it_also_holds():
    @fb.table
    class Old:
        next: "Old | None" = None

    @fb.table
    class New(Old):
        added: int = 0

    assert fb.breaking_changes(Old, New) == []
    assert fb.decode(New, fb.encode(Old(next=Old()))) == New(next=Old())


def test_a_first_64_bit_field_does_break_size_prefixed_buffers():
    old = fb.parse_schema("table T { a: int; }")["T"]
    new = fb.parse_schema("table T { a: int; b: string (offset64); }")["T"]
    with pytest.raises(fb.DecodeError):
        fb.decode(new, fb.encode(old(a=1), size_prefixed=True), size_prefixed=True)


def test_deprecating_a_required_field_does_break_old_readers():
    old = "table T { a: string (required); } root_type T;"
    new = fb.parse_schema(old.replace("required", "required, deprecated")).root
    assert flatc.to_data(old, fb.encode(new())) == {}
    with pytest.raises(fb.DecodeError, match="required"):
        fb.decode(fb.parse_schema(old).root, fb.encode(new()))


@pytest.mark.parametrize(
    ("field", "advice", "as_advised"),
    [
        ("a: string;", "; keep it and mark it deprecated.", "a: string (deprecated);"),
        ("a: string (required);", "; keep it.", "a: string (required);"),
    ],
)
def test_the_advice_for_a_removed_field_works(field, advice, as_advised):
    (sentence,) = changes(f"table T {{ {field} }}", "table T {}")
    assert sentence.endswith(advice)
    assert changes(f"table T {{ {field} }}", f"table T {{ {as_advised} }}") == []


OLD = """enum E : byte { A } table X {} union U { X }
         table T { a: int; gone: int; e: E; u: U; } root_type T;"""
NEW = """enum E : byte { A, B } table X {} union U { X, S: string }
         table T { a: int; gone: int (deprecated); e: E; u: U; b: int = 7; s: string; }
         root_type T;"""


def test_a_new_reader_takes_old_data():
    assert changes(OLD, NEW) == []
    value = fb.decode(fb.parse_schema(NEW).root, flatc.to_binary(OLD, {"a": 1, "gone": 2}))
    assert (value.a, value.gone, value.b, value.s) == (1, 2, 7, None)


def test_an_old_reader_takes_new_data_and_strict_refuses_to_lose_it():
    root = fb.parse_schema(OLD).root
    buffer = flatc.to_binary(NEW, {"a": 1, "e": "B", "u_type": "S", "u": "x", "b": 2})
    value = fb.decode(root, buffer)
    assert (value.a, value.e, value.u.value) == (1, 1, fb.UnknownMember(2))
    with pytest.raises(fb.DecodeError):
        fb.decode(root, buffer, strict=True)


def test_the_formats_own_two_versions_read_each_other():
    stems = [f"flatbuffers/evolution_test/evolution_v{n}" for n in (1, 2)]
    v1, v2 = (corpus_schema(f"{stem}.fbs") for stem in stems)
    old, new = (flatc.to_binary(corpus(f"{s}.fbs"), corpus(f"{s}.json").read_text()) for s in stems)
    renamed, *others = fb.breaking_changes(v1, v2)
    assert renamed.startswith("Evolution.V2.Root.ff: it takes the id of f,")
    assert others == [
        "Evolution.V2.Root.i: its type changed from int32 to uint32, "
        "so values below 0 or from 2**31 up are misread."
    ]
    seen = fb.decode(v2.root, old)
    assert (seen.a, seen.c.TableB.a, seen.ff.a, seen.k, seen.l) == (42, 15, 16, None, 56)
    seen = fb.decode(v1.root, new)
    assert (seen.c.value, seen.e.b, seen.g, seen.i) == (fb.UnknownMember(3), 435, [7, 8, 10], 4321)
