"""The `reflectfb` command.

Each command is a module with a docstring, `EXAMPLE`, `add_arguments(parser)` and `run(args)`.
It names its file arguments as `overwriting` expects, so that its output cannot replace an input.
"""

from .entry import main

__all__ = ["main"]
