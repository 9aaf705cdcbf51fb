"""The manual's code runs, and its links lead somewhere."""

import re
import sys
import types

import pytest

from ..support.outside import PROJECT, library

PAGES = [
    "README.md",
    "examples/README.md",
    *(path.relative_to(PROJECT).as_posix() for path in PROJECT.glob("docs/**/*.md")),
]


def blocks(page):
    text = (PROJECT / page).read_text(encoding="utf-8")
    for block in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        # Blank lines keep the page's line numbers in tracebacks.
        yield "\n" * text.count("\n", 0, block.start(1)) + block[1]


@pytest.mark.parametrize("page", sorted(page for page in PAGES if any(blocks(page))))
def test_the_code_runs_and_its_assertions_hold(page, tmp_path, monkeypatch):
    module = types.ModuleType("manual")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "manual", module)
    for block in blocks(page):
        for name in re.findall(r"^import (duckdb|polars|pyarrow|dask)\b", block, re.MULTILINE):
            library(name)
        exec(compile(block, page, "exec"), vars(module))


@pytest.mark.one_engine
@pytest.mark.parametrize("page", sorted(PAGES))
def test_links(page):
    path = PROJECT / page
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")
    ):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
