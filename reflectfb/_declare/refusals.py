"""The errors for annotations that cannot be stored, each with what to declare in its place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, get_origin

from .._errors import SchemaError

_LIST = "`list[T]`"
_SUBSTITUTES = {
    "builtins.bytearray": "`bytes`",
    "builtins.memoryview": "`bytes`, and decode with copy=False",
    "builtins.complex": "an @fb.struct with the fields `real: float` and `imag: float`",
    "builtins.object": "`Any = fb.field(flexbuffer=True)`",
    "builtins.range": "`tuple[int, int, int]`",
    "array.array": "`list[fb.int32]` or the like, for which `encode` also takes an array",
    "collections.OrderedDict": "`list[tuple[K, V]]`, which keeps the order, or `dict[K, V]`",
    "collections.defaultdict": "`dict[K, V]`",
    "collections.ChainMap": "`dict[K, V]`",
    "collections.deque": _LIST,
    "collections.Collection": _LIST,
    "collections.Iterable": _LIST,
    "collections.Iterator": _LIST,
    "fractions.Fraction": "`Annotated[Fraction, fb.As(str, str, Fraction)]`",
    "os.PathLike": "`pathlib.Path`",
    "pathlib.PosixPath": "`pathlib.Path`",
    "pathlib.WindowsPath": "`pathlib.Path`",
    "zoneinfo.ZoneInfo": "`Annotated[ZoneInfo, fb.As(str, str, ZoneInfo)]`",
}


def full_name(cls: type) -> str:
    """Without the inner parts of its module's name, which may be private: `pathlib._local`."""
    return f"{cls.__module__.partition('.')[0]}.{cls.__qualname__}"


def unsupported(annotation: object) -> SchemaError:
    name = annotation.__qualname__ if isinstance(annotation, type) else repr(annotation)
    cls = get_origin(annotation) or annotation
    substitute = _substitute(cls) if isinstance(cls, type) else None
    advice = (
        f"declare it as {substitute}"
        if substitute
        else "use a scalar, str, bytes, list, dict, attrs class, enum or fb.Union, "
        "or store it as one of those with fb.As"
    )
    return SchemaError(f"{name} has no FlatBuffers form; {advice}", code="unsupported")


def bare_union(members: Sequence[Any]) -> SchemaError:
    """For `A | B`. `typing` caches `Optional[A | B]` as `Optional[B | A]`, which swaps tags."""
    if all(member in (int, float) for member in members):
        return SchemaError(
            "`int | float` is stored as one type; declare it as `float`", code="unsupported"
        )
    names = [getattr(member, "__name__", "Member") for member in members]
    lines = "; ".join(
        f"as_{name.lower()}: {f'tuple[{name}]' if member in (bool, int, float, bytes) else name}"
        for name, member in zip(names, members, strict=True)
    )
    advice = f"declare a subclass of fb.Union, as in `class Value(fb.Union): {lines}`"
    return SchemaError(f"`A | B` does not fix the order of the tags; {advice}", code="unsupported")


def _substitute(cls: type) -> str | None:
    if cls.__module__ == "numpy" and cls.__name__.startswith(("int", "uint", "float", "bool")):
        return "`bool`" if cls.__name__.startswith("bool") else f"`fb.{cls.__name__}`"
    for base in (str, int, float, bytes):
        if issubclass(cls, base):
            wire, own = base.__name__, cls.__name__
            return f"`Annotated[{own}, fb.As({wire}, {wire}, {own})]`"
    return _SUBSTITUTES.get(full_name(cls))
