"""Unions: a tag, and an offset to the member that it names."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final

import attrs

from .._tuples import NamedTuple
from .base import NO_METADATA, Definition, HasOriginSlot, Metadata, Type, once
from .scalars import UINT8, Scalar

NO_MEMBER: Final = "NONE"
"""The name of tag 0, which every union has."""


class UnionMember(NamedTuple):
    name: str
    attr: str
    """The member's name in Python, which is also an instance's `.tag`."""
    tag: int
    type: Type
    metadata: Metadata = NO_METADATA


@attrs.frozen
class UnknownMember(HasOriginSlot):
    """The value of a union whose tag the schema does not list.

    It can be encoded only under the root that it was decoded with.
    """

    tag: int


class Union(Definition):
    """A union. `read_items` gives its members, without NONE, on first use."""

    def __init__(
        self,
        name: str,
        read_items: Callable[[], Iterable[UnionMember]],
        *,
        namespace: str = "",
        tag_type: Scalar = UINT8,
        metadata: Metadata = NO_METADATA,
    ) -> None:
        super().__init__(name, namespace, metadata)
        if not tag_type.is_integer:
            raise self.error(f"a union's tag is an integer type, not {tag_type}")
        self.tag_type = tag_type
        self._read_items = read_items

    @once
    def members(self) -> tuple[UnionMember, ...]:
        """In the order of their tags."""
        members = tuple(sorted(self._read_items(), key=lambda member: member.tag))
        self.check_names([NO_MEMBER, *(member.name for member in members)])
        owners = {0: NO_MEMBER}
        for member in members:
            if not member.type.joins_unions:
                raise self.error(
                    f"a union holds tables, structs and strings, not {member.type}; "
                    "wrap it in a table",
                    member.name,
                )
            if not self.tag_type.holds(member.tag):
                raise self.error(
                    f"tag {member.tag} does not fit {self.tag_type}; "
                    "give the union a wider tag_type, such as int32",
                    member.name,
                )
            if (owner := owners.setdefault(member.tag, member.name)) != member.name:
                raise self.error(f"tag {member.tag} belongs to {owner}; pick another", member.name)
        return members

    @once
    def by_tag(self) -> dict[int, UnionMember]:
        return {member.tag: member for member in self.members}

    @once
    def by_attr(self) -> dict[str, UnionMember]:
        return {member.attr: member for member in self.members}

    @once
    def numbers(self) -> dict[str, int]:
        """Each member's tag, and that of NONE, by its name in the schema."""
        return {NO_MEMBER: 0} | {member.name: member.tag for member in self.members}

    def parts(self) -> Iterable[Type]:
        return (member.type for member in self.members)
