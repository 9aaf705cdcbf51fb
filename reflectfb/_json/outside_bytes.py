"""Marks the JSON of a model whose classes cannot show that its weights lie outside the FlatBuffer.

Without the mark, that JSON would be read and encoded as a sound model that has no weights.
"""

from __future__ import annotations

from typing import Any

from .._codec.position_fields import declared_formats, position_fields
from .._codec.sources import materialized
from .._runtime.coercion import Lazy
from .._runtime.file_formats import FORMATS
from .._runtime.origins import stored_origin
from .._runtime.plans import Plan, TablePlan
from .._runtime.sources import Source, writer
from .direction import Convert
from .names import OUTSIDE_KEY


def may_hide_positions(plan: Plan) -> bool:
    if not (isinstance(plan, TablePlan) and plan.identifier in FORMATS):
        return False
    return plan.identifier not in declared_formats(plan)


def marking(plan: Any, convert: Convert, value: Any) -> tuple[Convert, Any]:
    """`convert` and its value, so that the result has the mark if this root needs it."""
    if not may_hide_positions(plan):
        return convert, value
    value = materialized(value) if isinstance(value, Lazy) else value
    if not (size := _hidden_size(plan, value)):
        return convert, value
    return lambda root, depth: {**convert(root, depth), OUTSIDE_KEY: size}, value


def _hidden_size(plan: TablePlan, root: object) -> int:
    """How many outside bytes the root's tables address by fields that their classes lack."""
    size = 0
    for address in FORMATS[plan.identifier].addresses:
        fields = position_fields(plan)[address]
        try:
            holders = [] if fields.numbers else fields.tables(root) if fields.table else [root]
        except (AttributeError, TypeError):
            # The conversion reports a wrong value, with its path.
            return 0
        by_source: dict[Source, set[int]] = {}
        for origin in map(stored_origin, holders):
            if type(origin) is tuple and origin[0].surrounded:
                by_source.setdefault(origin[0], set()).add(origin[1])
        for source, tables in by_source.items():
            size += writer().addressed_size(source, address, tables if fields.table else None)
    return size
