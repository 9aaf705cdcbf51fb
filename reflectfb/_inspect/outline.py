"""A byte map as lines of text."""

from __future__ import annotations

from collections.abc import Iterator

from .byte_map import ByteMap
from .sections import Branch
from .wording import counted

_SMALLEST_SHARE = 0.001
_LARGEST_LISTED = 5
_BAR_WIDTH = 12


def outline(byte_map: ByteMap, *, everything: bool) -> Iterator[str]:
    """The tree of sizes, the sizes by kind, the format's overhead, and the largest objects."""
    root = byte_map.root
    width = max(len(f"{root.size:,}"), len("bytes"))

    def line(size: int, label: str) -> str:
        share = size / root.size
        bar = "#" * round(share * _BAR_WIDTH)
        return f"{size:>{width},} {share:6.1%} {bar:<{_BAR_WIDTH}} {label}"

    def section(title: str) -> str:
        return f"{'bytes':>{width}} {'share':>6} {'':<{_BAR_WIDTH}} {title}"

    yield section("by field path")
    smallest = 0 if everything else root.size * _SMALLEST_SHARE
    yield line(root.size, root.name)
    yield from (line(*entry) for entry in _entries(root, smallest, "  ", is_root=True))
    yield ""
    yield section("by kind")
    yield from (line(size, kind) for kind, size in byte_map.kinds())
    yield ""
    overhead = byte_map.overhead()
    yield section("overhead, within the sizes above")
    yield line(sum(overhead.values()), "in all")
    yield from (line(size, f"  {name}") for name, size in overhead.items())
    if largest := byte_map.largest(_LARGEST_LISTED):
        yield ""
        yield section("largest strings and vectors")
        yield from (line(each.end - each.start, each.path or each.branch.name) for each in largest)


def _entries(
    branch: Branch, smallest: float, indent: str, *, is_root: bool = False
) -> Iterator[tuple[int, str]]:
    """What is under a branch. The entries at each level add up to the one above them."""
    children = branch.largest_first()
    shown = [child for child in children if is_root or child.size >= smallest]
    if not shown:
        return
    if len(shown) == len(children) - 1:
        shown = children
    for child in shown:
        yield child.size, indent + _label(child)
        yield from _entries(child, smallest, indent + "  ")
    if hidden := children[len(shown) :]:
        yield sum(child.size for child in hidden), f"{indent}({len(hidden)} smaller)"
    if own := branch.own.total():
        yield own, f"{indent}(structure)"


def _label(branch: Branch) -> str:
    name = branch.name
    if branch.type_name not in ("", name):
        name += f": {branch.type_name}"
    notes = [counted(branch.count, "time")] if branch.count > 1 else []
    if branch.shared:
        notes.append(f"{branch.shared:,} shared")
    return f"{name}  ({', '.join(notes)})" if notes else name
