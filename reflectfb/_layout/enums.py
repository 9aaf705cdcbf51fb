"""Enums and bit flags."""

from __future__ import annotations

from collections.abc import Iterable

from .._tuples import NamedTuple
from .base import NO_METADATA, Definition, Metadata, once
from .scalars import Scalar


class EnumMember(NamedTuple):
    name: str
    attr: str
    """The member's name in Python."""
    value: int
    """For flags, the bit's value and not its position."""
    metadata: Metadata = NO_METADATA


class Enum(Definition):
    inline = True

    def __init__(
        self,
        name: str,
        base: Scalar,
        members: Iterable[EnumMember],
        *,
        namespace: str = "",
        flags: bool = False,
        metadata: Metadata = NO_METADATA,
    ) -> None:
        super().__init__(name, namespace, metadata)
        self.base = base
        self.flags = flags
        self.members = tuple(sorted(members, key=lambda member: (member.value, member.name)))
        self.by_value = {member.value: member for member in reversed(self.members)}
        """If several members have one value, it maps to the first of them by name."""
        self._check()

    @property
    def size(self) -> int:
        return self.base.size

    @once
    def numbers(self) -> dict[str, int]:
        """Each member's value, by its name in the schema."""
        return {member.name: member.value for member in self.members}

    def check_default(self, default: float, owner: Definition, field: str) -> None:
        if not self.flags and default not in self.by_value:
            raise owner.error(
                f"its default, {default}, is not a member of {self}; "
                "add that member, or in a table give the field a default that is one",
                field,
            )

    def _check(self) -> None:
        if not self.base.is_integer:
            raise self.error(f"an enum is stored as an integer type, not as {self.base}")
        self.check_names(member.name for member in self.members)
        for member in self.members:
            if not self.base.holds(member.value):
                raise self.error(
                    f"{member.value} does not fit {self.base}; use a wider type", member.name
                )
            if self.flags and (member.value < 0 or member.value.bit_count() != 1):
                raise self.error("a flag must be exactly one bit", member.name)
