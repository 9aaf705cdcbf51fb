"""The `reflectfb` command.

Each command is a module with a docstring, `EXAMPLE`, `add_arguments(parser)` and `run(args)`.
It names its arguments as `guard` expects, which then keeps its output from replacing its inputs.
"""

from .entry import main

__all__ = ["main"]
