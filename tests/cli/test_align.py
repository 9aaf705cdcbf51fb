"""`diff --align`."""

import hypothesis
import pytest
from hypothesis import strategies as st

from reflectfb._inspect.pairing import aligned

from ..support import flatc

SCHEMA = """
table Op { code: int; inputs: [int]; name: string; }
table R { ops: [Op]; names: [string]; shape: [int]; }
root_type R;
"""
OPS = [{"code": n % 3 + 1, "inputs": [n], "name": f"op{n}"} for n in range(8)]
NEW = {"code": 9}


@pytest.fixture
def diff(cli, write):
    def run(old, new, *flags):
        files = [write(f"{n}.bin", flatc.to_binary(SCHEMA, v)) for n, v in enumerate((old, new))]
        done = cli("diff", "-s", write("r.fbs", SCHEMA), *files, "--align", *flags)
        assert (done.status, done.err) == (bool(done.lines), "")
        return done.lines

    return run


def test_an_inserted_table_is_one_line(diff):
    lines = diff({"ops": OPS}, {"ops": [*OPS[:2], NEW, *OPS[2:]]}, "--all")
    assert lines == ["ops: length 8 -> 9", 'ops[2]: inserted {"code": 9}']
    assert diff({"ops": OPS}, {"ops": OPS}) == []


def test_a_removal_has_its_old_index_and_all_else_the_new_one(diff):
    old, new = {"names": [*"abcdef"]}, {"names": [*"acdXfY"]}
    assert diff(old, new) == [
        'names[1]: removed "b"',
        'names[3]: "e" -> "X"',
        'names[5]: inserted "Y"',
    ]


def test_elements_that_changed_too_are_paired_with_their_likes(diff):
    shifted = [op | {"inputs": [op["inputs"][0] + 1]} for op in OPS[6:]]
    assert diff({"ops": OPS}, {"ops": [*OPS[:6], NEW, *shifted]})[1:] == [
        'ops[6]: inserted {"code": 9}',
        "ops[7].inputs[0]: 6 -> 7",
        "ops[8].inputs[0]: 7 -> 8",
    ]


def test_numbers_are_aligned_only_if_the_length_changed(diff):
    assert diff({"shape": [5, 5, 3]}, {"shape": [1, 5, 5, 3]})[1:] == ["shape[0]: inserted 1"]
    assert diff({"shape": [1, 2]}, {"shape": [2, 1]}) == ["shape[0]: 1 -> 2", "shape[1]: 2 -> 1"]


def test_further_insertions_are_counted(diff):
    lines = diff({"names": []}, {"names": [*"abc"]}, "--max-elements", 1)
    assert lines[1:] == ['names[0]: inserted "a"', "names: differences in 2 more elements"]


elements = st.lists(st.tuples(st.integers(0, 9)), max_size=12)


@pytest.mark.one_engine
@hypothesis.settings(max_examples=200)
@hypothesis.given(elements, elements)
def test_every_index_comes_once_and_in_order(old, new):
    pairs = list(aligned(old, new))
    assert [left for left, _ in pairs if left is not None] == list(range(len(old)))
    assert [right for _, right in pairs if right is not None] == list(range(len(new)))


@pytest.mark.one_engine
@hypothesis.settings(max_examples=200)
@hypothesis.given(elements, st.integers(0, 12))
def test_one_insertion_of_a_new_element_is_found_as_that(old, place):
    new = [*old[:place], (-1,), *old[place:]]
    changes = [(a, b) for a, b in aligned(old, new) if None in (a, b) or old[a] != new[b]]
    assert changes == [(None, min(place, len(old)))]
