"""`fuzzing.mutator` and `strategies.mutations`. flatc makes the seeds and judges the mutants."""

import collections
import datetime
import json
import math
import random
import struct
import subprocess
import sys
import tempfile
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from attrs import validators
from hypothesis import given, settings

import reflectfb as fb
from reflectfb import fuzzing, strategies
from reflectfb.fuzzing import _edits, _mutator
from reflectfb.fuzzing._seeds import Seed

from ..strategies.drawing import examples, smallest
from ..support import flatc, sample
from ..support.outside import PROJECT, corpus

pytestmark = pytest.mark.one_engine

SCHEMA = """
table Conv { axis: int; stride: int = 1; }
table Pool { size: int; }
union Options { Conv, Pool }
struct Pair { a: short; b: [byte:2]; }
table Op { input: int; options: Options; pair: Pair; %s }
table Net { name: string; weights: [float]; ops: [Op]; labels: [string]; %s }
root_type Net;
"""
OLD, NEW = SCHEMA % ("", ""), SCHEMA % ("note: string;", "version: int;")
Net = fb.parse_schema(OLD).root
NET = {
    "name": "net",
    "weights": [0.5] * 137,
    "ops": [
        {"input": 1000, "options_type": "Conv", "options": {"axis": 2}},
        {"input": 1000, "pair": {"a": 1, "b": [2, 3]}},
    ],
    "labels": ["cat", "dog"],
}
ANY_SIZE = 2**30


@pytest.fixture(scope="module")
def seed():
    return flatc.to_binary(OLD, NET)


def mutants(cls, data, count, *seeds, **options):
    mutate = fuzzing.mutator(cls, *seeds, **options)
    return [mutate(data, ANY_SIZE, number) for number in range(count)]


def read_by_flatc(schema, buffers):
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{index}.bin" for index in range(len(buffers))]
        for name, content in zip(["net.fbs", *names], [schema.encode(), *buffers], strict=True):
            Path(folder, name).write_bytes(content)
        flatc.run("-t", "--raw-binary", "--strict-json", "net.fbs", "--", *names, cwd=folder)
        return [path.read_text() for path in Path(folder).glob("*.json")]


def test_every_kind_of_edit_is_made(seed):
    other = flatc.to_binary(
        OLD, {"ops": [{"input": 77777, "options_type": "Pool", "options": {"size": 4321}}]}
    )
    buffers = mutants(Net, seed, 1500, other)
    assert seed not in buffers
    assert len(read_by_flatc(OLD, buffers[:300])) == 300
    nets = [fb.decode(Net, buffer) for buffer in buffers]
    ops = [op for net in nets for op in net.ops or ()]
    options = [op.options.value for op in ops if op.options]
    boundaries, neighbours, lengths, borrowed = {0, -1, 2**31 - 1}, {999, 1001}, {136, 137}, {77777}
    assert {op.input for op in ops} >= boundaries | neighbours | lengths | borrowed
    assert {len(net.ops or ()) for net in nets} >= {1, 2, 3}
    assert {len(net.weights or ()) for net in nets} >= {0, 136, 138}
    assert any(math.isnan(weight) for net in nets for weight in net.weights or ())
    assert {getattr(value, "stride", 1) for value in options} > {0, 1}
    assert 4321 in {getattr(value, "size", 0) for value in options}
    assert {net.name for net in nets} > {None, "net"}
    assert len({op.pair.b[1] for op in ops if op.pair}) > 5


def test_one_axis_is_tried_as_often_as_many_weights():
    data = flatc.to_binary(OLD, NET | {"weights": [0.5] * 5000})
    original, changes = fb.decode(Net, data), collections.Counter()
    for net in (fb.decode(Net, buffer) for buffer in mutants(Net, data, 400)):
        changes["weights"] += net.weights != original.weights
        changes["axis"] += bool(net.ops) and net.ops[0].options != original.ops[0].options
    assert 0.6 < changes["axis"] / changes["weights"] < 2


def test_the_result_depends_on_the_arguments_alone(seed):
    used, data = fuzzing.mutator(Net), seed
    for number in range(150):
        expected = fuzzing.mutator(Net)(data, ANY_SIZE, number)
        data = used(data, ANY_SIZE, number)
        assert data == expected
        fb.verify(Net, data)


def test_a_seed_is_analysed_once(seed, monkeypatch):
    analysed = []
    monkeypatch.setattr(_mutator, "Seed", lambda *a, **k: analysed.append(a) or Seed(*a, **k))
    mutate, other = fuzzing.mutator(Net), flatc.to_binary(OLD, {"name": "other"})
    for number in range(40):
        mutate(bytearray(seed if number % 3 else other), ANY_SIZE, number)
    assert len(analysed) == 2


def test_a_patch_gives_the_values_that_the_writer_does():
    cls = fb.parse_schema(sample.SCHEMA).root
    analysed, chance = Seed(cls, flatc.to_binary(sample.SCHEMA, sample.OTTER)), random.Random(0)
    for _ in range(150):
        mutant = _edits.mutate(analysed, [], [chance], may_patch=True, structural_share=0)
        written = analysed.written(mutant.edits)
        assert repr(fb.decode(cls, mutant.data)) == repr(fb.decode(cls, written))
    assert analysed.written([]) == analysed.data


@pytest.mark.parametrize("data", [b"", b"\n", b"\xff" * 64])
def test_bad_input_gives_a_valid_buffer(data, seed):
    for buffer in mutants(Net, data, 10):
        fb.verify(Net, buffer)
    assert max(map(len, mutants(Net, data, 10, seed))) > 4 * 137


def test_a_number_that_lies_in_an_offset_is_not_patched():
    """A byte fuzzer can make such a buffer: the vtable puts both fields in one place."""
    cls = fb.parse_schema("table T { number: int; text: string; } root_type T;").root
    data = struct.pack("<I4HiII4s", 12, 8, 8, 4, 4, 8, 4, 1, b"x")
    assert fb.to_dict(fb.decode(cls, data)) == {"number": 4, "text": "x"}
    for buffer in mutants(cls, data, 30):
        fb.verify(cls, buffer)


def test_max_size_is_kept(seed):
    mutate = fuzzing.mutator(Net)
    for number in range(60):
        fb.verify(Net, mutant := mutate(seed, len(seed), number))
        assert len(mutant) <= len(seed)
    assert len(mutate(seed, 5, 0)) == 5


def test_a_size_prefix_stays_right():
    data = flatc.to_binary(OLD, NET, "--size-prefixed")
    for buffer in mutants(Net, data, 60, size_prefixed=True):
        assert int.from_bytes(buffer[:4], "little") == len(buffer) - 4
        fb.verify(Net, buffer, size_prefixed=True)


def test_unknown_fields_are_kept():
    newer = NET | {"version": 9, "ops": [op | {"note": "kept"} for op in NET["ops"]]}
    paths = ["name", "labels", "ops[*].input", "ops[*].options", "ops[*].pair"]
    buffers = examples(strategies.mutations(Net, flatc.to_binary(NEW, newer), paths=paths), 60)
    texts = read_by_flatc(NEW, buffers)
    assert len(texts) == 60
    for data in map(json.loads, texts):
        assert (data["version"], [op["note"] for op in data["ops"]]) == (9, ["kept", "kept"])


def test_outside_weights_and_a_zip_tail_are_kept():
    model = fb.load_schema(corpus("tflite/schema.fbs")).root

    def weights(data):
        buffers = fb.view(model, data).buffers or ()
        return {data[b.offset : b.offset + b.size] for b in buffers if b.offset > 1}

    data = corpus("tflite/models/simple_group_norm_op.tflite").read_bytes()
    buffers = examples(strategies.mutations(model, data, paths=["subgraphs", "buffers[*]"]), 40)
    assert len(set(map(len, buffers))) > 2
    assert weights(data) and all(weights(buffer) == weights(data) for buffer in buffers)
    data = corpus("tflite/models/face_detection_short_range.tflite").read_bytes()
    for buffer in examples(strategies.mutations(model, data, paths=["description"]), 5):
        assert zipfile.ZipFile(BytesIO(buffer)).testzip() is None


@fb.table
class Entry:
    key: fb.int32 = fb.field(key=True)
    count: fb.int32 = fb.field(default=1, validator=validators.ge(1))


@fb.table
class Ledger:
    entries: list[Entry]
    totals: dict[str, fb.int32]
    when: datetime.datetime


def test_keys_validators_and_python_types_stay_valid():
    when = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    data = fb.encode(
        Ledger(entries=[Entry(key=k, count=5) for k in (1, 2, 3)], totals={"a": 1}, when=when)
    )
    ledgers = [fb.decode(Ledger, buffer) for buffer in mutants(Ledger, data, 200)]
    keys = [[entry.key for entry in ledger.entries] for ledger in ledgers]
    assert keys == list(map(sorted, keys))
    assert len({ledger.when for ledger in ledgers}) > 3
    assert len({str(ledger.totals) for ledger in ledgers}) > 3


def test_mutations_shrink_to_the_one_edit_that_matters(seed):
    def is_negative(buffer):
        return any(op.input < 0 for op in fb.decode(Net, buffer).ops or ())

    found = fb.decode(Net, smallest(strategies.mutations(Net, seed), is_negative))
    (op,) = [op for op in found.ops if op.input < 0]
    op.input = 1000
    assert found == fb.decode(Net, seed)


def test_a_failing_test_shows_the_edits(seed):
    @settings(database=None, derandomize=True, deadline=None)
    @given(strategies.mutations(Net, seed, paths=["ops[1].input"]))
    def unchanged(buffer):
        assert fb.decode(Net, buffer).ops[1].input in (0, 1000)

    with pytest.raises(AssertionError) as raised:
        unchanged()
    assert "Edits of seed 0: --set 'ops[1].input=" in "".join(raised.value.__notes__)


@pytest.mark.parametrize(
    ("path", "put_back"),
    [
        ("ops[0].options.stride", lambda net: setattr(net.ops[0].options.value, "stride", 1)),
        ("$.weights[3:5]", lambda net: net.weights.__setitem__(slice(3, 5), [0.5, 0.5])),
        ("labels[-1]", lambda net: net.labels.__setitem__(1, "dog")),
        ("ops[*].pair.b", lambda net: setattr(net.ops[1].pair, "b", [2, 3])),
    ],
)
def test_a_path_confines_the_edits(seed, path, put_back):
    buffers = examples(strategies.mutations(Net, seed, paths=[path]), 15)
    assert len(set(buffers)) > 3
    for net in (fb.decode(Net, buffer) for buffer in buffers):
        put_back(net)
        assert fb.to_dict(net) == NET


def test_mistakes_are_refused_at_once(seed):
    with pytest.raises(TypeError, match="at least one seed"):
        strategies.mutations(Net)
    with pytest.raises(TypeError, match="expected a buffer"):
        strategies.mutations(Net, "net.bin")
    with pytest.raises(fb.DecodeError):
        fuzzing.mutator(Net, seed[:20])
    with pytest.raises(fb.DecodeError, match="no field 'opz'"):
        strategies.mutations(Net, seed, paths=["opz"])


def test_buffers_can_go_without_unknown_fields():
    for unknown_fields in (True, False):
        drawn = examples(strategies.buffers(Net, unknown_fields=unknown_fields), 40)
        assert any(fb.verify(Net, buffer).unknown for buffer in drawn) == unknown_fields


def test_the_module_serves_afl_without_hypothesis(seed, tmp_path, monkeypatch):
    (tmp_path / "net.fbs").write_text(OLD)
    monkeypatch.setenv("REFLECTFB_SCHEMA", str(tmp_path / "net.fbs"))
    program = """if True:
        import sys
        sys.modules["hypothesis"] = None
        from reflectfb import fuzzing
        fuzzing.init(1)
        data = bytearray(sys.stdin.buffer.read())
        sys.stdout.buffer.write(fuzzing.fuzz(data, bytearray(b"damaged"), 10_000))
        fuzzing.deinit()
    """
    mutant = subprocess.check_output([sys.executable, "-c", program], input=seed, cwd=PROJECT)
    assert fb.decode(Net, mutant) != fb.decode(Net, seed)


@fb.table
class Nested:
    counts: dict[str, int]
    grid: list[list[int]]
    groups: list[dict[int, list[int]]]


@pytest.mark.parametrize(
    ("path", "put_back"),
    [
        ("counts.b", lambda value: value.counts.update(b=2)),
        ("counts[*]", lambda value: value.counts.update(a=1, b=2)),
        ("grid[1][0]", lambda value: value.grid[1].__setitem__(0, 4)),
        ("groups[0][9][1]", lambda value: value.groups[0][9].__setitem__(1, 8)),
    ],
)
def test_a_path_reaches_into_dicts_and_inner_lists(path, put_back):
    whole = Nested(counts={"a": 1, "b": 2}, grid=[[3], [4, 5]], groups=[{2: [6], 9: [7, 8]}])
    buffers = examples(strategies.mutations(Nested, fb.encode(whole), paths=[path]), 8)
    assert len(set(buffers)) > 3
    for value in (fb.decode(Nested, buffer) for buffer in buffers):
        put_back(value)
        assert value == whole


def test_a_byte_vector_that_is_also_the_tags_of_unions_is_not_patched():
    text = "table I {} union U { I } table T { us: [U]; data: [ubyte]; } root_type T;"
    root = fb.parse_schema(text).root
    table = struct.pack("<I5H2xi3I", 16, 10, 16, 4, 8, 12, 12, 12, 16, 4)
    data = table + struct.pack("<IB3x2I2Hi", 1, 1, 1, 8, 4, 4, 4)
    assert fb.to_dict(fb.decode(root, data))["data"] == [1]
    mutator = fuzzing.mutator(root, data)
    for seed in range(200):
        assert not fb.verify(root, mutator(data, 1000, seed)).unknown
