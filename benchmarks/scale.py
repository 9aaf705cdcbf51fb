"""How time and memory grow with the data, up to a gigabyte."""

import mmap
import tempfile

import reflectfb as fb

from . import mirrors, workloads
from .codecs import msgspec_peer, traced_peak
from .timing import Call, peak_growth, race


@fb.table
class Tensor:
    name: str
    data: bytes = fb.field(force_align=16)


@fb.table
class Weights:
    tensors: list[Tensor]


def tenfold(rounds):
    """For each case, how ten times the data multiplies our time, our memory and msgspec's time."""
    for name, make, size in (
        ("graph", workloads.graph, 50),
        ("distinct vtables", workloads.distinct_vtables, 5000),
    ):
        small, large = _calls(make(size)), _calls(make(10 * size))
        for task in small:
            seconds = list(race(dict(enumerate((*small[task], *large[task]))), rounds).values())
            count = len(small[task])
            ours, *theirs = (seconds[count + rival] / seconds[rival] for rival in range(count))
            memory = traced_peak(large[task][0]) / traced_peak(small[task][0])
            yield f"{name}, {task}", ours, memory, next(iter(theirs), None)


def _calls(value):
    cls, buffer = type(value), fb.encode(value)
    peer = msgspec_peer(value, mirrors.plain(value), {})
    return {
        "decode": [Call(lambda: fb.decode(cls, buffer), "c"), peer.decode],
        "encode": [Call(lambda: fb.encode(value), "c"), peer.encode],
        "verify": [Call(lambda: fb.verify(cls, buffer), "c")],
    }


def gigabyte(rounds):
    """Encoding's time over a copy's, its peak over its output, and what a mapped read adds."""
    value = Weights(tensors=[Tensor(name=f"t{n}", data=bytes([n]) * 4_000_000) for n in range(250)])
    buffer = fb.encode(value)
    calls = {"encode": Call(lambda: fb.encode(value), "c"), "copy": Call(lambda: bytearray(buffer))}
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
