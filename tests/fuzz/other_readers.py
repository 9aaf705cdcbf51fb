"""The readers beyond the engines. `is_sound` tells them whether `decode` accepts the buffer."""

import contextlib
import itertools
import random

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb import arrow, flexbuffers
from reflectfb._declare import root_layout
from reflectfb._documents.file_positions import positions_in
from reflectfb._logs.records import Format
from reflectfb._logs.sources import Memory
from reflectfb._logs.splitting import split

from ..documents.trials import tables_in
from .checks import tight_copy, verify_format

_NO_PREFIX = b"\xff" * 7


def write_back(cls, data, is_sound, size_prefixed, chance):
    """A document and plain `encode` save a buffer as it was. Returns how many saved an edit."""
    try:
        document = fb.Document(cls, data, size_prefixed=size_prefixed)
    except fb.DecodeError:
        assert not is_sound
        return 0
    assert is_sound
    if (unedited := _unless_refused(lambda: bytes(document))) is None:
        # A model is not saved without the outside bytes that it addresses.
        assert positions_in(data, 4 * size_prefixed).all
        return 0
    assert unedited == bytes(data)
    root, seed = fb.decode(cls, data, size_prefixed=size_prefixed), chance.getrandbits(32)
    count = 0
    for value, save in (
        (document.root, lambda: bytes(document)),
        (root, lambda: fb.encode(root, size_prefixed=size_prefixed)),
    ):
        _edit(value, random.Random(seed))
        if (saved := _unless_refused(save)) is None:
            continue
        count += 1
        # Objects may overlap in a damaged buffer. An edit of one must leave the others as they are.
        reread = fb.decode(cls, saved, size_prefixed=size_prefixed)
        if repr(reread) != repr(value):
            # Where a tail moves or is laid out anew, a model's positions are corrected.
            assert document.tail
            assert len(saved) != len(data) or not saved.endswith(document.tail)
    return count


def _edit(root, chance):
    places = [
        (value, field.attr)
        for table, value in tables_in(root_layout(type(root)), root)
        for field in table.fields
        if type(getattr(value, field.attr)) in (str, int, bool)
        and not (field.key or isinstance(field.type, layout.Enum))
    ]
    for value, name in chance.sample(places, min(2, len(places))):
        old = getattr(value, name)
        setattr(value, name, old + "longer" if isinstance(old, str) else type(old)(old ^ 1))


def _unless_refused(save):
    try:
        return save()
    except fb.EncodeError:
        return None
    except fb.DecodeError as error:
        # Unlike `decode`, a save also checks where unknown parts and outside bytes lie.
        assert error.reason.startswith(("the unknown field", "an offset", "this addresses"))
        return None


def search_log(cls, data, record, size_prefixed):
    """The records after damage are found. `record` is a sound one.

    A buffer with a prefix may be sound. So it stands in the log again, after bytes that are no
    prefix, where the search has to go through it.
    """
    parts = [record, data, record, *([_NO_PREFIX, data, record] * size_prefixed), record]
    log, errors = b"".join(parts), []
    found = list(iter(fb.Log(cls, tight_copy(log), on_error=errors.append)))
    if errors:
        expected = repr(fb.decode(cls, record, size_prefixed=True))
        is_right = errors[-1].code == "too_expanded" or repr(found[-1]) == expected
    else:
        # Damage can turn a root offset into a size prefix, and so make a sound record.
        is_right = not data or (not size_prefixed and _is_whole(cls, data))
    assert is_right or _swallows_a_record(cls, parts, record)


def _is_whole(cls, record):
    """Whether a record verifies, and its fields, known or not, could account for all its bytes."""
    try:
        report = verify_format(cls, record, size_prefixed=True)
    except fb.DecodeError:
        return False
    return bool(report.unknown) or report.end == len(record)


def _swallows_a_record(cls, parts, record):
    """Whether damage has made a whole record that holds a later one. Only a checksum shows that."""
    log, ends = b"".join(parts), set(itertools.accumulate(map(len, parts)))
    for start in range(len(log)):
        end = start + 4 + int.from_bytes(log[start : start + 4], "little")
        if end in ends and record in log[start + 1 : end] and _is_whole(cls, log[start:end]):
            return True
    return False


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


def mutate(cls, data, size_prefixed, mutator, chance):
    """The mutator takes any bytes, and gives a sound buffer because it has a sound seed."""
    mutant = mutator(data, 2**30, chance.getrandbits(32))
    verify_format(cls, mutant, size_prefixed=size_prefixed)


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
    "logs": read_log,
    "columns": read_columns,
    "guesses": read_guess,
}
