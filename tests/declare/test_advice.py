"""The step that an error advises works."""

import attrs
import numpy
import pytest

import reflectfb as fb

from .helpers import holder, round_trips


@fb.struct
class Vec3:
    x: fb.float32
    y: fb.float32
    z: fb.float32


@fb.struct
class Ranked:
    rank: fb.int8 = fb.field(key=True)
    score: fb.int32


Mesh = holder(list[Vec3])


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "f8", "i2"])
@pytest.mark.parametrize("order", "CF")
def test_a_matrix_is_a_vector_of_structs(dtype, order):
    rows = numpy.array([[1, 2, 3], [4, 5, 6]], dtype, order=order)
    assert fb.encode(Mesh(x=rows)) == fb.encode(Mesh(x=[Vec3(1, 2, 3), Vec3(4, 5, 6)]))
    assert fb.encode(Mesh(x=rows[:0])) == fb.encode(Mesh(x=[]))


def test_the_rows_of_a_matrix_are_checked_and_sorted():
    cls = holder(list[Ranked])
    assert fb.decode(cls, fb.encode(cls(x=numpy.array([[2, 7], [1, 9]])))).x == [
        Ranked(1, 9),
        Ranked(2, 7),
    ]
    with pytest.raises(fb.EncodeError, match=r"\$.x\[1\].rank: 300 is out of range"):
        fb.encode(cls(x=numpy.array([[2, 7], [300, 9]])))


@pytest.mark.parametrize("shape", [(3, 2), (1, 2, 3)])
def test_another_shape_is_not_told_to_be_flattened(shape):
    with pytest.raises(fb.EncodeError, match="give a list of"):
        fb.encode(Mesh(x=numpy.zeros(shape, "f4")))


@pytest.mark.parametrize("wrap", [numpy.asarray, memoryview])
def test_a_matrix_of_numbers_is_flattened(wrap):
    cls, value = holder(list[fb.int16]), wrap(numpy.eye(2, dtype="i2"))
    with pytest.raises(fb.EncodeError, match=r"numpy.ravel\(value\)"):
        fb.encode(cls(x=value))
    assert fb.decode(cls, fb.encode(cls(x=numpy.ravel(value)))).x == [1, 0, 0, 1]


@pytest.mark.parametrize("hint", ["list[Point]", list["Point"]])  # noqa: F821
def test_a_name_that_is_imported_under_type_checking(hint):
    cls = holder(hint)
    with pytest.raises(fb.SchemaError) as caught:
        fb.encode(cls(x=[]))
    step = str(caught.value).partition("TYPE_CHECKING, call ")[2]
    eval(step, {"attrs": attrs, "Holder": cls, "Point": Vec3})
    assert round_trips(cls(x=[Vec3(1, 2, 3)]))
