"""Other libraries read a log, and what they write goes back into one."""

import math

import attrs
import pytest

import reflectfb as fb

from ..declare.orders import ID, NOON, Order, order
from ..logs.records import Tick, records, ticks
from ..support import sample
from ..support.outside import library
from ..support.sample import Animal

pa = library("pyarrow")
arrow = library("reflectfb.arrow")

pytestmark = pytest.mark.one_engine

FLAT = [field.name for field in attrs.fields(Animal) if field.name != "mother"]
ANIMALS = [attrs.evolve(sample.otter(), mother=None), Animal(name="bare", mass=math.nan, mood=9)]


def through_parquet(table):
    parquet, sink = library("pyarrow.parquet"), pa.BufferOutputStream()
    parquet.write_table(table, sink, row_group_size=1)
    return parquet.read_table(pa.BufferReader(sink.getvalue()))


def through_polars(table):
    return library("polars").DataFrame(table)


def through_duckdb(table):
    return library("duckdb").connect().from_arrow(table)


@pytest.mark.parametrize("through", [through_parquet, through_polars, through_duckdb])
@pytest.mark.parametrize("values", [ANIMALS, [order(), order()]], ids=["animals", "orders"])
def test_nothing_is_lost_on_the_way_through(through, values):
    cls = type(values[0])
    if through is through_parquet and cls is Animal and int(pa.__version__.split(".")[0]) < 27:
        pytest.skip("this pyarrow cannot read an absent fixed array from Parquet")
    table = arrow.to_table(cls, values, columns=FLAT if cls is Animal else None)
    assert arrow.to_buffers(cls, through(table)).to_pylist() == list(map(fb.encode, values))


def test_duckdb_queries_a_log_by_its_name():
    duckdb = library("duckdb")
    log = fb.Log(Order, fb.encode(order(), size_prefixed=True) * 3)  # noqa: F841
    query = "select id, epoch_us(placed), counts['pear'], count(*) from log group by all"
    assert duckdb.sql(query).fetchall() == [(ID, round(NOON.timestamp() * 1e6), 2, 3)]


def test_polars_reads_a_log():
    frame = library("polars").DataFrame(fb.Log(Tick, b"".join(records(ticks(3)))))
    assert frame.rows() == [(0, ""), (1, "x"), (2, "xx")]


def test_an_error_reaches_those_who_read_the_stream():
    log = fb.Log(Tick, b"".join(records(ticks(3)))[:-1])
    with pytest.raises(pa.ArrowException, match="in record 2, the stream is cut"):
        pa.table(log)
    with pytest.raises(Exception, match="in record 2, the stream is cut"):
        library("duckdb").sql("select count(*) from log").fetchall()
    with pytest.raises(BaseException, match="in record 2, the stream is cut"):
        library("polars").DataFrame(log)


def test_the_index_that_a_filter_leaves_in_pandas_is_no_column():
    frame = library("pandas").DataFrame({"number": [1, 2, 3, 4, 5]})
    buffers = arrow.to_buffers(Tick, frame[frame.number != 3])
    assert [fb.decode(Tick, each).number for each in buffers.to_pylist()] == [1, 2, 4, 5]
    with pytest.raises(fb.EncodeError, match="no field 'id'"):
        arrow.to_buffers(Tick, frame[frame.number != 3].rename_axis("id"))


def test_the_advice_for_a_query_on_a_recursive_class_works():
    connection, log = library("duckdb").connect(), fb.Log(Animal, b"".join(records(ANIMALS)))
    with pytest.raises(Exception, match=r"query reflectfb\.arrow\.to_table\(cls, log, columns="):
        connection.register("log", log)
    connection.register("log", arrow.to_table(Animal, log, columns=["name"]))
    assert connection.sql("select name from log").fetchall() == [(each.name,) for each in ANIMALS]
