"""What the public calls do: choose the settings, and run one conversion.

The arguments are in the order that the shortcuts of C expect.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import _layout as layout
from .._declare import class_of, is_record, layout_of
from .._errors import DecodeError
from .._lexing import to_text
from .._runtime import coercion, plans
from .._runtime.options import DEFAULT_LIMITS, Limits, check_errors
from . import reader
from .direction import is_ours, loops
from .long_vectors import decode_but_numbers
from .outside_bytes import marking
from .settings import Settings
from .structure import Structuring
from .unstructure import Unstructuring
from .writer import format_json

if TYPE_CHECKING:
    import cattrs

_FAULTS_OF_TEXT = (DecodeError, ValueError, RecursionError)


def to_json(
    obj: object,
    force_defaults: bool,
    limits: Limits,
    errors: str,
    indent: int | None,
    ensure_ascii: bool,
) -> Any:
    root = _layout_shown(obj)
    direction = unstructuring(root, force_defaults, limits, errors, for_text=True)
    convert, obj = marking(plans.plan_for(root), direction.record(root), obj)
    return direction.run(
        lambda value, _: format_json(value, indent, ensure_ascii=ensure_ascii, convert=convert), obj
    )


def to_dict(obj: object, force_defaults: bool, limits: Limits, errors: str) -> Any:
    root = _layout_shown(obj)
    return unstructuring(root, force_defaults, limits, errors, for_text=False).run_record(root, obj)


def from_json(
    text: str | bytes | bytearray, skip_unknown: bool, limits: Limits, errors: str, cls: Any
) -> Any:
    root = layout_of(cls)
    direction = structuring(root, skip_unknown, limits, errors, for_text=True)
    convert, source = direction.record(root), _as_str(text)
    try:
        value = loops().read_json(source, convert, reader.read_number)
    except _FAULTS_OF_TEXT as error:
        failure = error
    else:
        if value is not NotImplemented:
            return value
        data = reader.parse_relaxed(source, limits)
        try:
            return direction.run(convert, data)
        except DecodeError as error:
            reader.place_by_path(error, source)
            raise
    raise text_error(failure, source, limits)


def from_dict(data: object, skip_unknown: bool, limits: Limits, errors: str, cls: Any) -> Any:
    root = layout_of(cls)
    return structuring(root, skip_unknown, limits, errors, for_text=False).run_record(root, data)


def construct_from_dict(cls: Any, data: object) -> Any:
    """As `from_dict`, but absent fields are treated as the class's constructor treats them."""
    root = layout_of(cls)
    return Structuring.kept(root, as_constructor=True).run_record(root, data)


def unstructuring(
    root: layout.Type, force_defaults: bool, limits: Limits, errors: str, *, for_text: bool
) -> Unstructuring:
    return Unstructuring.kept(
        root, limits=limits, errors=errors, force_defaults=bool(force_defaults), for_text=for_text
    )


def structuring(
    root: layout.Type, skip_unknown: bool, limits: Limits, errors: str, *, for_text: bool
) -> Structuring:
    return Structuring.kept(
        root, limits=limits, errors=errors, skip_unknown=bool(skip_unknown), for_text=for_text
    )


def text_error(error: BaseException, text: str | bytes, limits: Limits) -> BaseException:
    """The error for a text that the engine could not read. It runs no hook a second time."""
    if not isinstance(error, _FAULTS_OF_TEXT):
        return error
    # A mistake in the syntax, anywhere in the text, comes before any in its values.
    reader.parse(source := _as_str(text), limits)
    error = Structuring.explained(error)
    return reader.place_by_path(error, source) if isinstance(error, DecodeError) else error


def _as_str(text: str | bytes | bytearray) -> str:
    return text.removeprefix("\ufeff") if isinstance(text, str) else to_text(text)


def configure_converter(
    converter: cattrs.BaseConverter,
    force_defaults: bool,
    skip_unknown: bool,
    limits: Limits,
    errors: str,
) -> None:
    settings = Settings(limits, check_errors(errors), bool(force_defaults), bool(skip_unknown))
    converter.register_unstructure_hook_factory(is_ours, Unstructuring.hook_factory(settings))
    converter.register_structure_hook_factory(is_ours, Structuring.hook_factory(settings))


def plain_data(
    value: object,
    described: layout.Type | layout.AnyField,
    *,
    force_defaults: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Any:
    """Any value, or a view of it, as data for `format_json`.

    Vectors of bytes stay `bytes`, and other long vectors of numbers may stay packed.
    """
    if value is None:
        return None
    if isinstance(_plan_shown(value), plans.TablePlan):
        value = decode_but_numbers(value)
    declared = described if isinstance(described, layout.Type) else described.type
    direction = unstructuring(declared, force_defaults, limits, errors, for_text=True)
    flexbuffer = getattr(described, "flexbuffer", False)
    return direction.run(direction.of(plans.plan_for(declared), flexbuffer=flexbuffer), value)


def _plan_shown(obj: object) -> plans.Plan | None:
    return getattr(obj, "_fb_plan", None) if isinstance(obj, coercion.Lazy) else None


def _layout_shown(obj: object) -> layout.Definition:
    shown = _plan_shown(obj)
    if isinstance(shown, plans.RecordPlan):
        return shown.type
    if not is_record(obj):
        raise coercion.wrong_type("an instance of a table, struct or union class", obj)
    return layout_of(class_of(obj))
