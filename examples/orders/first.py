"""The first version of the service's messages. None of these types needs `fb.As`."""

import dataclasses
import enum
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Final, Generic, Literal, TypeVar
from uuid import UUID

import reflectfb as fb

T = TypeVar("T")


class Currency(enum.StrEnum):
    EURO = "EUR"
    YEN = "JPY"


@fb.enum(fb.uint8, namespace="shop")
class Priority(enum.Enum):
    NORMAL = 0
    EXPRESS = 1


@dataclasses.dataclass
class Line:
    sku: str
    price: Decimal
    count: fb.uint16 = 1


@fb.table(namespace="shop")
class Page(Generic[T]):
    """The first few of many items."""

    items: list[T]
    more: bool = False


@fb.table(namespace="shop")
class Order:
    id: Final[UUID]
    placed: datetime
    state: Literal["open", "paid"]
    currency: Currency
    lines: Sequence[Line]
    address: dict[str, str]
    due: date
    opens: time
    """When the customer's door opens."""
    stays_open: timedelta
    closed_on: frozenset[date] = frozenset()
    priority: Priority = Priority.NORMAL
    parcels: list[list[str]] = fb.field(factory=list)
    """The SKUs that are to be packed together."""
    labels: list[bytes] = fb.field(factory=list)
    vouchers: Mapping[UUID, Decimal] = fb.field(factory=dict)
    remarks: Page[str] | None = None
    extra: Any = fb.field(flexbuffer=True, default=None)
