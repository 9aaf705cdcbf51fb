"""Scale the output of one convolution in an MNN model, and run the model before and after.

python -m examples.mnn.edit_convolution slim-320.mnn scaled.mnn 185 2
"""

import argparse
from pathlib import Path

import MNN
import numpy
from numpy.typing import NDArray

import reflectfb as fb

from .convolutions import Convolution2D
from .graph import Net


def scale_convolution(net: Net, name: str, factor: float) -> None:
    layer = next((op.main.value for op in net.oplists if op.name == name and op.main), None)
    if not isinstance(layer, Convolution2D) or not layer.weight:
        raise SystemExit(f"this model has no convolution with float weights named {name}")
    layer.weight = [weight * factor for weight in layer.weight]
    layer.bias = layer.bias and [bias * factor for bias in layer.bias]


def run(model: Path) -> dict[str, NDArray[numpy.float32]]:
    """The model's outputs for a fixed random input."""
    interpreter = MNN.Interpreter(str(model))
    session = interpreter.createSession({"numThread": 1})
    given = interpreter.getSessionInput(session)
    image = numpy.random.default_rng(0).random(given.getShape(), numpy.float32)
    given.copyFrom(host_tensor(image))
    # MNN reports a failure only by this code.
    if code := interpreter.runSession(session):
        raise SystemExit(f"MNN fails on {model} with code {code}")
    outputs = {}
    for name, output in interpreter.getSessionOutputAll(session).items():
        host = host_tensor(numpy.zeros(output.getShape(), numpy.float32))
        output.copyToHostTensor(host)
        outputs[name] = numpy.array(host.getData(), numpy.float32).reshape(output.getShape())
    return outputs


def host_tensor(array: NDArray[numpy.float32]) -> MNN.Tensor:
    return MNN.Tensor(array.shape, MNN.Halide_Type_Float, array, MNN.Tensor_DimensionType_Caffe)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("layer")
    parser.add_argument("factor", type=float)
    args = parser.parse_args()

    # Our classes cover only a part of MNN's format. A document keeps the rest as it is.
    document = fb.Document(Net, args.model)
    before = run(args.model)
    scale_convolution(document.root, args.layer, args.factor)
    document.save(args.output)
    for name, after in sorted(run(args.output).items()):
        print(f"{name}: changed by up to {abs(after - before[name]).max():.4f}")


if __name__ == "__main__":
    main()
