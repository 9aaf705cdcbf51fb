"""Each way to install works outside the checkout. pip needs its package index for these."""

import os
import subprocess
import sys
import venv

import pytest

from ..support.outside import PROJECT, program

pytestmark = [pytest.mark.large, pytest.mark.one_engine]

CHECK = """
import importlib.resources, reflectfb as fb
schema = fb.parse_schema("table R { x: int; } root_type R;")
assert fb.to_dict(fb.decode(schema.root, fb.encode(schema.root(x=1)))) == {"x": 1}
assert (importlib.resources.files("reflectfb") / "py.typed").is_file()
open("r.fbs", "w").write(schema.to_fbs())
open("r.bin", "wb").write(fb.encode(schema.root(x=1)))
print(fb.ENGINE)
"""


def run(*command, cwd, **variables):
    unwanted = ("PYTHONPATH", "REFLECTFB_ENGINE")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    return subprocess.check_output(command, cwd=cwd, env=environment | variables, text=True)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run(program("git"), "clone", "-q", PROJECT, folder, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def built(clone):
    run(sys.executable, "-m", "build", cwd=clone)
    return clone / "dist"


@pytest.mark.parametrize(
    ("source", "variables", "expected"),
    [
        ("*.whl", {}, "c"),
        ("*.tar.gz", {}, "c"),
        ("git", {}, "c"),
        ("git", {"CC": "no-such-compiler"}, "python"),
    ],
)
def test_install(clone, built, tmp_path, source, variables, expected):
    venv.create(tmp_path / "venv", with_pip=True)
    tools = tmp_path / "venv" / "bin"
    requirement = f"git+{clone.as_uri()}" if source == "git" else next(built.glob(source))
    run(tools / "pip", "install", "-q", "--no-cache-dir", requirement, cwd=tmp_path, **variables)
    assert run(tools / "python", "-c", CHECK, cwd=tmp_path).strip() == expected
    run(
        tools / "reflectfb",
        "inspect",
        *["--schema", "r.fbs", "r.bin", "--html", "-o", "r.html"],
        cwd=tmp_path,
    )
    assert "<script" in (tmp_path / "r.html").read_text()
