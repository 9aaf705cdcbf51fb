"""Scores `infer_type_table` against the true schemas of real files and of random ones.

Each real file is guessed alone. A stored field is right if the guess has its kind: a scalar and its
width, a struct, a string, a table, a union, or a vector and the same of its element. Whatever lies
under a field whose contents the guess does not reach counts as wrong.
"""

import collections
from typing import NamedTuple

import reflectfb as fb
from reflectfb import _layout as layout
from reflectfb._type_tables import layout_of_table
from reflectfb.strategies._schema_texts import Feature
from tests.fuzz import samples
from tests.support.outside import corpus

from . import report

FORMATS = {
    "TFLite": ("tflite/models/*.tflite", "tflite/schema.fbs"),
    "MNN": ("mnn/models/*.mnn", "mnn/current/MNN.fbs"),
    "MindSpore": ("mindspore/models/*.ms", "mindspore/current/model.fbs"),
    "PyTorch": ("torch/*.ptmf", "torch/mobile_bytecode.fbs"),
    "ExecuTorch": ("executorch/*.pte", "executorch/program.fbs"),
    "FlatBuffers' tests": ("flatbuffers/*.mon", "flatbuffers/monster_test.fbs"),
    "Binary schemas": ("flatbuffers/**/*.bfbs", "flatbuffers/reflection.fbs"),
}
_OLD_MINDSPORE = ("lenet_train_r1.1.ms", "retinaface0924.ms")
_RANDOM_SCHEMAS = 100
_BUFFERS_OF_EACH = 10
_SEED = 1000


class Verdict(NamedTuple):
    buffer: object
    field: str
    true: str
    guessed: str


def kind(held):
    match held:
        case None:
            return "nothing"
        case layout.Vector():
            return f"[{kind(held.element)}]"
        case layout.Scalar() | layout.Enum():
            return f"scalar{held.size}"
    return type(held).__name__.lower()


def verdicts(label, root, *buffers):
    """How often each verdict is reached among the stored fields of buffers guessed together."""
    true = fb.type_table(root)
    guessed = layout_of_table(fb.infer_type_table(*buffers))
    counts = collections.Counter()
    pending = [(layout_of_table(true), guessed, fb.decode_dynamic(true, data)) for data in buffers]
    for table, guess, values in pending:
        guesses = {field.id: field.type for field in getattr(guess, "fields", ())}
        for field in table.fields:
            if field.attr in values:
                held = guesses.get(field.id) if isinstance(guess, layout.Table) else None
                name = f"{table.name}.{field.name}"
                counts[Verdict(label, name, kind(field.type), kind(held))] += 1
                pending += _children(field, getattr(held, "element", held), values)
    return counts


def _children(field, guess, values):
    """Each table in a field: its true type, its guessed type if that is a table, and its values."""

    def listed(key):
        return values[key] if isinstance(values[key], list) else [values[key]]

    if field.union:
        found = []
        for name, value in zip(listed(field.tag_name), listed(field.attr), strict=True):
            true = field.union.by_tag.get(field.union.numbers.get(name))
            member = true and isinstance(guess, layout.Union) and guess.by_tag.get(true.tag)
            found.append((true and true.type, member.type if member else guess, value))
    else:
        found = [(field.element, guess, value) for value in listed(field.attr)]
    return [
        (true, guessed if isinstance(guessed, layout.Table) else None, value)
        for true, guessed, value in found
        if isinstance(true, layout.Table) and value
    ]


def scores(counts):
    """(right, all) by stored occurrences, and by distinct fields of each buffer.

    A distinct field is right only if all its occurrences in that buffer are.
    """
    right = sum(count for verdict, count in counts.items() if verdict.true == verdict.guessed)
    fields = {verdict[:2] for verdict in counts}
    wrong = {verdict[:2] for verdict in counts if verdict.true != verdict.guessed}
    return (right, counts.total()), (len(fields - wrong), len(fields))


def corpus_verdicts(name):
    pattern, schema = FORMATS[name]
    counts = collections.Counter()
    for path in sorted(corpus().glob(pattern)):
        own = "mindspore/1.3.0/model_v0.fbs" if path.name in _OLD_MINDSPORE else schema
        root = fb.load_schema(corpus(own), include=[corpus("flatbuffers/include_test")]).root
        counts += verdicts(path.name, root, path.read_bytes())
    return counts


def random_cases(count, seed):
    """Schemas and buffers of them, without the two features that no type table can describe."""
    texts = samples.random_texts(count, seed, Feature.WIDE_TAGS, Feature.FAR_OFFSETS)
    for number, text in enumerate(texts):
        values = samples.rich_values(fb.parse_schema(text).root, _BUFFERS_OF_EACH, seed + number)
        yield text, [fb.encode(value) for value in values]


def run(options):
    rows = {name: corpus_verdicts(name) for name in FORMATS}
    rows["the whole corpus"] = sum(rows.values(), collections.Counter())
    alone = rows["random schemas, one buffer"] = collections.Counter()
    together = rows[f"random schemas, {_BUFFERS_OF_EACH} buffers"] = collections.Counter()
    for number, (text, buffers) in enumerate(random_cases(_RANDOM_SCHEMAS, _SEED)):
        root = fb.parse_schema(text).root
        alone += verdicts(number, root, buffers[len(buffers) // 2])
        together += verdicts(number, root, *buffers)
    report.table(
        "Fields whose kind is guessed right (the corpus was also used in tuning)",
        ["Buffers", "By stored occurrences", "By distinct fields"],
        [
            [name, *(f"{right / total:.1%} of {total:,}" for right, total in scores(counts))]
            for name, counts in rows.items()
        ],
    )
