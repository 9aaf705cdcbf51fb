"""What `encode` returns, `decode` reads under the same limits, however much is shared."""

import pytest

import reflectfb as fb


@fb.table
class Note:
    text: str = fb.field(default="", shared=True)
    data: bytes = b""
    numbers: list[fb.int8] = fb.field(factory=list)


@fb.table
class Notes:
    notes: list[Note] = fb.field(factory=list)
    parts: "list[Notes]" = fb.field(factory=list)
    inner: "Notes | None" = fb.field(default=None, nested=True)


@pytest.mark.parametrize("limits", [fb.Limits(), fb.Limits(max_expansion=2)])
def test_a_shared_string_is_written_again_before_it_expands_too_far(limits):
    value = Notes(notes=[Note(text="x" * 8000) for _ in range(3000)])
    buffer = fb.encode(value, limits=limits)
    assert fb.decode(Notes, buffer, limits=limits) == value
    assert len(buffer) < 3000 * 8000 / limits.max_expansion / 3


def test_nested_buffers_share_one_budget():
    part = Notes(inner=Notes(notes=[Note(text="x" * 8000)] * 1500))
    value = Notes(parts=[part] * 4)
    assert fb.decode(Notes, fb.encode(value)) == value


def test_one_vector_in_many_places_is_written_again():
    numbers = [1] * 40_000
    value = Notes(notes=[Note(numbers=numbers) for _ in range(100)])
    buffer = fb.encode(value, share=True)
    assert fb.decode(Notes, buffer) == value
    assert len(buffer) < 4 * len(numbers)


@pytest.mark.parametrize("levels", [20, 62])
def test_tables_that_repeat_too_often_are_refused(levels):
    value = Notes()
    for _ in range(levels):
        value = Notes(parts=[value] * 2)
    with pytest.raises(fb.EncodeError, match=r"Limits\(max_expansion=64\)") as caught:
        fb.encode(value, share=True)
    assert caught.value.code == "too_expanded"


def test_repeated_tables_are_written_nearly_up_to_the_limit():
    note, limits = Note(data=bytes(100_000)), fb.Limits(max_expansion=10)
    value = Notes(notes=[note] * 9)
    assert fb.decode(Notes, fb.encode(value, share=True, limits=limits), limits=limits) == value
    with pytest.raises(fb.EncodeError, match="so many places"):
        fb.encode(Notes(notes=[note] * 11), share=True, limits=limits)
