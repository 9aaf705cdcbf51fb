"""Python's own types in each export, and in `breaking_changes`."""

import dataclasses
import enum
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal
from uuid import UUID

import attrs
import pytest

import reflectfb as fb

from ..declare.orders import ID, NOON, Currency, Line, Order, Page, Priority, order
from ..support import flatc
from .judging import as_flatc_reads, compiled, run_module, shape

pytestmark = pytest.mark.one_engine


Instant = datetime


@fb.struct(frozen=True)
class Cell:
    row: fb.int8
    days: Annotated[tuple[date, ...], fb.Length(2)]


@fb.table(frozen=True)
class Seat:
    cell: Cell


class Answer(fb.Union):
    word: Literal['a "b"', "c'd"]
    id: UUID


@fb.table(gc=False)
class Defaults:
    """Its attributes also hide each module and built-in that its export needs."""

    datetime: Instant = NOON
    day: date = date(1969, 7, 20)
    opens: time = time(9, 30)
    wait: timedelta = timedelta(days=-1, microseconds=1)
    decimal: Decimal = Decimal("1.50")
    typing: Literal["a\n", 'say "b"'] = 'say "b"'
    currency: Currency = Currency.YEN
    priority: Priority = Priority.HIGH
    uuid: UUID | None = None
    extra: Any = fb.field(flexbuffer=True, factory=dict)
    extras: Any = fb.field(flexbuffer=True, factory=list)
    maybe: Any = fb.field(flexbuffer=True, default=None)
    by_cell: "dict[Cell, list[bytes] | None]" = fb.field(factory=dict)
    seats: frozenset[Seat] = fb.field(factory=frozenset)
    answer: Answer | None = None
    counts: "set[int]" = fb.field(factory=set, schema_name="set")
    ratio: Annotated[Fraction, fb.As(Decimal, lambda f: Decimal(float(f)), Fraction)] = Fraction(1)


def test_flatc_reads_the_stored_forms_with_either_export(tmp_path):
    schema, buffer = fb.schema_of(Order), fb.encode(order())
    (tmp_path / "order.bfbs").write_bytes(schema.to_bfbs())
    data = flatc.to_data(schema.to_fbs(), buffer)
    assert flatc.to_data(tmp_path / "order.bfbs", buffer) == data
    assert data["id"] == {"high": 0x0011223344556677, "low": 0x8899AABBCCDDEEFF}
    assert (data["placed"], data["due"], data["total"]) == (1709208000_000250, -1, "12.50")
    assert [entry["key"] for entry in data["counts"]] == ["Zoo", "apple", "pear", "été"]
    assert data["grid"] == [{"items": [1, 2]}, {"items": []}, {"items": [3]}]


@pytest.mark.parametrize("value", [order(), Defaults()], ids=["order", "defaults"])
def test_schema_files_load_to_the_same_layout_and_keep_all_data(value):
    schema = fb.schema_of(type(value))
    assert as_flatc_reads(compiled(schema.to_fbs())) == as_flatc_reads(schema.to_bfbs())
    for loaded in map(fb.parse_schema, (schema.to_fbs(), schema.to_bfbs())):
        assert shape(loaded) == shape(schema)
        assert fb.breaking_changes(loaded, schema) == fb.breaking_changes(schema, loaded) == []
        stored_form = fb.decode(loaded.root, fb.encode(value), strict=True)
        assert fb.decode(type(value), fb.encode(stored_form)) == value


def test_comments_tell_other_languages_what_the_numbers_mean():
    text = fb.schema_of(Order).to_fbs()
    assert "  /// An instant, in microseconds since 1970-01-01 UTC.\n  placed: long (" in text
    assert '  /// One of "open", "paid".\n  state: string (required' in text
    assert "  /// Each is a date, in days since 1970-01-01.\n  days: [int]" in text
    loaded = fb.parse_schema(text)
    assert sorted(loaded.to_fbs().splitlines()) == sorted(text.splitlines())


def test_a_python_export_has_the_same_python_types():
    schema = fb.schema_of(Order)
    module = run_module(schema.to_python())
    assert shape(fb.schema_of(module.Order)) == shape(schema)
    assert fb.breaking_changes(Order, module.Order) == []
    assert not hasattr(module, "Order_CountsEntry")
    theirs, ours = fb.decode(module.Order, fb.encode(order())), order()
    # The others hold instances of classes that the module declares anew.
    with_classes = {"priority", "lines", "payments", "stamp", "names", "ids"}
    for name in attrs.fields_dict(Order).keys() - with_classes:
        assert getattr(theirs, name) == getattr(ours, name)
    assert theirs.ids.items == [ID]
    assert fb.encode(theirs) == fb.encode(ours)


def test_a_python_export_has_the_same_defaults():
    schema = fb.schema_of(Defaults)
    source = schema.to_python()
    module = run_module(source)
    assert shape(fb.schema_of(module.Defaults)) == shape(schema)
    assert attrs.asdict(module.Defaults()) == attrs.asdict(Defaults()) | {"priority": 5}
    assert "gc=False" in source
    seat = module.Seat(cell=module.Cell(1, (date.min, date.max)))
    full = module.Defaults(seats=frozenset([seat]), by_cell={seat.cell: [b"a"]})
    assert fb.decode(module.Defaults, fb.encode(full)) == full


def test_a_loaded_type_keeps_a_name_that_only_those_types_would_need():
    schema = fb.parse_schema("struct uuid { a: int; } table Any { id: uuid; } table Literal {}")
    module = run_module(schema.to_python())
    assert module.Any(id=module.uuid(1)).id.a == 1
    assert "import uuid" not in schema.to_python()


def test_a_schema_gives_the_classes_that_users_wrote():
    schema = fb.schema_of(Order)
    assert (schema["Priority"], schema["Line"], schema["Page_String"]) == (
        Priority,
        Line,
        Page[str],
    )
    assert fb.schema_of(Page[str]).root == Page[str]


def test_a_synthetic_name_that_is_taken_is_refused_and_the_advice_works():
    def declare(**options):
        own = fb.table(type("UUID", (), {}), **options)
        return attrs.make_class("T", {"a": attrs.field(type=own), "b": attrs.field(type=UUID)})

    with pytest.raises(fb.SchemaError, match=r"^UUID: .* needs this name, .* schema_name="):
        fb.schema_of(declare())
    assert "table Own" in fb.schema_of(declare(schema_name="Own")).to_fbs()


def holding(hint, **options):
    return attrs.make_class("T", {"a": fb.field(type=hint, **options)})


@fb.table
class Entry:
    key: str = fb.field(key=True)
    value: int


class Size(enum.StrEnum):
    SMALL = "s"
    LARGE = "l"


Micros = Annotated[datetime, fb.As(int, lambda value: 0, lambda _: datetime.now(UTC))]
Money = Annotated[Fraction, fb.As(Decimal, str, Fraction)]


def exported(cls):
    return fb.parse_schema(fb.schema_of(cls).to_fbs())


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        (datetime, date, "T.a: its type changed from datetime to date, so stored values are mis"),
        (datetime, timedelta, "T.a: its type changed from datetime to timedelta, so stored values"),
        (time, timedelta, "T.a: its type changed from time to timedelta, so stored values"),
        (int, datetime, "T.a: its type changed from int64 to datetime, which older values need"),
        (date, fb.int32, "T.a: its type changed from date to int32, so old readers may refuse"),
        (str, Decimal, "T.a: its type changed from string to Decimal, which older values need"),
        (str, Money, "T.a: its type changed from string to Decimal, which older values need"),
        (Money, str, "T.a: its type changed from Decimal to string, so old readers may refuse"),
        (str, Size, "T.a: its type changed from string to a choice of strings, which older"),
        (str, UUID, "T.a: its type changed from string to UUID, so stored values are misread"),
        (Size, Literal["s"], "T.a: it no longer allows 'l', so older buffers with that are"),
        (Size, Literal["s", "l", "x", "m"], "T.a: it now allows 'm', 'x', so old readers refuse"),
        (
            list[str],
            set[str],
            "T.a: its type changed from [string] to set[string], which older values",
        ),
        (set[str], list[str], "T.a: its type changed from set[string] to [string], so old"),
        (list[Entry], dict[str, int], "T.a: its type changed from [Entry] to dict, which older"),
        (set[str], set[int], "T.a: its type changed from set[string] to set[int64], so stored"),
        (set[time], set[timedelta], "T.a: in its elements, its type changed from time to time"),
        (list[date], list[time], "T.a: its type changed from [date] to [time]"),
        (dict[str, int], dict[int, int], "T_AEntry.key: its type changed from string to int64"),
        (dict[str, time], dict[str, int], "T_AEntry.value: its type changed from time to int64"),
        (dict[str, int], dict[str, int | None], "T_AEntry.value: its default changed from 0 to"),
        (list[list[str]], list[set[str]], "T_AList.items: its type changed from [string] to set["),
        (list[int], list[list[int]], "T.a: its type changed from [int64] to [T_AList]"),
        (Page[str], Page[Decimal], "shop.Page_Decimal.items: in its elements, its type changed"),
    ],
)
def test_a_change_of_python_type_is_a_break(old, new, sentence):
    found = fb.breaking_changes(holding(old), holding(new))
    assert found[0].startswith(sentence)
    assert len(found) == (2 if old == Page[str] else 1)
    assert fb.breaking_changes(exported(holding(old)), holding(new)) == found


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Size, Literal["l", "s"]),
        (set[str], frozenset[str]),
        (list[list[int]], tuple[tuple[int, ...], ...]),
        (Priority, enum.IntEnum("Priority", {"LOW": 0, "HIGH": 5, "NEW": 6})),
        (Micros, datetime),
        (datetime, Micros),
        (list[Micros], list[time]),
        (Decimal, Money),
        (
            attrs.make_class("In", {"a": attrs.field(type=int)}),
            dataclasses.make_dataclass("In", [("a", int)]),
        ),
    ],
)
def test_another_spelling_of_the_same_values_is_no_break(old, new):
    assert fb.breaking_changes(holding(old), holding(new)) == []


def test_structs_arrays_and_unions_are_checked_too():
    def version(hint):
        @fb.struct
        class S:
            one: hint
            two: Annotated[list[hint], fb.Length(2)]

        class U(fb.Union):
            text: Decimal if hint is time else str

        return attrs.make_class("T", {"s": attrs.field(type=S), "u": attrs.field(type=U)})

    found = fb.breaking_changes(version(time), version(timedelta))
    assert sorted(sentence.partition(":")[0] for sentence in found) == ["S.one", "S.two", "U.text"]
    assert any("from Decimal to string, so old readers" in sentence for sentence in found)


def test_synthetic_types_follow_their_fields():
    """Moving a class renames them, while the old names stay in use."""

    def version(namespace):
        @fb.table(namespace="a")
        class Stays:
            id: UUID

        @fb.table(namespace=namespace)
        class Moves:
            id: UUID
            counts: dict[str, int]
            stays: Stays

        return Moves

    old, new = version("a"), version("b")
    old_file, new_file = (fb.parse_schema(fb.schema_of(cls).to_fbs()) for cls in (old, new))
    assert fb.breaking_changes(old, new) == []
    assert fb.breaking_changes(old_file, new) == fb.breaking_changes(old, new_file) == []


def test_an_empty_dict_or_set_can_be_added_but_not_a_required_one():
    empty = attrs.make_class("T", {})
    for hint, factory in [(dict[str, int], dict), (set[str], set)]:
        assert fb.breaking_changes(empty, holding(hint, factory=factory)) == []
        (sentence,) = fb.breaking_changes(empty, holding(hint))
        assert sentence.startswith("T.a: it is new and required")


@pytest.mark.parametrize("export", [fb.Schema.to_fbs, fb.Schema.to_bfbs])
def test_loading_an_export_gives_the_python_types_back(export):
    schema = fb.parse_schema(export(fb.schema_of(Order)))
    found, expected = fb.decode(schema.root, fb.encode(order())), order()
    for name in ("id", "placed", "total", "counts", "seen", "days", "grid", "groups", "extra"):
        assert repr(getattr(found, name)) == repr(
            getattr(fb.decode(Order, fb.encode(expected)), name)
        )
    assert attrs.fields(schema.root).seen.type == dict[UUID, datetime | None]
    defaults = fb.parse_schema(export(fb.schema_of(Defaults))).root()
    assert (defaults.datetime, defaults.decimal, defaults.extras) == (NOON, Decimal("1.50"), [])


def test_a_type_or_a_constraint_of_a_later_release_is_left_as_it_is_stored():
    text = 'x: long (reflectfb_type: "money.Cents", reflectfb_constraints: "prime(), gt(0)");'
    assert loaded_table(text)(x=4).x == 4


@pytest.mark.parametrize(
    "field",
    [
        'x: string (reflectfb_type: "datetime.date");',
        'x: [int] (reflectfb_type: "dict");',
        'x: T (reflectfb_type: "uuid.UUID");',
        'key: int (key); value: [T] (reflectfb_type: "dict");',
        'x: string (reflectfb_type: "typing.Literal[1]");',
        'x: int (reflectfb_constraints: "gt(");',
        'x: int (reflectfb_constraints: "gt(exit())");',
        'x: int (reflectfb_constraints: "each(gt(0))");',
    ],
)
def test_a_recorded_type_that_does_not_fit_is_refused(field):
    with pytest.raises(fb.SchemaError, match=r"T\.\w+: its (Python type|constraints)"):
        loaded_table(field)


def loaded_table(fields):
    header = 'attribute "reflectfb_type"; attribute "reflectfb_constraints";'
    return fb.parse_schema(f"{header} table T {{ {fields} }} root_type T;").root
