"""A mutator that knows the schema, for coverage-guided fuzzers. It needs no Hypothesis.

This module also serves AFL++ as `AFL_PYTHON_MODULE=reflectfb.fuzzing`. `REFLECTFB_SCHEMA` then
names a schema file or a `module:Class`, and `REFLECTFB_ROOT` may name another root table.
"""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Callable
from random import Random

from .._codec.roots import Buffer
from .._schemas import load_schema
from ._mutator import Mutator
from ._seeds import as_bytes

__all__ = ["mutator"]

_for_afl: tuple[Mutator, Random]


def mutator(
    cls: type, /, *seeds: Buffer, size_prefixed: bool = False
) -> Callable[[bytes, int, int], bytes]:
    """A function `f(data, max_size, seed)`, as atheris takes for its `custom_mutator`.

    It returns a valid buffer of at most `max_size` bytes that is a few edits from `data`. The same
    arguments give the same result. If `data` is not valid, it starts from one of `seeds`, or from
    a small buffer that it makes up.

    Args:
        seeds: Valid buffers to borrow values and subtrees from.
    """
    return Mutator(cls, [as_bytes(seed) for seed in seeds], size_prefixed)


def init(seed: int) -> None:
    """AFL++ calls this as it starts."""
    global _for_afl
    source, root = os.environ.get("REFLECTFB_SCHEMA"), os.environ.get("REFLECTFB_ROOT")
    if not source:
        raise ValueError("set REFLECTFB_SCHEMA to a .fbs or .bfbs file, or to module:Class")
    if ":" in source and not os.path.exists(source):
        cls = pkgutil.resolve_name(source)
    else:
        schema = load_schema(source)
        if not (cls := schema[root] if root else schema.root):
            raise ValueError(f"{source} has no root_type; name the root table in REFLECTFB_ROOT")
    _for_afl = Mutator(cls, [], size_prefixed=False), Random(seed)


def fuzz(data: bytearray, other: bytearray | None, max_size: int) -> bytearray:
    """AFL++ calls this for each mutant, and passes another input of its queue as `other`."""
    mutate, chance = _for_afl
    seed = chance.getrandbits(32)
    return bytearray(mutate.crossed(bytes(data), bytes(other or b""), max_size, seed))


def deinit() -> None:
    """AFL++ demands this, and calls it as it ends."""
