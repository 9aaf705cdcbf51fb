"""A small reader of order.fbs, written by hand, with one bug planted in it.

It prints how many things the order on standard input holds, and exits with 3 if it is damaged.
"""

import struct
import sys

REFUSED = 3
ITEMS_ID, COUNT_ID = 1, 1


class Damaged(Exception):
    pass


def read(data: bytes, code: str, position: int) -> int:
    if not 0 <= position <= len(data) - struct.calcsize(code):
        raise Damaged(f"byte {position} is outside the buffer")
    number: int = struct.unpack_from(code, data, position)[0]
    return number


def follow(data: bytes, position: int) -> int:
    return position + read(data, "<I", position)


def find_field(data: bytes, table: int, field_id: int) -> int | None:
    # The bug: this offset is signed ("<i"), because a vtable may lie after its table.
    vtable = table - read(data, "<I", table)
    entry = 4 + 2 * field_id
    offset = read(data, "<H", vtable + entry) if entry < read(data, "<H", vtable) else 0
    return table + offset if offset else None


def count_things(data: bytes) -> int:
    field = find_field(data, follow(data, 0), ITEMS_ID)
    if field is None:
        return 0
    items, total = follow(data, field), 0
    for index in range(read(data, "<I", items)):
        count = find_field(data, follow(data, items + 4 + 4 * index), COUNT_ID)
        total += 1 if count is None else read(data, "<H", count)
    return total


if __name__ == "__main__":
    try:
        print(count_things(sys.stdin.buffer.read()))
    except Damaged as error:
        print(f"refused: {error}", file=sys.stderr)
        sys.exit(REFUSED)
