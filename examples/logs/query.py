"""Writes a log of trades, and asks DuckDB and Polars how much of each symbol was bought."""

import argparse
from pathlib import Path

import duckdb
import polars

import reflectfb as fb
from reflectfb import arrow

from .trades import Trade, made_up_trades


def with_duckdb(log: fb.Log[Trade]) -> list[tuple[str, int]]:
    """DuckDB reads the log as a stream, so the log may be larger than memory."""
    connection = duckdb.connect()
    connection.register("trades", log)
    query = "select symbol, sum(quantity) from trades where side = 'BUY' group by 1 order by 1"
    return list(connection.sql(query).fetchall())


def with_polars(log: fb.Log[Trade]) -> list[tuple[str, int]]:
    """`polars.DataFrame(log)` would read every column. This reads three."""
    frame = polars.DataFrame(arrow.to_table(Trade, log, columns=["symbol", "side", "quantity"]))
    bought = frame.filter(polars.col("side") == "BUY")
    return list(bought.group_by("symbol").agg(polars.sum("quantity")).sort("symbol").rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the log, which is made if it does not exist")
    path = parser.parse_args().path
    if not path.exists():
        with fb.LogWriter(Trade, path) as writer:
            writer.extend(made_up_trades(1000))
    log = fb.Log(Trade, path)
    print(len(log), "trades")
    print("DuckDB:", with_duckdb(log))
    print("Polars:", with_polars(log))


if __name__ == "__main__":
    main()
