"""List the layers of an MNN model with no schema and no classes, only MNN's C++ headers.

python -m examples.mnn.list_layers model.mnn MNN/schema/current/*_generated.h
"""

import argparse
from pathlib import Path

import reflectfb as fb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("headers", type=Path, nargs="+")
    args = parser.parse_args()

    tables = fb.load_type_tables(*args.headers)
    net = fb.decode_dynamic(tables["MNN.Net"], args.model.read_bytes())
    # Type tables carry no defaults, so a field that is not stored is simply not there.
    for op in net.get("oplists", []):
        channels = op.get("main", {}).get("common", {}).get("outputCount")
        print(
            op.get("type", "-"),
            op.get("name", "-"),
            f"{channels} channels" if channels else "",
            sep="\t",
        )


if __name__ == "__main__":
    main()
