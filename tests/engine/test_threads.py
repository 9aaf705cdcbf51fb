"""Threads that share classes, buffers and values, and change the values while others read them.

With the GIL this is a brief check. `.ci/full threads` runs it for longer on a free-threaded Python,
with freed memory poisoned, and again under ThreadSanitizer.
"""

import copy
import enum
import gc
import io
import itertools
import mmap
import os
import random
import subprocess
import sys
import threading
import time
import tracemalloc
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from typing import Annotated

import attrs
import pytest

import reflectfb as fb

from ..support.outside import PROJECT
from ..support.sample import OTTER, SCHEMA, Animal, Mood, Point, Tag, Toy, otter
from ..support.versions import Job, Member, NewJob, new_job

SECONDS = float(os.environ.get("REFLECTFB_THREAD_SECONDS", "0.05"))


def together(*jobs):
    """Call each job again and again, on a thread of its own. The first failure is raised."""
    ready, failed = threading.Barrier(len(jobs)), threading.Event()

    def repeat(job):
        ready.wait()
        end = time.monotonic() + SECONDS
        try:
            job()
            while time.monotonic() < end and not failed.is_set():
                job()
        except BaseException:
            failed.set()
            raise

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(repeat, jobs))
    finally:
        sys.setswitchinterval(interval)


def at_once(job, threads=3):
    """The results of one call of the job on each of several new threads."""
    ready = threading.Barrier(threads)
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda _: (ready.wait(), job())[1], range(threads)))


def rounds():
    end = time.monotonic() + SECONDS
    yield
    while time.monotonic() < end:
        yield


def test_no_module_turns_the_gil_on(engine):
    code = """
import sys
is_on = getattr(sys, "_is_gil_enabled", bool)
was_on = is_on()
from reflectfb import _engine
for part in "classes", "columns", "json", "logs": _engine.loops(part, "c")
sys.exit(is_on() != was_on)
"""
    if engine == "c":
        environment = {**os.environ, "PYTHON_GIL": ""}
        subprocess.run([sys.executable, "-c", code], cwd=PROJECT, env=environment, check=True)


def test_each_thread_gets_its_own_results():
    def job_for(name):
        # Other fields are present, so each thread's tables have other vtables.
        animal = attrs.evolve(otter(), name=name * 40, **{name: None})
        data, text = fb.encode(animal), fb.to_json(animal)
        depths = itertools.cycle(range(20, 40))

        def job():
            limits = fb.Limits(max_depth=next(depths))
            assert fb.encode(animal) == fb.encode(animal, limits=limits) == data
            assert fb.decode(Animal, fb.encode(animal, share=True), limits=limits) == animal
            assert fb.verify(Animal, data).end == len(data)
            assert fb.to_json(animal, limits=limits) == text
            assert fb.from_json(Animal, text) == fb.from_dict(Animal, fb.to_dict(animal)) == animal

        return job

    together(*map(job_for, ["home", "age", "toy"]))


def test_threads_are_the_first_to_use_a_class_together():
    def declared():
        @fb.enum(fb.uint8)
        class Right(enum.IntFlag):
            READ = 1
            WRITE = 2

        @fb.struct
        class Pair:
            left: fb.int16
            right: Right

        @fb.table
        class Entry:
            key: fb.int32 = fb.field(key=True)
            day: date | None = None
            id: uuid.UUID | None = None

        class Either(fb.Union):
            entry: Entry
            pair: Pair

        @fb.table(gc=False)
        class Root:
            pairs: list[Pair]
            entries: list[Entry]
            either: Either

        entries = [Entry(key=300 + n, day=date(2020, 1, 2), id=uuid.UUID(int=n)) for n in range(3)]
        return lambda: Root(pairs=[Pair(1, Right(3))], entries=entries, either=Either(entries[0]))

    def use():
        value = make()
        data = fb.encode(value, size_prefixed=True)
        assert fb.decode(type(value), data, size_prefixed=True) == value
        assert fb.from_json(type(value), fb.to_json(value)) == value
        return fb.encode(value)

    for _ in rounds():
        make = declared()
        assert len(set(at_once(use))) == 1


def test_threads_are_the_first_to_use_a_schema_together():
    data = fb.encode(otter())
    for number, _ in enumerate(rounds()):
        schema = fb.parse_schema(f"{SCHEMA} table Other{number} {{}}")
        results = at_once(lambda schema=schema: fb.to_dict(fb.decode(schema.root, data)))
        assert results == [OTTER] * 3


@fb.table
class Restless:
    """Each number that it ever holds is a multiple of 1001, and each text repeats one letter."""

    count: fb.int64 = 0
    size: float = fb.field(default=0.0, validator=attrs.validators.ge(0))
    text: str = ""
    at: Point | None = None
    toy: Toy | None = None
    pair: "Fixed | None" = None
    numbers: list[fb.int64] = fb.field(factory=list)
    texts: list[str] = fb.field(factory=list)
    points: list[Point] = fb.field(factory=list)
    tags: list[Tag] = fb.field(factory=list)
    toys: list[Toy] = fb.field(factory=list)
    rows: list[list[fb.int64]] = fb.field(factory=list)
    prices: dict[str, Decimal] = fb.field(factory=dict)
    marks: set[fb.int64] = fb.field(factory=set)


@fb.struct
class Fixed:
    both: Annotated[list[fb.int64], fb.Length(2)]


def number():
    return 1001 * random.randrange(1, 30)


def text():
    return random.choice("abcé") * random.randrange(2, 50)


ITEMS = {
    "numbers": number,
    "texts": text,
    "points": lambda: Point(float(number()), number()),
    "tags": lambda: Tag(name=text(), weight=number()),
    "toys": lambda: Toy(text()),
    "rows": lambda: [number(), number()],
}


def change_fields(value):
    value.count, value.size, value.text = number(), float(number()), text()
    value.at, value.toy = ITEMS["points"](), Toy(text())
    value.at.x = float(number())
    value.pair = Fixed([number(), number()])
    value.pair.both[0] = number()
    for point in value.points[:3]:
        point.x = float(number())
    for tag in value.tags[:3]:
        tag.name = text()


def change_containers(value):
    for name, make in ITEMS.items():
        items = getattr(value, name)
        items.extend([make() for _ in range(random.randrange(20))])
        items[:2] = [make()]
        if len(items) > 30:
            items.clear()
        if random.random() < 0.1:
            setattr(value, name, [make()])
    value.prices[text()] = Decimal(number())
    value.marks.add(number())
    if len(value.prices) > 20:
        value.prices.clear()
        value.marks.clear()


def check_plain(data):
    """Whatever was read at some moment must be something that was stored at some moment."""
    if isinstance(data, dict):
        data = [item for key, item in data.items() if not key.endswith("_type")]
    if isinstance(data, list):
        for item in data:
            check_plain(item)
    elif isinstance(data, str) and not data.isdigit():
        assert len(set(data)) <= 1
    else:
        assert float(data) % 1001 == 0


READERS = {
    "encode": lambda value: fb.to_dict(fb.decode(Restless, fb.encode(value))),
    "share": lambda value: fb.to_dict(fb.decode(Restless, fb.encode(value, share=True))),
    "to_dict": fb.to_dict,
    "to_json": lambda value: fb.to_dict(fb.from_json(Restless, fb.to_json(value))),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_a_value_changes_while_it_is_written(read):
    value = Restless()

    def check():
        check_plain(read(value))

    def change_and_read():
        """What a thread made itself, it reads by a quicker way."""
        change_fields(value)
        check()

    together(
        lambda: change_fields(value),
        lambda: change_containers(value),
        check,
        change_and_read,
    )


def test_values_change_while_they_are_compared():
    one, other, apart = Restless(), Restless(), Restless(count=1)

    def compare():
        assert (one == other) in (True, False)
        assert one != apart

    together(lambda: change_fields(one), lambda: change_fields(other), compare, compare)


def test_plain_data_changes_while_it_is_read():
    data = {"numbers": [], "tags": [], "prices": {}}

    def change():
        data["text"], data["count"] = text(), number()
        data["numbers"].append(number())
        data["tags"][:] = [{"name": text(), "weight": number()}]
        data["tags"][0]["name"] = text()
        data["prices"][text()] = str(number())
        if len(data["numbers"]) > 5:
            data["numbers"].clear()
            data["prices"].clear()
            data.pop("text")

    def read():
        check_plain(fb.to_dict(fb.from_dict(Restless, data)))

    together(change, read, read)


def test_a_root_changes_while_it_is_written_back():
    job = fb.decode(Job, fb.encode(new_job()))

    def change():
        job.hops, job.title = number(), text()
        job.sizes[1] = job.members[0].rank = number()
        job.tags[:] = [text(), text()]

    def write():
        written = fb.decode(NewJob, fb.encode(job))
        assert written.secret == "the secret"
        assert [member.token for member in written.members] == ["ann's", "bob's"]
        check_plain([written.hops, written.title, written.sizes[1], written.tags])

    change()
    together(change, write, write)


@attrs.define(weakref_slot=False)
class Unmarked:
    """It has no room for an origin, and allows no weak reference."""

    name: str


@pytest.mark.parametrize("cls", [Member, Unmarked])
def test_origins_come_and_go(cls):
    data = fb.encode(new_job().members[0])

    def relay():
        assert fb.encode(copy.copy(fb.decode(cls, data))) == data

    together(relay, relay, lambda: (gc.collect(0), relay()))


@pytest.mark.parametrize("kind", ["bytes", "bytearray", "mmap", "memoryview"])
def test_threads_share_a_buffer_and_a_view(kind):
    data = fb.encode(otter())
    with mmap.mmap(-1, len(data)) as mapped:
        mapped[:] = data
        held = bytearray(data)
        buffer = {"bytes": data, "bytearray": held, "mmap": mapped}.get(kind) or memoryview(held)
        view = fb.view(Animal, buffer)

        def read():
            for _ in range(20):
                assert (view.mood, view.tags[1].weight, view.meals[1]) == (Mood.ANGRY, 1, 2.0)
            assert fb.decode(Animal, buffer).name == fb.materialize(view).name == "ötter"
            assert fb.decode(Animal, buffer, copy=False).photo == b"\1\2\3"

        together(read, read, read)
        if kind == "memoryview":
            buffer.release()
        # This fails if a buffer was not let go, as closing the mapping does.
        held.append(0)


def test_threads_share_iterators():
    tags = [Tag(name=f"{n:03}") for n in range(200)]
    data = fb.encode(Animal(name="x", tags=tags))
    log = b"".join(fb.encode(tag, size_prefixed=True) for tag in tags)
    for _ in rounds():
        shared_log = fb.Log(Tag, log)
        views = iter(fb.view(Animal, data).tags)
        if fb.ENGINE == "c":
            names = at_once(lambda views=views: {tag.name for tag in views})
            assert set().union(*names) == {tag.name for tag in tags}
        assert at_once(lambda each=shared_log: list(each)) == [tags] * 3
        assert at_once(lambda: list(fb.iter_decode(Tag, io.BytesIO(log)))) == [tags] * 3


def test_a_class_changes_while_it_is_used():
    @fb.table
    class Item:
        name: str

    def use():
        assert fb.decode(Item, fb.encode(Item(name="x"))) == Item(name="x")

    def change():
        Item.note = text()
        gc.collect(0)

    together(use, use, change)


def test_a_thread_does_not_keep_a_class_alive():
    @fb.table
    class Item:
        name: str

    def use(cls):
        return fb.from_json(cls, fb.to_json(fb.decode(cls, fb.encode(cls(name="x"))))).name

    with ThreadPoolExecutor(1) as pool:
        assert [pool.submit(use, Item).result() for _ in range(3)] == ["x"] * 3
        pool.submit(int).result()
        alive = weakref.ref(Item)
        del Item
        gc.collect()
        assert alive() is None


def test_a_thread_that_ends_leaves_no_memory_behind():
    animal = attrs.evolve(otter(), meals=[0.5] * 5000)

    def come_and_go():
        for _ in range(10):
            at_once(lambda: fb.verify(Animal, fb.encode(animal, limits=fb.Limits(max_depth=9))), 1)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = come_and_go(), come_and_go()
    finally:
        tracemalloc.stop()
    # Each thread has 20 kB of scratch, and 1.5 kB of maps for each table.
    assert after - before < 10_000
