"""The `reflectfb` command.

Each command is a module with a docstring, `EXAMPLE`, `add_arguments(parser)` and `run(args)`.
"""

from .entry import main

__all__ = ["main"]
