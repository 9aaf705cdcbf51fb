"""Turn every ReLU of a MindSpore Lite model into a ReLU6, in the current format or in v0.

python -m examples.mindspore.clamp_activations schema/model.fbs lenet.ms clamped.ms
"""

import argparse
from pathlib import Path

import attrs

import reflectfb as fb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schema", type=Path, help="model.fbs, or model_v0.fbs for an old file")
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    schema = fb.load_schema(args.schema)
    document = fb.Document(schema["MetaGraph"], args.model)
    activation = schema["ActivationType"]
    count = 0
    # Loaded classes are attrs classes. Each operator and version names its activation differently.
    for operator in (node.primitive.value.value for node in document.root.nodes):
        for field in attrs.fields(type(operator)):
            if getattr(operator, field.name) is activation.RELU:
                setattr(operator, field.name, activation.RELU6)
                count += 1
    document.save(args.output)
    print(f"Clamped {count} activations.")


if __name__ == "__main__":
    main()
