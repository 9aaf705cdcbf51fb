"""JSON and dicts, against msgspec and the standard library, and the memory of large texts."""

import json
import random
import struct
import tempfile
from pathlib import Path

import msgspec

import reflectfb as fb
from reflectfb._cli import main

from . import mirrors, report, timing, workloads

BLOBS = "table Blob { bytes: [ubyte]; floats: [float]; } root_type Blob;"
MEGABYTE = 10**6


def run(options):
    rows = []
    for name in options.workloads:
        value = workloads.ALL[name]()
        if name == "model":
            # msgspec would write the weights as base64, and we as numbers, as flatc does.
            name = "model, no weights"
            for buffer in value.buffers:
                buffer.data = None
        rows += [[f"{call}, {name}", *cells] for call, *cells in _speeds(value, options.rounds)]
    if "model" in options.workloads:
        rows += _with_weights(workloads.model(), options.rounds)
    report.table("JSON and dicts", ["", "reflectfb", "peer", "its time", "ratio"], rows)
    if options.workloads == list(workloads.ALL):
        header = ["", "input", "output", "peak memory", "times input and output"]
        report.table("Large texts, on the command line", header, _memory())


def _speeds(value, rounds):
    their_cls = mirrors.msgspec_class(value, omit_defaults=True)
    theirs = msgspec.convert(mirrors.plain(value), their_cls)
    their_text = msgspec.json.encode(theirs)
    names = {
        "value": value,
        "cls": type(value),
        # Parsed data shares no parts with the objects, and is what users convert.
        "data": json.loads(fb.to_json(value)),
        "text": fb.to_json(value).encode(),
        "line": json.dumps(fb.to_dict(value), separators=(",", ":")).encode(),
        "theirs": theirs,
        "their_cls": their_cls,
        "their_data": json.loads(their_text),
        "their_text": msgspec.json.format(their_text, indent=2),
        "their_line": their_text,
        "encoder": msgspec.json.Encoder(),
        "decoder": msgspec.json.Decoder(their_cls),
        "msgspec": msgspec,
    }
    assert fb.from_dict(type(value), names["data"]) == value
    assert fb.from_json(type(value), names["text"]) == value
    for label, ours, expression in [
        ("`to_dict`", "fb.to_dict(value)", "msgspec.to_builtins(theirs)"),
        ("`from_dict`", "fb.from_dict(cls, data)", "msgspec.convert(their_data, their_cls)"),
        # Ours is indented, as it is by default, and msgspec's is not.
        ("`to_json`", "fb.to_json(value)", "encoder.encode(theirs)"),
        ("`from_json`", "fb.from_json(cls, line)", "decoder.decode(their_line)"),
        ("`from_json`, indented", "fb.from_json(cls, text)", "decoder.decode(their_text)"),
    ]:
        yield [label, *_compared(ours, "msgspec", expression, names, rounds)]


def _with_weights(model, rounds):
    text = fb.to_json(model)
    names = {"model": model, "text": text, "data": json.loads(text), "json": json}
    for label, ours, peer, expression in [
        ("`to_json`, model", "fb.to_json(model)", "`json.dumps`", "json.dumps(data)"),
        (
            "`from_json`, model",
            "fb.from_json(type(model), text)",
            "`json.loads`",
            "json.loads(text)",
        ),
    ]:
        yield [label, *_compared(ours, peer, expression, names, min(rounds, 9))]


def _compared(ours, peer, expression, names, rounds):
    calls = {"ours": timing.call(ours, **names), "theirs": timing.call(expression, **names)}
    our_time, their_time = timing.race(calls, rounds).values()
    ratio = f"{our_time / their_time:.2f}"
    return [report.duration(our_time), peer, report.duration(their_time), ratio]


def _memory():
    cls, rng = fb.parse_schema(BLOBS).root, random.Random(5)
    with tempfile.TemporaryDirectory() as name:
        schema, source, target = (Path(name, file) for file in ("blob.fbs", "in", "out"))
        schema.write_text(BLOBS)

        def row(label, command):
            arguments = [command, "--schema", str(schema), str(source), "-o", str(target)]
            peak = timing.peak_growth(lambda: main(arguments))
            sizes = [source.stat().st_size, target.stat().st_size]
            return [label, *map(report.size, [*sizes, peak]), f"{peak / sum(sizes):.2f}"]

        weights = struct.pack("<1000f", *(rng.gauss(0, 0.1) for _ in range(1000)))
        floats = memoryview(weights * (10 * MEGABYTE // len(weights))).cast("f")
        source.write_bytes(fb.encode(cls(floats=floats)))
        yield row("`dump` of 10 MB of floats", "dump")
        source.write_text(fb.to_json(cls(bytes=rng.randbytes(50 * MEGABYTE))))
        yield row("`encode` of 50 MB of bytes", "encode")
