"""Lets `st.from_type` and `st.builds` find reflectfb's strategies, once both libraries are in use.

Hypothesis calls `register` as an entry point whenever it is imported, and reflectfb calls it when
it is imported second. Most programs that import Hypothesis never use reflectfb, and must neither
wait for it nor fail because of it. That is why this module lies outside the package.
"""

import sys
from typing import Any


def register() -> None:
    if "reflectfb" not in sys.modules or "hypothesis" not in sys.modules:
        return
    try:
        from hypothesis.strategies._internal.types import _global_extra_lookup
    except ImportError:
        # The hook is private. If it goes, importing `reflectfb.strategies` takes a public way.
        return
    _global_extra_lookup["reflectfb"] = _strategy_for


def _strategy_for(annotation: Any) -> Any:
    from reflectfb.strategies._from_type import strategy_for

    return strategy_for(annotation)
