"""Pack compiled OpenCL programs into a MindSpore Lite GPU cache file.

python -m examples.mindspore.gpu_cache cache.bin V0.1 conv2d.bin softmax.bin
"""

import argparse
from pathlib import Path

import reflectfb as fb


@fb.table
class TuneParam:
    local: list[fb.int32] | None = None
    block: list[fb.int32] | None = None
    shape: list[fb.int32] | None = None
    op_parameters: list[fb.int32] | None = fb.field(default=None, schema_name="opPara")


@fb.table
class ProgramBinary:
    program_name: str | None = None
    build_option: str | None = None
    tune: TuneParam | None = None
    data: bytes | None = None


@fb.table
class GpuCache:
    name: str | None = None
    version: str | None = None
    programs: list[ProgramBinary] | None = fb.field(default=None, schema_name="allBins")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("version", help="the cache version that the runtime expects")
    parser.add_argument("programs", type=Path, nargs="+")
    parser.add_argument("--build-option", default="", help="what the programs were compiled with")
    args = parser.parse_args()

    programs = [
        ProgramBinary(
            program_name=path.stem,
            build_option=args.build_option,
            tune=TuneParam(),
            data=path.read_bytes(),
        )
        for path in args.programs
    ]
    cache = GpuCache(name=args.output.stem, version=args.version, programs=programs)
    args.output.write_bytes(fb.encode(cache))


if __name__ == "__main__":
    main()
