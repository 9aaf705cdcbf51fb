"""Headers and tails: kept, corrected, or the reason for a refusal."""

import io
import pickle
import struct
import zipfile

import pytest

import reflectfb as fb

from ..support import flatc, handmade

NEWER = "table T { name: string; at: ulong; n: int; note: string; sizes: [int]; } root_type T;"
PAYLOAD = b"a payload that follows the data"


@fb.table(identifier="FILE")
class File:
    name: str
    at: fb.uint64 = 0
    n: fb.int32 = 0


def with_payload(alignment=1):
    """A file whose field `at` is the position of its payload."""
    size = len(fb.encode(File(name="a", at=1, n=1)))
    at = size + -size % alignment
    return fb.encode(File(name="a", at=at, n=1)).ljust(at, b"\0") + PAYLOAD


def with_header(data, header):
    return struct.pack("<I", handmade.follow(data, 0) + len(header)) + data[4:8] + header + data[8:]


def follow_the_tail(document, move):
    document.root.at += move.shift


def payload_of(data):
    return data[fb.decode(File, data).at :]


def test_an_edit_of_the_same_size_needs_no_word():
    data = with_header(with_payload(), b"HEADER!!")
    document = fb.Document(File, data)
    assert (document.header.rstrip(b"\0"), document.tail) == (b"HEADER!!", PAYLOAD)
    document.root.name, document.root.n = "b", 0
    saved = bytes(document)
    assert (len(saved), saved[8:16], fb.decode(File, saved).name) == (len(data), b"HEADER!!", "b")
    assert saved.endswith(PAYLOAD)


@pytest.mark.parametrize("what", ["header", "tail"])
def test_a_change_of_size_is_refused_and_the_advice_works(what):
    data = with_payload() if what == "tail" else with_header(fb.encode(File(name="a")), b"HEADER!!")
    document = fb.Document(File, data)
    document.root.name *= 100
    with pytest.raises(fb.EncodeError, match=rf"has a {what} of .* on_move=lambda") as caught:
        bytes(document)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    document = fb.Document(File, data, on_move=lambda document, move: None)
    document.root.name *= 100
    again = fb.Document(File, bytes(document))
    assert (again.root, again.header, again.tail) == (document.root, document.header, document.tail)


@pytest.mark.parametrize("alignment", [1, 64, 4096])
def test_on_move_corrects_a_scalar_once_however_often_it_is_saved(alignment):
    data = with_payload(alignment)
    document = fb.Document(File, data, on_move=follow_the_tail)
    for name in ("long" * 50, "long" * 50, "long" * 2000, "bc"):
        document.root.name = name
        assert payload_of(saved := bytes(document)) == PAYLOAD
        assert fb.decode(File, saved).at % alignment == 0
    document.root.name = "a"
    assert bytes(document) == data


def test_on_move_is_told_both_ends_and_may_correct_the_header():
    def correct(document, move):
        moves.append(move)
        document.header = struct.pack("<4sI", b"SIZE", move.new_end)

    moves, data = [], with_header(fb.encode(File(name="a" * 300)), b"SIZE\0\0\0\1") + PAYLOAD
    document = fb.Document(File, data, on_move=correct)
    assert (bytes(document), moves) == (data, [])
    document.root.name = "short"
    saved = bytes(document)
    old_end, new_end = len(data) - len(PAYLOAD), len(saved) - len(PAYLOAD)
    assert [(m.old_end, m.new_end, m.shift) for m in moves] == [
        (old_end, new_end, new_end - old_end)
    ]
    assert saved[struct.unpack_from("<I", saved, 12)[0] :] == PAYLOAD
    assert new_end < old_end


def test_on_move_may_not_change_the_size_again():
    def grow(document, move):
        document.root.name *= 2

    document = fb.Document(File, with_payload(), on_move=grow)
    document.root.name *= 100
    with pytest.raises(fb.EncodeError, match="on_move changed the data's size"):
        bytes(document)


def test_a_header_and_a_tail_can_be_added_and_removed():
    document = fb.Document(File, fb.encode(File(name="a")))
    document.header, document.tail = bytearray(b"HEADER!!"), PAYLOAD
    saved = bytes(document)
    report = fb.verify(File, saved)
    assert (saved[8:16], report.header.start, saved[report.end :]) == (b"HEADER!!", 8, PAYLOAD)
    document = fb.Document(File, saved)
    document.header = document.tail = b""
    assert fb.decode(File, bytes(document), strict=True) == File(name="a")
    with pytest.raises(TypeError):
        document.tail = "text"


@pytest.mark.parametrize("is_counted", [True, False])
def test_a_size_prefix_counts_the_tail_if_it_did(is_counted):
    data = fb.encode(File(name="a"), size_prefixed=True) + PAYLOAD
    uncounted = 4 if is_counted else 4 + len(PAYLOAD)
    data = handmade.patched(data, 0, "I", len(data) - uncounted)
    document = fb.Document(File, data, size_prefixed=True, on_move=lambda document, move: None)
    document.root.name *= 100
    saved = bytes(document)
    assert saved.endswith(PAYLOAD)
    assert struct.unpack_from("<I", saved)[0] == len(saved) - uncounted


@pytest.mark.parametrize("unknown", [{"note": "an unknown string"}, {"sizes": [1, 2, 3] * 9}])
def test_unknown_data_at_the_end_is_told_from_a_tail(unknown):
    data = flatc.to_binary(NEWER, unknown | {"name": "a"})
    assert fb.verify(File, data, identifier=None).end < len(data)
    expected = unknown | {"name": "a" * 100}
    document = fb.Document(File, data, identifier=None)
    document.root.name *= 100
    assert (document.tail, flatc.to_data(NEWER, bytes(document))) == (b"", expected)

    document = fb.Document(File, data + PAYLOAD, identifier=None)
    document.root.name *= 100
    with pytest.raises(fb.EncodeError, match="has a tail"):
        bytes(document)
    moves = []
    document = fb.Document(
        File, data + PAYLOAD, identifier=None, on_move=lambda _, m: moves.append(m)
    )
    document.root.name *= 100
    assert flatc.to_data(NEWER, saved := bytes(document)) == expected
    assert saved[len(data) + moves[0].shift :] == PAYLOAD


def test_the_tail_of_a_nested_buffer_is_kept_or_refused_and_the_advice_works():
    @fb.table
    class Opaque:
        inner: bytes

    @fb.table
    class Outer:
        inner: File = fb.field(nested=True)

    data = fb.encode(Opaque(inner=with_payload()))
    document = fb.Document(Outer, data)
    document.root.inner.n = 5
    assert payload_of(fb.decode(Opaque, bytes(document)).inner) == PAYLOAD
    document.root.inner.name *= 100
    with pytest.raises(fb.EncodeError, match=r"\$\.inner: .* declare the field as bytes"):
        bytes(document)
    outer = fb.Document(Opaque, data)
    inner = fb.Document(File, outer.root.inner, on_move=follow_the_tail)
    inner.root.name *= 100
    outer.root.inner = bytes(inner)
    assert payload_of(fb.decode(Opaque, bytes(outer)).inner) == PAYLOAD


def with_archive(front):
    file = io.BytesIO(front)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n" * 9)
        archive.writestr("vocabulary.txt", "word" * 30, zipfile.ZIP_DEFLATED)
        archive.comment = b"a comment"
    return file.getvalue()


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("name", ["", "long" * 500])
def test_a_zip_is_what_zipfile_would_have_appended(name, zip64, monkeypatch):
    monkeypatch.setattr(zipfile.time, "time", lambda: 1e9)
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    document = fb.Document(File, with_archive(fb.encode(File(name="a" * 300))))
    document.root.name = name
    saved = bytes(document)
    assert saved == with_archive(saved[: saved.index(b"PK\3\4")])
    assert fb.decode(File, saved).name == name


def test_a_zip_whose_offsets_count_from_its_own_start_is_only_moved():
    archive = with_archive(b"")
    document = fb.Document(File, fb.encode(File(name="a")) + archive)
    document.root.name *= 100
    assert bytes(document).endswith(archive)


@pytest.mark.parametrize("is_before", [True, False])
def test_a_zip_does_not_explain_the_rest_of_a_tail(is_before):
    after = with_archive(fb.encode(File(name="a"))) + PAYLOAD
    document = fb.Document(File, with_archive(with_payload()) if is_before else after)
    document.root.name *= 100
    with pytest.raises(fb.EncodeError, match="has a tail"):
        bytes(document)


@pytest.mark.parametrize(("count", "size"), [(1, 24), (3, 24), (9, 24), (2, 400)])
def test_unknown_structs_at_the_end_stay_whole_even_if_they_pass_for_a_tail(count, size):
    newer = f"struct S {{ b: [ubyte:{size}]; }} table T {{ name: string (id: 0); v: [S] (id: 4); "
    newer += "a: ulong (id: 1); b: int (id: 2); c: int (id: 3); } root_type T;"
    # These bytes start as a string of `count` characters would.
    structs = [{"b": [65] * count + [0] + [7] * (size - count - 1)}] * count
    data = flatc.to_binary(newer, {"v": structs, "name": "a"})
    document = fb.Document(File, data, identifier=None, on_move=lambda document, move: None)
    document.root.name *= 100
    assert flatc.to_data(newer, bytes(document)) == {"v": structs, "name": "a" * 100}


@pytest.mark.parametrize("sizes", [[-1], [-1] * 4])
def test_on_move_finds_a_tail_that_could_pass_for_more_of_an_unknown_vector(sizes):
    tail, value = b"sixteen bytes..." * 4, {"sizes": sizes, "name": "a"}
    at = len(flatc.to_binary(NEWER, value | {"at": 1}))
    data = flatc.to_binary(NEWER, value | {"at": at}) + tail
    document = fb.Document(File, data, identifier=None, on_move=follow_the_tail)
    document.root.name *= 100
    saved = bytes(document)
    expected = value | {"name": "a" * 100, "at": len(saved) - len(tail)}
    assert (flatc.to_data(NEWER, saved), saved[-len(tail) :]) == (expected, tail)


def test_an_unknown_table_that_reads_as_a_vector_too_takes_nothing_from_the_tail():
    newer = "table U {} table T { name: string; at: ulong; n: int; u: U; } root_type T;"
    # The root's vtable, the root and its name. Then U's vtable and U, which starts with a 4.
    data = struct.pack("<I4s6HiIIQ", 20, b"FILE", 12, 20, 4, 12, 0, 8, 12, 16, 24, 56)
    data += struct.pack("<I4s2Hi", 1, b"a", 4, 4, 4)
    document = fb.Document(File, data + PAYLOAD, on_move=follow_the_tail)
    document.root.name *= 100
    assert payload_of(saved := bytes(document)) == PAYLOAD
    assert flatc.to_data(newer, saved)["u"] == {}


@pytest.mark.parametrize("sizes", [[-1], [-1, -2, -3], list(range(1000, 1100))], ids=len)
def test_with_on_move_an_unknown_vector_that_ends_the_file_stays_whole(sizes):
    data = flatc.to_binary(NEWER, value := {"sizes": sizes, "name": "a"})
    document = fb.Document(File, data, identifier=None, on_move=lambda *_: None)
    assert bytes(document) == data
    document.root.name *= 100
    assert flatc.to_data(NEWER, bytes(document)) == value | {"name": "a" * 100}


@pytest.mark.parametrize("counts_from_the_file", [True, False])
def test_a_zip_does_not_pass_for_more_of_an_unknown_vector(counts_from_the_file):
    def appended(front):
        return with_archive(front) if counts_from_the_file else front + with_archive(b"")

    # Padded so that the rest of the file would make ten equal elements.
    front = flatc.to_binary(NEWER, value := {"sizes": [-1] * 10, "name": "a"})
    front += bytes(-len(with_archive(b"")) % 10)
    document = fb.Document(File, appended(front), identifier=None)
    document.root.name *= 100
    if not counts_from_the_file:
        with pytest.raises(fb.EncodeError, match="has a tail"):
            bytes(document)
        document = fb.Document(File, appended(front), identifier=None, on_move=lambda *_: None)
        document.root.name *= 100
    saved = bytes(document)
    assert flatc.to_data(NEWER, saved) == value | {"name": "a" * 100}
    assert saved.endswith(b"a comment")
    assert zipfile.ZipFile(io.BytesIO(saved)).read("labels.txt") == b"cat\ndog\n" * 9


def test_a_zip_within_an_unknown_vector_is_no_tail():
    newer = NEWER.replace("sizes: [int]", "archive: [ubyte]")
    value = {"archive": list(with_archive(b"")), "name": "a"}
    document = fb.Document(File, flatc.to_binary(newer, value), identifier=None)
    document.root.name *= 100
    assert document.tail == b""
    assert flatc.to_data(newer, bytes(document)) == value | {"name": "a" * 100}
