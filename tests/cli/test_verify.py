from pathlib import Path

import pytest

from .samples import NODE, OLD, ZOO, doubling_buffer, newer_buffer


def test_a_sound_buffer(cli, otter):
    assert cli("verify", *ZOO, "--strict", otter) == (0, b"otter.bin: sound\n", "")


def test_damage_is_placed_and_explained(cli, otter):
    damaged = Path(otter).read_bytes().replace(b"mum\0", b"mum!")
    done = cli("verify", *ZOO, "-", stdin=damaged)
    assert done.status == 1
    assert done.lines == [
        "<stdin>: not sound: $.mother.name: the string does not end in a NUL byte "
        f"(at offset {damaged.index(b'mum!') + 3})"
    ]


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("--strict",), 1)])
def test_what_the_schema_lacks_fails_only_if_strict(cli, write, flags, status):
    done = cli("verify", "-s", write("old.fbs", OLD), "-", *flags, stdin=newer_buffer())
    assert done.status == status
    assert done.lines[1:3] == [
        "  $.items[1]: a field of Item with id 1 is not in the schema",
        "  $.u: a member of U with tag 2 is not in the schema",
    ]


def test_trailing_bytes_are_counted(cli, otter):
    buffer = Path(otter).read_bytes()
    done = cli("verify", *ZOO, "-", "--strict", stdin=buffer + b"tail")
    assert done.status == 1
    assert done.lines[1] == f"  4 trailing bytes after the data, which ends at offset {len(buffer)}"


def test_every_file_is_checked_and_the_worst_status_wins(cli, otter, write):
    assert cli("verify", *ZOO, write("empty.bin", ""), otter).status == 1
    done = cli("verify", *ZOO, "missing.bin", "empty.bin", otter)
    assert done.status == 2
    assert "missing.bin: No such file" in done.err
    assert [line.split(": ")[1] for line in done.lines] == ["not sound", "sound"]


def test_the_depth_limit(cli, write):
    source = ("-s", write("node.fbs", NODE), write("nodes.bin", doubling_buffer(3)))
    assert cli("verify", *source, "--max-depth", 4).status == 0
    assert "--max-depth 3" in cli("verify", *source, "--max-depth", 3).out
