"""List the functions of a PyTorch mobile module, and rewrite it with a note attached.

python -m examples.pytorch.rewrite model.ptmf noted.ptmf "checked on Monday"
"""

import argparse
from pathlib import Path

import reflectfb as fb

from .bytecode import ExtraFile, Function, Module


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("note", help="stored as the extra file note.txt")
    args = parser.parse_args()

    document = fb.Document(Module, args.model)
    module = document.root
    for ivalue in module.ivalues:
        if ivalue.val and isinstance(function := ivalue.val.value, Function):
            operators = sorted({operator.name or "" for operator in function.operators or ()})
            print(f"{function.qn}: {len(function.instructions or ())} instructions", *operators)

    others = [file for file in module.extra_files or () if file.name != "note.txt"]
    module.extra_files = [*others, ExtraFile(name="note.txt", content=args.note)]
    document.save(args.output)


if __name__ == "__main__":
    main()
