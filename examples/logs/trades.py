"""The record that these examples share, and some made-up ones."""

import enum
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import reflectfb as fb


@fb.enum(fb.uint8)
class Side(enum.IntEnum):
    BUY = 0
    SELL = 1


@fb.table
class Trade:
    time: datetime
    symbol: str
    side: Side
    price: float
    quantity: fb.uint32


def made_up_trades(count: int) -> Iterator[Trade]:
    rng, opening = random.Random(0), datetime(2025, 1, 2, 14, 30, tzinfo=UTC)
    for second in range(count):
        yield Trade(
            time=opening + timedelta(seconds=second),
            symbol=rng.choice(["ACME", "INITECH", "WONKA"]),
            side=rng.choice(list(Side)),
            price=rng.randrange(400, 800) / 4,
            quantity=rng.randrange(1, 100),
        )
