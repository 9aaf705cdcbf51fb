"""Keeps the long runs working, by running a little of each."""

import random

import pytest

from reflectfb._runtime import messages

from . import million
from .targets import TARGETS

pytestmark = pytest.mark.one_engine


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_its_seeds_and_bears_changes_to_them(name):
    target = TARGETS[name]()
    seeds = list(target.seeds())
    assert sum(map(target.check, seeds)) > 0.8 * len(seeds)
    chance = random.Random(0)
    changed = [target.mutate(seed, seeds, chance) for seed in seeds * 3]
    assert set(map(target.check, changed)) == {True, False}


@pytest.mark.parametrize("count", [1000, pytest.param(20_000, marks=pytest.mark.large)])
def test_damaged_buffers_give_no_finding(count):
    totals = million.run(count, seed=0, compare_every=10, copies=20)
    assert (totals["buffers"], totals["findings"]) == (count, 0)
    assert min(totals["refused"], totals["edits saved"], totals["outside replaced"]) > 0


def test_a_planted_fault_is_a_finding(monkeypatch, capsys):
    monkeypatch.setattr(messages, "bad_vtable_size", lambda *_: IndexError("planted"))
    assert million.run(500, seed=0, compare_every=1)["findings"]
    assert "IndexError: planted" in capsys.readouterr().out
