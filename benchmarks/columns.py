"""Logs to Arrow columns and back, beside Polars on JSON lines and ptars on protobuf."""

import concurrent.futures
import enum
import io
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import attrs
import ptars
import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import reflectfb as fb
from reflectfb import arrow

from . import mirrors, report
from .timing import call, race

COUNT = 200_000
DISTINCT = 20_000
TWO = ["symbol", "price"]
JOBS = {"All columns": 3, "Two columns": 4, "Reverse": 1.5}
"""With each, our target as a multiple of ptars' rate."""
LARGE_LOG = 10**9


@fb.enum(fb.uint8)
class Side(enum.IntEnum):
    BUY = 0
    SELL = 1


@fb.table
class Trade:
    time: int
    id: fb.uint64
    symbol: str
    venue: str
    price: float
    quantity: float
    side: Side
    bid: float
    ask: float
    is_auction: bool
    sequence: fb.uint32
    account: str


def trades():
    rng = random.Random(0)
    symbols = ["".join(rng.choices("ABCDEFGHIJ", k=rng.randint(3, 5))) for _ in range(500)]
    for number in range(DISTINCT):
        price = round(rng.uniform(1, 900), 2)
        yield Trade(
            time=1_700_000_000_000_000 + 137 * number,
            id=rng.getrandbits(40),
            symbol=rng.choice(symbols),
            venue=rng.choice(["XNYS", "XNAS", "BATS", "IEX"]),
            price=price,
            quantity=float(rng.randint(1, 5000)),
            side=rng.choice(list(Side)),
            bid=round(price - 0.01, 2),
            ask=round(price + 0.01, 2),
            is_auction=rng.random() < 0.05,
            sequence=number + 1,
            account=f"acct-{rng.randrange(10**5)}",
        )


def run(options):
    values = list(trades())
    data = b"".join(fb.encode(value, size_prefixed=True) for value in values)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trades.bin")
        path.write_bytes(data * (COUNT // DISTINCT))
        _one_thread(values, path, options.rounds)
        _two_threads(path, options.rounds)
        with path.open("wb") as file:
            file.writelines([data] * (LARGE_LOG // len(data)))
        _to_parquet(path)


def _one_thread(values, path, rounds):
    log = fb.Log(Trade, path)
    table = arrow.to_table(Trade, log)
    ours = {"arrow": arrow, "Trade": Trade, "path": path, "two": TWO, "table": table}
    ours["buffers"] = arrow.to_buffers(Trade, table)
    rivals = {
        "reflectfb, from a log file": (
            call("arrow.to_table(Trade, fb.Log(Trade, path))", **ours),
            call("arrow.to_table(Trade, fb.Log(Trade, path), columns=two)", **ours),
            call("arrow.to_buffers(Trade, table, size_prefixed=True)", **ours),
        ),
        "reflectfb, from an Arrow array": (
            call("arrow.to_table(Trade, buffers)", **ours),
            call("arrow.to_table(Trade, buffers, columns=two)", **ours),
            call("arrow.to_buffers(Trade, table)", **ours),
        ),
        "ptars, on protobuf in an Arrow array": _ptars(values),
        "Polars, on JSON lines": _polars(table),
        "reflectfb, through objects": _through_objects(log[:DISTINCT], table[:DISTINCT]),
    }
    rates = {name: [] for name in rivals}
    for index in range(len(JOBS)):
        calls = {name: each[index] for name, each in rivals.items()}
        for name, seconds in race(calls, min(rounds, 9), count=1).items():
            rates[name].append((DISTINCT if "objects" in name else COUNT) / seconds / 1e6)
    theirs = rates["ptars, on protobuf in an Arrow array"]
    rows = [
        [
            name,
            *(f"{one:.3g} ({one / other:.2g}x)" for one, other in zip(each, theirs, strict=True)),
        ]
        for name, each in rates.items()
    ]
    rows.append(["target", *(f"({target}x)" for target in JOBS.values())])
    size = path.stat().st_size // COUNT
    title = f"Million records a second, and times ptars: {size}-byte trades, one thread"
    report.table(title, ["", *JOBS], rows)


def _ptars(values):
    """To read two columns, its users declare a message with only those fields."""
    message = mirrors.protobuf_class(values[0])
    payloads = [message(**attrs.asdict(value)).SerializeToString() for value in values]
    array = pa.array(payloads * (COUNT // DISTINCT))
    whole, narrow = (_handler(each.DESCRIPTOR) for each in (message, _narrowed(message)))
    batch = whole.array_to_record_batch(array)
    assert narrow.array_to_record_batch(array) == batch.select(TWO)
    return (
        call("handler.array_to_record_batch(array)", handler=whole, array=array),
        call("handler.array_to_record_batch(array)", handler=narrow, array=array),
        call("handler.record_batch_to_array(batch)", handler=whole, batch=batch),
    )


def _handler(descriptor):
    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)


def _narrowed(message):
    described = descriptor_pb2.FileDescriptorProto()
    message.DESCRIPTOR.file.CopyToProto(described)
    (fields,) = (each.field for each in described.message_type)
    kept = [field for field in fields if field.name in TWO]
    del fields[:]
    fields.extend(kept)
    file = descriptor_pool.DescriptorPool().Add(described)
    return message_factory.GetMessageClass(file.message_types_by_name[message.DESCRIPTOR.name])


def _polars(table):
    # It gets one thread, as the others do, and reads this setting when it is imported.
    os.environ["POLARS_MAX_THREADS"] = "1"
    import polars

    frame = polars.DataFrame(table).with_columns(polars.col("side").cast(polars.String))
    text = frame.write_ndjson().encode()
    names = {"polars": polars, "io": io, "text": text, "frame": frame}
    return (
        call("polars.read_ndjson(text, schema=schema)", schema=frame.schema, **names),
        call("polars.read_ndjson(text, schema=schema)", schema=frame[TWO].schema, **names),
        call("frame.write_ndjson(io.BytesIO())", **names),
    )


def _through_objects(log, table):
    names = {"pa": pa, "log": log, "table": table, "Trade": Trade}
    two = "pa.Table.from_pylist([{'symbol': t.symbol, 'price': t.price} for t in log])"
    back = "[fb.encode(fb.from_dict(Trade, row), size_prefixed=True) for row in table.to_pylist()]"
    every = "pa.Table.from_pylist([fb.to_dict(t, force_defaults=True) for t in log])"
    return tuple(call(each, **names) for each in (every, two, back))


def _two_threads(path, rounds):
    def read(_):
        return arrow.to_table(Trade, fb.Log(Trade, path)).num_rows

    with (
        concurrent.futures.ThreadPoolExecutor(1) as one,
        concurrent.futures.ThreadPoolExecutor(2) as two,
    ):
        pools = {"one": one, "two": two}
        calls = {
            n: call("sum(pool.map(read, range(8)))", pool=p, read=read) for n, p in pools.items()
        }
        seconds = race(calls, min(rounds, 9), count=1)
    rates = [f"{8 * COUNT / each / 1e6:.3g}" for each in seconds.values()]
    report.table(
        "Million records a second, all columns",
        ["One thread", "Two threads", "Ratio", "Target"],
        [[*rates, f"{seconds['one'] / seconds['two']:.2f}x", "1.6x"]],
    )


def _to_parquet(path):
    schema, target = path.with_suffix(".fbs"), path.with_suffix(".parquet")
    schema.write_text(fb.schema_of(Trade).to_fbs())
    command = [sys.executable, "-m", "reflectfb", "dump", "--stream", "-s", schema, path]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([*command, "-o", target]) as process:
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, 1024 * int(found[1]) if found else 0)
            time.sleep(0.005)
    seconds = time.perf_counter() - start
    assert pq.read_metadata(target).num_rows == len(fb.Log(Trade, path))
    report.table(
        f"A log of {report.size(path.stat().st_size)} to Parquet, with `dump --stream`",
        ["Time", "Peak private memory", "Target"],
        [[report.duration(seconds), report.size(peak), "300 MB"]],
    )
