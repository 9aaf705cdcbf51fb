"""The string hashes that the `hash` attribute names."""

from __future__ import annotations

from typing import Final

from .base import Definition, Type
from .scalars import Scalar

HASHES: Final = tuple(f"{family}_{bits}" for family in ("fnv1", "fnv1a") for bits in (16, 32, 64))

# The 64-bit basis is FlatBuffers' own: standard FNV ends in 2325.
_BASIS_AND_PRIME = {32: (0x811C9DC5, 0x01000193), 64: (0xCBF29CE484222645, 0x100000001B3)}


def hash_text(algorithm: str, text: str, scalar: Scalar) -> int:
    """The number that a hashed field of type `scalar` stores for `text`."""
    bits = max(scalar.bits, 32)
    value, prime = _BASIS_AND_PRIME[bits]
    xor_first = algorithm.startswith("fnv1a")
    # flatc hashes a C string, which ends at the first NUL.
    for byte in text.encode().partition(b"\0")[0]:
        value = ((value ^ byte) * prime if xor_first else (value * prime) ^ byte) % (1 << bits)
    if scalar.bits < bits:
        # A 16-bit hash is the two halves of the 32-bit one, folded together.
        value = (value >> 16) ^ (value & 0xFFFF)
    return value if value <= scalar.maximum else value - (1 << scalar.bits)


def check_hash(algorithm: str, stored: Type, owner: Definition, field: str) -> None:
    bits = stored.bits if isinstance(stored, Scalar) and stored.is_integer else 0
    fitting = [name for name in HASHES if name.endswith(f"_{bits}")]
    if not fitting:
        raise owner.error(f"a hash needs a 16, 32 or 64-bit integer, not {stored}", field)
    if algorithm not in fitting:
        raise owner.error(
            f"the hash of {stored} is {' or '.join(fitting)}, not {algorithm!r}", field
        )
