"""The mutator against a copy of its seed, which is the least that a mutant can cost."""

import itertools
import random

import reflectfb as fb
from reflectfb import fuzzing
from reflectfb.fuzzing._edits import mutate
from reflectfb.fuzzing._seeds import Seed
from tests.support.outside import CORPUS

from .report import duration, size, table, versus
from .timing import call, race

MODELS = ("audio_preprocessor_int8", "trained_lstm_int8", "face_landmark_with_attention")
BATCH = 2000
"""Enough mutants that each timing has its share of the few slow ones."""


def measure(cls, data, rounds):
    mutator, numbers = fuzzing.mutator(cls, data), itertools.count()
    # A fuzzer passes equal bytes, and never the same object.
    given = bytes(bytearray(data))

    def mutants():
        for number in itertools.islice(numbers, BATCH):
            mutator(given, 2 * len(data), number)

    seed, chance = Seed(cls, data), random.Random(0)
    calls = {
        "copy": call("bytearray(data)", data=data),
        "mutants": call("mutants()", mutants=mutants),
        "structural": call(
            "mutate(seed, [], [chance], structural_share=1)",
            mutate=mutate,
            seed=seed,
            chance=chance,
        ),
    }
    copy, batch, structural = race(calls, min(rounds, 7)).values()
    each = batch / BATCH
    return size(len(data)), f"{1 / each:,.0f}", versus(each, copy), duration(structural)


def run(options):
    cls = fb.load_schema(CORPUS / "tflite/schema.fbs").root
    rows = (
        (
            name,
            *measure(cls, (CORPUS / f"tflite/models/{name}.tflite").read_bytes(), options.rounds),
        )
        for name in MODELS
    )
    header = ("Seed", "Size", "A second", "Each (against a copy)", "A structural edit alone")
    table("Mutants", header, rows)
