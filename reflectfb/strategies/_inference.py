"""Teaches `st.from_type` and `st.builds` our classes and annotations.

Hypothesis calls `register` as the last step of its own import, which the import of this package
may have started. So nothing here imports Hypothesis, or a sibling module, before it is called.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, get_origin

from .. import _layout as layout
from .._declare import As, Length, layout_of
from .._declare.annotations import AnnotationReader
from .._declare.scope import Scope

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def register() -> None:
    from hypothesis.strategies._internal import types

    # This is the hook that Hypothesis has for numpy. The public one takes a class at a time and
    # keeps it alive, and refuses `Annotated`. Losing the hook must not break `import hypothesis`.
    getattr(types, "_global_extra_lookup", {})["reflectfb"] = _strategy_for


def _strategy_for(annotation: Any) -> SearchStrategy[Any] | None:
    from hypothesis import strategies as st

    if isinstance(annotation, type):
        is_ours = isinstance(
            layout.attached_layout(annotation), layout.Table | layout.Struct | layout.Union
        )
    else:
        # Further marks, such as a strategy or a bound, are the user's and come after ours.
        is_ours = get_origin(annotation) is Annotated and isinstance(
            annotation.__metadata__[-1], layout.Scalar | As | Length
        )
    if not is_ours:
        return None

    def resolve() -> SearchStrategy[Any]:
        from ._values import values_of

        declared, optional = AnnotationReader(Scope(object), layout_of).read(annotation)
        return st.none() | values_of(declared, {}) if optional else values_of(declared, {})

    return st.deferred(resolve)
