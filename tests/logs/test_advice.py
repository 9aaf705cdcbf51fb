"""The advice for a log that is opened in the wrong way works."""

import pytest

import reflectfb as fb

from ..support.sample import Animal, otter


def test_records_without_prefixes():
    with pytest.raises(fb.DecodeError, match="written with size_prefixed=True"):
        list(fb.Log(Animal, fb.encode(otter()) * 3))
    assert list(fb.Log(Animal, fb.encode(otter(), size_prefixed=True) * 3)) == [otter()] * 3
