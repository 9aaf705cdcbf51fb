"""Compiles what flatc generates for schemas, in C++, Java, Go and Python."""

import ast
import os
import re
import subprocess
import tarfile

from ..support import flatc, outside


def compile_all(texts, folder):
    """For each schema that fails, by its index: the messages of each language's compiler."""
    cases = {f"case{index}": text for index, text in enumerate(texts)}
    runtimes = outside.SHARED / "runtimes" / "flatbuffers-java-go.tar.gz"
    with tarfile.open(runtimes if runtimes.exists() else outside.absent("runtimes")) as archive:
        archive.extractall(folder / "runtimes", filter="data")
    for name, text in cases.items():
        schema = folder / f"{name}.fbs"
        schema.write_text(text, encoding="utf-8")
        # Go has no global scope, so flatc needs a package for a schema without namespaces.
        package = () if re.search("^namespace ", text, re.MULTILINE) else ("--go-namespace", "all")
        go = ("--go", "--go-module-name", f"cases/{name}", *package)
        flatc.run("--cpp", "--python", "-o", folder / name, schema)
        flatc.run(*go, "-o", folder / "go" / name, schema)
        flatc.run("--java", "-o", folder / "java" / name, schema)
    failures = {}
    for language, check in {"C++": _cpp, "Go": _go, "Java": _java, "Python": _python}.items():
        for name, messages in check(list(cases), folder):
            if messages:
                failures.setdefault(int(name.removeprefix("case")), {})[language] = messages
    return failures


def _complaints(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    return done.stdout + done.stderr if done.returncode else ""


def _cpp(names, folder):
    gcc = (
        outside.program("g++"),
        "-std=c++20",
        "-w",
        "-fno-diagnostics-show-caret",
        "-I",
        flatc.executable().parents[1] / "include",
    )
    # Most of the time would go into the runtime's headers, so they are compiled once.
    headers = ("flatbuffers", "flexbuffers", "flex_flat_util")
    runtime = folder / "runtime.h"
    runtime.write_text("".join(f'#include "flatbuffers/{header}.h"\n' for header in headers))
    assert not _complaints(*gcc, runtime)
    for name in names:
        header = folder / name / f"{name}_generated.h"
        yield name, _complaints(*gcc, "-fsyntax-only", "-include", runtime, "-xc++", header)


def _go(names, folder):
    (folder / "runtimes" / "go.mod").write_text("module github.com/google/flatbuffers\n")
    (folder / "go" / "go.mod").write_text(
        "module cases\ngo 1.21\nrequire github.com/google/flatbuffers v0.0.0\n"
        "replace github.com/google/flatbuffers => ../runtimes\n"
    )
    offline = os.environ | {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false"}
    for name in names:
        command = (outside.program("go"), "build", "-gcflags=-e", f"./{name}/...")
        yield name, _complaints(*command, cwd=folder / "go", env=offline)


def _java(names, folder):
    javac = (outside.program("javac"), "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8")
    runtime = (folder / "runtimes/java/src/main/java/com/google/flatbuffers").glob("*.java")
    assert not _complaints(*javac, "-d", folder / "classes", *runtime)
    for name in names:
        sources = (folder / "java" / name).rglob("*.java")
        yield name, _complaints(*javac, "-Xmaxerrs", "9999", "-cp", folder / "classes", *sources)


def _python(names, folder):
    for name in names:
        yield name, "\n".join(filter(None, map(_python_faults, (folder / name).rglob("*.py"))))


def _python_faults(path):
    """Python takes a second definition of a name without a word, and loses the first."""
    source = path.read_bytes()
    try:
        compile(source, path, "exec")
    except SyntaxError as error:
        return f"{path}: {error}"
    module = ast.parse(source)
    for scope in (module, *(node for node in module.body if isinstance(node, ast.ClassDef))):
        defined = [n.name for n in scope.body if isinstance(n, ast.ClassDef | ast.FunctionDef)]
        if twice := {name for name in defined if defined.count(name) > 1}:
            return f"{path}: {twice} defined twice"
    return ""
