"""What `repr` shows of a view."""

import reflectfb as fb

from ..support.handmade import field_position, patched
from ..support.sample import Animal, Tag, otter


@fb.table
class Counts:
    counts: dict[str, fb.int32]


def test_a_table_shows_its_own_values_and_only_names_what_lies_further():
    view = fb.view(Animal, fb.encode(otter()))
    assert repr(view.egg) == "<view of Tag(name='inner', weight=7)>"
    assert repr(view.tags) == "<view of Tag[2]: [Tag(...), Tag(...)]>"
    assert repr(view.aliases[1:]) == "<view of string[2]: ['', 'bcd']>"
    assert repr(view.toys[:2]) == (
        "<view of Toy[2]: [Toy(Point(...), tag='point'), Toy('string', tag='note')]>"
    )
    assert repr(view).endswith(", meals=float32[2], trail=Point[1], ...)>")


def test_vectors_and_dicts_show_their_first_eight():
    def shown(count):
        meals = fb.view(Animal, fb.encode(Animal(name="", meals=range(count)))).meals
        entries = Counts(counts={str(number): number for number in range(count)})
        return repr(meals), repr(fb.view(Counts, fb.encode(entries)).counts)

    numbers = ", ".join(f"{number}.0" for number in range(8))
    pairs = ", ".join(f"'{number}': {number}" for number in range(8))
    assert shown(8) == (f"<view of float32[8]: [{numbers}]>", f"<view of dict[8]: {{{pairs}}}>")
    assert shown(9) == (
        f"<view of float32[9]: [{numbers}, ...]>",
        f"<view of dict[9]: {{{pairs}, ...}}>",
    )


def test_damage_is_shown_and_not_raised():
    buffer = fb.encode(Tag(name="a"))
    view = fb.view(Tag, patched(buffer, field_position(buffer, 0), "I", 2**20))
    assert repr(view) == "<view of Tag(name=<damaged>, weight=5)>"
    buffer = fb.encode(Counts(counts={"key": 1})).replace(b"key", b"ke\xff")
    assert repr(fb.view(Counts, buffer).counts) == "<view of dict[1]: {<damaged>}>"
    buffer = fb.encode(Animal(name="", aliases=["key"])).replace(b"key", b"ke\xff")
    assert repr(fb.view(Animal, buffer).aliases) == "<view of string[1]: [<damaged>]>"
