"""Editing large models beside copying them, writing to shared memory, and relaying a message."""

import contextlib
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from multiprocessing import shared_memory
from pathlib import Path

import attrs
import numpy

import reflectfb as fb
from examples.tflite.graph import Buffer, Model, Operator, SubGraph
from examples.tflite.tensors import Tensor

from . import mirrors, report, timing, workloads

LAYERS = 1000
TENSORS, SMALL_TABLES = 6000, 100_000
NEW_NAME = "a name that is a good deal longer than the old one"
MOST_LARGE_ROUNDS = 3
MODELS = {"1.5 GB of weights inside": (1_500_000, False), "2.2 GB after it": (2_200_000, True)}


def run(options):
    many_tensors(options.rounds)
    many_tables(options.rounds)
    large_files(min(options.rounds, MOST_LARGE_ROUNDS))
    into_shared_memory(options.rounds)
    relay(options.rounds)


def many_tensors(rounds, count=TENSORS):
    """From a file to a file. LiteRT is left out where it is not installed."""
    tensors = [Tensor(name=f"layer{n}/w", shape=[8, 8], buffer=n) for n in range(count)]
    operators = [Operator(inputs=[n, n + 1], outputs=[n + 2]) for n in range(0, count - 2, 2)]
    buffers = [Buffer(data=bytes([n % 255 + 1]) * 256 * (n % 2) or None) for n in range(count)]
    model = Model(subgraphs=[SubGraph(tensors=tensors, operators=operators)], buffers=buffers)

    def with_document(source, target):
        document = fb.Document(Model, source)
        document.root.subgraphs[0].tensors[count // 2].name = NEW_NAME
        document.save(target)

    def with_litert(source, target):
        theirs = flatbuffer_utils.read_model(source)
        theirs.subgraphs[0].tensors[count // 2].name = NEW_NAME.encode()
        flatbuffer_utils.write_model(theirs, target)

    editors = {"`Document`": with_document}
    with contextlib.suppress(ImportError):
        from ai_edge_litert.tools import flatbuffer_utils

        editors["LiteRT's `flatbuffer_utils`"] = with_litert
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: str(Path(folder, f"{name}.tflite")) for name in ("source", "target")}
        for name in ("no tail", "a zip archive as its tail"):
            Path(paths["source"]).write_bytes(fb.encode(model))
            if name != "no tail":
                with zipfile.ZipFile(paths["source"], "a") as archive:
                    archive.writestr("labels.txt", "cat\ndog\n")
            calls = {
                key: timing.call("run(source, target)", run=run, **paths)
                for key, run in editors.items()
            }
            seconds = timing.race(calls, rounds)
            rows.append(
                [name, *(report.versus(each, seconds["`Document`"]) for each in seconds.values())]
            )
    report.table(
        f"Open, rename one tensor, and save a model of {count} tensors", ["", *editors], rows
    )


@fb.table
class _Item:
    name: str
    count: fb.int32 = 0


@fb.table
class _Items:
    items: list[_Item]


def many_tables(rounds, count=SMALL_TABLES):
    data = fb.encode(_Items(items=[_Item(name=f"item {n}", count=n + 1) for n in range(count)]))
    edits = {
        "a number": lambda items: setattr(items[count // 2], "count", -1),
        "a longer name": lambda items: setattr(items[count // 2], "name", NEW_NAME),
        "one more table": lambda items: items.append(_Item(name=NEW_NAME)),
    }

    def with_document(edit):
        edit((document := fb.Document(_Items, data)).root.items)
        return bytes(document)

    def with_decode(edit):
        edit((root := fb.decode(_Items, data)).items)
        return fb.encode(root)

    rows = []
    for name, edit in edits.items():
        ways = {"plain": with_decode, "document": with_document}
        calls = {key: timing.call("run(edit)", run=run, edit=edit) for key, run in ways.items()}
        seconds = timing.race(calls, rounds)
        plain, ours = (timing.peak_growth(functools.partial(run, edit)) for run in ways.values())
        times = [report.versus(each, seconds["plain"]) for each in seconds.values()]
        rows.append([name, *times, report.size(plain), f"{report.size(ours)} ({ours / plain:.1f})"])
    header = ["", "`decode` and `encode`", "`Document`", "their memory", "its memory"]
    report.table(f"One edit among {count} small tables", header, rows)


def large_files(rounds, models=MODELS):
    rows = []
    for name, (layer_size, is_outside) in models.items():
        with tempfile.TemporaryDirectory() as folder:
            write_model(source := Path(folder, "model.tflite"), layer_size, is_outside=is_outside)
            runs = [_in_new_process(source, "mapped") for _ in range(rounds)]
            memory = _in_new_process(source, "default")["private"]
            file_size = source.stat().st_size
        typical = {key: statistics.median(each[key] for each in runs) for key in runs[0]}
        edit = typical["open"] + typical["save"]
        copies = (report.versus(typical[key], edit) for key in ("synced copy", "copy"))
        times = [report.duration(edit), report.duration(typical["open"]), *copies]
        by_default = f"{report.size(memory)} ({memory / file_size:.2f} files)"
        rows.append([name, *times, report.size(typical["private"]), by_default])
    times = ["open and save", "of which open", "copy and sync", "copy alone"]
    report.table(
        f"Replacing a weight in a TFLite model of {4 * LAYERS} tables, with `copy=False`",
        ["", *times, "private memory", "without `copy=False`"],
        rows,
    )


def write_model(path, layer_size, *, is_outside):
    weights = numpy.random.default_rng(0).bytes(layer_size)
    tensors = [Tensor(name=f"layer{n}/w", shape=[layer_size // 4], buffer=n) for n in range(LAYERS)]
    tensors += [Tensor(name=f"layer{n}/out", shape=[1, 512]) for n in range(LAYERS)]
    operators = [Operator(inputs=[n, LAYERS + n - 1], outputs=[LAYERS + n]) for n in range(LAYERS)]
    buffers = [Buffer(data=weights) for _ in range(LAYERS)]
    if is_outside:
        buffers = [Buffer(offset=1, size=layer_size) for _ in range(LAYERS)]
    model = Model(subgraphs=[SubGraph(tensors=tensors, operators=operators)], buffers=buffers)
    with path.open("wb") as file:
        if is_outside:
            start = -(-len(fb.encode(model)) // 64) * 64
            for index, buffer in enumerate(buffers):
                buffer.offset = start + index * layer_size
            file.write(fb.encode(model, allow_positions=True).ljust(start, b"\0"))
            file.writelines([weights] * LAYERS)
        else:
            fb.encode_into(model, file)
        file.flush()
        os.fsync(file.fileno())


def _in_new_process(source, way):
    command = [sys.executable, "-m", __name__, source, way]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def _measure(source, *, copy):
    """The seconds of each step, and how far the edit raises the memory that no file backs."""
    target, figures, peak, done = source.with_name("out.tflite"), {}, [0], threading.Event()

    def watch():
        while not done.wait(0.005):
            peak[0] = max(peak[0], timing.resident("RssAnon"))

    # A virtual machine is slow to fill pages that it has not used lately, whoever comes first.
    shutil.copyfile(source, target)
    target.unlink()
    quantised = b"\1" * (source.stat().st_size // LAYERS // 4)
    before = timing.resident("RssAnon")
    (watcher := threading.Thread(target=watch)).start()
    start = time.perf_counter()
    document = fb.Document(Model, source, copy=copy)
    figures["open"] = time.perf_counter() - start
    if (buffer := document.root.buffers[0]) in document.outside:
        document.outside[buffer] = quantised
    else:
        buffer.data = quantised
    document.save(target)
    figures["save"] = time.perf_counter() - start - figures["open"]
    done.set()
    watcher.join()
    figures["private"] = peak[0] - before
    target.unlink()
    if copy:
        return figures

    start = time.perf_counter()
    shutil.copyfile(source, target)
    figures["copy"] = time.perf_counter() - start
    # A save is on the disk when it returns.
    with target.open("rb") as file:
        os.fsync(file.fileno())
    figures["synced copy"] = time.perf_counter() - start
    target.unlink()
    return figures


def into_shared_memory(rounds):
    model = Model(buffers=[Buffer(data=bytes([n]) * 2**20) for n in range(48)])
    data = fb.encode(model)
    block = shared_memory.SharedMemory(create=True, size=len(data))
    try:
        names = {"model": model, "block": block, "data": data, "whole": slice(len(data))}
        calls = {
            "encode_into": timing.call("fb.encode_into(model, block.buf)", **names),
            "one copy": timing.call("block.buf.__setitem__(whole, data)", **names),
            "encode, then copy": timing.call(
                "block.buf.__setitem__(whole, fb.encode(model))", **names
            ),
        }
        seconds = timing.race(calls, rounds)
    finally:
        block.close()
        block.unlink()
    cells = [report.versus(each, seconds["encode_into"]) for each in seconds.values()]
    report.table("Into shared memory", ["", *seconds], [[report.size(len(data)), *cells]])


def relay(rounds):
    message = workloads.message()
    cls, peer = type(message), mirrors.protobuf_class(message)
    data, serialized = fb.encode(message), peer(**mirrors.plain(message)).SerializeToString()
    # Last month's class has only the fields up to the one that changes.
    names = [field.name for field in attrs.fields(cls)]
    fields = attrs.fields(cls)[: names.index("quantity") + 1]
    namespace = {"__annotations__": {f.name: f.type for f in fields}, "__module__": cls.__module__}
    namespace |= {f.name: f.default for f in fields if f.default is not attrs.NOTHING}
    older = fb.table(type("Older", (), namespace))

    def with_document(cls):
        document = fb.Document(cls, data)
        document.root.quantity += 1
        return bytes(document)

    def with_protobuf():
        parsed = peer.FromString(serialized)
        parsed.quantity += 1
        return parsed.SerializeToString()

    def with_view():
        fb.view(older, copy := bytearray(data)).quantity += 1
        return copy

    def with_decode():
        decoded = fb.decode(cls, data)
        decoded.quantity += 1
        return fb.encode(decoded)

    assert with_document(cls) == with_document(older) == with_view() == with_decode() != data
    calls = {
        "protobuf: parse, set, serialize": timing.call("run()", run=with_protobuf),
        "`Document`": timing.call("run(cls)", run=with_document, cls=cls),
        "`Document`, older class": timing.call("run(cls)", run=with_document, cls=older),
        "a view of a copy, older class": timing.call("run()", run=with_view),
        "`decode`, set, `encode`": timing.call("run()", run=with_decode),
    }
    seconds = timing.race(calls, rounds)
    first = next(iter(seconds.values()))
    rows = [[name, report.versus(each, first)] for name, each in seconds.items()]
    report.table(f"Relaying a message of {len(data)} bytes with one change", ["", "time"], rows)


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]), copy=sys.argv[2] == "default")))
