"""Outside bytes are not lost or mistaken under a schema that lacks their positions."""

import copy
import io
import json
import pickle

import attrs
import cattrs
import numpy
import pytest

import reflectfb as fb

from .test_positions import TWO, Model, OldBuffer, tflite, weights_in

OTHER = {at: part.upper() for at, part in TWO.items()}
LEFT_BEHIND = r"was \$\.buffers\[0\] in its own file addresses 13 bytes .* document\.outside"


@fb.table(identifier="TFL3")
class Old:
    description: str = fb.field(id=3)
    buffers: list[OldBuffer] = fb.field(id=4)


@pytest.mark.parametrize("parts", [TWO, {}], ids=["with weights", "without"])
def test_a_table_is_not_merged_without_its_weights(parts):
    root, document = fb.decode(Old, tflite(parts)), fb.Document(Old, tflite(parts))
    brought = fb.decode(Old, tflite(OTHER)).buffers[0]
    root.buffers.append(brought), document.root.buffers.append(brought)
    for write in (lambda: fb.encode(root), lambda: bytes(document)):
        with pytest.raises(fb.EncodeError, match=LEFT_BEHIND):
            write()
    fb.drop_unknown(brought)
    assert weights_in(fb.encode(root)) == weights_in(bytes(document)) == [*parts.values(), b""]


@pytest.mark.parametrize("write", [fb.encode, lambda root: fb.encode_into(root, io.BytesIO())])
def test_a_constructed_root_is_not_written_without_the_weights(write):
    root = Old(description="new", buffers=fb.decode(Old, tflite(TWO)).buffers)
    with pytest.raises(fb.EncodeError, match=LEFT_BEHIND):
        write(root)


def test_a_table_that_went_through_a_pickle_keeps_its_weights():
    root = fb.decode(Old, tflite(TWO))
    root.buffers = pickle.loads(pickle.dumps(root.buffers))[::-1]
    assert weights_in(fb.encode(root)) == [*TWO.values()][::-1]


@pytest.mark.parametrize("cls", [Model, Old])
@pytest.mark.parametrize("copied", [fb.evolve, copy.deepcopy])
def test_a_copy_does_not_bring_replaced_weights_back(cls, copied):
    document = fb.Document(cls, tflite(TWO))
    buffers = document.root.buffers
    document.outside[buffers[0]] = b"new"
    with pytest.raises(fb.EncodeError, match=r"document\.outside"):
        fb.encode(document.root)
    buffers[0] = copied(buffers[0])
    with pytest.raises(fb.EncodeError, match=r"\$\.buffers\[0\]: .* document\.outside"):
        bytes(document)
    document.outside[buffers[0]] = b"new"
    assert weights_in(bytes(document)) == [b"new", b"second weights"]


@pytest.mark.parametrize("dtype", [object, ">f4"])
def test_an_array_whose_memory_is_not_its_numbers_is_refused(dtype):
    document = fb.Document(Model, tflite(TWO))
    with pytest.raises(TypeError, match="little-endian"):
        document.outside[document.root.buffers[0]] = numpy.ones((2, 2), dtype).T
    assert weights_in(bytes(document)) == [*TWO.values()]


@fb.table(identifier="TFL3")
class Sparse:
    description: str = fb.field(id=3)


@pytest.mark.parametrize(
    "opened",
    [
        lambda data: fb.decode(Old, data),
        lambda data: fb.decode(Sparse, data),
        lambda data: fb.view(Old, data),
        lambda data: fb.Document(Old, data).root,
        lambda data: attrs.evolve(fb.decode(Old, data)),
    ],
    ids=["decoded", "without the tables", "view", "document", "constructed"],
)
def test_json_does_not_pass_for_the_whole_model(opened):
    converter = fb.configure_converter(cattrs.Converter())
    root, whole = opened(tflite(TWO)), opened(tflite({}))
    plain, cls = fb.to_dict(root), Sparse if isinstance(root, Sparse) else Old
    assert plain == json.loads(fb.to_json(root))
    assert plain["$outside_bytes"] == sum(map(len, TWO.values()))
    assert type(root) is not cls or converter.unstructure(root) == plain
    for read in (lambda: fb.from_dict(cls, plain), lambda: fb.from_json(cls, fb.to_json(root))):
        with pytest.raises(fb.DecodeError, match=r"its weights, .* fb\.Document"):
            read()
    assert fb.from_json(cls, fb.to_json(whole)) == fb.decode(cls, tflite({}))


def test_json_has_no_mark_once_the_weights_are_given_up():
    assert "$outside_bytes" not in fb.to_dict(fb.drop_unknown(fb.decode(Old, tflite(TWO))))
