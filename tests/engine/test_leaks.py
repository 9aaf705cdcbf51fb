"""Repeating a call, whether it succeeds or fails, keeps no memory and no references."""

import contextlib
import gc
import io
import itertools
import random
import sys
import tracemalloc
import uuid
from datetime import UTC, datetime
from typing import Annotated

import attrs
import pytest

import reflectfb as fb

from ..support.handmade import chain, doubling, field_position, patched
from ..support.sample import Animal, Tag, otter
from ..support.versions import Job, Member, NewJob, NewLead, NewMember
from ..wire.test_64_bits import Big, around
from ..wire.test_large_vectors import Store, store
from ..wire.test_limits import Empty, Fork
from .test_agreement import ODD_VALUES, walk
from .test_fast_paths import Checked, Event, Loose
from .test_patching import NEWER, OTHERS, SIMPLE, changes_of, edited, quickly

ROUNDS = 8
FREE_THREADED = "free-threading" in sys.version
# Without the GIL, CPython frees some memory only at the next collection, and lists it in blocks.
ALLOWED_GROWTH = 16 * ROUNDS + (5000 if FREE_THREADED else 0)


def attempt(call, *arguments, **options):
    with contextlib.suppress(fb.Error):
        call(*arguments, **options)


def assert_no_growth(work, watched=()):
    """One leaked object of 16 bytes in each round would show."""

    def after(rounds):
        for _ in range(rounds):
            work()
        gc.collect()
        # The type cache keeps the last names that were looked up.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        if FREE_THREADED:
            gc.collect()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(value) for value in watched]

    work()
    tracemalloc.start()
    try:
        measured = [after(1), after(1), after(ROUNDS), after(ROUNDS)]
    finally:
        tracemalloc.stop()
    assert measured[3][1] == measured[1][1]
    overhead, *growths = (new[0] - old[0] for old, new in itertools.pairwise(measured))
    # A leak shows in both spans, and a table of CPython's that is resized once in only one.
    assert min(growths) < overhead + ALLOWED_GROWTH


def test_the_check_sees_a_leak():
    kept = []
    with pytest.raises(AssertionError):
        assert_no_growth(lambda: kept.append(bytes(1000 if FREE_THREADED else 1) + b"x"))


def test_success():
    animal, big = otter(), around(bytes(1100))
    animal.photo, animal.tags = bytearray(1100), [Tag(name=f"é{n}") for n in range(20, 0, -1)]

    def work():
        for value in (animal, big):
            for options in ({}, {"share": True, "force_defaults": True}):
                buffer = fb.encode(value, **options)
                for source in (buffer, bytearray(buffer)):
                    fb.decode(type(value), source, strict=True)
                    walk(fb.view(type(value), source))
                    fb.encode(fb.view(type(value), source))
                    fb.verify(Empty, source)

    assert_no_growth(work, [animal.name, animal.photo, animal.tags[0], animal.toy, Animal, Big])


def test_every_error_of_encoding():
    base = otter()
    animals = [attrs.evolve(base, **{f.name: v}) for f in attrs.fields(Animal) for v in ODD_VALUES]
    cycle = Fork()
    cycle.left = cycle
    # Interpreters keep small numbers and None for purposes of their own.
    watched = [
        value for value in ODD_VALUES if not isinstance(value, int | str | bytes | tuple | None)
    ]
    assert_no_growth(
        lambda: [attempt(fb.encode, value) for value in (*animals[::3], cycle)], watched
    )


def test_every_error_of_reading():
    buffer, rng, damaged = fb.encode(otter()), random.Random(2), []
    tight = fb.Limits(max_expansion=1)
    for position in range(0, len(buffer), 4 if fb.ENGINE == "c" else 28):
        damaged.append(
            buffer[:position] + bytes([rng.choice([0, 1, 255])]) + buffer[position + 1 :]
        )

    def work():
        for source in damaged:
            attempt(fb.decode, Animal, source)
            attempt(fb.verify, Animal, source)
            attempt(lambda source=source: walk(fb.view(Animal, source)))
        attempt(fb.decode, Fork, chain(70))
        attempt(fb.verify, Fork, doubling(12), limits=tight)

    assert_no_growth(work, [damaged[9], Animal, Tag])


def test_errors_of_hooks():
    @fb.table
    class Hooked:
        letters: list[Annotated[str, fb.As(fb.int32, lambda text: int(text), chr)]]
        n: int = fb.field(default=0, validator=attrs.validators.lt(5))

    with attrs.validators.disabled():
        buffers = [fb.encode(Hooked(letters=["1", "-1"])), fb.encode(Hooked(letters=["1"], n=5))]

    def work():
        attempt(fb.encode, Hooked(letters=["1", "x"]))
        for buffer in buffers:
            attempt(fb.decode, Hooked, buffer)

    assert_no_growth(work, [Hooked])


def test_options_that_are_new_in_every_call():
    tag, identifier = Tag(name="x"), b"ABCD"

    def work():
        for depth in range(1, 20):
            options = {"limits": fb.Limits(max_depth=depth), "identifier": identifier}
            fb.view(Tag, fb.encode(tag, **options), **options)
        with contextlib.suppress(LookupError):
            fb.encode(tag, errors="unknown")

    assert_no_growth(work, [identifier, Tag])


def test_borrowing_and_targets():
    value = store(1100)
    value.blobs += store(1100).blobs + store(3).blobs
    buffer = bytearray(fb.encode(value))

    def work():
        for share in (False, True):
            fb.encode_into(value, io.BytesIO(), share=share)
            attempt(fb.encode_into, value, bytearray(9), share=share)
        fb.encode_into(fb.decode(Store, buffer, copy=False), buffer)

    assert_no_growth(work, [buffer, value.far, value.blobs[1].weights, value.blobs[5].weights])


def test_stock_validators_and_standard_types():
    event = Event(at=datetime.now(UTC), id=uuid.uuid4())
    data, naive = fb.encode(event), attrs.evolve(event, at=datetime.max)
    far_future = patched(data, field_position(data, 0), "q", 2**62)
    checked = [fb.encode(Loose(age=age, name="abc")) for age in (3, 4)]

    def work():
        fb.decode(Event, fb.encode(event))
        attempt(fb.encode, naive)
        attempt(fb.decode, Event, far_future)
        for buffer in checked:
            attempt(fb.decode, Checked, buffer)

    assert_no_growth(work, [event.at, event.id, event.id.int, event.id.is_safe, Checked])


def test_streams():
    record = fb.encode(Tag(name="x"), size_prefixed=True)

    def work():
        for end in (b"", record[:2], record[:9], b"\xff" * 4):
            list(fb.iter_decode(Tag, io.BytesIO(record * 3 + end), on_error=str))

    assert_no_growth(work, [Tag])


def test_comparing_and_patching():
    edits = [compile(edit, "edit", "exec") for edit in ("pass", *SIMPLE, *OTHERS)]

    def work():
        for edit in edits if fb.ENGINE == "c" else edits[::5]:
            job = edited(fb.decode(Job, NEWER), edit)
            changes_of(job)
            quickly(job)

    assert_no_growth(work, [NEWER, Job, Member])


def test_every_way_to_keep_a_source():
    many = fb.encode(NewJob(title="t" * 2000, members=[NewMember(name="n", token="k")] * 17))
    sources = [many, bytearray(many), many + b"tail", fb.encode(NewJob(title="", lead=NewLead("")))]

    def work():
        for source in sources:
            fb.encode(fb.decode(Job, source))
            fb.encode(fb.decode(Job, source, copy=False))
            attempt(fb.decode, Job, source[:-300])

    assert_no_growth(work, [*sources, Job, Member])
