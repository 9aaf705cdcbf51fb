"""Rewrite a TFLite file with a new description, and keep whatever follows its FlatBuffer.

That tail can be a zip archive of metadata, or the weights themselves.

python -m examples.tflite.rewrite_with_tail model.tflite described.tflite "A new description"
"""

import argparse
from pathlib import Path

import reflectfb as fb

from .graph import Model

ALIGNMENT = 16


def rewrite(data: bytes, description: str) -> bytes:
    end = fb.verify(Model, data).end
    model, tail = fb.decode(Model, data[:end], strict=True), data[end:]
    model.description = description

    # The tail stays put if it can, or else moves on by a distance that keeps its alignment.
    growth = max(len(fb.encode(model)) - end, 0)
    shift = growth + -growth % ALIGNMENT
    # These fields are positions in the file. Changing them does not change the model's size.
    for buffer in model.buffers:
        if buffer.offset >= end:
            buffer.offset += shift
    for operator in (operator for graph in model.subgraphs for operator in graph.operators):
        if operator.large_custom_options_offset >= end:
            operator.large_custom_options_offset += shift
    return fb.encode(model).ljust(end + shift if tail else 0, b"\0") + tail


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("description")
    args = parser.parse_args()
    args.output.write_bytes(rewrite(args.model.read_bytes(), args.description))


if __name__ == "__main__":
    main()
