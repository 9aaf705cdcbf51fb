"""Guesses the types of buffers that came with no schema.

The steps, which `guessing` takes in turn:

1. `discovery` follows whatever could be an offset. It judges all the tables at one path together.
2. `pruning` gives up the offsets that the other objects leave no room for.
3. `inline` gives types to scalars and structs, from the room that they have and from their values.
4. `tables` makes a type table of the result, and `draft` a schema.

A *site* is the position of a field or of a vector's element, which may or may not hold an offset.
"""

from .calls import infer_type_table

__all__ = ["infer_type_table"]
