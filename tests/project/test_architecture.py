"""Imports point one way, and the public names are the ones that we keep for good."""

import ast
import doctest
import importlib
import inspect
import pydoc
import re
import subprocess
import sys
import typing

import pytest

import reflectfb as fb

from ..support.outside import PROJECT

pytestmark = pytest.mark.one_engine

LAYERS = [
    {"_paths", "_tuples"},
    {"_errors", "mypy"},
    {"_layout", "_files"},
    {"_lexing", "_runtime"},
    {"_flexbuffers"},
    {"_python_types"},
    {"_declare"},
    {"_engine"},
    {"_codec", "_walker"},
    {"_views", "flexbuffers"},
    {"_type_tables", "_json", "_documents", "_logs"},
    {"_schemas", "_previews"},
    {"_pydantic"},
    {"_inference", "arrow"},
    {"_inspect", "mcap"},
    {"fuzzing"},
    {"strategies"},
    {"_cli"},
]
RANKS = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}

PUBLIC_MODULES = (
    "reflectfb.arrow",
    "reflectfb.flexbuffers",
    "reflectfb.fuzzing",
    "reflectfb.strategies",
)
PUBLIC = """
    ENGINE As DecodeError EncodeError Error Length Limits Report Schema SchemaError TypeTable Union
    UnknownMember breaking_changes configure_converter decode decode_dynamic encode enum field find
    float32 float64 format_dynamic from_dict from_json has int8 int16 int32 int64 iter_decode
    load_schema load_type_tables materialize member parse_schema schema_of struct table to_dict
    to_json type_table uint8 uint16 uint32 uint64 verify view
    drop_unknown evolve Document Log LogWriter aiter_decode encode_into infer_type_table is_view
"""


def imported_parts(path):
    package = path.relative_to(PROJECT / "reflectfb").parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level > len(package):
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (name.partition(".")[0] for name in names)


@pytest.mark.parametrize("part", sorted(RANKS.keys() - {"_errors"}))
def test_a_part_imports_only_the_layers_below_it(part):
    files = [*PROJECT.glob(f"reflectfb/{part}/**/*.py"), *PROJECT.glob(f"reflectfb/{part}.py")]
    assert files
    used = {imported for path in files for imported in imported_parts(path)}
    # Arrow's protocol is a method of `Log`, which imports the columns when it is called.
    used -= {"arrow"} if part == "_logs" else set()
    assert {name for name in used if RANKS.get(name, len(LAYERS)) >= RANKS[part]} == set()


def test_every_part_has_a_layer():
    paths = [*PROJECT.glob("reflectfb/*.py"), *PROJECT.glob("reflectfb/*/__init__.py")]
    parts = {path.relative_to(PROJECT / "reflectfb").parts[0].removesuffix(".py") for path in paths}
    assert parts - {"__init__", "__main__"} == RANKS.keys()


def test_nothing_reaches_into_an_engine():
    """Others may call the active engine, but not import the modules that make one up."""
    reaching = re.compile(r"_engine\.(python|_native)|_engine import .*\b(python|_native)\b")
    sources = set(PROJECT.glob("reflectfb/**/*.py")) - set(PROJECT.glob("reflectfb/_engine/**/*"))
    assert [path for path in sources if reaching.search(path.read_text(encoding="utf-8"))] == []


def test_the_public_names():
    assert sorted(fb.__all__) == sorted(PUBLIC.split()) == dir(fb)
    assert all(getattr(fb, name) is not None for name in fb.__all__)


def test_importing_loads_no_extras():
    program = "import sys, reflectfb; print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", program], cwd=PROJECT, text=True
    ).split()
    extras = {"numpy", "hypothesis", "cattrs", "flatbuffers", "pyarrow", "asyncio", "pydantic_core"}
    assert extras.isdisjoint(loaded)


def public_objects():
    modules = [fb, *map(importlib.import_module, PUBLIC_MODULES)]
    found = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
    return {
        name: value
        for name, value in found.items()
        if inspect.isclass(value) or inspect.isroutine(value)
    }


@pytest.mark.parametrize("name", public_objects())
def test_help_and_inspect_work_and_show_no_private_name(name):
    value = public_objects()[name]
    assert inspect.getdoc(value)
    assert name.rpartition(".")[2] in pydoc.render_doc(value, renderer=pydoc.plaintext)
    assert name.rpartition(".")[2] in inspect.getsource(value)
    functions = [value]
    if inspect.isclass(value):
        typing.get_type_hints(value)
        members = inspect.getmembers(value, inspect.isfunction)
        functions = [member for key, member in members if key == "__init__" or key[0] != "_"]
    for function in functions:
        typing.get_type_hints(function)
        assert not re.findall(r"\b_[A-Za-z]\w*", str(inspect.signature(function))), function


def test_the_example_in_help_runs():
    results = doctest.testmod(fb)
    assert (results.failed, results.attempted > 0) == (0, True)
