"""Imports the class that `module:Class` or `file.py:Class` names."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from .._errors import Error
from .status import CommandError


def names_class(source: str) -> bool:
    module, _, name = source.rpartition(":")
    is_name = all(part.isidentifier() for part in name.split("."))
    return bool(module) and is_name and not os.path.exists(source)


def import_module(where: str) -> ModuleType:
    """`where` is a module's name, or the path of its file."""
    try:
        # What the module prints must not end up in our output.
        with redirect_stdout(sys.stderr):
            return _import_file(Path(where)) if where.endswith(".py") else _import_by_name(where)
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        raise CommandError(f"cannot import {where}: {cause}") from error


def import_class(source: str) -> type:
    where, _, name = source.rpartition(":")
    module = import_module(where)
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise CommandError(f"{where} has no class {name}") from None
    if not isinstance(found, type):
        raise CommandError(f"{source} is not a class")
    return found


def imported_files() -> Iterator[str]:
    """The files of all loaded modules, which include whatever a user's module has imported."""
    for module in list(sys.modules.values()):
        if isinstance(module, ModuleType) and (path := vars(module).get("__file__")):
            yield path


@contextmanager
def separate_imports() -> Iterator[None]:
    """Afterwards, forget the modules that the block imported from beside a user's file.

    Two versions of a schema may each import a module of the same name from their own folder.
    """
    search_path, known = sys.path[:], set(sys.modules)
    try:
        yield
    finally:
        folders = [Path(folder) for folder in sys.path if folder not in search_path]
        sys.path[:] = search_path
        for name in set(sys.modules) - known:
            top = name.partition(".")[0]
            is_beside = any((f / top).is_dir() or (f / f"{top}.py").exists() for f in folders)
            if is_beside and top not in known:
                del sys.modules[name]


def _import_by_name(name: str) -> ModuleType:
    sys.path.insert(0, os.getcwd())
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    sys.path.insert(0, str(path.resolve().parent))
    name = path.stem
    while name in sys.modules:
        name += "_"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.machinery.ModuleSpec(name, loader, origin=str(path))
    spec.has_location = True
    # Annotations are resolved through `sys.modules`.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
