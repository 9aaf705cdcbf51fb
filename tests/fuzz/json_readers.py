"""Reads damaged JSON with the C reader and with the Python one, which must agree on everything.

That is the value, or else the message, the path and the place, and the calls of users' hooks.
"""

import argparse
import datetime
import functools
import itertools
import json
import random
from typing import Annotated

import attrs

import reflectfb as fb

from ..declare.orders import Order, order
from ..support import engines
from ..support.sample import Animal, Toy, otter
from . import mutations, samples

calls = []
"""What the hooks below have been given since the current text was started."""

_NUMBERS = """-0 -0.0 0e0 1E+2 1e-2 01 1. .5 - 1e 0.1 255 256 16777217 9007199254740993 1e22 1e23
    -9223372036854775808 -9223372036854775809 9223372036854775808 18446744073709551615
    18446744073709551616 99999999999999999999 1.000000059604644775390625 3.4028235677973366e38 1e39
    1e-45 5e-324 1e309 1e99999999999 0.30000000000000004 123456789012345678.9 NaN Infinity -Infinity
    -NaN true false null tru nulls [] {} [[]] [0,255] [1,] {"a":1,"a":2}"""
_STRINGS = (
    r'"\u00e9" "\ud83d\ude00" "\ud83d" "\ud83d\u0041" "\udcc3\udca9" "\u0000" "\u12" "\/\b\"\\"'
    r' "\x41" "é\n😀" "1234567é" "12345678\t" "n\u0061me" "$schema" "null" "1" "NONE" "note"'
    r' "2023-02-29" "2024-02-29T23:59:59Z" "ffffffff-ffff-ffff-ffff-fffffffffffg" {"\udcff":1}'
)
_ODD_BYTES = (b"\0", b"\t", b"\x0c", b"\x7f", b"\xff", b"\xed\xa0\x80", b"\xc3", b"\\", b'"', b",")
_ODD_VALUES = [token.encode() for token in (*_NUMBERS.split(), *_STRINGS.split())]


def _counted(value):
    """Its result depends on every call before it, so a second run would show."""
    calls.append(value)
    return value + len(calls)


def _once(_instance, _attribute, value):
    if ("label", value) in calls:
        raise ValueError("seen before")
    calls.append(("label", value))


@fb.table
class Step:
    label: str = attrs.field(validator=_once)
    number: Annotated[int, fb.As(int, _counted, _counted)] = 0
    toy: Toy | None = None
    day: datetime.date | None = None
    größe: fb.float32 = 0.0


@fb.table
class Journal:
    first: fb.uint64 = 0
    steps: tuple[Step, ...] = ()
    last: float = 0.0

    def __attrs_post_init__(self):
        calls.append("journal")


@functools.cache
def _seeds():
    day = datetime.date(2024, 2, 29)
    steps = [Step(label=f"s{n}", number=n, toy=Toy("t"), day=day, größe=n) for n in range(3)]
    own = [(Animal, otter()), (Order, order()), (Journal, Journal(first=1, steps=steps, last=2.5))]
    others = [
        (root, value)
        for index, root in enumerate(samples.real_roots()[3:-1])
        for value in samples.rich_values(root, 2, seed=index)
    ]
    # `_once` has seen each label already.
    with attrs.validators.disabled():
        return [(cls, fb.to_dict(value)) for cls, value in own * len(others) + others * 2]


def _rearranged(data, chance):
    """The same data with some keys out of order, missing, null or unknown."""
    if isinstance(data, list):
        return [_rearranged(item, chance) for item in data]
    if not isinstance(data, dict):
        return data
    entries = [(key, _rearranged(item, chance)) for key, item in data.items()]
    at = chance.randrange(len(entries) + 1)
    match chance.randrange(24):
        case 0 | 1:
            chance.shuffle(entries)
        case 2:
            del entries[at : at + 1]
        case 3:
            entries[at : at + 1] = [(key, None) for key, _ in entries[at : at + 1]]
        case 4:
            entries.insert(at, (chance.choice(["$schema", "other"]), data))
    return dict(entries)


def _damaged(text, chance):
    at = chance.randrange(len(text) + 1)
    colon = text.find(b":", at) + 1
    comma = text.find(b",", colon) + 1
    match chance.randrange(8):
        case 0:
            return mutations.change_tokens(text, [text], chance)
        case 1:
            return text[:at] + chance.choice(_ODD_BYTES) + text[at + chance.randrange(2) :]
        case 2:
            return chance.choice([text[:at], text + b" // relaxed", text[:-1] + b",}"])
        case 3:
            start = text.rfind(b",", 0, colon) + 1
            return text[:comma] + text[start:comma] + text[comma:]
    return text[:colon] + chance.choice(_ODD_VALUES) + text[comma - 1 :] if comma else text


def _cases(chance):
    while True:
        cls, data = chance.choice(_seeds())
        text = json.dumps(
            _rearranged(data, chance),
            indent=chance.choice([None, None, 1, 9, "\t"]),
            separators=chance.choice([(",", ":"), (", ", ": "), (" ,\r\n", " : ")]),
            ensure_ascii=chance.random() < 0.5,
        ).encode()
        for _ in range(chance.randrange(3)):
            text = _damaged(text, chance)
        options = {
            "skip_unknown": chance.random() < 0.5,
            "errors": chance.choice(["strict", "surrogateescape"]),
        }
        if chance.random() < 0.05:
            options["limits"] = fb.Limits(max_depth=2)
        yield cls, chance.choice([text, text.decode(errors="surrogateescape")]), options


def _outcome(cls, text, options):
    calls.clear()
    outcome = engines.outcome(lambda: fb.from_json(cls, text, **options))
    # Python finds these two before it converts anything, and C when it comes to them.
    is_early = "is repeated" in outcome[1] or "not UTF-8 (byte" in outcome[1]
    return outcome, None if is_early else list(calls)


def compare(count, seed):
    """How many of the texts were accepted."""
    accepted, cases = 0, _cases(random.Random(seed))
    for start in range(0, count, 100):
        batch, outcomes = list(itertools.islice(cases, min(100, count - start))), {}
        for name in engines.NAMES:
            with engines.using(name):
                outcomes[name] = [_outcome(*case) for case in batch]
        for case, ours, reference in zip(batch, *outcomes.values(), strict=True):
            assert ours == reference, (case, ours, reference)
            accepted += ours[0][0] == "value"
    return accepted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=random.randrange(2**32))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}", flush=True)
    print(f"{compare(arguments.count, arguments.seed)} of {arguments.count} texts were accepted")
