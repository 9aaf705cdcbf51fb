import collections

import pytest

from examples.logs.trades import Side, made_up_trades

from ..support.outside import library
from .running import run

pytestmark = pytest.mark.one_engine


def test_duckdb_and_polars_agree_with_a_loop_over_the_objects(tmp_path):
    library("pyarrow"), library("duckdb"), library("polars")
    bought = collections.Counter()
    for trade in made_up_trades(1000):
        bought[trade.symbol] += trade.quantity if trade.side is Side.BUY else 0
    totals = sorted(bought.items())
    output = run("logs.query", tmp_path / "trades.bin")
    assert output.splitlines() == ["1000 trades", f"DuckDB: {totals}", f"Polars: {totals}"]


def test_an_mcap_file_becomes_a_dataframe(tmp_path):
    library("pyarrow"), library("mcap"), library("polars")
    assert "shape: (100, 6)" in run("logs.from_mcap", tmp_path / "trades.mcap")


def test_the_server_sends_the_trades_that_were_asked_for():
    wanted = [trade for trade in made_up_trades(20) if trade.symbol == "WONKA"]
    assert wanted and run("logs.serve").splitlines() == [
        f"{t.time:%H:%M:%S} {t.side.name} {t.quantity} at {t.price}" for t in wanted
    ]
