"""Fuzzes one reader with atheris, which steers by the coverage of our Python code.

    python -m tests.fuzz.guided TARGET FOLDER -max_total_time=300

FOLDER gets the seeds and keeps the corpus between runs. Further flags go to libFuzzer.
The manual's pages on fuzzing say how to add the C engine's coverage.
"""

import importlib
import pkgutil
import random
import sys
from pathlib import Path


def main(name, folder, *flags):
    import atheris

    with atheris.instrument_imports(include=["reflectfb"]):
        package = importlib.import_module("reflectfb")
        for module in pkgutil.walk_packages(package.__path__, "reflectfb."):
            if not module.name.startswith(("reflectfb.__main__", "reflectfb._cli")):
                importlib.import_module(module.name)
    from .targets import TARGETS

    target = TARGETS[name]()
    Path(folder).mkdir(parents=True, exist_ok=True)
    seeds = list(target.seeds())
    for index, seed in enumerate(seeds):
        Path(folder, f"seed-{index}").write_bytes(seed)

    def mutate(data, max_size, seed):
        chance = random.Random(seed)
        if chance.random() < 0.4:
            return atheris.Mutate(data, max_size)
        return target.mutate(data, seeds, chance)[:max_size]

    limits = ["-max_len=4096", "-len_control=0", "-timeout=20", f"-artifact_prefix={folder}-"]
    atheris.Setup([sys.argv[0], folder, *limits, *flags], target.check, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
