import json
import os
from pathlib import Path

import pytest

from ..support import flatc, sample
from .samples import ZOO, is_inert

OTTER = json.dumps(sample.OTTER).encode()


def test_flatc_reads_the_result(cli, write):
    assert cli("encode", *ZOO, write("otter.json", OTTER), "-o", "out.bin") == (0, b"", "")
    assert flatc.to_data(sample.SCHEMA, Path("out.bin").read_bytes()) == sample.OTTER


def test_json_with_a_bom_and_crlf_reads_like_any_other(cli):
    saved = b"\xef\xbb\xbf" + json.dumps(sample.OTTER, indent=1).replace("\n", "\r\n").encode()
    assert cli("encode", *ZOO, "-", stdin=saved) == cli("encode", *ZOO, "-", stdin=OTTER)


def test_framing_flags(cli):
    flags = ("--size-prefixed", "--identifier", "ABCD")
    buffer = cli("encode", *ZOO, "-", *flags, stdin=b'{name: "x"}').binary
    assert (int.from_bytes(buffer[:4], "little"), buffer[8:12]) == (len(buffer) - 4, b"ABCD")
    assert cli("dump", *ZOO, "-", *flags, stdin=buffer).json == {"name": "x"}
    assert "identifier" in cli("dump", *ZOO, "-", "--size-prefixed", stdin=buffer).error
    assert cli("dump", *ZOO, "-", "--size-prefixed", "--no-identifier", stdin=buffer).status == 0


def test_writing_flags(cli):
    def encoded(*flags):
        text = b'{name: "twice", wings: 2, tags: [{name: "twice"}, {name: "a"}]}'
        return cli("encode", *ZOO, "-", "--skip-unknown", *flags, stdin=text).binary

    def stored(*flags):
        return flatc.to_data(sample.SCHEMA, encoded(*flags))

    assert stored() == {"name": "twice", "tags": [{"name": "a"}, {"name": "twice"}]}
    assert stored("--no-sort-vectors")["tags"] == [{"name": "twice"}, {"name": "a"}]
    assert stored("--force-defaults")["legs"] == 4
    assert (encoded().count(b"twice"), encoded("--share").count(b"twice")) == (2, 1)


def test_strings_that_are_not_utf8_come_back_on_request(cli, otter):
    buffer = Path(otter).read_bytes().replace(b"mum", b"m\xffm")
    assert "--allow-non-utf8 keeps its bytes" in cli("dump", *ZOO, "-", stdin=buffer).error
    text = cli("dump", *ZOO, "-", "--allow-non-utf8", stdin=buffer).binary
    assert b"m\xffm" in cli("encode", *ZOO, "-", "--allow-non-utf8", stdin=text).binary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'{"name": "x", "legs": 300}', "$.legs"),
        (b'{"name": "x", "lgs": 3}', "'legs'"),
        (b'{"name": "x", "\\u001b[2J": 3} \x1b', "in.json"),
        (b'{"name": ', "line 1"),
        (b"", "in.json"),
        ('{"name": "x"}'.encode("utf-16"), "UTF-"),
        (b'{name: "x", mother: ' * 70 + b"null" + b"}" * 70, "--max-depth 64"),
    ],
)
def test_a_failure_leaves_the_output_alone(cli, write, text, message):
    done = cli("encode", *ZOO, write("in.json", text), "-o", write("out.bin", "precious"))
    assert message in done.error
    assert is_inert(done.err)
    assert Path("out.bin").read_text() == "precious"


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt, 130)]
)
def test_so_does_a_failure_while_writing(cli, write, monkeypatch, failure, status):
    def fail(_):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    done = cli("encode", *ZOO, "-", "-o", write("out.bin", "precious"), stdin=OTTER)
    assert done.status == status
    assert Path("out.bin").read_text() == "precious"
    assert sorted(os.listdir()) == ["out.bin", "zoo.fbs"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_the_output_keeps_its_link_and_its_mode(cli, write):
    target = Path(write("real.bin", "old"))
    target.chmod(0o640)
    Path("link.bin").symlink_to(target)
    assert cli("encode", *ZOO, "-", "-o", "link.bin", stdin=OTTER).status == 0
    assert Path("link.bin").is_symlink()
    assert (target.read_bytes()[4:8], target.stat().st_mode & 0o777) == (b"ANML", 0o640)


@pytest.mark.parametrize("path", [".", "missing/out.bin"])
def test_an_impossible_output_is_named(cli, path):
    assert f"error: {path}: " in cli("encode", *ZOO, "-", "-o", path, stdin=OTTER).error
