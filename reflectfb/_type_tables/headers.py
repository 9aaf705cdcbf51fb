"""Reads type tables out of the C++ headers that flatc generates."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._errors import SchemaError
from .._layout import UINT8
from .._layout.names import candidates, qualify
from .._layout.wire import VTABLE_HEADER_SIZE
from .._lexing import to_text
from .names import cpp_name
from .saved import Entry, add_entry
from .table import Catalog, TypeTable

# Comments and strings are matched too, so that a brace inside one is not counted.
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
# flatc copies a default string without escaping it, so a line may have an odd quote, which must
# not start a string. The group is atomic because Python before 3.11.5 misreads `(?:...)*+`.
_STRING = r'(?<!\\)"(?>[^"\\\n]|\\[^\n])*+"'
_LANDMARK = re.compile(
    rf"""{_COMMENT}|{_STRING}
    |\bnamespace\s++(?P<namespace>[\w:]++)\s*+\{{
    |\binline\s++(?:const\s++)?(?:::)?flatbuffers::TypeTable\s*+\*
        \s*+(?P<function>\w+)TypeTable\s*+\(\s*+\)\s*+\{{
    |\bstruct\s++(?P<table>\w++)\s++FLATBUFFERS_FINAL_CLASS[\s\w:]*+\{{
    |\benum\s++(?:class\s++)?(?P<enum>\w++)\s*+:\s*+(?P<base>u?int\d++)_t\s*+\{{
    |(?P<open>\{{)|(?P<close>\}})""",
    re.DOTALL | re.VERBOSE,
)
_NOISE = re.compile(rf"{_COMMENT}|\s+|(?:::)?\bflatbuffers::(?=[ES]T_)", re.DOTALL)

_FAR_ACCESSOR = re.compile(r"GetPointer64<const ::flatbuffers::(Vector64)?[^()]*+\((VT_\w+)\)")

# These match a function's body once `_NOISE` is removed from it.
_INITIALIZER = re.compile(
    r"(type_codes|type_refs|array_sizes|values|names|tt)(?:\[\])?=\{([^=]*)\}"
)
_SUMMARY = re.compile(r"ST_(\w+),(\d{1,9}),[\w,]+")
_INTEGER = r"(-?\d{1,20})U?L{0,2}"
_ITEMS = {
    "type_codes": re.compile(rf"\{{ET_(\w+),{_INTEGER},{_INTEGER}\}}(?:,|\Z)"),
    "type_refs": re.compile(r"([\w:]+)TypeTable(?:,|\Z)"),
    "array_sizes": re.compile(rf"{_INTEGER}(?:,|\Z)"),
    # C++ has no literal for the smallest int64, so flatc writes a subtraction.
    "values": re.compile(rf"\(?{_INTEGER}(?:{_INTEGER}\))?(?:,|\Z)"),
    "names": re.compile(r'"(\w+)"(?:,|\Z)'),
}


def read_headers(headers: Sequence[str | os.PathLike[str]]) -> dict[str, TypeTable]:
    tables: dict[str, TypeTable] = {}
    for header in headers:
        text = to_text(Path(header).read_bytes(), os.fspath(header))
        widths: dict[str, list[tuple[int, str]]] = {}
        for name, opening, end in _scopes(text):
            start = opening.end()
            if not opening["function"]:
                widths[name] = list(_widths(opening, text[start:end]))
                continue
            try:
                entry = _entry(name, text[start:end])
                namespace, _, own = name.rpartition(".")
                if entry["sequence_type"] in ("TABLE", "UNION"):
                    entry["widths"] = widths.get(qualify(namespace, cpp_name(own)), [])
                add_entry(tables, entry, functools.partial(_candidates, name))
            except SchemaError as error:
                line = text.count("\n", 0, start) + 1
                raise SchemaError._like(
                    error, owner=name, file=os.fspath(header), line=line
                ) from None
    if not tables:
        reason = "no type tables were found; generate headers with flatc --cpp --reflect-names"
        raise SchemaError(reason, file=", ".join(map(str, headers)))
    return Catalog(tables)


def _scopes(text: str) -> Iterator[tuple[str, re.Match[str], int]]:
    """For each table, enum and type table's function: its full name, its opening and its end."""
    scopes: list[re.Match[str]] = []
    namespaces: list[str] = []
    for found in _LANDMARK.finditer(text):
        if found.lastgroup == "close" and scopes:
            opening = scopes.pop()
            if opening["namespace"]:
                namespaces.pop()
            elif name := opening["function"] or opening["table"] or opening["enum"]:
                yield ".".join([*namespaces, name]), opening, found.start()
        elif found.lastgroup not in (None, "close"):
            scopes.append(found)
            if found["namespace"]:
                namespaces.append(found["namespace"].replace("::", "."))
    # The file ends inside these scopes. An empty body makes `_entry` report that.
    for opening in scopes:
        if opening["function"]:
            yield ".".join([*namespaces, opening["function"]]), opening, opening.end()


def _widths(opening: re.Match[str], body: str) -> Iterator[tuple[int, str]]:
    """What a type table leaves out but a reader must know, from the C++ type that it describes."""
    if opening["base"] not in (None, UINT8.name):
        yield 0, opening["base"]
    for is_vector64, constant in _FAR_ACCESSOR.findall(body):
        if offset := re.search(rf"\b{constant} = (\d{{1,5}})\b", body):
            field_id = (int(offset[1]) - VTABLE_HEADER_SIZE) // 2
            yield field_id, "vector64" if is_vector64 else "offset64"


def _entry(name: str, body: str) -> Entry:
    statements = map(_INITIALIZER.search, _NOISE.sub("", body).split(";"))
    lists = {found[1]: found[2] for found in statements if found}
    # Old versions of flatc have no `array_sizes`, so the lists are told apart by name.
    summary = _SUMMARY.fullmatch(lists.get("tt", ""))
    if not summary:
        raise _malformed("this function is cut short, or is not as flatc writes it")
    for used in _ITEMS.keys() & set(summary[0].split(",")) - lists.keys():
        raise _malformed(f"its {used} are missing")
    items = {part: list(_items(part, lists.get(part, ""))) for part in _ITEMS}
    codes = [[base, int(repeats), int(index)] for base, repeats, index in items["type_codes"]]
    if len(codes) != int(summary[2]):
        raise _malformed(f"it states {summary[2]} elements but has {len(codes)} type codes")
    return {
        "name": name,
        "sequence_type": summary[1],
        "type_codes": codes,
        "type_refs": [reference.replace("::", ".") for (reference,) in items["type_refs"]],
        "array_sizes": [int(size) for (size,) in items["array_sizes"]],
        "values": [int(first) + int(rest or 0) for first, rest in items["values"]],
        "names": [text for (text,) in items["names"]],
    }


def _items(part: str, text: str) -> Iterator[tuple[str, ...]]:
    position = 0
    while position < len(text):
        item = _ITEMS[part].match(text, position)
        if not item:
            raise _malformed(f"its {part} cannot be read at {text[position : position + 30]!r}")
        yield item.groups()
        position = item.end()


def _candidates(referrer: str, reference: str) -> list[str]:
    """The full names that a reference may stand for, in the order in which to try them.

    flatc writes full names, but old versions leave out the referrer's own namespace. The last
    resort is what C++ would find, in each namespace around the referrer.
    """
    if reference.startswith("."):
        return [reference[1:]]
    outward = list(candidates(referrer.rpartition(".")[0], reference))
    return [reference, *outward] if "." in reference else [outward[0], reference, *outward]


def _malformed(reason: str) -> SchemaError:
    return SchemaError(reason, code="malformed")
