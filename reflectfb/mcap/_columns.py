"""One topic as Arrow columns."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from .._codec.roots import root_plan
from .._errors import Advice, DecodeError
from .._layout import same_layout
from .._logs.records import report
from ..arrow._reading import ColumnReader
from ..arrow._sources import RecordRows, column_format, side_by_side
from ._messages import Message, Messages

_TIME = "log_time"


class TopicColumns:
    """It reads up to the first message at once, as the columns depend on that one's schema."""

    def __init__(self, messages: Messages, columns: Sequence[str] | None, **options: Any) -> None:
        self.on_message: Callable[[Message], object] = id
        self._on_error = messages.on_error
        remaining = iter(messages)
        self._messages = itertools.chain(list(itertools.islice(remaining, 1)), remaining)
        topic = next(filter(None, messages.topics.values()), None)
        if topic is None:
            raise DecodeError("the topic cannot be read, so it has no columns", code="missing")
        self.topic = topic
        self._format = column_format(
            topic.cls, size_prefixed=False, identifier=topic.identifier, **options
        )
        self._reader = ColumnReader(self._format.plan, columns)
        name = _TIME
        while name in self._reader.schema.names:
            name += "_"
        self._time = pa.field(name, pa.timestamp("ns", "UTC"))
        self.schema = self._reader.schema.insert(0, self._time)

    def table(self) -> Any:
        return pa.Table.from_batches(self.batches(), self.schema)

    def batches(self) -> Iterator[Any]:
        for data, bounds, messages in side_by_side(map(self._checked, self._messages)):
            left_out: set[int] = set()
            leave_out = functools.partial(self._leave_out, messages, left_out)
            batches = list(self._reader.read([RecordRows(self._format, data, bounds, leave_out)]))
            kept = [message.time for row, message in enumerate(messages) if row not in left_out]
            times = pa.array(kept, pa.uint64()).view(self._time.type)
            for batch in batches:
                yield batch.add_column(0, self._time, times[: len(batch)])
                times = times[len(batch) :]

    def _checked(self, message: Message) -> tuple[bytes, Message]:
        """Several channels may have one topic, each with its own schema."""
        cls = message.topic.cls
        if cls is not self.topic.cls and not same_layout(
            root_plan(cls).type, self._format.plan.type
        ):
            advice = Advice("read them all as one class with {}", "cls", ...)
            error = DecodeError("the topic changes its schema", code="wrong_type", advice=advice)
            raise message.located(error)
        self.on_message(message)
        return message.data, message

    def _leave_out(
        self, messages: list[Message], left_out: set[int], error: DecodeError, row: int
    ) -> None:
        report(messages[row].located(error), self._on_error)
        left_out.add(row)
