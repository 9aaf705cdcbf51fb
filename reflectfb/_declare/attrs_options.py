"""The options that we pass on to attrs, listed so that type checkers can flag a misspelt one."""

import builtins
from typing import Any, TypedDict


class AttrsClassOptions(TypedDict, total=False):
    """The keywords of `attrs.define`."""

    these: dict[builtins.str, Any] | None
    repr: bool | None
    unsafe_hash: bool | None
    hash: bool | None
    init: bool | None
    slots: bool
    frozen: bool
    weakref_slot: bool
    str: bool
    auto_attribs: bool | None
    kw_only: bool
    cache_hash: bool
    auto_exc: bool
    eq: bool | None
    order: bool | None
    auto_detect: bool
    getstate_setstate: bool | None
    on_setattr: Any
    field_transformer: Any
    match_args: bool
    force_kw_only: bool


class AttrsFieldOptions(TypedDict, total=False):
    """The keywords of `attrs.field` that `fb.field` does not name itself."""

    validator: Any
    repr: Any
    hash: bool | None
    init: bool
    type: builtins.type | None
    converter: Any
    kw_only: bool | None
    eq: Any
    order: Any
    on_setattr: Any
    alias: str | None
