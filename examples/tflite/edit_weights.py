"""Reverse the order of a classifier's classes, by editing the weights of its last dense layer.

python -m examples.tflite.edit_weights vww_96_int8.tflite reversed.tflite
"""

import argparse
from pathlib import Path

import reflectfb as fb

from .graph import Model
from .operators import BuiltinOperator


def reverse_classes(document: fb.Document[Model]) -> None:
    model = document.root
    graph = model.subgraphs[0]
    codes = [max(code.builtin_code, code.deprecated_builtin_code) for code in model.operator_codes]
    dense = [
        op for op in graph.operators if codes[op.opcode_index] == BuiltinOperator.FULLY_CONNECTED
    ]
    if not dense:
        raise SystemExit("this model has no dense layer")

    # The weights and the bias, which is -1 if there is none, both have a row for each class.
    for tensor in (graph.tensors[index] for index in dense[-1].inputs[1:] if index >= 0):
        buffer = model.buffers[tensor.buffer]
        weights = document.outside.get(buffer) or buffer.data
        if not (weights and tensor.shape):
            raise SystemExit(f"{tensor.name} is not a constant")
        size = len(weights) // tensor.shape[0]
        rows = [weights[start : start + size] for start in range(0, len(weights), size)]
        if buffer in document.outside:
            document.outside[buffer] = b"".join(reversed(rows))
        else:
            buffer.data = b"".join(reversed(rows))
        # Each row may have its own scale.
        if quantization := tensor.quantization:
            for per_row in (quantization.scale, quantization.zero_point):
                (per_row or []).reverse()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    document = fb.Document(Model, args.model)
    reverse_classes(document)
    document.save(args.output)


if __name__ == "__main__":
    main()
