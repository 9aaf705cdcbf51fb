"""Python code that gets in the engines' way by accident."""

import contextlib
import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import attrs
import pytest

import reflectfb as fb
from reflectfb._runtime.sources import Source

from ..support.outside import PROJECT
from ..support.sample import Animal, otter
from ..support.versions import Job, kept_source, new_job
from .test_patching import quickly


def hooked(to_wire=int, from_wire=int):
    """A table class whose `n` runs the hooks, and one that holds it in every way."""

    @fb.table
    class Item:
        n: Annotated[int, fb.As(fb.int32, to_wire, from_wire)]
        after: str = ""

    class Choice(fb.Union):
        item: Item

    @fb.table
    class Holder:
        items: list[Item]
        choices: list[Choice]

    def filled(count):
        def items():
            return [Item(n=n, after=f"text {n}") for n in range(count)]

        return Holder(items=items(), choices=[Choice(item) for item in items()])

    return filled


def test_lists_that_change_are_written_as_they_were():
    def empty_the_lists(n):
        for items in pending[:1]:
            items.clear()
        return n

    filled, pending = hooked(to_wire=empty_the_lists), []
    expected = fb.encode(filled(50))
    holder = filled(50)
    pending.append(holder.items)
    assert fb.encode(holder) == expected
    holder, plain = filled(50), filled(50)
    holder.items = plain.items = []
    pending.clear()
    expected = fb.encode(plain)
    pending.append(holder.choices)
    assert fb.encode(holder) == expected


def test_a_number_that_empties_its_own_list():
    class Sly(float):
        def __float__(self):
            animal.meals.clear()
            return 2.0

    animal = Animal(name="x", meals=[1.0, Sly(), *map(float, range(1000))])
    assert fb.decode(Animal, fb.encode(animal)).meals == [1.0, 2.0, *range(1000)]


def test_hooks_may_call_back_in_and_collect():
    def call_back(n):
        assert gc.isenabled()
        gc.collect(0)
        assert fb.decode(Animal, fb.encode(otter())) == otter()
        return n

    holder = hooked(call_back, call_back)(5)
    assert fb.decode(type(holder), fb.encode(holder)) == holder


def test_a_hooks_own_decode_error_does_not_take_our_path():
    holder = hooked(from_wire=lambda _: fb.decode(Animal, b""))(1)
    with pytest.raises(fb.DecodeError) as caught:
        fb.decode(type(holder), fb.encode(holder))
    assert (caught.value.path, caught.value.__cause__.path) == ("$.items[0].n", "$")


def test_an_interrupt_passes_through():
    def interrupt(_):
        raise KeyboardInterrupt

    holder = hooked(from_wire=interrupt)(3)
    with pytest.raises(KeyboardInterrupt):
        fb.decode(type(holder), fb.encode(holder))
    assert gc.isenabled()


def test_a_hook_cannot_resize_the_buffer_that_is_being_read():
    holder = hooked(from_wire=lambda _: buffer.clear())(3)
    buffer = bytearray(fb.encode(holder))
    with pytest.raises(fb.DecodeError, match="BufferError"):
        fb.decode(type(holder), buffer)


def test_the_collector_is_left_as_it_was():
    gc.disable()
    try:
        animal = fb.decode(Animal, fb.encode(otter()))
        assert not gc.isenabled()
    finally:
        gc.enable()
    assert gc.is_tracked(animal.tags[0])


@pytest.mark.parametrize(
    ("pick", "name", "path"),
    [
        (lambda animal: animal, "legs", "$.legs"),
        (lambda animal: animal, "mother", "$.mother"),
        (lambda animal: animal.tags[1], "name", "$.tags[1].name"),
        (lambda animal: animal.trail[0], "y", "$.trail[0].y"),
        (lambda animal: animal.toy, "tag", "$.toy"),
        (lambda animal: animal.toy, "value", "$.toy.spare"),
    ],
)
def test_a_deleted_attribute(pick, name, path):
    animal = otter()
    object.__delattr__(pick(animal), name)
    with pytest.raises(fb.EncodeError, match="the attribute is not set") as caught:
        fb.encode(animal)
    assert caught.value.path == path


def test_classes_are_collected_and_a_view_keeps_its_own_alive():
    def declare_and_use():
        holder = hooked()(2)
        for _ in range(2):
            buffer = fb.encode(holder)
            fb.decode(type(holder), buffer)
        return weakref.ref(type(holder)), fb.view(type(holder), buffer).choices

    cls, choices = declare_and_use()
    gc.collect()
    assert choices[1].item.after == "text 1"
    del choices
    # `typing` keeps its recent subscriptions, and those keep the classes.
    for clear in sys.modules["typing"]._cleanups:
        clear()
    gc.collect()
    assert cls() is None


def test_threads_share_classes_from_their_first_use():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            for _ in range(20):
                holder = hooked()(5)
                copies = pool.map(lambda h: fb.decode(type(h), fb.encode(h)), [holder] * 4)
                assert list(copies) == [holder] * 4
    finally:
        sys.setswitchinterval(interval)
    assert gc.isenabled()


SMALL_STACK = """
import threading, reflectfb as fb
from tests.support.handmade import chain
@fb.table
class Link:
    next: "Link | None" = None
limits, buffer, cycle = fb.Limits(max_depth=10**7), chain(200_000), Link()
cycle.next = cycle
def walk():
    view = fb.view(Link, buffer, limits=limits)
    for _ in range(3000 if fb.ENGINE == "python" else 150_000):
        view = view.next
def run():
    for call in fb.decode, fb.verify:
        try:
            call(Link, buffer, limits=limits)
        except fb.DecodeError as error:
            print(error.reason)
    try:
        fb.encode(cycle, limits=limits)
    except fb.EncodeError as error:
        print(error.reason)
threading.stack_size(256 * 1024)
thread = threading.Thread(target=run)
thread.start()
thread.join()
walk()
"""


def test_a_raised_depth_limit_on_a_small_stack():
    command = [sys.executable, "-c", SMALL_STACK]
    printed = subprocess.check_output(command, cwd=PROJECT, text=True)
    assert printed.count("too deep for this thread's stack") == 3


def test_a_hook_that_throws_away_what_was_just_decoded():
    @fb.table
    class Forgetful(Job):
        def __attrs_post_init__(self):
            self.members = self.lead = self.by_name = None
            gc.collect(0)

    job = fb.decode(Forgetful, fb.encode(new_job()))
    assert (job.title, kept_source(job.note)) == ("first title", kept_source(job))


@pytest.mark.parametrize("moment", range(0, 60, 7))
@pytest.mark.parametrize(
    "mischief",
    [
        lambda holder: holder.items.clear(),
        lambda holder: holder.choices.clear(),
        lambda holder: holder.items.__setitem__(slice(None), [None] * 10),
        lambda holder: setattr(holder, "items", "text"),
        fb.drop_unknown,
    ],
)
def test_a_root_that_changes_while_it_is_patched(mischief, moment):
    def to_wire(n):
        if calls and next(calls[0]) == moment:
            mischief(holder)
        return n

    calls = []
    sent = hooked(to_wire=to_wire)(10)
    holder = fb.decode(type(sent), fb.encode(sent) + b"a tail")
    for item in holder.items:
        item.n, item.after = item.n + bool(item.n), "short"
    calls.append(iter(range(1000)))
    if written := quickly(holder):
        assert [item.after for item in fb.decode(type(sent), written).items] == ["short"] * 10
        assert written.endswith(b"a tail")


@pytest.mark.parametrize("junk", [None, -8, 2**40, 2**70, "text", b"", (), (None, 1, 2)])
def test_junk_in_an_origin_or_a_source_does_not_crash(junk):
    buffer = fb.encode(new_job())
    for name in ("_fb_origin", *attrs.fields_dict(Source)):
        job = fb.decode(Job, buffer)
        job.hops += 1
        object.__setattr__(job if name == "_fb_origin" else kept_source(job), name, junk)
        with contextlib.suppress(Exception):
            assert type(fb.encode(job)) is bytes
    assert fb.encode(fb.decode(Job, buffer)) == buffer
