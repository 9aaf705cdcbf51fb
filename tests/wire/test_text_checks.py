"""The C engine has its own tests for ASCII and UTF-8. Python's codec is their judge."""

import itertools

import pytest

import reflectfb as fb

from ..support.handmade import first_element, follow, patched


@fb.table
class Texts:
    one: str | None = None
    many: list[str] | None = None


def holding(raw):
    """Buffers with these bytes as a field and as an element, and the path of each."""
    text = raw.decode(errors="surrogateescape")
    for value, path in ((Texts(one=text), "$.one"), (Texts(many=["a", text]), "$.many[1]")):
        yield fb.encode(value, errors="surrogateescape"), value, path


def assert_read_as_the_codec_does(raw):
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        for (buffer, _, path), read in itertools.product(holding(raw), (fb.verify, fb.decode)):
            with pytest.raises(fb.DecodeError, match="not UTF-8") as caught:
                read(Texts, buffer)
            start = buffer.index(len(raw).to_bytes(4, "little") + raw) + 4
            assert (caught.value.path, caught.value.offset) == (path, start + error.start)
    else:
        for buffer, value, _ in holding(raw):
            assert fb.verify(Texts, buffer).end == len(buffer)
            assert fb.decode(Texts, buffer) == value


@pytest.mark.parametrize("odd", [b"\x80", "é".encode()])
def test_every_place_in_texts_of_every_length(odd):
    for length in [*range(42), 63, 64, 65, 96, 130]:
        for place in range(length + 1):
            assert_read_as_the_codec_does(b"x" * place + odd + b"x" * (length - place))


@pytest.mark.parametrize("lead", b"\xc1\xc2\xdf\xe0\xe1\xec\xed\xee\xef\xf0\xf1\xf3\xf4\xf5")
def test_the_edges_of_well_formed_sequences(lead):
    endings = [b"", b"\x80", b"\xbf\xbf", b"\x7f", b"\xc0\x80", b"\x80\x7f", b"\x80\xc0"]
    assert_read_as_the_codec_does(bytes([lead]))
    for second, ending in itertools.product(b"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0", endings):
        assert_read_as_the_codec_does(bytes([lead, second]) + ending)


@pytest.mark.parametrize("read", [fb.verify, fb.decode])
def test_damage_in_a_vector_of_strings(read):
    buffer = fb.encode(Texts(many=["a", "bc", "def"]))
    element = first_element(buffer, 1) + 8
    text = follow(buffer, element)
    for change, reason in [
        ((element, "I", 0), "offset is zero"),
        ((text, "I", 1000), "runs past"),
        ((text + 7, "B", 1), "NUL"),
    ]:
        with pytest.raises(fb.DecodeError, match=rf"^\$.many\[2\]: .*{reason}"):
            read(Texts, patched(buffer, *change))


@pytest.mark.parametrize("read", [fb.verify, fb.decode])
def test_shared_strings_count_as_work(read):
    roomy = fb.Limits(max_expansion=1000)
    buffer = fb.encode(Texts(many=["x" * 20_000] * 2000), share=True, limits=roomy)
    with pytest.raises(fb.DecodeError, match="max_expansion"):
        read(Texts, buffer)
