"""Turns a topic of an MCAP file into a dataframe, by the schema that the file carries."""

import argparse
import itertools
from pathlib import Path

import polars
from mcap.reader import make_reader
from mcap.writer import Writer

import reflectfb as fb
from reflectfb import arrow

from .trades import Trade, made_up_trades


def dataframe(path: Path, topic: str) -> polars.DataFrame:
    with path.open("rb") as file:
        messages = make_reader(file).iter_messages(topics=[topic])
        first = next(messages, None)
        schema = first[0] if first else None
        if first is None or schema is None or schema.encoding != "flatbuffer":
            raise SystemExit(f"{path} has no FlatBuffers on the topic {topic}")
        # MCAP stores a binary schema, and the full name of the messages' table.
        cls = fb.parse_schema(schema.data)[schema.name]
        buffers = (message.data for _, _, message in itertools.chain([first], messages))
        return polars.DataFrame(arrow.to_table(cls, buffers))


def record(path: Path, topic: str) -> None:
    """Stands in for a robot, or anything else that records MCAP."""
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        schema = writer.register_schema("Trade", "flatbuffer", fb.schema_of(Trade).to_bfbs())
        channel = writer.register_channel(topic, "flatbuffer", schema)
        for trade in made_up_trades(100):
            nanoseconds = int(trade.time.timestamp()) * 10**9
            writer.add_message(channel, nanoseconds, fb.encode(trade), nanoseconds)
        writer.finish()  # type: ignore[no-untyped-call,unused-ignore]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the file, which is made if it does not exist")
    parser.add_argument("topic", nargs="?", default="/trades")
    args = parser.parse_args()
    if not args.path.exists():
        record(args.path, args.topic)
    print(dataframe(args.path, args.topic))


if __name__ == "__main__":
    main()
