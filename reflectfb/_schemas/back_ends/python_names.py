"""Chooses the names in an exported module, so that a schema's own names hide none of them."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Sequence

from ... import _layout as layout
from .common import items_of

_MODULES = {
    "fb": "reflectfb",
    **{name: name for name in ("annotated_types", "attrs", "enum", "numpy", "re")},
}
_IMPORTED_FROM = {
    "Annotated": "typing",
    "cast": "typing",
    "NDArray": "numpy.typing",
    **dict.fromkeys(
        ("bool", "bytes", "dict", "float", "frozenset", "list", "set", "str", "tuple"), "builtins"
    ),
}
_THIRD_PARTY = ("annotated_types", "attrs", "numpy", "reflectfb")


class Names:
    def __init__(
        self,
        definitions: Sequence[layout.Definition],
        root: layout.Table | None,
        modules_of_forms: Collection[str],
    ) -> None:
        # A schema's own `struct uuid` keeps its name unless the module needs Python's.
        self._modules = _MODULES | {name: name for name in modules_of_forms}
        # mypy takes a forward reference for the built-in of that name.
        self._taken = {*self._modules, *_IMPORTED_FROM, *vars(builtins), "annotations"}
        self._used: set[tuple[str, str]] = set()
        """Each global name that the module uses, and what it is called there."""
        self._aliases: dict[str, str] = {}
        self._attributes = {
            item.attr for definition in definitions for item in items_of(definition)
        }
        self.classes: dict[layout.Definition, str] = {}
        # Of types that share a short name, the root keeps it.
        for definition in sorted(definitions, key=lambda d: d is not root):
            short, long = definition.name, definition.full_name.replace(".", "_")
            (name,) = layout.python_names([long if short in self._taken else short], "type")
            self.classes[definition] = self._claim(name)

    def use(self, name: str, hidden: Collection[str] = ()) -> str:
        """What to call a global in a class whose attributes are `hidden`."""
        spelled = name
        if name in hidden:
            if name not in self._aliases:
                self._aliases[name] = self._claim(f"{name}_", self._attributes)
            spelled = self._aliases[name]
        self._used.add((name, spelled))
        return spelled

    def alias_of(self, name: str) -> str | None:
        return self._aliases.get(name)

    def imports(self) -> list[str]:
        """The import statements for the names used so far, in groups."""
        groups: list[list[str]] = [[], []]
        for name, spelled in self._used:
            if module := self._modules.get(name):
                line = f"import {module}" + ("" if spelled == module else f" as {spelled}")
            elif (module := _IMPORTED_FROM.get(name)) and (module, name) != ("builtins", spelled):
                line = f"from {module} import {name}" + (
                    "" if spelled == name else f" as {spelled}"
                )
            else:
                continue
            groups[module.startswith(_THIRD_PARTY)].append(line)
        ordered = (sorted(group, key=lambda line: (line[0] == "f", line)) for group in groups)
        return ["\n".join(group) for group in ordered if group]

    def _claim(self, name: str, avoiding: Collection[str] = ()) -> str:
        while name in self._taken or name in avoiding:
            name += "_"
        self._taken.add(name)
        return name
