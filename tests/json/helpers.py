import functools
import json

import pytest

import reflectfb as fb


@functools.cache
def root_of(schema):
    return fb.parse_schema(schema).root


def standard(text):
    """Parse JSON, refusing the words that Python adds to the standard."""
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def refusal(cls, text, **options):
    with pytest.raises(fb.DecodeError) as caught:
        fb.from_json(cls, text, **options)
    return caught.value
