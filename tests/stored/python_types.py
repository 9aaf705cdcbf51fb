"""A stored value with each of Python's types. It uses only what release 0.2.0 had."""

import dataclasses
import enum
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Final, Generic, Literal, TypeVar
from uuid import UUID

import reflectfb as fb

T = TypeVar("T")


class Currency(enum.StrEnum):
    EURO = "EUR"
    YEN = "JPY"


class Colour(enum.Enum):
    RED = "r"
    BLUE = "b"


class Rights(enum.Flag):
    READ = 1
    WRITE = 4


class Priority(enum.Enum):
    LOW = 0
    HIGH = 5


@dataclasses.dataclass
class Line:
    sku: str
    price: Decimal
    count: fb.uint16 = 1


@fb.table(namespace="shop")
class Page(Generic[T]):
    items: list[T]
    last: T | None = None


@fb.struct(namespace="shop", frozen=True)
class Stamp:
    at: datetime
    by: UUID
    day: date


class Payment(fb.Union, namespace="shop"):
    line: Line
    note: str


@fb.table(namespace="shop")
class Order:
    id: UUID
    placed: datetime
    due: date
    opens: time
    wait: timedelta
    total: Decimal
    currency: Currency
    state: Literal["open", "paid"]
    priority: Priority
    colour: Colour
    rights: Rights
    ranks: dict[Colour, Priority]
    counts: dict[str, int]
    lines: Mapping[fb.int32, Line]
    seen: dict[UUID, datetime | None]
    payments: dict[date, Payment]
    labels: set[str]
    days: frozenset[date]
    grid: list[list[fb.int16]]
    blobs: list[bytes]
    groups: list[dict[str, set[int]]]
    history: Sequence[datetime]
    version: Final[int]
    stamp: Stamp
    names: Page[str]
    ids: Page[UUID]
    extra: Any = fb.field(flexbuffer=True)
    since: date = date(2000, 1, 1)
    fee: Decimal = Decimal("1.5")
    closed: datetime | None = None


ID = UUID("00112233-4455-6677-8899-aabbccddeeff")
NOON = datetime(2024, 2, 29, 12, 0, 0, 250, tzinfo=UTC)


ORDER = Order(
    id=ID,
    placed=NOON,
    due=date(1969, 12, 31),
    opens=time(9, 30, 0, 7),
    wait=timedelta(days=-1, microseconds=1),
    total=Decimal("12.50"),
    currency=Currency.YEN,
    state="paid",
    priority=Priority.HIGH,
    colour=Colour.BLUE,
    rights=Rights.READ | Rights.WRITE,
    ranks={Colour.RED: Priority.LOW, Colour.BLUE: Priority.HIGH},
    counts={"pear": 2, "apple": 0, "été": 3, "Zoo": -1},
    lines={7: Line("b", Decimal("1E+3")), -7: Line("a", Decimal("0.10"), 3)},
    seen={ID: None, UUID(int=2**64): NOON, UUID(int=255): NOON},
    payments={date(1970, 1, 3): Payment("cash")},
    labels={"gift", "fragile"},
    days=frozenset({date(1970, 1, 2), date(1969, 12, 30)}),
    grid=[[1, 2], [], [3]],
    blobs=[b"\x00\xff", b""],
    groups=[{"a": {3, 1}}, {}],
    history=[NOON],
    version=4,
    stamp=Stamp(NOON, ID, date(1970, 1, 11)),
    names=Page(items=["x", "y"], last="y"),
    ids=Page(items=[ID]),
    extra={"k": [1, "two", None]},
)
