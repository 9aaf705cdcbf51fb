"""Decoding, encoding and verifying each workload, against every peer."""

import tracemalloc
from typing import NamedTuple

import msgspec

import reflectfb as fb

from . import chart, mirrors, official, workloads
from .report import size, table, versus
from .timing import Call, call, keeping, peak_growth, race

OURS, OFFICIAL, STRUCT = "reflectfb, C", "official object API", "msgspec Struct"
PYTHON, TUNED = "reflectfb, Python", "msgspec Struct, array_like, no gc"
MSGSPEC_OPTIONS = {
    STRUCT: {"omit_defaults": True},
    TUNED: {"array_like": True, "omit_defaults": True, "gc": False},
}
_UNTRACED = ("protobuf", "pyfory")
_KEPT_BYTES = 4_000_000


class Peer(NamedTuple):
    decode: Call
    encode: Call | None
    size: int


class Result(NamedTuple):
    decode: float
    decode_kept: float
    encode: float | None
    decoded_memory: float
    encode_peak: float | None
    size: int


def peers(value):
    cls, buffer, data = type(value), fb.encode(value), mirrors.plain(value)
    found = {
        name: Peer(
            call("fb.decode(cls, buffer)", engine=engine, cls=cls, buffer=buffer),
            call("fb.encode(value)", engine=engine, value=value),
            len(buffer),
        )
        for name, engine in ((OURS, "c"), (PYTHON, "python"))
    }
    generated = getattr(official.python_module(cls), f"{cls.__name__}T")
    theirs = generated.InitFromPackedBuf(buffer)
    repacked = official.pack(theirs, 0)
    assert fb.decode(cls, repacked, identifier=None) == value
    found[OFFICIAL] = Peer(
        call("cls.InitFromPackedBuf(buffer)", cls=generated, buffer=buffer),
        call("pack(value, size)", pack=official.pack, value=theirs, size=len(repacked)),
        len(repacked),
    )
    for name, options in MSGSPEC_OPTIONS.items():
        found[name] = msgspec_peer(value, data, options)
    return found | _protobuf_peers(value, data) | {"pyfory": _fory_peer(value, data)}


def msgspec_peer(value, data, options):
    if options.get("array_like"):
        data = msgspec.convert(data, mirrors.msgspec_class(value))
    cls = mirrors.msgspec_class(value, **options)
    theirs = msgspec.convert(data, cls, from_attributes=True)
    encoder, decoder = msgspec.msgpack.Encoder(), msgspec.msgpack.Decoder(cls)
    packed = encoder.encode(theirs)
    assert decoder.decode(packed) == theirs
    return Peer(
        call("decoder.decode(packed)", decoder=decoder, packed=packed),
        call("encoder.encode(value)", encoder=encoder, value=theirs),
        len(packed),
    )


def _protobuf_peers(value, data):
    cls = mirrors.protobuf_class(value)
    theirs, parse, read = cls(**data), cls.FromString, mirrors.protobuf_reader(cls.DESCRIPTOR)
    packed = theirs.SerializeToString()

    generated = mirrors.protobuf_py_class(value)
    native = generated.from_binary(packed)
    assert parse(native.to_binary()) == theirs

    def parse_and_read():
        read(message := parse(packed))
        return message

    return {
        "protobuf, parse alone": Peer(
            call("cls.FromString(packed)", cls=cls, packed=packed),
            call("value.SerializeToString()", value=theirs),
            len(packed),
        ),
        "protobuf, read every field": Peer(call("f()", f=parse_and_read), None, len(packed)),
        "protobuf-py": Peer(
            call("cls.from_binary(packed)", cls=generated, packed=packed),
            call("value.to_binary()", value=native),
            len(packed),
        ),
    }


def _fory_peer(value, data):
    fory, cls = mirrors.fory_and_class(value)
    theirs = msgspec.convert(data, cls)
    packed = fory.serialize(theirs)
    assert fory.deserialize(packed) == theirs
    return Peer(
        call("fory.deserialize(packed)", fory=fory, packed=packed),
        call("fory.serialize(value)", fory=fory, value=theirs),
        len(packed),
    )


def measure(value, rounds):
    rivals = peers(value)
    decodes = {name: peer.decode for name, peer in rivals.items()}
    encodes = {name: peer.encode for name, peer in rivals.items() if peer.encode}
    copies = max(5, min(_KEPT_BYTES // rivals[OURS].size, 5000))
    dropped, encoded = race(decodes, rounds), race(encodes, rounds)
    kept = race(decodes, max(3, rounds // 6), keeping, copies)
    return {
        name: Result(
            dropped[name],
            kept[name],
            encoded.get(name),
            decoded_memory(peer.decode, copies),
            # Protobuf's and Fory's own libraries allocate where tracemalloc does not see.
            traced_peak(peer.encode) if peer.encode and not name.startswith(_UNTRACED) else None,
            peer.size,
        )
        for name, peer in rivals.items()
    }


def decoded_memory(timed, copies):
    with timed.context():
        return peak_growth(lambda: [timed.run() for _ in range(copies)]) / copies


def traced_peak(timed):
    with timed.context():
        tracemalloc.start()
        timed.run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


def run(options):
    results = {}
    for name in options.workloads:
        results[name] = found = measure(workloads.ALL[name](), options.rounds)
        ours = found[OURS]
        header = ("", "decode", "decode, kept", "encode", "decoded", "encode peak", "size")
        rows = [
            (peer, *map(versus, r[:3], ours[:3]), *map(size, r[3:])) for peer, r in found.items()
        ]
        table(name.capitalize(), header, rows)
    if options.chart:
        chart.draw(results, options.chart, peers=(OURS, STRUCT, PYTHON), baseline=OFFICIAL)
