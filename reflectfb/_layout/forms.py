"""Names the Python types that need no `fb.As`, so that a back end can treat each its own way."""

import enum


class Form(enum.Enum):
    """What an `Adapted` type is in Python. Each value says how it is stored."""

    DATETIME = "int64 microseconds since 1970 UTC"
    DATE = "int32 days since 1970"
    TIME = "int64 microseconds since midnight"
    TIMEDELTA = "int64 microseconds"
    UUID = "a struct of two uint64, high and then low"
    DECIMAL = "a string that spells a decimal number"
    CHOICE = "a string, one of `choices`"
    ENUM = "an enum, whose class is an IntEnum with the same members"
    MAP = "a vector of tables {key; value}, sorted by key"
    SET = "a sorted vector"
    ITEMS = "a table {items}, which lets a vector be the element of another"
    FLEXBUFFER = "bytes that hold a FlexBuffer"
