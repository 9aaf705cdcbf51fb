"""Add a number to one tensor of a TFLite file in place, through mmap. No other byte is changed.

python -m examples.tflite.patch_in_place face_detection_short_range.tflite conv2d/Bias 0.5
"""

import argparse
import mmap
from pathlib import Path

import numpy

import reflectfb as fb

from .graph import Model
from .tensors import TensorType

DTYPES = {TensorType.FLOAT16: "<f2", TensorType.FLOAT32: "<f4", TensorType.FLOAT64: "<f8"}


def add(file: mmap.mmap, name: str, amount: float) -> int:
    """Returns the number of weights that were changed."""
    model = fb.view(Model, file)
    tensors = (tensor for graph in model.subgraphs for tensor in graph.tensors)
    tensor = next((tensor for tensor in tensors if tensor.name == name), None)
    if tensor is None or tensor.type not in DTYPES:
        return 0
    buffer = model.buffers[tensor.buffer]
    # Either array is the file's own memory. A large model keeps its weights after the FlatBuffer.
    if buffer.data:
        stored = numpy.asarray(buffer.data)
    else:
        stored = numpy.frombuffer(file, numpy.uint8, buffer.size, buffer.offset)
    weights = stored.view(DTYPES[tensor.type])
    weights += amount
    return len(weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("tensor")
    parser.add_argument("amount", type=float)
    args = parser.parse_args()

    with args.model.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as file:
        count = add(file, args.tensor, args.amount)
    if not count:
        raise SystemExit(f"this model has no float weights named {args.tensor}")
    print(f"Changed {count} weights.")


if __name__ == "__main__":
    main()
