"""What the public calls do: choose the settings, and run one conversion."""

from __future__ import annotations

from typing import Any, TypeVar

import attrs
import cattrs

from .. import _layout as layout
from .._codec.roots import check_errors
from .._declare import layout_of
from .._errors import DecodeError
from .._runtime import coercion, messages, plans
from .._runtime.options import DEFAULT_LIMITS, Limits
from . import reader
from .converters import StructureHook, UnstructureHook
from .settings import Settings
from .structure import Structuring
from .unstructure import Unstructuring
from .writer import format_json

_T = TypeVar("_T")


def to_json(
    obj: object,
    indent: int | None,
    ensure_ascii: bool,
    force_defaults: bool,
    limits: Limits,
    errors: str,
) -> str:
    settings = Settings(limits, check_errors(errors), bool(force_defaults), for_text=True)
    data = _unstructure(obj, _layout_shown(obj), settings)
    try:
        return format_json(data, indent, ensure_ascii=ensure_ascii)
    except RecursionError:
        raise messages.value_exhausts_stack() from None


def to_dict(obj: object, force_defaults: bool, limits: Limits, errors: str) -> Any:
    settings = Settings(limits, check_errors(errors), bool(force_defaults))
    return _unstructure(obj, _layout_shown(obj), settings)


def from_json(
    cls: type[_T], text: str | bytes | bytearray, skip_unknown: bool, limits: Limits, errors: str
) -> _T:
    settings = Settings(
        limits, check_errors(errors), skip_unknown=bool(skip_unknown), for_text=True
    )
    source = text.removeprefix("\ufeff") if isinstance(text, str) else _decoded(text)
    data = reader.parse(source, limits)
    try:
        return _structure(cls, data, settings)
    except DecodeError as error:
        reader.placed(error, source, reader.offset_of(source, error._steps_outward[::-1]))
        raise


def from_dict(cls: type[_T], data: object, skip_unknown: bool, limits: Limits, errors: str) -> _T:
    settings = Settings(limits, check_errors(errors), skip_unknown=bool(skip_unknown))
    return _structure(cls, data, settings)


def configure_converter(
    converter: cattrs.BaseConverter,
    force_defaults: bool,
    skip_unknown: bool,
    limits: Limits,
    errors: str,
) -> None:
    settings = Settings(limits, check_errors(errors), bool(force_defaults), bool(skip_unknown))
    Unstructuring.register(converter, settings)
    Structuring.register(converter, settings)


def plain_data(
    value: object,
    described: layout.Type | layout.Field | layout.StructField,
    *,
    force_defaults: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> Any:
    """Any value, or a view of it, as data for `format_json`. Vectors of bytes stay `bytes`."""
    settings = Settings(limits, check_errors(errors), force_defaults, for_text=True)
    if value is None:
        return None
    if isinstance(described, layout.Type):
        return _unstructure(value, described, settings)
    flexbuffer = getattr(described, "flexbuffer", False)
    return _unstructure(value, described.type, settings, flexbuffer=flexbuffer)


def _layout_shown(obj: object) -> layout.Type:
    shown = getattr(obj, "_fb_plan", None) if isinstance(obj, coercion.Lazy) else None
    if isinstance(shown, plans.RecordPlan):
        return shown.type
    if not attrs.has(type(obj)):
        raise coercion.wrong_type("an instance of a table, struct or union class", obj)
    return layout_of(type(obj))


def _unstructure(
    value: object, declared: layout.Type, settings: Settings, *, flexbuffer: bool = False
) -> Any:
    unstructuring = Unstructuring.private(declared, settings)
    convert = unstructuring.of(plans.plan_for(declared), flexbuffer=flexbuffer)
    return UnstructureHook(convert)(value)


def _structure(cls: type[_T], data: object, settings: Settings) -> _T:
    root = layout_of(cls)
    structuring = Structuring.private(root, settings._replace(root=root))
    result: _T = StructureHook(structuring.of(plans.plan_for(root)), settings)(data)
    return result


def _decoded(text: bytes | bytearray) -> str:
    try:
        return str(text, "utf-8-sig")
    except UnicodeDecodeError as error:
        reason = f"the text is not UTF-8 ({error.reason} at byte {error.start}); save it as UTF-8"
        raise DecodeError(reason) from None
