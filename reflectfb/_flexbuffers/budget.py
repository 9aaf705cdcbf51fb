"""Bounds how far shared offsets may expand the FlexBuffers that one call reads."""

from __future__ import annotations

from typing import Final

VALUE_COST: Final = 2
CONTAINER_COST: Final = 4
TEXT_PER_UNIT: Final = 8
"""Bytes of text for each unit of cost. Decoded text takes far less memory than other values."""

_FREE_PER_BYTE: Final = 2
"""The most that one byte can cost where nothing is shared."""


class Budget:
    """The work that is left, in units that roughly follow memory.

    A FlexBuffer that shares nothing always passes. What sharing costs beyond that is taken from
    one sum for the whole call, which each FlexBuffer adds to by its size. Equal FlexBuffers add to
    it only once, since they may be a single one that the enclosing FlatBuffer refers to many times.

    Args:
        max_expansion: As in `Limits`.
        least: The sum to start with, however few bytes are read.
        copies_text: Whether the caller will copy a shared string for each use, as JSON does.
            Otherwise all uses are one Python object, which is charged once.
    """

    def __init__(self, max_expansion: int, least: int = 0, *, copies_text: bool = False) -> None:
        self.max_expansion = max_expansion
        self.copies_text = copies_text
        self._least = least
        self._earned = 0
        self._spent = 0
        self._seen: set[int] = set()

    def allowance(self, data: bytes) -> int:
        """What reading `data` may cost."""
        if hash(data) not in self._seen:
            self._seen.add(hash(data))
            self._earned += len(data) * self.max_expansion
        return len(data) * _FREE_PER_BYTE + max(self._least, self._earned) - self._spent

    def settle(self, data: bytes, cost: int) -> None:
        """Record what reading `data` did cost."""
        self._spent += max(cost - len(data) * _FREE_PER_BYTE, 0)
