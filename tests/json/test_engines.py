"""The C loops give what the Python code gives, survive code that interferes, and do not leak."""

import concurrent.futures
import contextlib
import copy
import gc
import json
import math
import random
import sys
import threading
import weakref
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import partial
from typing import Annotated
from uuid import UUID

import attrs
import pytest

import reflectfb as fb
from reflectfb._json.writer import format_json

from ..declare.orders import ID, NOON, Order, order
from ..engine.test_agreement import ODD_VALUES
from ..engine.test_leaks import assert_no_growth, attempt
from ..fuzz import json_readers
from ..support import engines
from ..support.engines import agreed
from ..support.sample import OTTER, Animal, Mood, Tag, Toy, otter
from .helpers import root_of
from .test_floats import R, floats_with

pytestmark = pytest.mark.one_engine

VALUES = [
    *ODD_VALUES,
    *(4, 0.0, 1e-50, 2**53 + 1, Mood.CALM, '\x7f"\\\n', "😀\udcff", "x" * 70_000, "é" * 70_000),
    *([1] * 16, [1] * 17, [Mood.CALM, 7] * 9, (0.1, math.nan) * 50, bytes(range(256)) * 2),
]
DATA = [
    *VALUES,
    *("CALM", "NONE", "note", "point", "1", "null", "SWIM DIG", ["note", "NONE"]),
    *({"name": "t"}, {"x": 1, "y": 2}, {"x": 1}, {1: 2}, [{"x": 1, "y": 2}], [1.5, 2]),
]


@pytest.mark.parametrize("name", attrs.fields_dict(Animal))
def test_any_value_in_any_field_is_written_alike(name):
    animals = [Animal(name="", mother=attrs.evolve(otter(), **{name: v})) for v in VALUES]
    delattr(unset := otter(), name)

    def written():
        return [
            engines.outcome(lambda animal=animal, call=call: call(animal))
            for animal in (*animals, unset)
            for call in (fb.to_dict, fb.to_json)
        ]

    assert "EncodeError" in agreed(written)[1]


@pytest.mark.parametrize("key", OTTER)
def test_any_data_under_any_key_is_read_alike(key):
    def read():
        data = [{"name": "", "mother": {**OTTER, key: item}} for item in DATA]
        return [engines.outcome(lambda one=one: fb.from_dict(Animal, one)) for one in data]

    assert "DecodeError" in agreed(read)[1]


@pytest.mark.parametrize(
    "wide", ["\x80", "ÿ", "Ģ", "\u225c", "漢", "\ud7ff\ue000", "😀", "\U0001d822"]
)
def test_a_str_of_any_width_is_read_whole(wide):
    cls = root_of("table T { ss: [string]; } root_type T;")
    texts = [a + wide * n + b for n in (0, 1, 40) for a in ("", "\\") for b in ("", '"\n', "x" * 9)]
    with engines.using("c"):
        assert fb.from_json(cls, json.dumps({"ss": texts}, ensure_ascii=False)).ss == texts
    for odd in (f'{{"ss": [{wide}]}}', f'{{"ss": ["{wide}\udcff"]}}', f'{{"ss": ["\\{wide}"]}}'):
        assert agreed(partial(fb.from_json, cls, odd))[0] == "DecodeError"


@fb.table
class Invoice:
    due: date
    at: datetime
    id: UUID
    total: Decimal
    labels: dict[str, str]
    parts: dict[str, Tag]
    words: set[str]
    numbers: frozenset[fb.int16]
    rows: list[list[fb.int16]]


INVOICE = Invoice(
    due=NOON.date(),
    at=NOON,
    id=ID,
    total=Decimal("-12.50"),
    labels={"b": "1", "a": "2"},
    parts={"x": Tag(name="t")},
    words={"b", "a"},
    numbers=frozenset({3, -1}),
    rows=[[1, 2], []],
)
_ODD_MAPS = [
    *({}, {"é": "", "😀": "", "\uffff": "", "": "", "\0": ""}, {"b": 1, "a": 2}, {1: ""}),
    *({"a": None}, {"é": "", "\udcc3\udca9": ""}, {"\udcff": ""}, {"a": {"name": "t"}}),
]
_ODD_LISTS = [[], [[]], [[1], [2**15]], [[1] * 17], [None], [{"items": [1]}], [1, 1], ["a", "a"]]
PYTHON_VALUES = [
    *(date.min, date.max, NOON, NOON.replace(microsecond=0), datetime.min.replace(tzinfo=UTC)),
    *(NOON.replace(tzinfo=None), NOON.astimezone(timezone(timedelta(hours=2))), None, 1, "1"),
    *(ID, UUID(int=2**128 - 1), *map(Decimal, ("0", "-0.0", "1E+3", "1E-9", "NaN", "1" * 1001))),
    *(*_ODD_MAPS, *_ODD_LISTS, [(1,)], {"a": Tag(name=1)}, set(), {1, "a"}, {True}, {2**15, 0}),
    *({"é", "😀", "\uffff", "\n"}, {"é", "\udcc3\udca9"}, frozenset({"a"})),
]
PYTHON_DATA = [
    *("0001-01-01", "0000-01-01", "2023-02-29", "2024-13-01", "2024-0:-01", "2024/02/29", "-5"),
    *(f"2024-02-29{time}" for time in ("T23:59:59Z", "T24:00:00Z", "T23:59:60Z", "t01:02:03z")),
    *(f"2024-02-29T01:02:03{rest}" for rest in (".000004Z", ".00000aZ", ".5Z", "", "+01:00")),
    *(str(ID), str(ID).upper(), ID.hex, str(ID)[:-1] + "g", str(ID)[:-1] + "`", "f" * 36),
    *("1.", ".5", "-", "1_0", " 1", "1e3", "nan", "", 5, 1.5, None, [1, "a"], [2, 1], ["\udcff"]),
    *(*_ODD_MAPS, *_ODD_LISTS, [{"key": "a", "value": "b"}]),
]
OPTIONS = [{}, {"errors": "surrogateescape"}, *({"limits": fb.Limits(max_depth=n)} for n in (1, 2))]


@pytest.mark.parametrize("name", attrs.fields_dict(Invoice))
def test_pythons_types_are_converted_alike(name):
    hint = Invoice.__annotations__[name]
    cls = fb.table(type("One", (), {"__annotations__": {"x": hint}}))
    values, data = [getattr(INVOICE, name), *PYTHON_VALUES], fb.to_dict(INVOICE)[name]
    calls = [
        *(partial(write, cls(x=value)) for value in values for write in (fb.to_dict, fb.to_json)),
        *(partial(fb.from_dict, cls, {"x": item}) for item in (*values, data, *PYTHON_DATA)),
        *(partial(fb.from_json, cls, json.dumps({"x": item})) for item in (data, *PYTHON_DATA)),
        partial(fb.from_json, cls, '{"x": {"a": "1", "a": "2"}}'),
    ]
    for options in OPTIONS:
        agreed(lambda: [engines.outcome(partial(call, **options)) for call in calls])  # noqa: B023
    with engines.using("c"):
        assert_no_growth(lambda: [*map(attempt, calls[::3])], [cls])


@pytest.mark.parametrize("indent", [None, -1, 0, 1, 40])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_text_is_laid_out_alike(indent, ensure_ascii):
    data = {"é\n": [[], {}, [None, "a"], [None, 1], [True] * 20, [-math.inf, -(2**63), 2**70]]}
    animal = attrs.evolve(otter(), tags=[], aliases=["é😀"] * 20_000)
    agreed(lambda: format_json(data, indent, ensure_ascii=ensure_ascii))
    agreed(lambda: fb.to_json(animal, indent=indent, ensure_ascii=ensure_ascii))


@pytest.mark.parametrize("count", [5000, pytest.param(1_000_000, marks=pytest.mark.large)])
def test_floats_get_the_same_digits(count):
    chance = random.Random(7)
    patterns = [chance.randrange(70 << 23, 185 << 23) for _ in range(count)]
    few_bits = [
        chance.getrandbits(chance.randint(1, 24)) * 2.0 ** chance.randint(-50, 30) for _ in patterns
    ]
    few_digits = [
        float(f"{chance.randrange(10 ** chance.randint(1, 17))}e{chance.randint(-25, 8)}")
        for _ in patterns
    ]
    numbers = [*floats_with(patterns), *few_bits, *few_digits]
    numbers += [chance.random() * 10.0 ** chance.randint(-4, 16) for _ in patterns]
    agreed(lambda: fb.to_json(R(fs=numbers, zs=numbers)))
    agreed(lambda: fb.from_json(R, json.dumps({"fs": numbers, "zs": numbers})))


@pytest.mark.parametrize("levels", [3, 14, 22, 150, 300])
def test_shared_parts_are_counted_alike(levels):
    part = ["x" * 200, b"y" * 100, (1,), {}]
    for _ in range(levels):
        part = [part, part]
    outcome = agreed(lambda: fb.from_dict(Tag, {"name": "", "other": part}, skip_unknown=True))
    assert ("max_expansion" in outcome[1]) == (levels > 14)


def meddling(action):
    """A table whose one field runs `action` whenever it is converted."""

    def run(number):
        action()
        gc.collect(0)
        return number

    return fb.table(
        type("Item", (), {"__annotations__": {"n": Annotated[int, fb.As(int, run, run)]}})
    )


@pytest.mark.parametrize("call", [fb.to_dict, fb.to_json])
def test_a_list_that_is_emptied_while_it_is_written(call):
    item_class = meddling(lambda: (root.items.clear(), setattr(root, "items", [])))

    @fb.table
    class Root:
        items: list[item_class]

    root = Root(items=[item_class(n=1000 + n) for n in range(100)])
    assert "1000" in str(call(root))


def test_data_that_is_emptied_while_it_is_read():
    item_class = meddling(lambda: [part.clear() for part in (*items, items, data)])

    @fb.table
    class Root:
        items: list[item_class]

    items = [{"n": 1000 + n} for n in range(100)]
    data = {"items": items}
    # Python's own loop over a dict notices the change, and the C loop goes on with what is left.
    try:
        assert fb.from_dict(Root, data).items[0].n == 1000
    except RuntimeError:
        assert fb.ENGINE == "python"


def test_threads_share_the_first_use_of_a_class():
    schema = "table T { n: int; kids: [T]; } root_type T;"
    cls, data, results = fb.parse_schema(schema).root, {"kids": [{"n": 1}] * 50}, []
    threads = [
        threading.Thread(target=lambda: results.append(fb.to_dict(fb.from_dict(cls, data))))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [data] * 8


def test_a_thread_that_changes_what_others_are_converting():
    animal, data, is_done = otter(), copy.deepcopy(OTTER), threading.Event()

    def meddle():
        while not is_done.is_set():
            fresh, fresh_data = otter(), copy.deepcopy(OTTER)
            for key, item in fresh_data.items():
                for old in (data.pop(key), getattr(animal, key, None)):
                    if isinstance(old, list | dict):
                        old.clear()
                data[key] = item
            for name in attrs.fields_dict(Animal):
                setattr(animal, name, getattr(fresh, name))

    def convert(_):
        for _ in range(300):
            # Python's own loop over a dict notices a change, and raises `RuntimeError`.
            with contextlib.suppress(fb.Error, RuntimeError):
                assert json.loads(fb.to_json(animal))["name"] == fb.to_dict(animal)["name"]
                fb.from_dict(Animal, data)
        return fb.from_json(Animal, json.dumps(OTTER))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        meddler = pool.submit(meddle)
        try:
            assert list(pool.map(convert, range(3))) == [otter()] * 3
        finally:
            is_done.set()
        meddler.result()


def test_a_class_that_was_converted_can_be_collected():
    @fb.table
    class Local:
        n: int = 0

    assert fb.from_json(Local, fb.to_json(Local(n=1))) == fb.from_dict(
        Local, fb.to_dict(Local(n=1))
    )
    alive = weakref.ref(Local)
    del Local
    gc.collect()
    assert alive() is None


def test_each_distinct_limit_leaves_nothing_behind():
    depths = iter(range(100, 1000))

    def work():
        for _ in range(10):
            limits = fb.Limits(max_depth=next(depths))
            fb.from_json(Toy, fb.to_json(Toy("x"), limits=limits), limits=limits)

    def count_after(rounds):
        for _ in range(rounds):
            work()
        gc.collect()
        return len(gc.get_objects())

    assert abs(count_after(2) - count_after(20)) < 50


def test_success_does_not_leak():
    animal, placed = attrs.evolve(otter(), meals=(0.1, 1e-30, math.nan) * 30), order()
    shared = copy.deepcopy(OTTER) | {"tags": [{"name": "é" * 100}] * 2, "wings": 2**70}

    def work():
        for value in (animal, placed, INVOICE):
            fb.from_dict(type(value), fb.to_dict(value))
            fb.from_json(type(value), fb.to_json(value, ensure_ascii=False))
        fb.from_dict(Animal, shared, skip_unknown=True)

    watched = [
        animal.name,
        animal.trail,
        animal.toy,
        animal.toy.value,
        shared["tags"][0],
        Animal,
        Order,
    ]
    assert_no_growth(work, watched)


def test_errors_do_not_leak():
    animals = [
        attrs.evolve(otter(), **{name: v}) for name in attrs.fields_dict(Animal) for v in ODD_VALUES
    ]
    data = [{**OTTER, key: item} for key in OTTER for item in DATA[len(VALUES) :]]
    start = json.dumps({**OTTER, "$schema": ["é\n"] * 20})[:-1]
    texts = [start + end for end in (",}", ', "mass": -0}', ', "wings": 1}', ', "x": [1, {"a"')]
    texts += [json.dumps(one, default=repr, sort_keys=True) for one in data[3::40]]
    cycle = Animal(name="")
    cycle.mother = cycle

    def work():
        for animal in (*animals[::17], cycle):
            attempt(fb.to_dict, animal)
            attempt(fb.to_json, animal)
        for one in data[::5]:
            attempt(fb.from_dict, Animal, one)
        for text in texts:
            attempt(fb.from_json, Animal, text)

    assert_no_growth(work, [cycle, Animal, OTTER["home"], OTTER["toy"]])


def test_damaged_texts_are_read_alike():
    assert json_readers.compare(400, seed=0) > 50


def test_numbers_are_read_as_python_reads_them():
    chance = random.Random(8)
    texts = [
        f"{digits[:point]}.{digits[point:]}{last}e{chance.randint(-40, 20)}"
        for _ in range(1500)
        for digits in [str(chance.randrange(1, 10 ** chance.randint(1, 21)))]
        for point in [chance.randint(1, len(digits))]
        for last in "01"
    ]
    with engines.using("c"):
        assert fb.from_json(R, f'{{"zs": [{",".join(texts)}]}}').zs == list(map(float, texts))


def test_every_length_of_integer_and_string_is_written_and_read():
    cls = root_of("table T { ns: [long]; us: [ulong]; ss: [string]; } root_type T;")
    edges = [10**power + step for power in range(19) for step in (-1, 0)]
    data = {
        "ns": [*edges, *(-n for n in edges), -(2**63), 2**63 - 1],
        "us": [10**19, 2**64 - 1],
        "ss": [
            "a" * at + c + "b" * rest
            for c in 'c"\n\\\0\x7fé'
            for at in range(18)
            for rest in (0, 9)
        ],
    }
    with engines.using("c"):
        assert json.loads(fb.to_json(cls(**data))) == data
        assert fb.from_json(cls, json.dumps(data, ensure_ascii=False)) == cls(**data)


@pytest.mark.parametrize("value", [Tag(name="x"), INVOICE], ids=["plain", "Python's types"])
def test_a_small_call_enters_no_python_code_but_the_public_function(value):
    cls, entered = type(value), []

    def work():
        return fb.from_json(cls, fb.to_json(fb.from_dict(cls, fb.to_dict(value))))

    with engines.using("c"):
        work()
        sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
        try:
            work()
        finally:
            sys.setprofile(None)
    names = [code.co_name for code in entered]
    assert names == ["work", "to_dict", "from_dict", "to_json", "from_json"]
