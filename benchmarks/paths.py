"""The paths beside the common call: options, buffers, streams, validators and field types."""

import datetime
import decimal
import io
import mmap
import struct
import sys
import types
import uuid
from typing import Annotated

import annotated_types
import attrs
import msgspec
import numpy
from numpy.typing import NDArray

import reflectfb as fb

from . import codecs, mirrors, workloads
from .report import duration, table
from .timing import call, keeping, race

_RECORDS = 2000
_LIMITS = fb.Limits(max_depth=100)


@fb.table
class Samples:
    values: NDArray[numpy.float32]


@fb.table
class RawSamples:
    values: bytes


@fb.table
class Checked:
    age: fb.int32 = fb.field(validator=attrs.validators.ge(0))
    name: str = fb.field(validator=attrs.validators.max_len(64))


@fb.table
class Marked:
    age: Annotated[fb.int32, annotated_types.Ge(0)]
    name: Annotated[str, annotated_types.MaxLen(64)]


class CheckedStruct(msgspec.Struct):
    age: Annotated[int, msgspec.Meta(ge=0)]
    name: Annotated[str, msgspec.Meta(max_length=64)]


@fb.table
class Event:
    id: uuid.UUID
    at: datetime.datetime
    kind: str


class EventStruct(msgspec.Struct):
    id: uuid.UUID
    at: datetime.datetime
    kind: str


class InvoiceStruct(msgspec.Struct):
    id: int
    labels: dict[str, str]
    tags: set[str]
    total: decimal.Decimal
    due: datetime.date
    batches: list[list[int]]


def compare(title, against, pairs, rounds, *, per=1):
    """`pairs` has, for each row, our call and the one that it is measured against."""
    rows = []
    for name, (ours, theirs) in pairs.items():
        seconds = race({"theirs": theirs, "ours": ours}, rounds)
        rows.append(_row(name, seconds["ours"] / per, seconds["theirs"] / per))
    table(title, ("", "reflectfb", against, "ratio"), rows)


def _row(name, ours, theirs):
    return name, duration(ours), duration(theirs), f"{ours / theirs:.2f}"


def options_and_buffers():
    value = workloads.message()
    data = fb.encode(value)
    mapped = mmap.mmap(-1, len(data))
    mapped[:] = data
    names = {
        "cls": type(value),
        "value": value,
        "data": data,
        "prefixed": fb.encode(value, size_prefixed=True),
        "memory": memoryview(data),
        "mapped": mapped,
        "array": numpy.frombuffer(data, "u1"),
        "limits": _LIMITS,
    }
    variants = {
        "fb.decode(cls, data)": [
            "fb.decode(cls, prefixed, size_prefixed=True)",
            "fb.decode(cls, memory)",
            "fb.decode(cls, mapped)",
            "fb.decode(cls, array)",
            "fb.decode(cls, data, limits=limits, errors='replace', identifier=None)",
            "fb.decode(cls, data, copy=False)",
            "fb.decode(cls, data, strict=True)",
        ],
        "fb.encode(value)": [
            "fb.encode(value, size_prefixed=True)",
            "fb.encode(value, limits=limits, identifier='ORDR', force_defaults=True)",
            "fb.encode(value, share=True)",
        ],
        "fb.verify(cls, data)": [
            "fb.verify(cls, prefixed, size_prefixed=True)",
            "fb.verify(cls, mapped)",
        ],
        "fb.view(cls, data)": [
            "fb.view(cls, prefixed, size_prefixed=True)",
            "fb.view(cls, mapped)",
        ],
    }
    return {
        f"`{variant}`": (call(variant, **names), call(bare, **names))
        for bare, listed in variants.items()
        for variant in listed
    }


def _read_with_msgspec(decoder, file):
    """msgspec has no reader of streams. This is the loop that its users write."""
    read, unpack = file.read, struct.Struct("<I").unpack
    while prefix := read(4):
        yield decoder.decode(read(unpack(prefix)[0]))


def _consume(records):
    for _ in records:
        pass


def streams():
    value = workloads.message()
    cls = mirrors.msgspec_class(value, omit_defaults=True)
    packed = msgspec.msgpack.encode(msgspec.convert(value, cls, from_attributes=True))
    names = {"consume": _consume, "BytesIO": io.BytesIO, "Reader": io.BufferedReader}
    ours = call(
        "consume(fb.iter_decode(cls, Reader(BytesIO(log))))",
        cls=type(value),
        log=fb.encode(value, size_prefixed=True) * _RECORDS,
        **names,
    )
    theirs = call(
        "consume(read(decoder, Reader(BytesIO(log))))",
        read=_read_with_msgspec,
        decoder=msgspec.msgpack.Decoder(cls),
        log=(struct.pack("<I", len(packed)) + packed) * _RECORDS,
        **names,
    )
    return {"`iter_decode`, a record": (ours, theirs)}


def arrays():
    pairs = {}
    for count in (16, 4096):
        values = numpy.arange(count, dtype="f4")
        pairs[f"encode {count} floats from numpy"] = (
            call("fb.encode(value)", value=Samples(values=values)),
            call("fb.encode(value)", value=RawSamples(values=values.tobytes())),
        )
    return pairs


def targets():
    data = b"\1" * (128 << 20)
    block = memoryview(mmap.mmap(-1, len(data) + 64))
    return {
        "`encode_into` a shared mapping, 134 MB": (
            call("fb.encode_into(value, block)", value=RawSamples(values=data), block=block),
            call("block.__setitem__(slice(len(data)), data)", data=data, block=block),
        )
    }


def _decoding(value, theirs):
    decoder, packed = msgspec.msgpack.Decoder(type(theirs)), msgspec.msgpack.encode(theirs)
    return (
        call("fb.decode(cls, data)", cls=type(value), data=fb.encode(value)),
        call("decoder.decode(packed)", decoder=decoder, packed=packed),
    )


def _encoding(value, theirs):
    return (
        call("fb.encode(value)", value=value),
        call("encoder.encode(value)", encoder=msgspec.msgpack.Encoder(), value=theirs),
    )


def field_types():
    event = {"id": uuid.uuid4(), "at": datetime.datetime.now(datetime.UTC), "kind": "created"}
    checked = {"age": 41, "name": "Ada Lovelace"}
    library = workloads.strings()
    for article in library.articles:
        article.title = article.body = ""
    their_library = msgspec.convert(library, mirrors.msgspec_class(library), from_attributes=True)
    invoice = workloads.python_types()
    their_invoice = InvoiceStruct(**attrs.asdict(invoice, recurse=False))
    types = "a dict, a set, a `Decimal`, a `date` and nested lists"
    return {
        f"decode {types}": _decoding(invoice, their_invoice),
        f"encode {types}": _encoding(invoice, their_invoice),
        "decode with two stock validators": _decoding(Checked(**checked), CheckedStruct(**checked)),
        "decode a `datetime` and a `UUID`": _decoding(Event(**event), EventStruct(**event)),
        "encode a `datetime` and a `UUID`": _encoding(Event(**event), EventStruct(**event)),
        "encode 1,000 lists of 8 short strings": _encoding(library, their_library),
    }


def nested_tables():
    value = workloads.nested_tables()
    peers = {
        name: codecs.msgspec_peer(value, mirrors.plain(value), options)
        for name, options in codecs.MSGSPEC_OPTIONS.items()
    }
    encode = call("fb.encode(value)", value=value)
    decode = call("fb.decode(cls, data)", cls=type(value), data=fb.encode(value))
    return {f"encode; {name}": (encode, peer.encode) for name, peer in peers.items()} | {
        f"decode; {name}": (decode, peer.decode) for name, peer in peers.items()
    }


def constraints():
    def calls(cls):
        value = cls(age=41, name="Ada Lovelace")
        return (
            call('cls(age=41, name="Ada Lovelace")', cls=cls),
            call("fb.encode(value)", value=value),
            call("fb.decode(cls, data)", cls=cls, data=fb.encode(value)),
        )

    pairs = zip(calls(Marked), calls(Checked), strict=True)
    return dict(zip(("construct", "encode", "decode"), pairs, strict=True))


def _without_gc(cls):
    """The same root, as if each of its classes had been declared with `gc=False`."""
    source = fb.schema_of(cls).to_python()
    for decorator in ("@fb.table", "@fb.struct"):
        source = source.replace(f"{decorator}\n", f"{decorator}()\n")
        source = source.replace(f"{decorator}(", f"{decorator}(gc=False, ")
    module = sys.modules["without_gc"] = types.ModuleType("without_gc")
    exec(source, vars(module))
    return getattr(module, cls.__name__)


def kept_results(rounds):
    rows = []
    for name in ("message", "graph", "structs"):
        value = workloads.ALL[name]()
        data, tuned = fb.encode(value), {"array_like": True, "omit_defaults": True, "gc": False}
        calls = {
            "theirs": codecs.msgspec_peer(value, mirrors.plain(value), tuned).decode,
            "ours": call("fb.decode(cls, data)", cls=_without_gc(type(value)), data=data),
        }
        seconds = race(calls, rounds, keeping, max(5, min(4_000_000 // len(data), 5000)))
        rows.append(_row(name, seconds["ours"], seconds["theirs"]))
    header = ("", "reflectfb", "msgspec, array_like", "ratio")
    table("Decode and keep the results, both with gc=False", header, rows)


def run(options):
    rounds = options.rounds
    compare(
        "Options and buffers, on the message", "no option, bytes", options_and_buffers(), rounds
    )
    compare("Streams", "msgspec", streams(), rounds, per=_RECORDS)
    compare("numpy fields", "the same as `bytes`", arrays(), rounds)
    compare("Large vectors", "one copy", targets(), rounds)
    compare("Validators and field types", "msgspec", field_types(), rounds)
    compare("A message of six nested tables", "msgspec", nested_tables(), rounds)
    compare("Marks of annotated-types", "attrs validators", constraints(), rounds)
    kept_results(rounds)
