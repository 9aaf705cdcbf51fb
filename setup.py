"""Builds the optional C engine. All else is in pyproject.toml."""

import sys
from glob import glob

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            "reflectfb._engine._native",
            sources=sorted(glob("reflectfb/_engine/c/*.c")),
            depends=sorted(glob("reflectfb/_engine/c/*.h")),
            extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-fvisibility=hidden"],
            optional=True,
        )
    ]
)
