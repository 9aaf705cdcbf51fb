"""`breaking_changes` sees factories and constraints, in classes and in their exports alike."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import attrs
import pytest
from annotated_types import Ge, Gt, Le, MaxLen, MinLen, MultipleOf

import reflectfb as fb

from ..stored.python_types import ORDER

pytestmark = pytest.mark.one_engine


def version(hint=None, **options):
    fields = {"a": fb.field(**options)} if hint else {}
    return fb.table(type("T", (), {"__annotations__": dict.fromkeys(fields, hint), **fields}))


def changes(old, new):
    old_file, new_file = (fb.parse_schema(fb.schema_of(cls).to_fbs()) for cls in (old, new))
    found = fb.breaking_changes(old, new)
    assert fb.breaking_changes(old_file, new) == fb.breaking_changes(old_file, new_file) == found
    return found


def test_a_new_field_whose_factory_old_data_does_not_get():
    old, new = version(), version(datetime, factory=lambda: datetime.now(UTC))
    assert fb.decode(new, fb.encode(old())).a.year == 1970
    (sentence,) = changes(old, new)
    assert sentence.startswith("T.a: it is new, and older buffers read as 1970-01-01")
    assert changes(old, version(datetime | None, factory=lambda: datetime.now(UTC))) == []


@pytest.mark.parametrize(
    ("new", "effect"),
    [
        (version(datetime), "read as 1970"),
        (version(int, factory=lambda: 7), "read as 0, not as a value from its factory"),
        (version(Annotated[int, Gt(0)]), "every older buffer is refused"),
        (version(Annotated[list[int], MinLen(1)], factory=list), "every older buffer is refused"),
        (version(Literal["a", "b"]), "every older buffer is refused"),
    ],
)
def test_a_new_field_that_has_no_right_value_in_old_data(new, effect):
    (sentence,) = changes(version(), new)
    assert effect in sentence


@pytest.mark.parametrize(
    "new",
    [
        version(int, factory=int),
        version(Annotated[int, Gt(0)], default=1),
        version(Annotated[int, Gt(0)] | None, default=None),
        version(datetime, default=datetime(2020, 1, 1, tzinfo=UTC)),
    ],
)
def test_a_new_field_that_has_one(new):
    assert changes(version(), new) == []
    assert fb.decode(new, fb.encode(version()())) == new()


@pytest.mark.parametrize(
    ("loose", "strict", "between"),
    [
        (int, Annotated[int, Gt(0)], -1),
        (Annotated[int, Ge(0)], Annotated[int, Gt(0)], 0),
        (Annotated[int, Le(9)], Annotated[int, Le(9), MultipleOf(2)], 3),
        (Annotated[str, MaxLen(3)], Annotated[str, MaxLen(2)], "abc"),
        (list[Annotated[int, Le(9)]], list[Annotated[int, Le(5)]], [7]),
    ],
)
def test_a_stricter_constraint_refuses_old_data_and_a_looser_one_old_readers(
    loose, strict, between
):
    loose, strict = version(loose), version(strict)
    with pytest.raises(fb.DecodeError):
        fb.decode(strict, fb.encode(loose(a=between)))
    (stricter,), (looser,) = changes(loose, strict), changes(strict, loose)
    assert stricter.endswith("so older values may be refused.")
    assert looser.endswith("so old readers may refuse new values.")


def test_an_attrs_validator_counts_as_its_constraint():
    checked = version(int, validator=attrs.validators.gt(0))
    assert changes(checked, version(Annotated[int, Gt(0)])) == []
    assert "changed from none to gt(0)" in changes(version(int), checked)[0]


def test_schema_name_keeps_a_renamed_field_compatible():
    @fb.table
    class T:
        renamed: int = fb.field(schema_name="a")

    assert changes(version(int), T) == []


def test_an_export_that_records_no_python_types_matches_its_class():
    stored = Path(__file__).parents[1] / "stored/0.2.0/order.fbs"
    assert fb.breaking_changes(fb.load_schema(stored), type(ORDER)) == []
