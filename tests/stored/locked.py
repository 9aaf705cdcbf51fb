"""The class whose lock file each release stores. It has every attribute that a lock can have."""

import enum
from datetime import UTC, datetime
from typing import Literal

import attrs

import reflectfb as fb


@fb.enum(fb.int8)
class Urgency(enum.IntEnum):
    LOW = 0
    HIGH = 5


def declare(lock, longest=10):
    @fb.table(identifier="TCKT", namespace="desk", lock=lock)
    class Ticket:
        number: fb.uint32 = fb.field(id=0)
        title: str = fb.field(id=1, default="", validator=attrs.validators.max_len(longest))
        opened: datetime = fb.field(id=3, factory=lambda: datetime.now(UTC))
        state: Literal["open", "done"] = fb.field(id=4, default="open")
        urgency: Urgency = fb.field(id=5, default=Urgency.HIGH)
        hours: dict[str, fb.float32] | None = fb.field(id=6, default=None)

    return Ticket
