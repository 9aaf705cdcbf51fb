"""`to_buffers` writes nothing that `decode` would refuse."""

from typing import Any

import attrs
import numpy
import pytest
from numpy.typing import NDArray

import reflectfb as fb

from ..support.outside import library

pa = library("pyarrow")
arrow = library("reflectfb.arrow")


@fb.table
class Part:
    count: fb.int32 = fb.field(default=0, validator=attrs.validators.gt(0))


@fb.table
class Order:
    parts: list[Part] | None = None
    extra: Any = fb.field(default=None, flexbuffer=True)
    grid: NDArray[numpy.int32] | None = fb.field(default=None, shaped=True)


@fb.table
class Period:
    start: int = 0
    end: int = 0

    def __attrs_post_init__(self):
        if self.start > self.end:
            raise ValueError("it ends before it starts")


@pytest.mark.parametrize("size_prefixed", [False, True])
@pytest.mark.parametrize(
    ("cls", "name", "good", "bad", "message"),
    [
        (Order, "parts", [{"count": 1}], [{"count": 1}, {"count": 0}], r"parts\[1\]\.count.*> 0"),
        (Order, "grid", {"shape": [1], "data": [7]}, {"shape": [2, 2], "data": [7]}, "the shape"),
        (Order, "extra", None, b"\xff\xff\xff", "extra"),
        (Period, "start", 0, 5, "ends before it starts"),
    ],
)
def test_a_row_that_decode_refuses_is_named(cls, name, good, bad, message, size_prefixed):
    assert (
        len(arrow.to_buffers(cls, pa.table({name: [good] * 2}), size_prefixed=size_prefixed)) == 2
    )
    table = pa.Table.from_batches(pa.table({name: [good] * 3 + [bad]}).to_batches(2))
    with pytest.raises(fb.EncodeError, match=message) as caught:
        arrow.to_buffers(cls, table, size_prefixed=size_prefixed)
    assert "in record 3," in str(caught.value)


def test_a_default_that_a_validator_refuses_needs_its_column():
    with pytest.raises(fb.EncodeError, match="count"):
        arrow.to_buffers(Part, pa.table({"other": [1]}).drop_columns("other"))


@fb.table
class Label:
    text: str = fb.field(shared=True)


@fb.table
class Labels:
    labels: list[Label]


@pytest.mark.parametrize(("count", "size"), [(3000, 8000), (300, 8000), (3000, 300), (50, 20)])
def test_a_shared_string_is_repeated_as_encode_repeats_it(count, size):
    value = Labels(labels=[Label(text="x" * size)] * count)
    table = pa.table({"labels": [[{"text": "x" * size}] * count]})
    (buffer,) = arrow.to_buffers(Labels, table).to_pylist()
    assert buffer == fb.encode(value) and fb.decode(Labels, buffer) == value
