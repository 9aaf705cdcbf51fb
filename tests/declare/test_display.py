"""What IPython shows of an instance."""

import re

import pytest

import reflectfb as fb

from ..support import outside
from ..support.sample import Animal, Tag, Toy, otter

pytestmark = pytest.mark.one_engine


@pytest.fixture
def pretty():
    return outside.library("IPython.lib.pretty").pretty


def test_a_small_value_reads_as_its_repr(pretty):
    for value in (Tag(name="a"), Toy(Tag(name="ball"), "spare")):
        assert pretty(value) == repr(value)


def test_a_large_model_fits_a_few_screens_and_keeps_its_repr(pretty):
    schema = fb.load_schema(outside.corpus("tflite/schema.fbs"))
    data = outside.corpus("tflite/models/face_landmark_with_attention.tflite").read_bytes()
    model = fb.decode(schema.root, data)
    shown = pretty(model)
    assert len(shown) < 20_000 < 5_000_000 < len(repr(model))
    assert model.subgraphs[0].tensors[0].name in shown
    assert re.search(r"\.\.\.3\d\d more", shown)
    assert pretty(fb.view(schema.root, data)).startswith("<view of Model(")


def test_cycles_and_long_values_are_cut(pretty):
    animal = otter()
    animal.mother, animal.name, animal.photo = animal, "x" * 10**6, bytes(10**6)
    assert "photo=<1,000,000 bytes>" in pretty(animal)
    assert len(pretty(animal)) < 20_000
    assert "name='a'" in pretty(Animal(name="a"))


def test_a_repr_of_the_users_own_is_kept(pretty):
    @fb.table
    class Secret:
        word: str

        def __repr__(self):
            return "Secret(***)"

    @fb.table
    class Login:
        secret: Secret
        token: str = fb.field(repr=False)

    assert pretty(Login(secret=Secret(word="a"), token="b")) == "Login(secret=Secret(***))"
