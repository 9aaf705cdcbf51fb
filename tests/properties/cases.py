"""Random schemas, with values to go with them."""

from typing import Any, NamedTuple

from hypothesis import note
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies
from reflectfb.strategies._schema_texts import schema_texts


class Case(NamedTuple):
    text: str
    schema: Any
    values: list

    @property
    def root(self):
        return self.schema.root

    def __repr__(self):
        return f"Case({self.values!r})"


@st.composite
def cases(draw, *without):
    text = draw(schema_texts(frozenset(without)))
    note(text)
    schema = fb.parse_schema(text)
    values = strategies.values(schema.root)
    return Case(text, schema, [draw(values), *draw(st.lists(values, max_size=2))])
