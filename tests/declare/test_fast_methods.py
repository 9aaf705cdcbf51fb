"""Calling a class and comparing instances behave as in an attrs class that we never touched."""

import gc
import inspect
import math
import pickle
import sys
import weakref
from unittest import mock

import attrs
import cloudpickle
import pytest

import reflectfb as fb

from ..support.sample import Tag


def twins(decorator, **options):
    """One declaration as a class of ours, and as the attrs class that is the judge."""

    def declare(decorate):
        @decorate
        class Item:
            x: float
            _y: int = 2
            z: int = attrs.field(factory=lambda: 7)
            note: int = attrs.field(default=0, eq=False, kw_only=True)

        return Item

    return declare(decorator(**options)), declare(
        attrs.define(kw_only=decorator is fb.table, **options)
    )


def outcome(action):
    try:
        return repr(action())
    except Exception as error:
        return type(error), str(error)


CALLS = [
    ((), {}),
    ((1.0,), {}),
    ((1.0, 3, 4), {"note": 5}),
    ((1.0, 3, 4, 5), {}),
    ((1.0,), {"x": 2.0}),
    ((), {"x": 1.0}),
    ((), {"note": 1, "z": 2, "y": 3, "x": 4.0}),
    ((), {"".join(["no", "te"]): 1, "x": 4.0}),
    ((), {"x": 1.0, "_y": 3}),
    ((), {"x": 1.0, "z": attrs.NOTHING}),
    ((), {"y": 3}),
]


@pytest.mark.parametrize("decorator", [fb.table, fb.struct])
@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"frozen": True, "cache_hash": True}])
def test_calls_give_the_values_and_errors_of_attrs(decorator, options):
    ours, judge = twins(decorator, **options)
    assert inspect.signature(ours) == inspect.signature(judge)
    for positional, keywords in CALLS:
        made = [outcome(lambda c=c: c(*positional, **keywords)) for c in (ours, judge)]  # noqa: B023
        assert made[0] == made[1]
    if options:
        assert isinstance(hash(ours(x=1.0)), int)


class Odd:
    def __init__(self, answer):
        self.answer = answer

    def __eq__(self, other):
        return self.answer() if callable(self.answer) else self.answer


VALUES = [1.0, 1, True, "1", None, math.nan, -0.0, 0.0, 10**30, [math.nan]]
VALUES += [Odd("yes"), Odd(0), Odd(lambda: 1 / 0)]


@pytest.mark.parametrize("name", ["x", "z", "note"])
def test_comparisons_give_the_results_of_attrs(name):
    def results(cls):
        items = [cls(**{"x": 0.0, name: value}) for value in VALUES]
        items.append(cls(x=0.0))
        del items[-1].x
        pairs = [(a, b) for a in items for b in [*items, 5]]
        return [outcome(lambda a=a, b=b: (a == b, a != b)) for a, b in pairs]

    ours, judge = twins(fb.table)
    assert results(ours) == results(judge)


def test_order_and_cycles():
    ours, _ = twins(fb.struct, order=True)
    assert ours(1.0) < ours(2.0)
    first, second = ours(1.0), ours(1.0)
    first.z, second.z = first, second
    with pytest.raises(RecursionError):
        _ = first == second


def test_a_mocked_class_runs_its_mocks_and_then_recovers():
    ours, _ = twins(fb.table)
    ours(x=1.0)
    for name in ("__init__", "__setattr__"):
        with mock.patch.object(ours, name, return_value=None) as mocked:
            ours(x=1.0)
        assert mocked.called
    with mock.patch.object(ours, "__eq__", return_value="mocked"):
        assert (ours(x=1.0) == ours(x=2.0)) == "mocked"
    first, second = ours(x=1.0), ours(x=2.0)
    with mock.patch.object(ours, "x", new_callable=mock.PropertyMock, return_value=5) as mocked:
        assert first == second
        ours(x=3.0)
    assert mock.call(3.0) in mocked.call_args_list
    assert (ours(x=1.0) == first, ours(x=1.0) == second) == (True, False)


def test_hooks_converters_and_subclasses_run():
    seen = []

    @fb.table
    class Hooked:
        n: int = attrs.field(converter=int)

        def __attrs_post_init__(self):
            seen.append(self.n)

    class Named(Tag):
        def __init__(self, name):
            super().__init__(name=name.upper())

    @fb.table
    class Finalized:
        n: int

        def __del__(self):
            seen.append("gone")

    seen.clear()
    Hooked(n="4")
    with pytest.raises(TypeError):
        Finalized()
    gc.collect()
    assert fb.decode(Named, fb.encode(Named("a"))).name == Named("a").name == "A"
    assert seen == [4, "gone"]


def test_a_class_is_copied_by_cloudpickle_and_freed():
    ours, _ = twins(fb.table)
    assert repr(pickle.loads(cloudpickle.dumps(ours(x=1.0)))) == repr(ours(x=1.0))
    reference = weakref.ref(twins(fb.table)[0])
    gc.collect()
    assert reference() is None


def test_no_reference_leaks():
    ours, _ = twins(fb.table)
    value = Odd([1])
    before = sys.getrefcount(value), sys.getrefcount(value.answer)
    for _ in range(100):
        assert ours(x=value, z=value) == ours(x=value, z=value)
        outcome(lambda: ours(x=value, unknown=value))
    assert (sys.getrefcount(value), sys.getrefcount(value.answer)) == before


def test_a_union_gives_the_same_result_on_every_call():
    class Pet(fb.Union):
        tag_: Tag
        first: str
        second: str = fb.member(schema_name="Second")

    for _ in range(2):
        assert Pet(Tag(name="a")).tag == Pet(value=Tag(name="a"), tag=None).tag == "tag_"
        assert Pet("a", "first").tag == "first"
        assert Pet("a", tag="Second").tag == Pet("a", tag="second").tag == "second"
        assert Pet(fb.UnknownMember(9), "first").tag == "9"
        assert Pet("a", "first") == Pet("a", "first") != Pet("a", "second")
        with pytest.raises(TypeError, match="could be first or second"):
            Pet("a")
        with pytest.raises(ValueError, match="no member 'third'"):
            Pet("a", "third")
        with pytest.raises(TypeError, match="unexpected keyword"):
            Pet("a", tog="first")
