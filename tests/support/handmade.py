"""Buffers put together from the format's rules alone."""

import struct


def chain(depth):
    """For `table T { next: T; }`: `depth` tables, each inside the one before."""
    vtables = struct.pack("<3H2x2H", 6, 8, 4, 4, 4)
    buffer = bytearray(struct.pack("<I", 16) + vtables)
    for _ in range(depth - 1):
        buffer += struct.pack("<iI", len(buffer) - 4, 4)
    return bytes(buffer + struct.pack("<i", len(buffer) - 12))


def doubling(levels):
    """For `table T { left: T; right: T; }`: both lead to one child, so 2**levels leaves."""
    vtables = struct.pack("<4H2H", 8, 12, 4, 8, 4, 4)
    buffer = bytearray(struct.pack("<I", 16) + vtables)
    for _ in range(levels):
        buffer += struct.pack("<iII", len(buffer) - 4, 8, 4)
    return bytes(buffer + struct.pack("<i", len(buffer) - 12))


def field_position(buffer, field_id, table=None):
    """Where a table, by default the root, stores a field; 0 if it does not."""
    offset = struct.unpack_from("<H", buffer, entry_position(buffer, field_id, table))[0]
    return offset and (table or follow(buffer, 0)) + offset


def entry_position(buffer, field_id, table=None):
    table = table or follow(buffer, 0)
    return table - struct.unpack_from("<i", buffer, table)[0] + 4 + 2 * field_id


def follow(buffer, position):
    return position + struct.unpack_from("<I", buffer, position)[0]


def first_element(buffer, field_id):
    return follow(buffer, field_position(buffer, field_id)) + 4


def patched(buffer, position, code, *values):
    copy = bytearray(buffer)
    struct.pack_into(f"<{code}", copy, position, *values)
    return bytes(copy)
