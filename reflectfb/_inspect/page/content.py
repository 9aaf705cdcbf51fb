"""A byte map as JSON for the page's scripts."""

from __future__ import annotations

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ... import _layout as layout
from ..._layout.wire import OFFSET_SIZE
from ..byte_map import ByteMap
from ..hex_lines import Line, annotate, caption
from ..sections import Branch, Kind, Section
from ..wording import printable
from .places import Places
from .sample import Sample, fair_share

_LINE_BUDGET = 100_000
_FEWEST_LINES, _MOST_LINES = 8, 1024
_PICTURED_OBJECTS = 400
_LISTED_OBJECTS = 10
_STRIP_CELLS = 1000


def page_content(byte_map: ByteMap, sample: Sample, is_guess: bool) -> Iterator[str]:
    """The text in pieces. Sections and lines are arrays and not objects, as there are many."""
    data, largest = byte_map.data, byte_map.largest(_PICTURED_OBJECTS)
    sections = list(sample.sections(byte_map, largest))
    needs = [(section.end - section.start) // OFFSET_SIZE for section in sections]
    most_lines = max(fair_share(needs, _LINE_BUDGET, _MOST_LINES), _FEWEST_LINES)
    firsts: dict[Branch, int] = {}
    for section in sections:
        if section.kind not in (Kind.VTABLE, Kind.PADDING):
            firsts.setdefault(section.branch, section.start)
        for part in section.parts:
            if not part.is_offset:
                firsts.setdefault(part.branch, section.start + part.offset)
    pictured = defaultdict(list)
    for section in largest:
        pictured[section.branch].append(section)
    places = Places()
    numbers = [places.number(section.stored) for section in sections]
    content = {
        "size": len(data),
        "tree": _tree(byte_map.root, firsts, pictured),
        "kinds": byte_map.kinds(),
        "overhead": byte_map.overhead(),
        "largest": [_object(section) for section in largest[:_LISTED_OBJECTS]],
        "unknown": [printable(finding) for finding in byte_map.report.unknown],
        "strip": _strip(byte_map.sections, len(data)),
        "omitted": sample.omitted,
        "isGuess": is_guess,
        "places": places.rows,
        "schemaNames": places.schema_names,
    }
    as_json = json.JSONEncoder(separators=(",", ":")).encode
    yield f'{as_json(content).removesuffix("}")},"sections":['
    for index, section in enumerate(sections):
        yield ("," if index else "") + as_json(_section(section, numbers[index], data, most_lines))
    yield "]}"


def _tree(
    branch: Branch, firsts: dict[Branch, int], pictured: dict[Branch, list[Section]]
) -> dict[str, Any]:
    """The children of a branch add up to it."""
    children = [_tree(child, firsts, pictured) for child in branch.largest_first()]
    if children and branch.own:
        children.append(_tree(_structure(branch), {}, {}) | {"kind": "structure"})
    return {
        "name": branch.name,
        "type": branch.type_name,
        "size": branch.size,
        "count": branch.count,
        "shared": branch.shared,
        "first": firsts.get(branch),
        "kind": max(branch.own, key=branch.own.__getitem__, default=Kind.TABLE),
        "children": children,
        "objects": [_object(section) for section in pictured.get(branch, ())],
    }


def _structure(parent: Branch) -> Branch:
    """What a branch holds besides its children."""
    parts: Counter[str] = Counter()
    for kind, size in parent.own.items():
        is_named = kind in (Kind.VTABLE, Kind.PADDING, Kind.UNKNOWN, Kind.STRUCT, Kind.STRING)
        parts[kind if is_named else "offsets and lengths"] += size
    summary = ", ".join(f"{name} {size:,}" for name, size in parts.most_common())
    branch = Branch("(structure)", summary)
    branch.size = parts.total()
    return branch


def _object(section: Section) -> dict[str, Any]:
    return {"path": section.path, "size": section.end - section.start, "first": section.start}


def _strip(sections: Iterable[Section], size: int) -> list[Kind]:
    """The kind of section at evenly spaced positions."""
    cells: list[Kind] = []
    for section in sections:
        while len(cells) * size // _STRIP_CELLS < section.end:
            cells.append(section.kind)
    return cells


def _section(section: Section, place: int, data: memoryview, most_lines: int) -> list[Any]:
    is_record = section.kind in (Kind.TABLE, Kind.VTABLE, Kind.STRUCT)
    lines = itertools.islice(annotate(section, data), _MOST_LINES if is_record else most_lines)
    return [
        section.start,
        section.end,
        section.kind,
        section.path,
        printable(caption(section, data)),
        section.type.element.size if isinstance(section.type, layout.Vector) else 0,
        [_line(line, data) for line in lines],
        place,
    ]


def _line(line: Line, data: memoryview) -> list[Any]:
    fields = [line.start, data[line.start : line.start + line.size].hex(), *line[2:]]
    while fields[-1] is None:
        fields.pop()
    return fields
