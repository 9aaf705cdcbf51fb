"""A relay on an older schema: what keeping the sender's unknown fields costs on a small message."""

import attrs

import reflectfb as fb

from . import mirrors, workloads
from .report import duration, table
from .timing import call, race
from .workloads import Order


@fb.table
class NewOrder(Order):
    venue: str = ""
    fee: fb.int32 = 0


def relay(cls, message, field, value):
    order = fb.decode(cls, message)
    setattr(order, field, value)
    return fb.encode(order)


def protobuf_relay(cls, message, field, value):
    order = cls.FromString(message)
    setattr(order, field, value)
    return order.SerializeToString()


def run(options):
    known = attrs.evolve(workloads.message(), urgent=False)
    sent = NewOrder(**attrs.asdict(known, recurse=False), venue="XNAS", fee=125)
    old, new = fb.encode(known), fb.encode(sent)
    theirs = mirrors.protobuf_class(known)
    packed = mirrors.protobuf_class(sent)(**mirrors.plain(sent)).SerializeToString()
    decodes = {data: call("fb.decode(cls, data)", cls=Order, data=data) for data in (old, new)}
    plain, lossless = race(decodes, options.rounds).values()
    rows = [("decode", duration(plain), f"{duration(lossless)} ({lossless / plain:.2f}x)", "")]
    edits = {
        "relay, one scalar changed": ("quantity", 77),
        "relay, one scalar set that was not stored": ("urgent", True),
        "relay, one string replaced": ("symbol", "a longer symbol"),
    }
    for name, (field, value) in edits.items():
        expected = attrs.evolve(sent, **{field: value})
        assert fb.decode(NewOrder, relay(Order, new, field, value)) == expected
        calls = {
            data: call(
                "f(cls, data, field, value)", f=f, cls=cls, data=data, field=field, value=value
            )
            for f, cls, data in (
                (relay, Order, old),
                (relay, Order, new),
                (protobuf_relay, theirs, packed),
            )
        }
        plain, lossless, protobuf = race(calls, options.rounds).values()
        ratio = f"{duration(lossless)} ({lossless / plain:.2f}x)"
        rows.append((name, duration(plain), ratio, duration(protobuf)))
    table(
        "Unknown fields", ("", "nothing unknown", "two unknown fields", "protobuf, the same"), rows
    )
