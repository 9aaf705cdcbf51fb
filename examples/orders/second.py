"""The second version: an order gains a dict and a set, and the warehouse answers it."""

from datetime import datetime
from decimal import Decimal
from uuid import UUID

import reflectfb as fb

from . import first


@fb.table
class Order(first.Order):
    """A subclass appends its fields. In older orders, which lack them, they are empty."""

    discounts: dict[str, fb.uint8] = fb.field(factory=dict)
    """The percentage off, by SKU."""
    handling: set[str] = fb.field(factory=set)


@fb.table(namespace="shop")
class Receipt:
    shipment: UUID
    arrives: datetime
    total: Decimal
    slip: list[str]
    """The lines of the packing slip."""
    order: Order
    """The order, with the warehouse's changes."""
