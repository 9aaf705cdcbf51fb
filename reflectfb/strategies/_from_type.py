"""Teaches `st.from_type` and `st.builds` our classes and annotations."""

from __future__ import annotations

from typing import Annotated, Any, get_origin

from hypothesis import strategies as st

from .. import _layout as layout
from .._declare import As, Length, type_of
from ._values import values_of


def register() -> None:
    """Use Hypothesis's private hook for numpy, or if that has gone, its public function.

    The public one is second best. It keeps each class alive, and refuses `Annotated`, so that
    `st.builds` does not know the range of `fb.int8`.
    """
    try:
        from hypothesis.strategies._internal.types import _global_extra_lookup
    except ImportError:
        _register_each_class()
    else:
        _global_extra_lookup["reflectfb"] = strategy_for


def _register_each_class() -> None:
    layout.CLASS_LISTENERS.append(_register_class)
    pending: list[type] = [object]
    while pending:
        cls = pending.pop()
        _register_class(cls)
        pending += type.__subclasses__(cls)


def strategy_for(annotation: Any) -> st.SearchStrategy[Any] | None:
    """None for an annotation that is not ours."""
    if get_origin(annotation) is Annotated:
        # Further marks, such as a strategy or a bound, are the user's and come after ours.
        is_ours = isinstance(annotation.__metadata__[-1], layout.Scalar | As | Length)
    else:
        is_ours = _is_record(get_origin(annotation) or annotation)
    if not is_ours:
        return None

    def resolve() -> st.SearchStrategy[Any]:
        declared, optional = type_of(annotation)
        return st.none() | values_of(declared, {}) if optional else values_of(declared, {})

    return st.deferred(resolve)


def _is_record(cls: object) -> bool:
    attached = layout.attached_layout(cls) if isinstance(cls, type) else None
    if attached is None or isinstance(attached, layout.Enum):
        return False
    # Hypothesis draws a dataclass or a named tuple itself, and encoding one must not change how.
    return not attached.implicit or hasattr(cls, "__attrs_attrs__")


def _register_class(cls: type, _: layout.Definition | None = None) -> None:
    if _is_record(cls):
        st.register_type_strategy(cls, strategy_for)  # type: ignore[arg-type]
