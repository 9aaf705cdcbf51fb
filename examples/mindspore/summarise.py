"""Summarise a MindSpore Lite model. Pass `model.fbs`, or `model_v0.fbs` for an old file.

python -m examples.mindspore.summarise schema/model.fbs lenet.ms
"""

import argparse
import collections
from pathlib import Path

import reflectfb as fb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schema", type=Path)
    parser.add_argument("model", type=Path)
    args = parser.parse_args()

    # A view tells the size of the weights without reading them.
    graph = fb.view(fb.load_schema(args.schema)["MetaGraph"], args.model.read_bytes())
    size = sum(len(tensor.data or b"") for tensor in graph.allTensors)
    print(f"{len(graph.nodes)} nodes, {len(graph.allTensors)} tensors, {size} bytes of weights")
    kinds = collections.Counter(node.primitive.value.tag for node in graph.nodes)
    for kind, count in kinds.most_common():
        print(f"{count:5} {kind}")


if __name__ == "__main__":
    main()
