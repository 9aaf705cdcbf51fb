import collections
import importlib

import pytest

from examples.logs.trades import Side, made_up_trades

from ..support import flatc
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
    assert "shape: (100, 5)" in run("logs.from_mcap", tmp_path / "trades.mcap")
    with pytest.raises(SystemExit, match="no FlatBuffers on the topic /other"):
        run("logs.from_mcap", tmp_path / "trades.mcap", "/other")


def test_an_mcap_file_with_the_schema_and_the_messages_of_flatc(tmp_path):
    library("pyarrow"), library("polars")
    text = (
        "namespace bot; struct V { x: float; } table Pose { at: V; id: int = 3; } root_type Pose;"
    )
    with (tmp_path / "bot.mcap").open("wb") as file:
        writer = library("mcap.writer").Writer(file)
        writer.start()
        schema = writer.register_schema("bot.Pose", "flatbuffer", flatc.to_bfbs(text))
        channel = writer.register_channel("/pose", "flatbuffer", schema)
        for time, pose in enumerate([{"at": {"x": 1.5}}, {"id": 0}]):
            writer.add_message(channel, time, flatc.to_binary(text, pose), time)
        writer.finish()
    example = importlib.import_module("examples.logs.from_mcap")
    frame = example.dataframe(tmp_path / "bot.mcap", "/pose")
    assert frame.to_dicts() == [{"at": {"x": 1.5}, "id": 3}, {"at": None, "id": 0}]


def test_the_server_sends_the_trades_that_were_asked_for():
    wanted = [trade for trade in made_up_trades(20) if trade.symbol == "WONKA"]
    assert wanted and run("logs.serve").splitlines() == [
        f"{t.time:%H:%M:%S} {t.side.name} {t.quantity} at {t.price}" for t in wanted
    ]
