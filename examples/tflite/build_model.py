"""Build a TFLite model from nothing: one dense layer, `y = relu(weights @ x + bias)`.

python -m examples.tflite.build_model dense.tflite
"""

import argparse
import struct
from pathlib import Path

import reflectfb as fb

from .graph import Buffer, Model, Operator, OperatorCode, SubGraph
from .operators import BuiltinOperator
from .options import ActivationFunctionType, BuiltinOptions, FullyConnectedOptions
from .tensors import Tensor


def floats(*values: float) -> Buffer:
    return Buffer(data=struct.pack(f"<{len(values)}f", *values))


def dense_model() -> Model:
    code = BuiltinOperator.FULLY_CONNECTED
    options = FullyConnectedOptions(fused_activation_function=ActivationFunctionType.RELU)
    graph = SubGraph(
        tensors=[
            Tensor(name="x", shape=[1, 3]),
            Tensor(name="weights", shape=[2, 3], buffer=1),
            Tensor(name="bias", shape=[2], buffer=2),
            Tensor(name="y", shape=[1, 2]),
        ],
        inputs=[0],
        outputs=[3],
        operators=[
            Operator(inputs=[0, 1, 2], outputs=[3], builtin_options=BuiltinOptions(options))
        ],
    )
    return Model(
        version=3,
        operator_codes=[OperatorCode(builtin_code=code, deprecated_builtin_code=code)],
        subgraphs=[graph],
        # Buffer 0 is always empty; tensors without constant data point to it.
        buffers=[Buffer(), floats(1, 2, 3, -1, 0, 1), floats(0.5, -1)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.parse_args().output.write_bytes(fb.encode(dense_model()))


if __name__ == "__main__":
    main()
