"""How time and memory grow with the data, up to a gigabyte."""

import mmap
import random
import tempfile

import reflectfb as fb
from examples.tflite import graph as tflite
from reflectfb import arrow, flexbuffers, fuzzing

from . import mirrors, workloads
from .codecs import msgspec_peer, traced_peak
from .report import size, table
from .timing import call, peak_growth, race


@fb.table
class Tensor:
    name: str
    data: bytes = fb.field(force_align=16)


@fb.table
class Weights:
    tensors: list[Tensor]


@fb.table
class _OlderTensor:
    """It lacks `data`, which has to be kept as an unknown field."""

    name: str


@fb.table
class _OlderWeights:
    tensors: list[_OlderTensor]


def tenfold(rounds):
    """For each case, how ten times the data multiplies our time, our memory and msgspec's time."""
    for name, make, units, calls in (
        ("graph", workloads.graph, 50, _calls),
        ("distinct vtables", workloads.distinct_vtables, 5000, _calls),
        ("small graph", workloads.graph, 10, _further_calls),
        ("tensors", int, 200, _model_calls),
        ("damaged log", int, 100, _search_calls),
    ):
        small, large = calls(make(units)), calls(make(10 * units))
        for task in small:
            seconds = list(race(dict(enumerate((*small[task], *large[task]))), rounds).values())
            count = len(small[task])
            ours, *theirs = (seconds[count + rival] / seconds[rival] for rival in range(count))
            memory = traced_peak(large[task][0]) / traced_peak(small[task][0])
            yield f"{name}, {task}", ours, memory, next(iter(theirs), None)


def _calls(value):
    cls, buffer = type(value), fb.encode(value)
    peer = msgspec_peer(value, mirrors.plain(value), {"omit_defaults": True})
    return {
        "decode": [call("fb.decode(cls, buffer)", cls=cls, buffer=buffer), peer.decode],
        "encode": [call("fb.encode(value)", value=value), peer.encode],
        "verify": [call("fb.verify(cls, buffer)", cls=cls, buffer=buffer)],
    }


def _edited(cls, buffer):
    document = fb.Document(cls, buffer)
    document.root.layers[0].name = "a name that needs more room than the old one"
    return bytes(document)


def _written_back(cls, buffer, edit):
    edit(root := fb.decode(cls, buffer))
    return fb.encode(root)


def _mutants(cls, buffer):
    """A new mutator each time, so that its analysis of the buffer counts."""
    mutate = fuzzing.mutator(cls)
    return sum(len(mutate(buffer, 2 * len(buffer), seed)) for seed in range(50))


def _model_calls(count):
    tensors = [Tensor(name=f"t{n}", data=bytes([n % 255 + 1]) * 256) for n in range(count)]
    names = {"buffer": fb.encode(Weights(tensors=tensors)), "Older": _OlderWeights}
    names["edit"] = lambda root: root.tensors.insert(count // 2, _OlderTensor(name="new"))
    model = tflite.Model(buffers=[tflite.Buffer() for _ in tensors])
    document = fb.Document(tflite.Model, fb.encode(model))
    for buffer, tensor in zip(document.root.buffers, tensors, strict=True):
        document.outside[buffer] = tensor.data

    def replace_outside(data):
        document = fb.Document(tflite.Model, data)
        document.outside[document.root.buffers[count // 2]] = b"other weights" * 50
        return bytes(document)

    return {
        "write back unknown fields": [call("run(Older, buffer, edit)", run=_written_back, **names)],
        "replace outside bytes": [call("run(data)", run=replace_outside, data=bytes(document))],
    }


def _search_calls(count):
    """The search for the next record: in many short gaps, and in one long one."""
    record = fb.encode(Tensor(name="weights", data=b"\1" * 100), size_prefixed=True)
    logs = {
        "many cut records": (record * 3 + record[:50]) * count + record * 2,
        "one gap of noise": record + random.Random(0).randbytes(2000 * count) + record * 2,
        "one gap of false starts": record + record[:40] * count + record * 2,
    }
    expression = "sum(1 for _ in fb.Log(Tensor, log, on_error=id))"
    return {task: [call(expression, Tensor=Tensor, log=log)] for task, log in logs.items()}


def _further_calls(graph):
    """Arrow allocates where tracemalloc does not see, so its memory figure covers only ours."""
    nodes = [node for layer in graph.layers for node in layer.nodes] * 20
    log = b"".join(fb.encode(node, size_prefixed=True) for node in nodes)
    data = fb.to_dict(graph)
    names = {"Graph": workloads.Graph, "Node": workloads.Node, "graph": graph, "edited": _edited}
    names |= {"buffer": fb.encode(graph), "text": fb.to_json(graph), "data": data, "log": log}
    names |= {"arrow": arrow, "flexbuffers": flexbuffers, "flex": flexbuffers.dumps(data)}
    names["mutants"] = _mutants
    names["table"] = arrow.to_table(workloads.Node, nodes)
    expressions = {
        "edit a document": "edited(Graph, buffer)",
        "50 mutants": "mutants(Graph, buffer)",
        "to_json": "fb.to_json(graph)",
        "from_json": "fb.from_json(Graph, text)",
        "read a log": "sum(1 for _ in fb.Log(Node, log))",
        "to_table": "arrow.to_table(Node, fb.Log(Node, log))",
        "to_buffers": "arrow.to_buffers(Node, table)",
        "guess the schema": "fb.infer_type_table(buffer)",
        "write a FlexBuffer": "flexbuffers.dumps(data)",
        "read a FlexBuffer": "flexbuffers.loads(flex)",
    }
    return {task: [call(expression, **names)] for task, expression in expressions.items()}


def gigabyte(rounds):
    """Encoding's time over a copy's, its peak over its output, and what a mapped read adds."""
    value = Weights(tensors=[Tensor(name=f"t{n}", data=bytes([n]) * 4_000_000) for n in range(250)])
    buffer = fb.encode(value)
    calls = {
        "encode": call("fb.encode(value)", value=value),
        "copy": call("bytearray(buffer)", buffer=buffer),
    }
    seconds = race(calls, max(3, rounds // 9), count=1)
    peak = peak_growth(lambda: fb.encode(value)) / len(buffer)
    with tempfile.TemporaryFile() as file:
        file.write(buffer)
        file.flush()

        def read_one_field():
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                assert fb.view(Weights, mapped).tensors[125].data[2_000_000] == 125

        # A fork maps the interpreter's own code anew, which is not what is measured.
        tiny = fb.encode(Weights(tensors=[Tensor(name="", data=b"x")]))
        added = peak_growth(
            read_one_field, lambda: fb.view(Weights, bytearray(tiny)).tensors[0].data[0]
        )
        return seconds["encode"] / seconds["copy"], peak, added


def run(options):
    rows = [
        (name, *(f"{ratio:.1f}x" if ratio else "" for ratio in ratios))
        for name, *ratios in tenfold(options.rounds)
    ]
    table("Ten times the data", ("", "time", "memory", "msgspec Struct's time"), rows)
    time, peak, added = gigabyte(options.rounds)
    rows = [
        ("encoding, over one copy of the memory", f"{time:.2f}x"),
        ("its peak above the input, over the output's size", f"{peak:.2f}x"),
        ("resident memory added by mapping the file and reading one field", size(added)),
    ]
    table("One gigabyte of weights", ("", "reflectfb"), rows)
