import re

import pytest

import reflectfb as fb
from reflectfb import strategies
from reflectfb.strategies._schema_texts import schema_texts

from ..support import flatc
from .drawing import examples, smallest

pytestmark = pytest.mark.one_engine

_FEATURES = (
    *("bit_flags", "deprecated", "required", r"\bkey\b", "shared", "hash:", r"\bid:", "offset64"),
    *("vector64", "nested_flatbuffer", r"\bflexbuffer", "original_order", "= null", r"= \[\]"),
    *(r"struct .*force_align", r"\].*force_align", r":\d\]", r"union \w+: ", r"alias\d: string"),
    *(r"alias\d: [\w.]*Struct", r"\[[\w.]*Union", r'string = "', "namespace app.parts", "///"),
    *("rpc_service", "file_identifier", "file_extension", "lambda", r"M\d = -"),
)


@pytest.fixture(scope="module")
def texts():
    return examples(schema_texts(), 300)


def test_every_feature_is_drawn(texts):
    everything = "".join(texts)
    assert [feature for feature in _FEATURES if not re.search(feature, everything)] == []


def test_flatc_and_the_parser_accept_them(texts):
    for text in texts[::3]:
        assert fb.parse_schema(flatc.to_bfbs(text)).root.__name__ == "Root1"
        assert fb.parse_schema(text).root.__name__ == "Root1"


def test_schemas_shrink_to_one_table():
    schema = smallest(strategies.schemas())
    assert isinstance(schema, fb.Schema)
    assert list(schema) == ["Root1"]
