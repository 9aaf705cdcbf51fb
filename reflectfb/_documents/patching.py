"""Saves the edits that leave every object its size, by patching the old bytes."""

from __future__ import annotations

from .image import Image, Piece
from .nodes import Blob, Node, Offsets, Table
from .source import Source
from .tracing import tracer


def patches(root: Table, source: Source) -> list[Piece] | None:
    """What to write over `source` to get `root`, or None if something has to move."""
    found: list[Piece] = []
    old = root.stored
    is_root = old and old.source is source and old.position == source.root
    return found if old and is_root and _patch(root, old, source, found) else None


def has_own_bytes(node: Node) -> bool:
    """Whether a stored node lies in one piece, which no other known object overlaps."""
    assert node.source
    start, count = node.position, 1
    if isinstance(node, Table) and node.stored_map:
        count, end = (
            len(node.stored_map.spans),
            start + max(end for _, end in node.stored_map.spans),
        )
    elif isinstance(node, Blob | Offsets):
        end = start + node.size
    else:
        return False
    return node.source.coverage.holds_only(start, end, count)


def _patch(new: Node | None, old: Node | None, source: Source, found: list[Piece]) -> bool:
    if new is old:
        return True
    if not (new and old and new.origin is old) or old.is_shared or _is_seen_otherwise(old, source):
        return False
    match new, old:
        case Blob(), Blob() if new.size == old.size and new.alignment <= old.alignment:
            # The zeros between a nested buffer's pieces must replace old bytes too.
            position = old.position
            for chunk in Image(new.size, new.content()).chunks():
                found.append((position, chunk))
                position += len(chunk)
            return True
        case Offsets(), Offsets() if len(new.children) == len(old.children):
            pairs = zip(new.children, old.children, strict=True)
            return all(_patch(child, before, source, found) for child, before in pairs)
        case Table(), Table() if old.stored_map and new.entries.keys() == old.entries.keys():
            for entry, held in new.entries.items():
                before = old.entries[entry]
                if isinstance(held, bytes):
                    if held != before:
                        found.append((old.position + old.stored_map.offsets[entry], held))
                elif not (isinstance(before, Node) and _patch(held, before, source, found)):
                    return False
            return True
    return False


def _is_seen_otherwise(node: Node, source: Source) -> bool:
    """Whether a change to a node's bytes could show in another object, or in an unknown field."""
    if isinstance(node, Table) and node.stored_map:
        spans = [
            (node.position + start, node.position + end) for start, end in node.stored_map.spans
        ]
        is_alone = all(source.coverage.holds_only(*span, 1) for span in spans)
    else:
        is_alone = has_own_bytes(node)
    if not is_alone:
        return True
    # Offsets point forward, so none leads to the root.
    return node.position != source.root and node.position in tracer(source).reach_of_all().objects
