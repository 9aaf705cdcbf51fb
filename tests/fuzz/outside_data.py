"""Small models that keep bytes outside the FlatBuffer, and what must hold for damaged ones."""

import io
import zipfile

import reflectfb as fb
from reflectfb._documents.file_positions import positions_in

from ..documents.test_positions import Model, OldModel, Program, dispatch_options

_IDENTIFIERS = (b"TFL3", b"ET12")


def model(chance):
    """A root class, and a TFLite or ExecuTorch file for it."""
    count = chance.randint(1, 4)
    if chance.random() < 0.3:
        root = fb.from_dict(Program, {"description": "a", "segments": [{}] * count})
        document = fb.Document(Program, fb.encode(root))
        return Program, _with_parts(document, document.root.segments, chance)
    operators = [{"a": 1}, {"options": dispatch_options(0, 0)}]
    buffers = [{"data": [1, 2, 3]}, *[{}] * count]
    value = {"description": "a", "graphs": [{"operators": operators}], "buffers": buffers}
    document = fb.Document(Model, fb.encode(fb.from_dict(Model, value)))
    tables = document.root.buffers[1:] + document.root.graphs[0].operators
    file = io.BytesIO(_with_parts(document, tables, chance))
    if chance.random() < 0.3:
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(zipfile.ZipInfo("labels.txt"), "cat")
    return chance.choice((Model, OldModel)), file.getvalue()


def record(cls):
    """A record for a log of models. It has no outside bytes."""
    value = {"description": "a", "segments" if cls is Program else "buffers": [{}]}
    return fb.encode(fb.from_dict(cls, value), size_prefixed=True)


def _with_parts(document, tables, chance):
    for table in tables:
        document.outside[table] = chance.randbytes(chance.randint(1, 24))
    return bytes(document)


def read_outside(cls, data, size_prefixed, chance):
    """Replacing one table's outside bytes leaves the others'. Returns whether any was replaced.

    Positions are read with no schema, so any buffer will do once it has a model's identifier.
    """
    data, start = data.copy(), 8 if size_prefixed else 4
    if len(data) >= start + 4 and bytes(data[start : start + 4]) not in _IDENTIFIERS:
        data[start : start + 4] = list(chance.choice(_IDENTIFIERS))
    if not positions_in(data, start - 4).all:
        return False
    options = {"size_prefixed": size_prefixed, "identifier": None}
    try:
        document = fb.Document(cls, data, copy=chance.random() < 0.5, **options)
        parts = {id(table): bytes(part) for table, part in document.outside.items()}
        if not parts:
            return False
        tables = list(document.outside)
        table = chance.choice(tables)
        document.outside[table] = parts[id(table)] = b"other bytes" * chance.randint(1, 20)
        saved = bytes(document)
    except (fb.DecodeError, fb.EncodeError):
        return False
    reread = fb.Document(cls, saved, **options).outside
    assert [bytes(part) for part in reread.values()] == [parts[id(table)] for table in tables]
    return True
