"""`Union`, the base class of declared unions."""

from typing import TYPE_CHECKING, Any, ClassVar, Generic, cast

import attrs

from .. import _layout as layout
from .._errors import SchemaError, in_declaration
from .._runtime.coercion import could_hold
from .aliases import uint8
from .annotations import AnnotationReader
from .derive import check_now, deferred, layout_of, scalar_named
from .docstrings import documentation
from .markers import MemberOptions
from .scope import own_annotations

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Value = TypeVar("Value", default=Any)
else:
    # A default is only for type checkers, and typing_extensions is slow to import.
    from typing import TypeVar

    Value = TypeVar("Value")


@attrs.frozen(init=False, repr=False)
class Union(Generic[Value]):
    """One of several tables, structs or strings. Subclass it, and annotate each member.

    `tag` is the name of the member that an instance holds, and `value` its value. The attribute
    of that name gives the value too, and the other members' attributes raise `AttributeError`.

    The class takes the keywords `namespace`, `schema_name`, and `tag_type` for tags past 255.
    """

    _fb_is_union: ClassVar[bool] = True
    _fb_tags: ClassVar[dict[object, str | None]] = {}
    """The tag for each class of value and each stated tag met so far. None if it is ambiguous."""

    value: Value
    tag: str

    def __init__(self, value: Value, tag: str | None = None) -> None:
        known = self._fb_tags
        found = known.get(type(value) if tag is None else tag) if type(value) in known else None
        _set_value(self, value)
        _set_tag(self, found or _work_out_tag(type(self), value, tag))

    def __init_subclass__(
        cls, *, namespace: str = "", schema_name: str | None = None, tag_type: Any = uint8
    ) -> None:
        super().__init_subclass__()
        cls._fb_tags = {}
        # A loaded schema's class arrives with its layout.
        if loaded := layout.attached_layout(cls):
            names = [member.attr for member in cast("layout.Union", loaded).members]
        else:
            names = _declare(cls, schema_name or cls.__name__, namespace, tag_type)
        for name in names:
            setattr(cls, name, _member_property(name))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r}, tag={self.tag!r})"


_set_value = vars(Union)["value"].__set__
_set_tag = vars(Union)["tag"].__set__


def _declare(cls: type, name: str, namespace: str, tag_type: Any) -> list[str]:
    if any(layout.attached_layout(base) for base in cls.__mro__[1:]):
        raise SchemaError("a union cannot extend another; list all members anew", cls.__name__)
    annotations = own_annotations(cls)
    for attr, value in vars(cls).items():
        if isinstance(value, MemberOptions) and attr not in annotations:
            raise SchemaError("annotate the member with its type", cls.__name__, attr)
    options = {attr: vars(cls).get(attr, MemberOptions()) for attr in annotations}
    for attr, given in options.items():
        if attr in ("tag", "value"):
            reason = f"every union has this attribute; write `{attr}_`, with a schema_name"
            raise SchemaError(reason, cls.__name__, attr)
        if not isinstance(given, MemberOptions) or not isinstance(given.tag, int | None):
            reason = "a member has no default; to set its tag write `= fb.member(tag=7)`"
            raise SchemaError(reason, cls.__name__, attr)

    def read_members(reader: AnnotationReader) -> list[layout.UnionMember]:
        # By now each member's name is a property of the class. An annotation that Python evaluates
        # lazily would find that property, so such annotations are evaluated from their text.
        annotations.update(reader.requoted(annotations))
        members, tag = [], 0
        for attr, given in options.items():
            tag = tag + 1 if given.tag is None else given.tag
            with in_declaration(cls.__name__, attr):
                held = reader.read_present(
                    annotations[attr], "a union's member", given.schema_name or attr
                )
                if reader.constraints(annotations[attr]):
                    raise SchemaError(
                        "a union's member cannot have constraints; wrap it in a table"
                    )
                if isinstance(held, layout.Adapted) and not held.form:
                    raise SchemaError("a union's member cannot use fb.As; wrap it in a table")
            doc = documentation(cls, attr)
            members.append(layout.UnionMember(given.schema_name or attr, attr, tag, held, doc))
        return members

    union = layout.Union(
        name,
        deferred(cls, read_members),
        namespace=namespace,
        tag_type=scalar_named(tag_type, cls),
        metadata=documentation(cls),
    )
    layout.attach(cls, union)
    check_now(union)
    return list(options)


def _member_property(name: str) -> property:
    def held_value(self: Union[Any]) -> Any:
        if self.tag != name:
            raise AttributeError(f"this {type(self).__name__} holds {self.tag!r}, not {name!r}")
        return self.value

    return property(held_value)


def _work_out_tag(cls: type[Union[Any]], value: object, stated: str | None) -> str:
    """The tag for a new instance, which is also noted so that the next such call is quick."""
    union = cast("layout.Union", layout_of(cls))
    tag = _tag_for(union, value, stated)
    # Only the members' own classes and names are noted, which bounds the dict.
    if fitting := [m.attr for m in union.members if _is_class_of(m.type, type(value))]:
        cls._fb_tags[type(value)] = fitting[0] if len(fitting) == 1 else None
        cls._fb_tags[stated or tag] = tag
    return tag


def _is_class_of(member: layout.Type, cls: type) -> bool:
    if isinstance(member, layout.Adapted):
        return cls is member.python_type or (cls is str and bool(member.choices))
    if isinstance(member, layout.Definition) and member.declared_as:
        return cls is member.cls
    return member is (layout.STRING if cls is str else layout.attached_layout(cls))


def _tag_for(union: layout.Union, value: object, stated: str | None) -> str:
    if isinstance(value, layout.UnknownMember):
        return str(value.tag)
    if stated in union.by_attr:
        return stated
    if stated is not None:
        for member in union.members:
            if member.name == stated:
                return member.attr
        raise ValueError(f"{union.name} has no member {stated!r}: {', '.join(union.by_attr)}")
    fitting = [member.attr for member in union.members if could_hold(member.type, value)]
    if not fitting:
        raise TypeError(f"{union.name} has no member of type {type(value).__name__}")
    if len(fitting) > 1:
        raise TypeError(
            f"in {union.name}, this value could be {' or '.join(fitting)}; say which with tag="
        )
    return fitting[0]
