"""Plans: the flat description of a layout that drives both engines.

A plan says how one kind of value is stored and which Python object stands for it. Its methods
handle the uncommon cases for both engines.
"""

from .records import RecordPlan, Slot, StructPlan, TablePlan, UnionPlan, plan_for, table_plan
from .values import AdaptedPlan, NestedPlan, Plan, ScalarPlan, StringPlan, VectorPlan

__all__ = [
    "AdaptedPlan",
    "NestedPlan",
    "Plan",
    "RecordPlan",
    "ScalarPlan",
    "Slot",
    "StringPlan",
    "StructPlan",
    "TablePlan",
    "UnionPlan",
    "VectorPlan",
    "plan_for",
    "table_plan",
]
