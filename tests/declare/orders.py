"""Two messages that use every built-in Python type, in every place that it can stand."""

import dataclasses
import enum
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Network
from pathlib import Path, PureWindowsPath
from typing import Any, Final, Generic, Literal, NamedTuple, NotRequired, TypedDict, TypeVar
from uuid import UUID

import numpy
from numpy.typing import NDArray

import reflectfb as fb

T = TypeVar("T")


class Currency(enum.StrEnum):
    EURO = "EUR"
    YEN = "JPY"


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


ID = UUID("00112233-4455-6677-8899-aabbccddeeff")
NOON = datetime(2024, 2, 29, 12, 0, 0, 250, tzinfo=UTC)


def order():
    return Order(
        id=ID,
        placed=NOON,
        due=date(1969, 12, 31),
        opens=time(9, 30, 0, 7),
        wait=timedelta(days=-1, microseconds=1),
        total=Decimal("12.50"),
        currency=Currency.YEN,
        state="paid",
        priority=Priority.HIGH,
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


class Stop(NamedTuple):
    town: str
    minutes: fb.int16 = 5
    day: date | None = None


Customs = TypedDict("Customs", {"from": str, "duty": Decimal | None, "note": NotRequired[str]})


class Target(fb.Union, namespace="shop"):
    stop: Stop
    host: IPv4Address
    grid: tuple[int, int]


@fb.table(namespace="shop")
class Parcel:
    first: Stop
    route: list[Stop]
    customs: Customs
    size: tuple[fb.uint8, str | None, Payment, list[date]]
    cells: set[tuple[int, str]]
    readings: list[float | None]
    notes: tuple[str | None, ...]
    lines: list[Line | None]
    rows: list[list[UUID] | None]
    scans: Counter[str]
    stamps: frozenset[Stamp]
    label: Path
    sizes: dict[PureWindowsPath, int]
    hosts: list[IPv6Address]
    network: IPv6Network
    gateway: IPv4Interface
    targets: list[Target]
    half: NDArray[numpy.float16]
    image: NDArray[numpy.uint8] = fb.field(shaped=True)
    weights: dict[str, NDArray[numpy.float16]] = fb.field(shaped=True)
    details: dict[str, Any] = fb.field(flexbuffer=True)
    events: list[Any] = fb.field(flexbuffer=True, factory=list)
    spool: Path = Path("var/spool")
    misses: Counter[int] = fb.field(factory=Counter)
    cache: dict[object, object] = fb.field(factory=dict, stored=False)


def parcel():
    return Parcel(
        first=Stop("Ulm"),
        route=[Stop("Bern", 0, date(1970, 1, 5)), Stop("Lyon")],
        customs={"from": "CH", "duty": None},
        size=(3, None, Payment("cash"), [date(1970, 1, 2)]),
        cells={(2, "a"), (1, "b")},
        readings=[0.0, None, 1.5],
        notes=(None, "", "dent"),
        lines=[None, Line("a", Decimal(1))],
        rows=[[ID], None, []],
        scans=Counter("hello"),
        stamps=frozenset({Stamp(NOON, ID, date(1970, 1, 11))}),
        label=Path("labels/é.pdf"),
        sizes={PureWindowsPath("C:\\Data\\a.txt"): 7},
        hosts=[IPv6Address("2001:db8::1")],
        network=IPv6Network("2001:db8::/32"),
        gateway=IPv4Interface("192.0.2.1/24"),
        targets=[Target(Stop("Graz")), Target(IPv4Address("192.0.2.7")), Target((4, 5), "grid")],
        half=numpy.float16([1, -2, 0.1]),
        image=numpy.arange(6, dtype=numpy.uint8).reshape(2, 3).T,
        weights={"w": numpy.ones((1, 2), numpy.float16), "b": numpy.zeros((), numpy.float16)},
        details={"tries": [1, None]},
        events=["sent", {"at": 2}],
    )
