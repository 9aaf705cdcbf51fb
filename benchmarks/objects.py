"""Making and comparing instances, and the calls that take a view."""

import msgspec
import numpy

import reflectfb as fb

from . import workloads
from .report import duration, table, versus
from .timing import call, race
from .workloads import Order, Party, Side


class TheirParty(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str
    account: int = 0


class TheirOrder(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: int = 0
    time: int = 0
    symbol: str
    side: Side = Side.BUY
    price: float = 0.0
    quantity: int = 0
    urgent: bool = False
    owner: TheirParty | None = None
    fills: list[int] | None = None


class Actor(fb.Union):
    party: Party
    name: str


_ORDER = """Order(
    id=number, time=1_767_225_600_123_456, symbol="ACME", side=SELL, price=101.25, quantity=150_000,
    urgent=True, owner=Party(name="Northwind Trading", account=48_213_377), fills=[50_000, 70_000]
)"""
_SHARED = {"number": 9_000_000_123, "SELL": Side.SELL}
_OURS = {"Order": Order, "Party": Party, **_SHARED}
_THEIRS = {"Order": TheirOrder, "Party": TheirParty, **_SHARED}


def _pair(names):
    make = call(_ORDER, **names).run
    return {"a": make(), "b": make()}


def _against_peers():
    encoder, party = msgspec.msgpack.Encoder(), Party(name="Northwind Trading")
    return {
        "construct; msgspec": (call(_ORDER, **_OURS), call(_ORDER, **_THEIRS)),
        "construct, then encode; msgspec": (
            call(f"fb.encode({_ORDER})", **_OURS),
            call(f"encoder.encode({_ORDER})", encoder=encoder, **_THEIRS),
        ),
        "`==`; msgspec": (call("a == b", **_pair(_OURS)), call("a == b", **_pair(_THEIRS))),
        "make a union; make a table of two fields": (
            call("Actor(party)", Actor=Actor, party=party),
            call("Party(name='Northwind Trading', account=48_213_377)", Party=Party),
        ),
    }


def _on_views():
    view = fb.view(Order, fb.encode(workloads.message()))
    names = {"view": view, "fills": view.fills, "numpy": numpy}
    expressions = ("fb.has(view, 'price')", "numpy.asarray(fills)", "fb.materialize(view)")
    return {f"`{expression}`": call(expression, **names) for expression in expressions}


def run(options):
    rows = []
    for name, pair in _against_peers().items():
        ours, theirs = race(dict(enumerate(pair)), options.rounds).values()
        rows.append((name, duration(ours), versus(theirs, ours)))
    table("Instances", ("ours; the peer", "reflectfb", "peer"), rows)
    seconds = race(_on_views(), options.rounds)
    table("Calls on a view", ("", "reflectfb"), [(n, duration(s)) for n, s in seconds.items()])
