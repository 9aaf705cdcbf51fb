"""What a row must hold for a decoded object, worked out from the manual's rules alone."""

from reflectfb import _layout as layout
from reflectfb._declare import layout_of


def row_of(value):
    return _fields(layout_of(type(value)), value)


def _fields(definition, value):
    return {f.name: _cell(f.type, getattr(value, f.attr)) for f in definition.fields}


def _cell(declared, value):
    if value is None:
        return None
    match declared:
        case layout.Enum():
            return _name(declared, int(value))
        case layout.Vector() | layout.Array() if not isinstance(value, bytes):
            return [_cell(declared.element, item) for item in value]
        case layout.Nested():
            return _cell(declared.table, value)
        case layout.Table() | layout.Struct():
            return _fields(declared, value) or True
        case layout.Union():
            held = declared.by_attr.get(value.tag)
            cells = {"tag": held.name if held else str(value.value.tag)}
            for member in declared.members:
                name = member.attr if member.name == "tag" else member.name
                cells[name] = _cell(member.type, value.value) if member is held else None
            return cells
    return value


def _name(enum, number):
    if number in enum.by_value:
        return enum.by_value[number].name
    bits = [bit for bit in sorted(enum.by_value) if enum.flags and bit & number]
    if bits and sum(bits) == number:
        return " ".join(enum.by_value[bit].name for bit in bits)
    return str(number)
