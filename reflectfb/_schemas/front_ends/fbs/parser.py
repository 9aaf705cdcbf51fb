"""The grammar of the schema language."""

from __future__ import annotations

from collections.abc import Callable

from .... import _layout as layout
from ...._layout.base import NO_VALUE
from ...._layout.wire import IDENTIFIER_SIZE
from ...._lexing import END, LexingError, Tokens, is_name, is_string
from ...attributes import BUILT_IN
from ...contents import BUILT_IN_TYPES
from .files import SchemaFile, read_includes
from .tree import Declaration, Item, TypeName, WrittenValue

_MOST_NAME_PARTS = 128
_FLOATS = {name for name, held in BUILT_IN_TYPES.items() if getattr(held, "is_float", False)}


class Parser:
    """Parses one file, after the files that it includes."""

    def __init__(self, source: SchemaFile, earlier: Parser | None) -> None:
        self.declarations: list[Declaration] = earlier.declarations if earlier else []
        self.identifier: str | None = None
        self.extension: str | None = None
        self._attribute_names: set[str] = earlier._attribute_names if earlier else set(BUILT_IN)
        self._source = source
        self._tokens = Tokens(source.text)
        self._namespace = ""
        try:
            self._docs = self._tokens.doc_comments()
            self._file()
        except LexingError as fault:
            raise source.error(fault) from None

    def _file(self) -> None:
        tokens = self._tokens
        if tokens.peek() == END:
            raise tokens.error("this schema is empty")
        read_includes(tokens)
        while tokens.peek() not in (END, "{"):
            self._statement()
        if tokens.peek() == "{":
            self._skip_data()

    def _statement(self) -> None:
        tokens = self._tokens
        keyword = tokens.take()
        match keyword:
            case "table" | "struct":
                return self._definition(keyword, self._field)
            case "enum":
                return self._definition(keyword, self._enum_member)
            case "union":
                return self._definition(keyword, self._union_member)
            case "rpc_service":
                return self._definition(keyword, self._method)
            case "namespace":
                self._namespace = "" if tokens.peek() == ";" else self._dotted_name("a namespace")
            case "attribute":
                self._attribute_names.add(self._attribute_name())
            case "root_type":
                at = tokens.index
                self._declare(keyword, self._dotted_name("a table's name"), at, None, {}, [])
            case "file_extension":
                self.extension = tokens.string()
            case "file_identifier":
                self.identifier = tokens.string()
                if len(self.identifier.encode()) != IDENTIFIER_SIZE:
                    raise tokens.error("an identifier has exactly 4 bytes", tokens.index - 1)
            case "include" | "native_include":
                raise tokens.error("includes come first; move it to the top", tokens.index - 1)
            case _:
                tokens.index -= 1
                raise tokens.unexpected("a declaration, such as a table or an enum")
        return tokens.expect(";")

    def _definition(self, keyword: str, read_item: Callable[[], Item]) -> None:
        tokens = self._tokens
        at, name = tokens.index, tokens.name(f"a name for the {keyword}")
        is_list = keyword in ("enum", "union")
        base = self._type() if is_list and tokens.accept(":") else None
        if keyword == "enum" and base is None:
            raise tokens.unexpected(f"the enum's integer type, as in `enum {name} : int`")
        attributes = self._attributes()
        tokens.expect("{")
        items = []
        while not tokens.accept("}"):
            items.append(read_item())
            if not is_list:
                tokens.expect(";")
            elif not tokens.accept(",") and tokens.peek() != "}":
                raise tokens.unexpected("',' or '}'")
        self._declare(keyword, name, at, base, attributes, items)

    def _declare(
        self,
        keyword: str,
        name: str,
        at: int,
        base: TypeName | None,
        attributes: dict[str, str],
        items: list[Item],
    ) -> None:
        place = (self._namespace, len(self.declarations), self._source, self._tokens, at)
        doc = self._docs.get(at - 1, ())
        self.declarations.append(Declaration(keyword, name, *place, doc, base, attributes, items))

    def _field(self) -> Item:
        tokens = self._tokens
        at, name = tokens.index, tokens.name("a field's name or '}'")
        tokens.expect(":")
        held = self._type()
        return self._item(name, at, (held,), self._value(calls=held.name in _FLOATS))

    def _enum_member(self) -> Item:
        at, name = self._tokens.index, self._tokens.name("a member's name or '}'")
        return self._item(name, at, (), self._value())

    def _union_member(self) -> Item:
        at, name = self._tokens.index, self._dotted_name("a member's name or '}'")
        held = self._type() if self._tokens.accept(":") else TypeName(name, at)
        return self._item(name.replace(".", "_"), at, (held,), self._value())

    def _method(self) -> Item:
        tokens = self._tokens
        at, name = tokens.index, tokens.name("a method's name or '}'")
        tokens.expect("(")
        request = self._type()
        tokens.expect(")")
        tokens.expect(":")
        return self._item(name, at, (request, self._type()), None)

    def _item(
        self, name: str, at: int, types: tuple[TypeName, ...], value: WrittenValue | None
    ) -> Item:
        return Item(name, at, self._docs.get(at, ()), types, value, self._attributes())

    def _type(self) -> TypeName:
        tokens = self._tokens
        repeats = tokens.accept("[")
        if tokens.peek() == "[":
            raise tokens.error("vectors and arrays do not nest; wrap the inner one in a table")
        at, name = tokens.index, self._dotted_name("a type")
        if not repeats:
            return TypeName(name, at)
        length = self._integer() if tokens.accept(":") else None
        tokens.expect("]")
        return TypeName(name, at, True, length)

    def _value(self, *, calls: bool = False) -> WrittenValue | None:
        tokens = self._tokens
        if not tokens.accept("="):
            return None
        at = tokens.index
        if tokens.accept("["):
            if not tokens.accept("]"):
                raise tokens.error("a vector's only default is []")
            return WrittenValue("[]", at)
        if is_string(tokens.peek()):
            return WrittenValue(tokens.string(), at, quoted=True)
        if is_name(tokens.peek()) and not calls:
            return WrittenValue(self._dotted_name("a value"), at)
        return WrittenValue(tokens.literal(calls=calls), at)

    def _attributes(self) -> dict[str, str]:
        tokens = self._tokens
        attributes: dict[str, str] = {}
        if not tokens.accept("("):
            return attributes
        while True:
            at, name = tokens.index, self._attribute_name()
            if name not in self._attribute_names:
                reason = f'unknown attribute; to use your own, first write `attribute "{name}";`'
                raise tokens.error(reason, at)
            value = NO_VALUE
            if tokens.accept(":"):
                value = tokens.string() if is_string(tokens.peek()) else str(self._integer())
            attributes.setdefault(name, value)
            if tokens.accept(")"):
                return attributes
            if not tokens.accept(","):
                raise tokens.unexpected("',' or ')'")

    def _attribute_name(self) -> str:
        tokens = self._tokens
        return tokens.string() if is_string(tokens.peek()) else tokens.name("an attribute's name")

    def _integer(self) -> int:
        return int(self._tokens.scalar(layout.INT32))

    def _dotted_name(self, wanted: str) -> str:
        parts = [self._tokens.name(wanted)]
        while self._tokens.accept("."):
            if len(parts) == _MOST_NAME_PARTS:
                raise self._tokens.error(f"namespaces nest more than {_MOST_NAME_PARTS} deep")
            parts.append(self._tokens.name())
        return ".".join(parts)

    def _skip_data(self) -> None:
        """A schema may end with a JSON object, which says nothing about its types."""
        tokens = self._tokens
        if not any(declared.keyword == "root_type" for declared in self.declarations):
            raise tokens.error("expected a declaration; this looks like JSON data, not a schema")
        depth = 0
        while depth := depth + {"{": 1, "}": -1}.get(tokens.take(), 0):
            if tokens.peek() == END:
                raise tokens.unexpected("'}'")
        if tokens.peek() != END:
            raise tokens.unexpected("the end of the schema after its JSON data")
