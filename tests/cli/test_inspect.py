import json
import re
from pathlib import Path

import pytest

import reflectfb as fb
from reflectfb._inspect.page import content

from ..support import sample
from ..support.outside import corpus
from .samples import MARKUP, ZOO, is_inert


def tree(done):
    """The first section, as (depth, size, label)."""
    lines = done.out.split("\n\n")[0].splitlines()
    column = lines[0].index("by field path")
    labels = [line[column:] for line in lines[1:]]
    sizes = [int(line.split()[0].replace(",", "")) for line in lines[1:]]
    depths = [(len(label) - len(label.lstrip())) // 2 for label in labels]
    return list(zip(depths, sizes, map(str.strip, labels), strict=True))


def page_content(done):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', done.out, re.S)[1])


@pytest.mark.parametrize("flags", [(), ("--all",)])
def test_each_level_of_the_tree_adds_up(cli, flags):
    model = corpus("tflite/models/face_detection_short_range.tflite")
    rows = tree(cli("inspect", "-s", corpus("tflite/schema.fbs"), model, *flags))
    assert rows[0] == (0, model.stat().st_size, "Model")
    for index, (depth, size, _) in enumerate(rows):
        end = next((i for i in range(index + 1, len(rows)) if rows[i][0] <= depth), len(rows))
        children = [row[1] for row in rows[index + 1 : end] if row[0] == depth + 1]
        assert not children or sum(children) == size
    labels = [label for _, _, label in rows]
    assert "(trailing bytes)" in labels
    assert any("smaller" in label for label in labels) != bool(flags)


def test_the_largest_objects_have_their_full_paths(cli):
    animal = sample.Animal(name="x", tags=[sample.Tag(name="a"), sample.Tag(name="b" * 995)])
    done = cli("inspect", *ZOO, "-", stdin=fb.encode(animal))
    size, *_, path = done.out.split("\n\n")[-1].splitlines()[1].split()
    assert (size, path) == ("1,000", "tags[1].name")


def test_a_header_gives_the_same_sizes(cli, otter, header):
    def top_level(*schema):
        rows = tree(cli("inspect", *schema, otter))
        return {label.split(":")[0]: size for depth, size, label in rows if depth == 1}

    assert top_level("-s", header, "--root", "Animal") == top_level(*ZOO)


def test_the_page_of_a_small_buffer_has_every_byte_and_needs_no_other_file(cli, otter):
    done = cli("inspect", *ZOO, otter, "--html")
    lines = [line for section in page_content(done)["sections"] for line in section[6]]
    assert bytes.fromhex("".join(line[1] for line in lines)) == Path(otter).read_bytes()
    assert not re.search(r"https?:|src=|url\(|<link|@import", done.out)


def test_the_page_of_a_large_buffer_is_small(cli):
    buffer = fb.encode(sample.Animal(name="x", photo=b"\1" * 20_000_000))
    done = cli("inspect", *ZOO, "-", "--html", stdin=buffer)
    assert page_content(done)["tree"]["size"] == len(buffer)
    assert len(done.binary) < 200_000


def test_of_too_many_objects_each_path_keeps_its_first(cli, monkeypatch):
    monkeypatch.setattr("reflectfb._inspect.page.sample._MOST_OBJECTS", 20)
    monkeypatch.setattr(content, "_PICTURED_OBJECTS", 1)
    animal = sample.Animal(name="x", aliases=["a"] * 500, breed="last")
    found = page_content(cli("inspect", *ZOO, "-", "--html", stdin=fb.encode(animal)))
    paths = {section[3] for section in found["sections"]}
    assert {"name", "breed", "aliases[0]", "aliases[9]"} <= paths
    assert "aliases[20]" not in paths
    assert found["omitted"] > 480


def test_strings_and_file_names_cannot_end_an_element(cli, write):
    name = write("<b>&\u202e.bin", fb.encode(sample.Animal(name=MARKUP)))
    done = cli("inspect", *ZOO, name, "--html")
    assert done.out.count("</script>") == 2
    assert not re.search("<img|<b>|<!--", done.out)
    assert is_inert(done.out)
    (caption,) = [section[4] for section in page_content(done)["sections"] if section[3] == "name"]
    assert is_inert(caption)
    assert json.loads(caption) == MARKUP


def test_each_branch_of_the_page_adds_up(cli, otter):
    pending = [page_content(cli("inspect", *ZOO, otter, "--html"))["tree"]]
    for branch in pending:
        pending += (children := branch["children"])
        assert not children or sum(child["size"] for child in children) == branch["size"]
    assert "(structure)" in {branch["name"] for branch in pending}


def test_an_output_named_html_is_a_page(cli, otter):
    assert cli("inspect", *ZOO, otter, "-o", "otter.html").status == 0
    assert Path("otter.html").read_bytes() == cli("inspect", *ZOO, otter, "--html").binary
