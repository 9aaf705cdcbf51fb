"""The readers beyond the engines. Each is told whether `decode` accepts the buffer."""

import contextlib
import random

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb import arrow, flexbuffers, fuzzing
from reflectfb._declare import root_layout
from reflectfb._logs.records import Format
from reflectfb._logs.sources import Memory
from reflectfb._logs.splitting import split

from ..documents.trials import tables_in


def read_document(cls, data, is_sound, size_prefixed):
    """It saves a buffer as it was."""
    try:
        document = fb.Document(cls, data, size_prefixed=size_prefixed)
    except fb.DecodeError:
        assert not is_sound
    else:
        assert is_sound
        assert bytes(document) == bytes(data)
        _edit_and_save(document, size_prefixed, random.Random(bytes(data)))


def _edit_and_save(document, size_prefixed, chance):
    """Objects may overlap in a damaged buffer. An edit of one must leave the others as they are."""
    cls, size = type(document.root), len(bytes(document))
    places = [
        (value, field.attr)
        for table, value in tables_in(root_layout(cls), document.root)
        for field in table.fields
        if type(getattr(value, field.attr)) in (str, int, bool)
        and not (field.key or isinstance(field.type, layout.Enum))
    ]
    for value, name in chance.sample(places, min(2, len(places))):
        old = getattr(value, name)
        setattr(value, name, old + "longer" if isinstance(old, str) else type(old)(old ^ 1))
    try:
        saved = bytes(document)
    except fb.EncodeError:
        return
    except fb.DecodeError as error:
        # Unlike `decode`, a save also checks where unknown parts lie.
        assert error.reason.startswith(("the unknown field", "an offset"))
        return
    reread = fb.decode(cls, saved, size_prefixed=size_prefixed)
    # Where a tail moves, the positions that a TFLite model stores are corrected.
    if not (len(saved) != size and document.tail):
        assert repr(reread) == repr(document.root)


def read_log(cls, data, is_sound, size_prefixed):
    """A buffer without a prefix is read as a log too, which gives it false prefixes."""
    errors = []
    try:
        records = list(fb.Log(cls, data, on_error=errors.append if size_prefixed else None))
    except fb.DecodeError:
        assert not size_prefixed
    else:
        assert records or errors or not len(data)
        assert records or not (is_sound and size_prefixed)
    _search_past_a_cut(cls, bytes(data))


def _search_past_a_cut(cls, data):
    """Whatever the search finds, records and gaps must cover the bytes without overlapping."""
    log, position = data[: random.Random(data).randrange(len(data) + 1)] + data * 2, 0
    for piece in split(Memory(log), Format(cls)):
        assert piece.start == position < piece.end
        position = piece.end
    assert position == len(log)


def read_columns(cls, data, is_sound, size_prefixed):
    try:
        table = arrow.to_table(cls, fb.Log(cls, data) if size_prefixed else [data])
    except fb.SchemaError:
        return  # A recursive table has no Arrow schema.
    except fb.DecodeError:
        assert size_prefixed or not is_sound
    else:
        table.validate(full=True)


def read_guess(cls, data, is_sound, size_prefixed):
    """A guess reads the buffer that it was made from."""
    try:
        guessed = fb.infer_type_table(data, size_prefixed=size_prefixed)
    except fb.DecodeError:
        return
    fb.decode_dynamic(guessed, data, size_prefixed=size_prefixed)


def read_mutant(cls, data, is_sound, size_prefixed):
    """The mutator takes any bytes, and gives a sound buffer or else those same bytes."""
    mutant = fuzzing.mutator(cls, size_prefixed=size_prefixed)(data, 2**30, len(data))
    if mutant != bytes(data):
        fb.verify(cls, mutant, size_prefixed=size_prefixed)


def damaged_flexbuffers(chance):
    """For ever: FlexBuffers of random values, each with up to three bytes changed."""

    def value(depth):
        kind = chance.randrange(8 if depth else 6)
        if kind == 6:
            return [value(depth - 1) for _ in range(chance.randrange(5))]
        if kind == 7:
            return {f"k{chance.randrange(9)}": value(depth - 1) for _ in range(chance.randrange(5))}
        number = chance.getrandbits(chance.randrange(1, 64))
        return (None, True, -number, number / 7, f"é{number}", chance.randbytes(3))[kind]

    while True:
        sound = flexbuffers.dumps([value(3), value(3)])
        for _ in range(100):
            data = bytearray(sound)
            for _ in range(chance.randint(1, 3)):
                data[chance.randrange(len(data))] = chance.getrandbits(chance.choice((3, 6, 8)))
            yield data


def read_flexbuffer(data):
    with contextlib.suppress(fb.DecodeError):
        flexbuffers.loads(data)


READERS = {
    "documents": read_document,
    "logs": read_log,
    "columns": read_columns,
    "guesses": read_guess,
    "mutants": read_mutant,
}
