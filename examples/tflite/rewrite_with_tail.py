"""Give a TFLite model a new description, and keep the archive or the weights that follow it.

python -m examples.tflite.rewrite_with_tail model.tflite described.tflite "A new description"
"""

import argparse

import reflectfb as fb

from .graph import Model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "output", "description"):
        parser.add_argument(name)
    args = parser.parse_args()

    document = fb.Document(Model, args.model)
    document.root.description = args.description
    document.save(args.output)


if __name__ == "__main__":
    main()
