"""A `NamedTuple` for the modules that `import reflectfb` loads.

That of `typing` compiles each annotation, and `collections.namedtuple` compiles each constructor.
For all our tuples, the two would add half to the time of our import. This one leaves annotations as
text, so it needs `from __future__ import annotations`.
"""

from __future__ import annotations

import functools
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:
    from collections import _tuplegetter

    class _Methods(tuple):
        """Those of a `namedtuple`."""

        __slots__ = ()
        _make = classmethod(tuple.__new__)

        def _replace(self, /, **changes: Any) -> Any:
            result = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise TypeError(f"{type(self).__name__} has no field {next(iter(changes))}")
            return result

        __replace__ = _replace

        def _asdict(self) -> dict[str, Any]:
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self) -> tuple[Any, ...]:
            return tuple(self)

        def __repr__(self) -> str:
            shown = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
            return f"{type(self).__name__}({shown})"

    @functools.cache
    def _constructor_code(count: int) -> types.CodeType:
        """Tuples of one length share it, under their own names for the parameters."""
        names = "".join(f"_{index}," for index in range(count))
        return eval(f"lambda _cls, {names}: new(_cls, ({names}))").__code__

    _CONSTRUCTOR_GLOBALS = {"new": tuple.__new__, "__builtins__": {}}

    class _Maker(type):
        def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = tuple(body["__annotations__"])
            defaults = tuple(body[field] for field in fields if field in body)
            code = _constructor_code(len(fields)).replace(
                co_varnames=("_cls", *fields), co_qualname=name
            )
            new = types.FunctionType(code, _CONSTRUCTOR_GLOBALS, "__new__", defaults)
            body |= {field: _tuplegetter(index, None) for index, field in enumerate(fields)}
            body.update(__new__=new, __slots__=(), __match_args__=fields, _fields=fields)
            return type(name, (_Methods,), body)

    class NamedTuple(metaclass=_Maker):
        pass
