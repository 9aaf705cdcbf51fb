"""`to_json`, `from_json`, `to_dict`, `from_dict` and `configure_converter`."""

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
_Converter = TypeVar("_Converter", bound=cattrs.BaseConverter)


def to_json(
    obj: object,
    *,
    indent: int | None = 2,
    force_defaults: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> str:
    """Write a table, a struct, a union or a view as standard JSON that flatc reads too.

    Every float has the fewest digits that bring back its bits.

    Args:
        indent: Spaces for each level. None puts all on one line.
        force_defaults: Also write scalars that equal their default.
        errors: How to treat text that is not valid Unicode, as in `str.encode`.

    Raises:
        EncodeError: A value is of the wrong type or out of range, or tables nest too deep.
    """
    settings = Settings(limits, check_errors(errors), bool(force_defaults), for_text=True)
    data = _unstructure(obj, _layout_shown(obj), settings)
    try:
        return format_json(data, indent)
    except RecursionError:
        raise messages.value_exhausts_stack() from None


def to_dict(
    obj: object,
    *,
    force_defaults: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> dict[str, Any]:
    """What `to_json` writes, as dicts, lists, strings and numbers."""
    settings = Settings(limits, check_errors(errors), bool(force_defaults))
    data: dict[str, Any] = _unstructure(obj, _layout_shown(obj), settings)
    return data


def from_json(
    cls: type[_T],
    text: str | bytes | bytearray,
    *,
    skip_unknown: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> _T:
    """Read standard JSON, or the relaxed kind that flatc takes, into objects.

    Args:
        text: Bytes must be UTF-8. A byte order mark is skipped.
        skip_unknown: Pass over keys that the class lacks, which are otherwise refused.
        errors: How to treat strings whose escapes are not UTF-8, as in `bytes.decode`.

    Raises:
        DecodeError: The text is malformed or does not fit `cls`, or a validator refuses a value.
            It gives the path, the line and the column.
    """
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


def from_dict(
    cls: type[_T],
    data: object,
    *,
    skip_unknown: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> _T:
    """Read what `from_json` reads, given as dicts, lists, strings and numbers.

    `limits.max_expansion` bounds how far parts that occur many times may expand the data.
    """
    settings = Settings(limits, check_errors(errors), skip_unknown=bool(skip_unknown))
    return _structure(cls, data, settings)


def configure_converter(
    converter: _Converter,
    *,
    force_defaults: bool = False,
    skip_unknown: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    errors: str = "strict",
) -> _Converter:
    """Teach a cattrs converter to treat tables, structs and unions as `to_dict` and `from_dict` do.

    Other classes keep the converter's own rules. A hook that is registered for one table or
    struct class replaces ours wherever that class occurs. Returns the converter.
    """
    settings = Settings(limits, check_errors(errors), bool(force_defaults), bool(skip_unknown))
    Unstructuring.register(converter, settings)
    Structuring.register(converter, settings)
    return converter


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
