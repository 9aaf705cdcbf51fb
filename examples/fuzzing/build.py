"""Builds runtime.cpp and writes a seed: python -m examples.fuzzing.build FOLDER [TARGET...]"""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import reflectfb as fb

SCHEMA = Path(__file__).with_name("network.fbs")
Network = fb.load_schema(SCHEMA)["Network"]
TARGETS = {
    "runtime": ["g++"],
    "runtime-afl": ["afl-clang-fast++"],
    "runtime.so": ["clang++", "-shared", "-fPIC", "-fsanitize=fuzzer-no-link"],
}


def seed() -> bytes:
    """A network of 8 kB, which like a real one is nearly all weights."""
    chance = random.Random(0)
    shapes = {
        "image": [1, 4, 16, 16],
        "gains": [1, 4, 16, 16],
        "scaled": [1, 4, 16, 16],
        "pooled": [1, 4, 16, 14],
        "mask": [1, 4, 16, 14],
        "masked": [1, 4, 16, 14],
        "joined": [1, 8, 16, 14],
    }
    tensors: list[dict[str, object]] = [{"name": name, "shape": shapes[name]} for name in shapes]
    tensors[1]["weights"] = [chance.random() for _ in range(4 * 16 * 16)]
    tensors[4]["weights"] = [chance.random() for _ in range(4 * 16 * 14)]
    operators = [
        {"kind": kind, "inputs": inputs, "output": output}
        | {"options_type": f"{kind}Options", "options": options}
        for kind, inputs, output, options in [
            ("Scale", [0, 1], 2, {"clamps": True}),
            ("Pool", [2], 3, {"window": 3}),
            ("Scale", [3, 4], 5, {}),
            ("Concat", [3, 5], 6, {"axis": 1}),
        ]
    ]
    return fb.encode(fb.from_dict(Network, {"tensors": tensors, "operators": operators}))


def build(folder: Path, *targets: str) -> None:
    flatc = Path(shutil.which("flatc") or sys.exit("flatc is not on the path")).resolve()
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    (folder / "seeds" / "network.bin").write_bytes(seed())
    subprocess.run([flatc, "--cpp", "-o", folder, SCHEMA], check=True)
    flags = ["-std=c++17", "-O1", f"-I{folder}", f"-I{flatc.parents[1] / 'include'}"]
    for target in targets or TARGETS:
        source = SCHEMA.with_name("runtime.cpp")
        subprocess.run([*TARGETS[target], *flags, source, "-o", folder / target], check=True)


if __name__ == "__main__":
    build(Path(sys.argv[1]), *sys.argv[2:])
