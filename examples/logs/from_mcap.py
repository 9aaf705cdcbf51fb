"""Turns a topic of an MCAP file into a dataframe, by the schema that the file carries."""

import argparse
from pathlib import Path

import polars

from reflectfb import mcap

from .trades import made_up_trades


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the file, which is made if it does not exist")
    parser.add_argument("topic", nargs="?", default="/trades")
    args = parser.parse_args()
    if not args.path.exists():
        # This stands in for a robot, or anything else that records MCAP.
        with mcap.Writer(args.path) as writer:
            for trade in made_up_trades(100):
                writer.write(args.topic, trade, trade.time)
    print(polars.DataFrame(mcap.to_table(args.path, args.topic)))


if __name__ == "__main__":
    main()
