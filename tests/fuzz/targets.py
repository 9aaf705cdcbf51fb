"""The readers that `guided` fuzzes: for each, valid seeds, a mutation, and a check of any input."""

import array
import functools
import json
import random
import tempfile
from pathlib import Path

import reflectfb as fb
from reflectfb import flexbuffers
from reflectfb._inference.draft import write_draft
from reflectfb._inference.guessing import guess

from ..support import flatc
from ..support.outside import corpus
from ..support.sample import SCHEMA, Animal, otter
from . import checks, mutations, samples

_SMALL_FILE = 4096
_REFUSALS_TO_GUESS = ("not a FlatBuffer", "size_prefixed=True", "Limits(")
# What the sample schema lacks. It is fixed text, so that a saved input keeps its meaning.
_EXTRAS = """
struct Key { id: [ubyte:2] (key); rank: double; }
table Leaf { key: Key (key); weight: float = nan; }
union Wide : int { Leaf, Key = 700, text: string }
table Extras {
  one: Wide (required);
  many: [Wide];
  leaves: [Leaf] = [];
  keys: [Key] (offset64);
  far: string (offset64);
  long: [short] (vector64);
  inner: [ubyte] (nested_flatbuffer: "Extras");
  flex: [ubyte] (flexbuffer);
  old: [string] (deprecated);
  title: string = "none";
  ids: [ulong] (hash: "fnv1_64");
  flags: [bool];
}
root_type Extras;
"""
_UNIONS = """
struct S { x: float; y: short; }
union U { T, S, text: string }
table T { n: int; one: U; many: [U]; }
root_type T;
"""
_MANY_UNIONS = '{many_type: [T, S, text], many: [{one_type: S, one: [1, 2]}, [3, 4], "ab"]}'


@functools.cache
def _roots():
    return [Animal, fb.parse_schema(_EXTRAS).root, *samples.real_roots()[3:-1]]


def _values():
    for index, root in enumerate(_roots()):
        for value in samples.rich_values(root, 5, seed=index):
            yield index, value


class Text:
    def mutate(self, data, seeds, chance):
        return mutations.change_tokens(data, seeds, chance)


class Buffers:
    """The first byte chooses the schema, and by its top bit whether there is a size prefix."""

    def seeds(self):
        chance = random.Random(0)
        for index, value in _values():
            yield bytes([index]) + fb.encode(value)
            yield bytes([index | 128]) + samples.written(value, chance, size_prefixed=True).data

    def mutate(self, data, seeds, chance):
        """Change an aligned number a little, as offsets and lengths go wrong."""
        at = 1 + 2 * chance.randrange(len(data) // 2 + 1)
        number = int.from_bytes(data[at : at + 2], "little") + chance.randrange(-8, 9)
        return data[:at] + (number % 2**16).to_bytes(2, "little") + data[at + 2 :]

    def check(self, data):
        choice = int.from_bytes(data[:1])
        root = _roots()[choice % 128 % len(_roots())]
        return self._read(root, data[1:], size_prefixed=choice >= 128)

    def _read(self, root, data, **options):
        return checks.check_buffer(root, data, **options)


class BuffersOnOneEngine(Buffers):
    """Much faster, for a C engine that is built with coverage of its own."""

    def _read(self, root, data, **options):
        return checks.read_every_way(root, data, **options)["verify"][0] == "value"


class Json(Text):
    """The first byte chooses the schema."""

    def seeds(self):
        yield b"\0" + flatc.to_text(SCHEMA, fb.encode(otter())).encode()
        yield b"\0{name:'a\\x41\\u00e9',/**/mass:rad(1),skills:'SWIM FLY',chip:a,trail:[[1,2],]}"
        for index, value in _values():
            yield bytes([index]) + fb.to_json(value, indent=None).encode()

    def check(self, data):
        return checks.check_json(_roots()[int.from_bytes(data[:1]) % len(_roots())], data[1:])


class Fbs(Text):
    def seeds(self):
        for path in sorted(corpus("flatbuffers").rglob("*.fbs")):
            if b'include "' not in (text := path.read_bytes()) and len(text) < _SMALL_FILE // 2:
                yield text
        for text in (SCHEMA, _EXTRAS, *samples.random_texts(20, seed=0)):
            yield text.encode()

    def check(self, data):
        return checks.check_schema(data.decode(errors="surrogateescape"))


class Bfbs:
    def __init__(self):
        self._reflection = fb.load_schema(corpus("flatbuffers/reflection.fbs")).root

    def mutate(self, data, seeds, chance):
        return mutations.change_value(self._reflection, data, chance)

    def seeds(self):
        for text in (_EXTRAS, *samples.random_texts(20, seed=0)):
            yield flatc.to_bfbs(text, "--bfbs-comments")

    def check(self, data):
        return checks.check_schema(data)


class Headers(Text):
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._buffer = fb.encode(otter())

    def seeds(self):
        for index, text in enumerate((SCHEMA, *samples.random_texts(10, seed=0))):
            flag = "--reflect-types" if index % 3 == 2 else "--reflect-names"
            header = flatc.generate(text, "--cpp", flag)["schema_generated.h"]
            # Only the end of a header holds type tables.
            yield header[header.rindex(b"inline const", 0, header.index(b"TypeTable() {\n  st")) :]

    def check(self, data):
        path = Path(self._folder.name, "fuzzed_generated.h")
        path.write_bytes(data)
        return checks.check_header(path, self._buffer)


class FlexBuffers:
    def seeds(self):
        yield corpus("flatbuffers/gold_flexbuffer_example.bin").read_bytes()
        arrays = [array.array(code, [1, 2, 3]) for code in "bHiQfd"]
        for value in (None, 0.1, "é", arrays, [{"a": b"b", "key": ["x" * 300, -70_000, True]}] * 2):
            yield flexbuffers.dumps(value)

    def mutate(self, data, seeds, chance):
        at = chance.randrange(len(data) + 1)
        byte = sum(data[at : at + 1]) + chance.randrange(-8, 9)
        return data[:at] + bytes([byte % 256]) + data[at + 1 :]

    def check(self, data):
        """What is read can be written, and then reads the same."""
        try:
            value = flexbuffers.loads(data)
        except fb.DecodeError:
            return False
        assert _ordered(flexbuffers.loads(flexbuffers.dumps(value))) == _ordered(value)
        return True


def _ordered(value):
    """Text to compare by, since a NaN differs from itself, and 1 equals True."""
    return json.dumps(value, sort_keys=True, default=repr)


class Inference(Buffers):
    """The top bit of the first byte says whether there is a size prefix."""

    def seeds(self):
        chance = random.Random(0)
        yield b"\0" + fb.encode(otter())
        yield b"\x80" + samples.written(otter(), chance, size_prefixed=True).data
        for name in ("flatbuffers/monsterdata_test.mon", "tflite/models/sparse_tensor.tflite"):
            yield b"\0" + corpus(name).read_bytes()
        root = fb.parse_schema(_UNIONS).root
        for text in ("{}", "{n: 4, one_type: T, one: {n: 8}}", _MANY_UNIONS):
            yield b"\0" + fb.encode(fb.from_json(root, text))

    def check(self, data):
        """A guess reads its buffer, and its draft is a valid schema."""
        buffer, size_prefixed = data[1:], data[:1] >= b"\x80"
        try:
            guessed = guess([buffer], size_prefixed, fb.Limits())
        except fb.DecodeError as error:
            if not any(words in error.reason for words in _REFUSALS_TO_GUESS):
                raise
            return False
        fb.decode_dynamic(guessed.type_table, buffer, size_prefixed=size_prefixed)
        fb.parse_schema(write_draft(guessed, size_prefixed))
        return True


TARGETS = {
    "buffers": Buffers,
    "engine": BuffersOnOneEngine,
    "json": Json,
    "fbs": Fbs,
    "bfbs": Bfbs,
    "headers": Headers,
    "flexbuffers": FlexBuffers,
    "inference": Inference,
}
