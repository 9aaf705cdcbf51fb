"""A mypy plugin that lets `attrs.evolve` and `attrs.fields` take tables and structs.

Turn it on with `plugins = ["reflectfb.mypy"]`. Everything else is checked without it.
"""

from collections.abc import Callable

from mypy.plugin import ClassDefContext, Plugin
from mypy.plugins.common import add_attribute_to_class
from mypy.plugins.dataclasses import dataclass_class_maker_callback
from mypy.types import AnyType, TypeOfAny

__all__ = ["plugin"]

_DECORATORS = ("reflectfb._declare.decorators.table", "reflectfb._declare.decorators.struct")


class _AttrsClasses(Plugin):
    def get_class_decorator_hook_2(self, fullname: str) -> Callable[[ClassDefContext], bool] | None:
        return _mark_as_attrs_class if fullname in _DECORATORS else None


def _mark_as_attrs_class(context: ClassDefContext) -> bool:
    # The attribute is how mypy's own support for attrs knows an attrs class.
    add_attribute_to_class(
        context.api,
        context.cls,
        "__attrs_attrs__",
        AnyType(TypeOfAny.implementation_artifact),
        is_classvar=True,
        overwrite_existing=True,
    )
    return dataclass_class_maker_callback(context)


def plugin(version: str) -> type[Plugin]:
    """What mypy calls to load the plugin."""
    return _AttrsClasses
