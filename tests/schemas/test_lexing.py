"""The lexer on the first releases of Python 3.11, whose possessive repeats can lose their place."""

import ast
import re

import pytest

import reflectfb as fb

from ..support.outside import PROJECT

pytestmark = pytest.mark.one_engine


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("table A {} /* open table B {}", "never closed"),
        ("table A {} / table B {}", "not '/'"),
        ('table A { s: string = "open\\', "not closed"),
    ],
)
def test_no_text_is_skipped_after_a_token_that_stops_halfway(text, cause):
    with pytest.raises(fb.SchemaError, match=cause):
        fb.parse_schema(text)


def unsafe_repeats(pattern):
    """The groups that are repeated possessively without being atomic."""
    pattern = re.sub(r"(?s)\\.|\[(?:\\.|[^]\\])+]", "x", pattern)
    opened = []
    for bracket in re.finditer(r"\(|\)((?:[*+?]|\{[\d,]+})\+)?", pattern):
        if bracket[0] == "(":
            opened.append(bracket.start())
        elif opened:
            group = pattern[opened.pop() : bracket.end()]
            if bracket[1] and not group.startswith("(?>"):
                yield group


def test_no_pattern_of_ours_meets_that_fault():
    """CPython's gh-106052, which later releases do not have, so no other test would notice."""
    assert list(unsafe_repeats(r"(?>a\))*+ [(]b++ (?:[)]|c)*+ (d)*")) == ["(?:x|c)*+"]
    found = [
        (path.name, group)
        for path in (PROJECT / "reflectfb").rglob("*.py")
        if re.search(r"[*+?}]\+", source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for group in unsafe_repeats(node.value)
    ]
    assert found == []
