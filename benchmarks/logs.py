"""Writing a log, reading it as objects, and searching past damage."""

import random
import tempfile
from pathlib import Path

import msgspec

import reflectfb as fb

from . import mirrors, report, workloads
from .timing import call, race

COUNT = 20_000
BUFFER_SIZE = 1 << 16
"""That of `LogWriter`."""
GAP_SIZE = 4 << 20


def run(options):
    value, rounds = workloads.message(), min(options.rounds, 15)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.bin")
        rows = [_writing(value, path, rounds), _reading(value, path, rounds)]
        report.table("Logs, a record", ["", "Ours", "Beside", "Its time", "Ratio", "Target"], rows)
        _searching(value, path)


def _row(name, ours, rival, theirs, rounds, target):
    seconds = race({"ours": ours, "theirs": theirs}, rounds, count=1)
    own, other = (report.duration(each / COUNT) for each in seconds.values())
    return [name, own, rival, other, f"{seconds['ours'] / seconds['theirs']:.2f}", target]


def _append(path, values):
    path.unlink(missing_ok=True)
    with fb.LogWriter(type(values[0]), path) as writer:
        for value in values:
            writer.append(value)


def _write(path, values):
    path.unlink(missing_ok=True)
    with open(path, "ab", buffering=BUFFER_SIZE) as file:
        for value in values:
            file.write(fb.encode(value, size_prefixed=True))


def _writing(value, path, rounds):
    ours, theirs = (
        call("write(path, values)", write=write, path=path, values=[value] * COUNT)
        for write in (_append, _write)
    )
    return _row("`LogWriter.append`", ours, "`file.write(encode(…))`", theirs, rounds, "1.5")


def _iterate(cls, path):
    for _ in fb.Log(cls, path):
        pass


def _decode_each(decoder, messages):
    for message in messages:
        decoder.decode(message)


def _reading(value, path, rounds):
    path.write_bytes(fb.encode(value, size_prefixed=True) * COUNT)
    cls = mirrors.msgspec_class(value, omit_defaults=True)
    mirrored = msgspec.convert(value, cls, from_attributes=True)
    ours = call("iterate(cls, path)", iterate=_iterate, cls=type(value), path=path)
    theirs = call(
        "decode_each(decoder, messages)",
        decode_each=_decode_each,
        decoder=msgspec.msgpack.Decoder(cls),
        messages=[msgspec.msgpack.encode(mirrored) for _ in range(COUNT)],
    )
    return _row("iterating a `Log`", ours, "msgspec, from a list", theirs, rounds, "1")


def _searching(value, path):
    record, rates = fb.encode(value, size_prefixed=True), []
    for gap in (bytes(GAP_SIZE), random.Random(0).randbytes(GAP_SIZE)):
        path.write_bytes(record * 3 + gap + record * 3)
        timed = call("len(fb.Log(cls, path))", cls=type(value), path=path)
        assert timed.run() == 7
        rates.append(report.size(GAP_SIZE / race({"ours": timed}, 3, count=1)["ours"]) + "/s")
    report.table("The search after damage", ["Zeros", "Random bytes"], [rates])
