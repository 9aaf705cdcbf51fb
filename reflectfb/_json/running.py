"""What the public calls do: choose the settings, and run one conversion."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import _layout as layout
from .._declare import class_of, is_record, layout_of
from .._errors import DecodeError
from .._lexing import to_text
from .._runtime import coercion, plans
from .._runtime.options import DEFAULT_LIMITS, Limits, check_errors
from . import reader
from .direction import is_ours
from .long_vectors import decode_but_numbers
from .settings import Settings
from .structure import Structuring
from .unstructure import Unstructuring
from .writer import format_json

if TYPE_CHECKING:
    import cattrs


def to_json(
    obj: object,
    indent: int | None,
    ensure_ascii: bool,
    force_defaults: bool,
    limits: Limits,
    errors: str,
) -> Any:
    root = _layout_shown(obj)
    direction = Unstructuring.kept(
        root, limits=limits, errors=errors, force_defaults=bool(force_defaults), for_text=True
    )
    convert = direction.record(root)
    return direction.run(
        lambda value, _: format_json(value, indent, ensure_ascii=ensure_ascii, convert=convert), obj
    )


def to_dict(obj: object, force_defaults: bool, limits: Limits, errors: str) -> Any:
    root = _layout_shown(obj)
    direction = Unstructuring.kept(
        root, limits=limits, errors=errors, force_defaults=bool(force_defaults)
    )
    return direction.run(direction.record(root), obj)


def from_json(
    cls: Any, text: str | bytes | bytearray, skip_unknown: bool, limits: Limits, errors: str
) -> Any:
    root = layout_of(cls)
    direction = Structuring.kept(
        root, limits=limits, errors=errors, skip_unknown=bool(skip_unknown), for_text=True
    )
    source = text.removeprefix("\ufeff") if isinstance(text, str) else to_text(text)
    data = reader.parse(source, limits)
    try:
        return direction.run(direction.record(root), data)
    except DecodeError as error:
        reader.placed(error, source, reader.offset_of(source, error._steps_outward[::-1]))
        raise


def from_dict(cls: Any, data: object, skip_unknown: bool, limits: Limits, errors: str) -> Any:
    root = layout_of(cls)
    direction = Structuring.kept(
        root, limits=limits, errors=errors, skip_unknown=bool(skip_unknown)
    )
    return direction.run(direction.record(root), data)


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
    described: layout.Type | layout.Field | layout.StructField,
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
    direction = Unstructuring.kept(
        declared, limits=limits, errors=errors, force_defaults=bool(force_defaults), for_text=True
    )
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
