"""Decoding, encoding and verifying each workload, against every peer."""

import tracemalloc
from typing import NamedTuple

import msgspec

import reflectfb as fb

from . import mirrors, official, timing
from .timing import Call, keeping, peak_growth, race

OURS, OFFICIAL, STRUCT = "reflectfb, C", "official object API", "msgspec Struct"
_MSGSPEC = {
    STRUCT: {},
    "msgspec Struct, array_like, no gc": {"array_like": True, "gc": False},
    "msgspec attrs": {"use_attrs": True},
}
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
            timing.ours("decode", cls, buffer, engine=engine),
            timing.ours("encode", value, engine=engine),
            len(buffer),
        )
        for name, engine in ((OURS, "c"), ("reflectfb, Python", "python"))
    }
    unpack = getattr(official.python_module(cls), f"{cls.__name__}T").InitFromPackedBuf
    theirs = unpack(buffer)
    repacked = official.pack(theirs, 0)
    assert fb.decode(cls, repacked, identifier=None) == value
    found[OFFICIAL] = Peer(
        timing.theirs(unpack, buffer),
        timing.theirs(official.pack, theirs, len(repacked)),
        len(repacked),
    )
    for name, options in _MSGSPEC.items():
        found[name] = msgspec_peer(value, data, options)
    return found | _protobuf_peers(value, data)


def msgspec_peer(value, data, options):
    if options.get("array_like"):
        data = msgspec.convert(data, mirrors.msgspec_class(value))
    cls = mirrors.msgspec_class(value, **options)
    theirs = msgspec.convert(data, cls, from_attributes=True)
    encode, decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(cls).decode
    packed = encode(theirs)
    assert decode(packed) == theirs
    return Peer(timing.theirs(decode, packed), timing.theirs(encode, theirs), len(packed))


def _protobuf_peers(value, data):
    cls = mirrors.protobuf_class(value)
    theirs, parse, read = cls(**data), cls.FromString, mirrors.protobuf_reader(cls.DESCRIPTOR)
    serialize, packed = theirs.SerializeToString, theirs.SerializeToString()

    def parse_and_read():
        read(message := parse(packed))
        return message

    return {
        "protobuf, parse alone": Peer(
            timing.theirs(parse, packed), timing.theirs(serialize), len(packed)
        ),
        "protobuf, read every field": Peer(Call(parse_and_read), None, len(packed)),
    }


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
            # Protobuf's C library allocates where tracemalloc does not see.
            traced_peak(peer.encode) if peer.encode and "protobuf" not in name else None,
            peer.size,
        )
        for name, peer in rivals.items()
    }


def decoded_memory(call, copies):
    with call.context():
        return peak_growth(lambda: [call.run() for _ in range(copies)]) / copies


def traced_peak(call):
    with call.context():
        tracemalloc.start()
        call.run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


def verify(value, rounds):
    cls, buffer = type(value), fb.encode(value)
    calls = {
        OURS: timing.ours("verify", cls, buffer),
        "C++": Call(official.cpp_verifier(cls, buffer), times_itself=True),
    }
    return race(calls, rounds)
