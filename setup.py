"""Builds the optional C engine. All else is in pyproject.toml."""

import os
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup

ROOT = Path("reflectfb/_engine/c")

if sys.platform != "win32":
    FLAGS = ["-O3", "-fvisibility=hidden"]
elif sysconfig.get_config_var("Py_GIL_DISABLED"):
    FLAGS = ["/std:c11", "/experimental:c11atomics", "/DPy_GIL_DISABLED=1"]
else:
    FLAGS = []


def extension(folder: Path) -> Extension:
    """The top folder is the engine's core. Each folder in it is a module that loads when needed."""
    return Extension(
        "reflectfb._engine._native" + ("" if folder == ROOT else f"_{folder.name}"),
        sources=sorted(path.as_posix() for path in folder.glob("*.c")),
        depends=sorted(path.as_posix() for path in ROOT.rglob("*.h")),
        extra_compile_args=FLAGS,
        # Without a compiler the install goes on, unless the C engine was asked for.
        optional=os.environ.get("REFLECTFB_ENGINE") != "c",
    )


setup(ext_modules=[extension(f) for f in sorted({path.parent for path in ROOT.rglob("*.c")})])
