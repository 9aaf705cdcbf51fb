"""Changes between Python types that are stored alike, such as from `str` to `Decimal`."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator

from ... import _layout as layout
from ..forms import without_user_adapters


def python_type_changes(old: layout.Type, new: layout.Type) -> Iterator[str]:
    """`old` and `new` are stored alike."""
    if _is_opaque(old) or _is_opaque(new):
        return
    old, new = without_user_adapters(old), without_user_adapters(new)
    before, after = _form_name(old), _form_name(new)
    change = f"its type changed from {type_name(old)} to {type_name(new)}"
    if before == after:
        yield from _choice_changes(old, new)
    elif before and after:
        yield f"{change}, so stored values are misread or refused"
    elif after:
        yield f"{change}, which older values need not fit"
    else:
        yield f"{change}, so old readers may refuse or misread new values"
    old, new = layout.wire_type(old), layout.wire_type(new)
    if isinstance(old, layout.Vector | layout.Array) and isinstance(new, type(old)):
        for inner in python_type_changes(old.element, new.element):
            yield f"in its elements, {inner}"


def type_name(held: layout.Type) -> str:
    """What a message calls a type: its name in Python, where that says more than the stored one."""
    held = without_user_adapters(held)
    name, stored = _form_name(held), layout.wire_type(held)
    if isinstance(stored, layout.Vector) and not held.is_map:
        return f"{name or ''}[{type_name(stored.element)}]"
    return name or str(held)


def _form_name(held: layout.Type) -> str | None:
    """None unless the Python type refuses some stored values, or gives them its own meaning."""
    form = held.form
    if not (form and form.changes_meaning):
        return None
    if held.is_map or held.is_set:
        return "dict" if held.is_map else "set"
    return "a choice of strings" if getattr(held, "choices", ()) else form.short_name


def _is_opaque(held: layout.Type) -> bool:
    """Whether only a user's functions say what the stored value means."""
    inner = without_user_adapters(held)
    return inner is not held and not isinstance(inner, layout.Adapted)


def _choice_changes(old: layout.Type, new: layout.Type) -> Iterator[str]:
    if not (isinstance(old, layout.Adapted) and isinstance(new, layout.Adapted)):
        return
    if removed := sorted(set(old.choices) - set(new.choices)):
        yield f"it no longer allows {_listed(removed)}, so older buffers with that are refused"
    if added := sorted(set(new.choices) - set(old.choices)):
        yield f"it now allows {_listed(added)}, so old readers refuse new buffers with that"


def _listed(choices: list[str]) -> str:
    return reprlib.repr(choices)[1:-1]
