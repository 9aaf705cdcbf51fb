"""`verify` against the verifier that flatc generates for C++."""

import reflectfb as fb

from . import official, workloads
from .report import duration, table, versus
from .timing import call, race, self_timed


def measure(value, rounds):
    cls, buffer = type(value), fb.encode(value)
    calls = {
        "ours": call("fb.verify(cls, buffer)", cls=cls, buffer=buffer),
        "C++": self_timed(official.cpp_verifier(cls, buffer)),
    }
    return race(calls, rounds).values()


def run(options):
    found = {name: measure(workloads.ALL[name](), options.rounds) for name in options.workloads}
    rows = [(name, versus(ours, cpp), duration(cpp)) for name, (ours, cpp) in found.items()]
    table("Verify", ("", "reflectfb", "generated C++, -O2"), rows)
