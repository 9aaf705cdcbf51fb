"""What the public calls do: choose the settings, and run one conversion."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from .. import _layout as layout
from .._declare import class_of, is_record, layout_of
from .._errors import DecodeError, SchemaError
from .._lexing import to_text
from .._runtime import coercion, messages, plans
from .._runtime.options import DEFAULT_LIMITS, Limits, check_errors
from . import reader
from .direction import Convert, is_ours, loops
from .expansion import check_sizes
from .long_vectors import decode_but_numbers
from .settings import Settings, data_exhausts_stack
from .structure import Structuring
from .unstructure import Unstructuring
from .writer import QUOTES, format_json

if TYPE_CHECKING:
    import cattrs

_PATH_TO_CACHE = ("__reflectfb__", "_derived")
"""The attributes that lead from a class to its layout, and on to what is derived from that."""
_FAULTS_OF_TEXT = (DecodeError, ValueError, RecursionError)
_HOLDS_FLEXBUFFERS: layout.Derived[bool] = layout.Derived()


class Calls:
    """The four calls, each behind the active engine's shortcut.

    A shortcut has three helpers. The first gives the converter for a class and the options, or None
    to decline. The second turns an exception into the one to raise. The third is the call's own.
    """

    def __init__(self) -> None:
        def shortcut(call: Callable[..., Any], *helpers: Any) -> Any:
            name = call.__name__.removeprefix("_")
            return loops().shortcut(name, call, *helpers, *_PATH_TO_CACHE)

        as_text, as_data = (partial(_writer_of, for_text=flag) for flag in (True, False))
        from_text, from_data = (partial(_reader_of, for_text=flag) for flag in (True, False))
        self.to_json: Callable[..., str] = shortcut(_to_json, as_text, _writing_error, QUOTES)
        self.to_dict: Callable[..., dict[str, Any]] = shortcut(
            _to_dict, as_data, _writing_error, None
        )
        self.from_json = shortcut(_from_json, from_text, _text_error, reader.read_number)
        self.from_dict = shortcut(_from_dict, from_data, _data_error, check_sizes)


def _to_json(
    obj: object,
    force_defaults: bool,
    limits: Limits,
    errors: str,
    indent: int | None,
    ensure_ascii: bool,
) -> Any:
    root = _layout_shown(obj)
    direction = _unstructuring(root, force_defaults, limits, errors, for_text=True)
    convert = direction.record(root)
    return direction.run(
        lambda value, _: format_json(value, indent, ensure_ascii=ensure_ascii, convert=convert), obj
    )


def _to_dict(obj: object, force_defaults: bool, limits: Limits, errors: str) -> Any:
    root = _layout_shown(obj)
    direction = _unstructuring(root, force_defaults, limits, errors, for_text=False)
    return direction.run(direction.record(root), obj)


def _from_json(
    text: str | bytes | bytearray, skip_unknown: bool, limits: Limits, errors: str, cls: Any
) -> Any:
    root = layout_of(cls)
    direction = _structuring(root, skip_unknown, limits, errors, for_text=True)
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
    raise _text_error(failure, source, limits)


def _from_dict(data: object, skip_unknown: bool, limits: Limits, errors: str, cls: Any) -> Any:
    root = layout_of(cls)
    direction = _structuring(root, skip_unknown, limits, errors, for_text=False)
    return direction.run(direction.record(root), data)


def construct_from_dict(cls: Any, data: object) -> Any:
    """As `from_dict`, but absent fields are treated as the class's constructor treats them."""
    root = layout_of(cls)
    direction = Structuring.kept(root, as_constructor=True)
    return direction.run(direction.record(root), data)


def _unstructuring(
    root: layout.Type, force_defaults: bool, limits: Limits, errors: str, *, for_text: bool
) -> Unstructuring:
    return Unstructuring.kept(
        root, limits=limits, errors=errors, force_defaults=bool(force_defaults), for_text=for_text
    )


def _structuring(
    root: layout.Type, skip_unknown: bool, limits: Limits, errors: str, *, for_text: bool
) -> Structuring:
    return Structuring.kept(
        root, limits=limits, errors=errors, skip_unknown=bool(skip_unknown), for_text=for_text
    )


def _writer_of(cls: type, *options: Any, for_text: bool) -> Convert | None:
    root = layout_of(cls)
    # An instance of a generic class says itself which table it is.
    if not is_ours(root) or getattr(cls, "__parameters__", None) or _may_hold_flexbuffers(root):
        return None
    return _unstructuring(root, *options, for_text=for_text).record(root)


def _reader_of(cls: type, *options: Any, for_text: bool) -> Convert:
    root = layout_of(cls)
    return _structuring(root, *options, for_text=for_text).record(root)


def _may_hold_flexbuffers(root: layout.Definition) -> bool:
    """They share one budget for the call, which only `Unstructuring.run` sets up."""

    def search(_: object) -> bool:
        tables = (one for one in layout.reachable(root) if isinstance(one, layout.Table))
        return any(field.flexbuffer for table in tables for field in table.fields)

    try:
        return _HOLDS_FLEXBUFFERS.cached(root, search)
    except SchemaError:
        return True  # The call itself reports it, if the value leads to the class at fault.


def _writing_error(error: BaseException, *_: object) -> BaseException:
    return messages.value_exhausts_stack() if isinstance(error, RecursionError) else error


def _data_error(error: BaseException, *_: object) -> BaseException:
    return data_exhausts_stack() if isinstance(error, RecursionError) else error


def _text_error(error: BaseException, text: str | bytes, limits: Limits) -> BaseException:
    """The error for a text that the engine could not read. It runs no hook a second time."""
    if not isinstance(error, _FAULTS_OF_TEXT):
        return error
    # A mistake in the syntax, anywhere in the text, comes before any in its values.
    reader.parse(source := _as_str(text), limits)
    error = _data_error(error)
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
    direction = _unstructuring(declared, force_defaults, limits, errors, for_text=True)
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
