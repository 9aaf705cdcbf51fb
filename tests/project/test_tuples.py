"""Our quickly defined named tuples behave as those of the standard library do."""

from __future__ import annotations

import inspect
import pickle
import typing

import pytest

from reflectfb._tuples import NamedTuple


class Ours(NamedTuple):
    count: int
    new: str = "x"


class Theirs(typing.NamedTuple):
    count: int
    new: str = "x"


@pytest.mark.parametrize(
    "use",
    [
        lambda cls: (cls(1), cls(new="y", count=2).count, cls._make([3, "z"]).new),
        lambda cls: (cls(1)._replace(new="y"), cls(1)._asdict(), cls._fields, cls.__match_args__),
        lambda cls: repr(pickle.loads(pickle.dumps(cls(1)))).removeprefix(cls.__name__),
        lambda cls: [(p.name, p.default) for p in inspect.signature(cls).parameters.values()],
    ],
)
def test_it_agrees_with_typing(use):
    assert use(Ours) == use(Theirs)


def test_a_wrong_name_is_refused():
    with pytest.raises(TypeError, match="other"):
        Ours(1)._replace(other=2)
    with pytest.raises(TypeError, match="other"):
        Ours(1, other=2)
