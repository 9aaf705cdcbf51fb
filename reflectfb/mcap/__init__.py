"""Logs with checksums, compression and their schemas inside: [MCAP](https://mcap.dev) files.

Each message has a topic and a time, in nanoseconds since 1970.
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

if not importlib.util.find_spec("mcap"):
    raise ImportError("MCAP files need the package mcap; install reflectfb[mcap]")

from .. import _engine
from .._codec import decode
from .._errors import DecodeError
from .._logs.records import report
from .._runtime.options import DEFAULT_LIMITS, Limits, settings
from ._messages import Messages
from ._writer import Writer

__all__ = ["Writer", "read", "to_table"]


def read(
    path: str | os.PathLike[str],
    classes: Mapping[str, type[Any]] | None = None,
    *,
    topics: Iterable[str] | None = None,
    on_error: Callable[[DecodeError], object] | None = None,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Iterator[tuple[str, int, Any]]:
    """The topic, the time and the object of each message, in the order of the file.

    Args:
        path: A path, or with fsspec a URL.
        classes: Your class for a topic. Other topics get classes from the schemas in the file.
        topics: Read only these.
        on_error: Gets each `DecodeError` instead of its being raised. A damaged chunk or message
            is then left out.

    The other options are those of `decode`.

    Raises:
        DecodeError: A checksum is wrong, a message is damaged, the file is unfinished, or a topic
            is missing or holds no FlatBuffers. All whole chunks before that are given first.
    """
    settings(limits=limits, errors=errors)
    messages, decoded = Messages(path, classes, topics, on_error), _engine.active.fast_call(decode)

    def objects() -> Iterator[tuple[str, int, Any]]:
        for message in messages:
            topic, time, data, _ = message
            try:
                value = decoded(
                    topic.cls, data, identifier=topic.identifier, limits=limits, errors=errors
                )
            except DecodeError as error:
                report(message.located(error), on_error)
            else:
                yield topic.name, time, value

    return objects()


def to_table(
    path: str | os.PathLike[str],
    topic: str,
    cls: type[Any] | None = None,
    *,
    columns: Sequence[str] | None = None,
    on_error: Callable[[DecodeError], object] | None = None,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Any:
    """One topic as a `pyarrow.Table`: the column `log_time`, and then those of its class.

    Without `cls`, the class comes from the schema in the file. `columns` is as in
    `reflectfb.arrow.to_table`, and the other options and the errors are those of `read`.
    """
    # This comes first, as it says what to install if pyarrow is missing.
    importlib.import_module("..arrow", __name__)
    from ._columns import TopicColumns

    messages = Messages(path, {topic: cls} if cls else None, [topic], on_error)
    return TopicColumns(messages, columns, limits=limits, errors=errors).table()
