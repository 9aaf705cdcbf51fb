"""Errors have codes, and keep their advice as data."""

import ast
import copy
import io
import pickle
import re
import typing

import pytest

import reflectfb as fb
from reflectfb._errors import Code

from ..support.outside import PROJECT


@fb.table(identifier="NOTE")
class Note:
    text: str
    count: fb.uint8 = 0
    next: "Note | None" = None


NOTE = fb.encode(Note(text="abc", next=Note(text="")))


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("bad_root", lambda: fb.decode(Note, b"\xff" * 16)),
        ("wrong_identifier", lambda: fb.decode(Note, NOTE.replace(b"NOTE", b"MEMO"))),
        ("not_utf8", lambda: fb.decode(Note, NOTE.replace(b"abc", b"a\xffc"))),
        ("malformed", lambda: fb.verify(Note, NOTE.replace(b"abc\0", b"abcd"))),
        ("too_deep", lambda: fb.decode(Note, NOTE, limits=fb.Limits(max_depth=1))),
        ("unknown_content", lambda: fb.decode(Note, NOTE + b"tail", strict=True)),
        ("truncated", lambda: list(fb.iter_decode(Note, io.BytesIO(b"\x40\0\0\0abcd")))),
        ("out_of_range", lambda: fb.encode(Note(text="", count=256))),
        ("wrong_type", lambda: fb.encode(Note(text=1))),
        ("out_of_range", lambda: fb.from_json(Note, '{"text": "", "count": 256}')),
        ("missing", lambda: fb.from_json(Note, "{}")),
        ("unknown_name", lambda: fb.from_json(Note, '{"text": "", "txet": ""}')),
        ("syntax", lambda: fb.from_json(Note, '{"text" 1}')),
        ("syntax", lambda: fb.parse_schema("table T { a int; }")),
        ("unknown_name", lambda: fb.parse_schema("table T { a: U; }")),
        ("bad_name", lambda: fb.parse_schema("table T { a: int; a: int; }")),
    ],
)
def test_a_fault_has_its_code_also_after_pickling(code, call):
    with pytest.raises(fb.Error) as caught:
        call()
    error = caught.value
    for twin in (error, pickle.loads(pickle.dumps(error)), copy.copy(error)):
        assert (type(twin), twin.code, str(twin)) == (type(error), code, str(error))
        assert twin.reason in str(error)


def test_advice_is_worded_as_an_argument():
    with pytest.raises(fb.DecodeError) as caught:
        fb.decode(Note, NOTE, limits=fb.Limits(max_depth=1))
    assert caught.value.reason == "tables nest too deep; the limit is Limits(max_depth=1)"


@pytest.mark.one_engine
def test_the_manual_lists_every_code():
    table = (PROJECT / "docs/reference/errors.md").read_text("utf-8").partition("| Code |")[2]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\| `[^|]*", table)))
    assert sorted(listed) == sorted(typing.get_args(Code))


@pytest.mark.one_engine
def test_every_error_about_a_value_states_its_code():
    unstated = [
        f"{path.name}:{node.lineno}"
        for path in PROJECT.glob("reflectfb/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and re.search(r"\b(En|De)codeError$", ast.unparse(node.func))
        and "code" not in [keyword.arg for keyword in node.keywords]
    ]
    assert not unstated
