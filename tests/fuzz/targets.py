"""The readers that `guided` fuzzes: for each, valid seeds, a mutation, and a check of any input."""

import functools
import random
import tempfile
from pathlib import Path

import reflectfb as fb

from ..support import flatc
from ..support.outside import corpus
from ..support.sample import SCHEMA, Animal, otter
from . import checks, mutations, samples

_SMALL_FILE = 4096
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


TARGETS = {
    "buffers": Buffers,
    "engine": BuffersOnOneEngine,
    "json": Json,
    "fbs": Fbs,
    "bfbs": Bfbs,
    "headers": Headers,
}
