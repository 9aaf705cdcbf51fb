"""Schemas, values and damaged buffers in bulk. Hypothesis draws only the first two, for speed."""

import reflectfb as fb
from reflectfb import strategies
from reflectfb.fuzzing._damage import Damaged, damage
from reflectfb.strategies._buffers import in_style, with_sites
from reflectfb.strategies._layouts import STYLE_SIZE
from reflectfb.strategies._schema_texts import schema_texts
from reflectfb.strategies._search import search

from ..support.outside import corpus
from ..support.sample import SCHEMA

REAL_SCHEMAS = (
    "tflite/schema.fbs",
    "mnn/current/MNN.fbs",
    "mindspore/current/model.fbs",
    "torch/mobile_bytecode.fbs",
    "flatbuffers/monster_test.fbs",
    "flatbuffers/reflection.fbs",
    "flatbuffers/arrays_test.fbs",
    "flatbuffers/union_vector/union_vector.fbs",
    "flatbuffers/64bit/test_64bit.fbs",
)


def draw(strategy, count, seed):
    drawn = []
    search(strategy, drawn.append, seed=seed, most=count)
    return drawn


def real_roots():
    include = [corpus("flatbuffers/include_test")]
    loaded = [fb.load_schema(corpus(path), include=include) for path in REAL_SCHEMAS]
    return [schema.root for schema in (*loaded, fb.parse_schema(SCHEMA))]


def random_texts(count, seed, *without):
    """The longer half of what is drawn, since Hypothesis starts with trivial ones."""
    return sorted(draw(schema_texts(frozenset(without)), 2 * count, seed), key=len)[count:]


def rich_values(cls, count, seed):
    drawn = draw(strategies.values(cls), 2 * count, seed)
    return sorted(drawn, key=lambda value: len(fb.encode(value)))[len(drawn) // 2 :]


def written(value, random, *, size_prefixed=False):
    data = in_style(type(value), value, random.randbytes(STYLE_SIZE), size_prefixed)
    return with_sites(type(value), data, size_prefixed)


def damaged(original, random):
    """As `strategies.damaged` does it, and at times with a second damage or random bytes on top."""

    def once(buffer):
        return damage(buffer, *(random.getrandbits(16) for _ in range(3)))

    data, description, _ = once(original)
    if len(data) == len(original.data) and random.random() < 0.3:
        data, second, _ = once(original._replace(data=data))
        description += f"; {second}"
    if data and random.random() < 0.2:
        at = random.randrange(len(data))
        data = data[:at] + random.randbytes(1) + data[at + 1 :]
        description += f"; byte {at} is random"
    return Damaged(data, description)


def changed(original, random):
    """A byte or two at random places. This knows nothing of the format, and is quick."""
    data, bits = bytearray(original), random.getrandbits(64)
    data[(bits >> 8 & 0xFFFFFF) % len(data)] ^= bits & 0xFF or 1
    if bits >> 63:
        data[(bits >> 40) % len(data)] ^= 1 << (bits >> 32 & 7)
    return Damaged(bytes(data), "bytes are changed at random")
