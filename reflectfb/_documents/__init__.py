"""Writing back: change what was decoded, and keep all that was not edited.

`rewriting` is the one lossless writer, and `Document` is a file's handle around it. The engines
patch simple edits themselves. For any other, the writer takes these steps:

1. Find the source's objects (`survey`), what unknown fields may lead to (`tracing`), and the header
   and the tail (`bounds`). `originals` holds all three.
2. Compare the user's objects with those (`revising`), which gives `nodes` for what has changed.
3. Put each node in its old bytes, after the old data, or before it (`placing`).
4. Clear what nothing leads to any more, and cut it out if it is much (`removal`, `old_data`).
5. Give each node its position, and write it (`footprints`, `laying_out`).
6. Move the tail or lay it out anew, and correct the positions that known formats store (`saving`,
   with `file_positions`, `tails` and `outside`).
"""

from .document import Document, Move

__all__ = ["Document", "Move"]
