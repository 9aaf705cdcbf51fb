"""Schemas of a line or two whose root is `T`, with flatc to write and to read their buffers."""

import pytest

import reflectfb as fb

from ..support import flatc

LENGTHS = range(0, 40, 4)
"""Strings of these lengths push what follows them to every multiple of four."""


class Plain:
    """`decode` and `encode` in the shape of a document."""

    def __init__(self, cls, data, **options):
        self.root, self._options = fb.decode(cls, data), options

    def __bytes__(self):
        return fb.encode(self.root, **self._options)


either_way = pytest.mark.parametrize("opened", [fb.Document, Plain])


def root_of(text):
    return fb.parse_schema(f"{text} root_type T;").root


def stored(text, value):
    return flatc.to_binary(f"{text} root_type T;", value)


def read(text, document):
    fb.verify(root_of(text), saved := bytes(document))
    return flatc.to_data(f"{text} root_type T;", saved)
