"""Compares two whole schemas: their roots, their services, and then each pair of types."""

from __future__ import annotations

from collections.abc import Iterator

from ..contents import Contents, MethodLayout
from .definitions import definition_changes
from .pairing import Pairing


def compare(old: Contents, new: Contents) -> list[str]:
    pairing = Pairing(old, new)
    # Two classes are compared whatever their names.
    if old.start and new.start:
        pairing.add(old.start, new.start)
    sentences = list(_root_changes(old, new, pairing))
    if not new.start:
        sentences += _service_changes(old, new, pairing)
    for before, after in pairing:
        for part, change in definition_changes(before, after, pairing):
            sentences.append(f"{after}.{part}: {change}." if part else f"{after}: {change}.")
    return list(dict.fromkeys(sentences))


def _root_changes(old: Contents, new: Contents, pairing: Pairing) -> Iterator[str]:
    if old.identifier != new.identifier:
        yield (
            f"{new.root or 'The schema'}: the file identifier changed from "
            f"{_or_none(old.identifier)} to {_or_none(new.identifier)}, "
            "so readers that check it refuse the other's buffers."
        )
    if not (old.root and new.root):
        return
    if not pairing.corresponds(old.root, new.root):
        yield f"{new.root}: it replaced {old.root} as the root, so stored buffers are misread."
    elif (was := old.root.written_prefix_size) != (now := new.root.written_prefix_size):
        yield (
            f"{new.root}: 64-bit fields change its size prefix from {was} to "
            f"{now} bytes, so size-prefixed buffers are misread."
        )


def _service_changes(old: Contents, new: Contents, pairing: Pairing) -> Iterator[str]:
    """gRPC calls a method by its full name, so here a new name is a removal."""
    kept = {service.full_name: service for service in new.services}
    for service in old.services:
        name = service.full_name
        if name not in kept:
            yield f"{name}: this service was removed or renamed, so old clients' calls fail."
            continue
        methods = {method.name: method for method in kept[name].methods}
        for method in service.methods:
            for change in _method_changes(method, methods.get(method.name), pairing):
                yield f"{name}.{method.name}: {change}."


def _method_changes(old: MethodLayout, new: MethodLayout | None, pairing: Pairing) -> Iterator[str]:
    if new is None:
        yield "this method was removed or renamed, so old clients' calls fail"
        return
    messages = {"request": (old.request, new.request), "response": (old.response, new.response)}
    for role, (before, after) in messages.items():
        if not pairing.corresponds(before, after):
            yield f"its {role} changed from {before} to {after}, so messages are misread"
    if old.streaming != new.streaming:
        yield (
            f"its streaming changed from {old.streaming} to {new.streaming}, "
            "so the two sides disagree on how many messages there are"
        )


def _or_none(identifier: str | None) -> str:
    return "none" if identifier is None else repr(identifier)
