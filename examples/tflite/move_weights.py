"""List a model's largest weights, zero the largest, and move them all outside and back.

python -m examples.tflite.move_weights model.tflite outside.tflite inside.tflite
"""

import argparse

import reflectfb as fb

from .graph import Model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "outside", "inside"):
        parser.add_argument(name)
    args = parser.parse_args()

    # With copy=False the file is mapped, so its weights take no memory.
    document = fb.Document(Model, args.model, copy=False)
    model, outside = document.root, document.outside
    weights = [outside.get(buffer) or buffer.data or b"" for buffer in model.buffers]
    names = {tensor.buffer: tensor.name for graph in model.subgraphs for tensor in graph.tensors}
    largest = sorted(names, key=lambda index: -len(weights[index]))[:5]
    for index in largest:
        place = "outside" if model.buffers[index] in outside else "inside"
        print(f"{len(weights[index]):>12,} bytes {place:8} {names[index]}")

    weights[largest[0]] = bytes(len(weights[largest[0]]))
    for buffer, content in zip(model.buffers, weights, strict=True):
        if content:
            outside[buffer] = content
    document.save(args.outside)

    document = fb.Document(Model, args.outside, copy=False)
    for buffer in document.root.buffers:
        if buffer in document.outside:
            buffer.data = document.outside.pop(buffer)
    document.save(args.inside)


if __name__ == "__main__":
    main()
