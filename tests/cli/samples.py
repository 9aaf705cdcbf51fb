"""Inputs that several commands' tests use."""

import functools
import struct

from ..support import flatc

ZOO = ("--schema", "zoo.fbs")

OLD = """
table A { x: int; } union U { A }
table Item { n: int; }
table R { items: [Item]; u: U; }
root_type R;
"""
NEW = """
table A { x: int; } table B { s: string; } union U { A, B }
table Item { n: int; note: string; }
table R { items: [Item]; u: U; }
root_type R;
"""

NODE = "table Node { left: Node; right: Node; } root_type Node;"

MARKUP = '</script><img src=x onerror="document.title=1"><!-- \x1b[2J\x9b\u202e\x7f\n$title'


@functools.cache
def newer_buffer():
    """Has a field and a union member that `OLD` lacks."""
    items = [{"n": 1}, {"n": 2, "note": "twelve bytes"}]
    return flatc.to_binary(NEW, {"u_type": "B", "u": {"s": "text"}, "items": items})


def doubling_buffer(levels):
    """Each `NODE` has the next as both of its children, so there are 2**levels paths."""
    vtables = struct.pack("<4H2H", 8, 12, 4, 8, 4, 4)
    nodes = b"".join(struct.pack("<iII", 12 + 12 * level, 8, 4) for level in range(levels))
    return struct.pack("<I", 16) + vtables + nodes + struct.pack("<i", 4 + 12 * levels)


def is_inert(text):
    """Whether a terminal would only show the text."""
    return text.replace("\n", "").isprintable()
