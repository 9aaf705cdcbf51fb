"""Which engine is chosen, and that it is safe there."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from ..support.outside import PROJECT, library, program

pytestmark = pytest.mark.one_engine

NOT_BUILT = "sys.modules['reflectfb._engine._native'] = None"
OLD_FREE_THREADED = "import attrs; sys.version += ' free-threading'; sys.version_info = 3, 11"
C_SOURCES = PROJECT / "reflectfb/_engine/c"


def run(code, *, python=sys.executable, cwd=PROJECT, **variables):
    environment = {**os.environ, "REFLECTFB_ENGINE": "", "PYTHONPATH": "", **variables}
    return subprocess.run(
        [python, "-c", code], cwd=cwd, env=environment, capture_output=True, text=True, timeout=60
    )


def imported(name, *statements):
    """The engine's name, and the lines on standard error."""
    code = ";".join(["import sys", *statements, "import reflectfb", "print(reflectfb.ENGINE)"])
    done = run(code, REFLECTFB_ENGINE=name)
    return done.stdout.strip(), done.stderr.splitlines()


def test_the_engine_can_be_forced():
    assert imported("python") == imported("python", NOT_BUILT) == ("python", [])
    assert "C engine is not built" in imported("c", NOT_BUILT)[1][-1]
    assert "must be 'c' or 'python'" in imported("rust")[1][-1]


def test_one_warning_says_that_the_c_engine_is_not_built():
    engine, [warning] = imported("", NOT_BUILT, "import logging; logging.basicConfig()")
    assert engine == "python"
    assert warning.startswith("WARNING:reflectfb:reflectfb's C engine is not built")
    assert "REFLECTFB_ENGINE=python" in warning


@pytest.mark.parametrize("name", ["c", "python"])
def test_the_experimental_inspect_of_attrs_is_not_needed(name):
    code = """
import attrs
del attrs.inspect
import reflectfb as fb

@fb.table
class Item:
    name: str

document = fb.Document(Item, fb.encode(Item(name="old")))
document.root.name += " and new"
print(fb.decode(Item, bytes(document)), fb.to_dict(fb.view(Item, bytes(document))))
"""
    done = run(code, REFLECTFB_ENGINE=name)
    assert done.stdout == "Item(name='old and new') {'name': 'old and new'}\n", done.stderr


@pytest.mark.parametrize("name", ["", "c"])
def test_a_missing_dependency_is_not_blamed_on_the_c_engine(name):
    _, lines = imported(name, "sys.modules['attrs'] = None")
    assert "attrs" in lines[-1]
    assert not any("not built" in line for line in lines)


@pytest.mark.parametrize(
    ("pretence", "needed"),
    [("sys.byteorder = 'big'", "little-endian"), (OLD_FREE_THREADED, "3.14")],
)
def test_where_the_c_engine_cannot_run(pretence, needed):
    assert imported("", pretence) == ("python", [])
    assert needed in imported("c", pretence)[1][-1]


IN_EACH_INTERPRETER = """
import sys; sys.path.insert(0, "")
import reflectfb as fb
from tests.support.sample import Animal, otter
data = fb.encode(otter())
assert type(fb.materialize(fb.view(Animal, data))) is Animal
try:
    fb.decode(Animal, data[:200])
except fb.DecodeError:
    print(fb.ENGINE, flush=True)
"""


@pytest.mark.parametrize("order", ["main, other, main", "other, other, main"])
def test_interpreters_that_share_the_gil(order):
    library("_testcapi")
    library("reflectfb._engine._native")
    code = f"import _testcapi; main, other = exec, _testcapi.run_in_subinterp\nfor f in {order}: "
    done = run(f"{code}f({IN_EACH_INTERPRETER!r})")
    last = "c" if order.startswith("main") else "python"
    assert done.stdout.split() == ["c", "python", last], done.stderr
    assert "serves one interpreter" in done.stderr


FORK = """
import os, threading, reflectfb as fb
from tests.support.sample import Animal
animal, done = Animal(name="x", photo=b"x" * (1 << 22)), False
def round_trip():
    return fb.decode(Animal, fb.encode(animal, share=True), errors="replace") == animal
def work():
    while not done: round_trip()
threading.Thread(target=work).start()
for _ in range(5):
    if not os.fork(): os._exit(not round_trip())
    print(os.wait()[1])
done = True
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.parametrize("name", ["", "python"])
def test_a_fork_while_another_thread_copies(name):
    assert run(FORK, REFLECTFB_ENGINE=name).stdout.split() == ["0"] * 5


BOTH_ENGINES_WRITE = """
import reflectfb as fb
from reflectfb import _engine
from tests.support.sample import Animal
def written(**fields):
    try:
        return fb.encode.__wrapped__(Animal(name="x", **fields))
    except fb.EncodeError as error:
        return str(error)
numbers = [sign * 2**bits + step for sign in (1, -1) for bits in range(66) for step in (-1, 0)]
results = []
for name in ("c", "python"):
    _engine.active = _engine.load(name)
    results.append([written(**{field: n}) for n in numbers for field in ("age", "serial", "mass")])
    results[-1] += [written(aliases=["x" * n] * 2, breed="y" * n) for n in range(40)]
assert results[0] == results[1]
assert fb.decode(Animal, fb.encode(Animal(name="x"))).name == "x"
print(fb.__file__)
"""


@pytest.mark.large
def test_a_build_that_uses_only_the_public_api(tmp_path):
    ignored = shutil.ignore_patterns("_native.*", "__pycache__")
    for folder in ("reflectfb", "tests/support"):
        shutil.copytree(PROJECT / folder, tmp_path / folder, ignore=ignored)
    flags = [
        "-shared",
        "-fPIC",
        "-DREFLECTFB_PUBLIC_API_ONLY",
        f"-I{sysconfig.get_path('include')}",
    ]
    target = tmp_path / "reflectfb/_engine/_native.so"
    subprocess.run([program("gcc"), *flags, *C_SOURCES.glob("*.c"), "-o", target], check=True)
    done = run(BOTH_ENGINES_WRITE, cwd=tmp_path, REFLECTFB_ENGINE="c")
    assert done.stdout.startswith(str(tmp_path)), done.stderr


DESCENT = r"""
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
bool stack_is_low(int depth);
static int descend(int depth) {
    volatile char kilobyte[1024] = {0};
    return stack_is_low(depth) ? depth : descend(depth + 1) + kilobyte[0];
}
static void *report(void *unused) { printf("%d\n", descend(0)); return unused; }
int main(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    report(NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    return pthread_create(&thread, &attributes, report, NULL) || pthread_join(thread, NULL);
}
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a stack's size")
@pytest.mark.parametrize("compiler", ["gcc", pytest.param("musl-gcc", marks=pytest.mark.large)])
def test_the_stack_is_low_only_near_its_end(compiler, tmp_path):
    (tmp_path / "main.c").write_text(DESCENT)
    command = [program(compiler), "main.c", C_SOURCES / "stack.c", "-pthread"]
    subprocess.run(command, cwd=tmp_path, check=True)
    printed = subprocess.check_output("ulimit -s 2048; ./a.out", shell=True, cwd=tmp_path)
    main_kilobytes, thread_kilobytes = map(int, printed.split())
    assert 1200 < main_kilobytes < 2048
    assert 100 < thread_kilobytes < 256
