"""How time and memory grow with the data, up to a gigabyte."""

import mmap
import tempfile

import reflectfb as fb

from . import workloads
from .codecs import traced_peak
from .timing import Call, peak_growth, race


@fb.table
class Tensor:
    name: str
    data: bytes = fb.field(force_align=16)


@fb.table
class Weights:
    tensors: list[Tensor]


def tenfold(rounds):
    """For each case, the ratios of time and of memory when the data is ten times as large."""
    for name, make, size in (
        ("graph", workloads.graph, 50),
        ("distinct vtables", workloads.distinct_vtables, 5000),
    ):
        small, large = _calls(make(size)), _calls(make(10 * size))
        for task in small:
            seconds = race({1: small[task], 10: large[task]}, rounds)
            memory = traced_peak(large[task]) / traced_peak(small[task])
            yield f"{name}, {task}", seconds[10] / seconds[1], memory


def _calls(value):
    cls, buffer = type(value), fb.encode(value)
    return {
        "decode": Call(lambda: fb.decode(cls, buffer), "c"),
        "encode": Call(lambda: fb.encode(value), "c"),
        "verify": Call(lambda: fb.verify(cls, buffer), "c"),
    }


def gigabyte(rounds):
    """Encoding's time over a copy's, its peak over its output, and what a mapped read adds."""
    value = Weights(tensors=[Tensor(name=f"t{n}", data=bytes([n]) * 4_000_000) for n in range(250)])
    buffer = fb.encode(value)
    calls = {"encode": Call(lambda: fb.encode(value), "c"), "copy": Call(lambda: bytearray(buffer))}
    seconds = race(calls, max(3, rounds // 3), count=1)
    peak = peak_growth(lambda: fb.encode(value)) / len(buffer)
    with tempfile.TemporaryFile() as file:
        file.write(buffer)
        file.flush()

        def read_one_field():
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                assert fb.view(Weights, mapped).tensors[125].data[2_000_000] == 125

        return seconds["encode"] / seconds["copy"], peak, peak_growth(read_one_field)
