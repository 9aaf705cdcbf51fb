"""Tells the methods that attrs generated from those that a user wrote."""

from __future__ import annotations


def written_by_attrs(cls: type, method: str) -> bool:
    """Whether attrs wrote the method, and for the very fields that `cls` has."""
    owner = next(base for base in cls.__mro__ if {method, "__attrs_attrs__"} & vars(base).keys())
    code = getattr(vars(owner).get(method), "__code__", None)
    is_generated = code is not None and code.co_filename.startswith("<attrs generated")
    return is_generated and "__attrs_attrs__" in vars(owner)
