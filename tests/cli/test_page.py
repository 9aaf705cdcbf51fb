"""The page of `inspect --html`, driven in a browser."""

import re
from pathlib import Path

import pytest

import reflectfb as fb
from reflectfb._cli import main
from reflectfb._inspect.page import sample

from ..documents.test_positions import TFLITE, tflite
from .browser import Tab, chromium, firefox
from .samples import MARKUP
from .test_paths import MARK, Choice, Note, Places
from .test_paths import SCHEMA as PLACES

pytestmark = pytest.mark.one_engine

SCHEMA = """
enum Kind: byte { NONE, ADD, POOL }
table Op { name: string; kind: Kind; inputs: [int]; }
table Pool { size: float; }
union Choice { Op, Pool }
table Layer { main: Choice; ops: [Op]; }
table Net { choice: Choice; ops: [Op]; notes: [string]; weights: [float]; layers: [Layer]; }
root_type Net; file_identifier "NET3";
"""
QUOTED = 'say "hi" to C:\\temp'
LONG = "a name that is far too long for a narrow window, " * 3 + "and its end"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Of a page that has only the first 200 or so of 400 operators."""
    folder, schema = tmp_path_factory.mktemp("page"), fb.parse_schema(SCHEMA)
    ops = [schema["Op"](name=f"op{n}", kind=n % 3, inputs=[n]) for n in range(400)]
    choice = schema["Choice"](schema["Op"](name="chosen"))
    mains = [choice, schema["Choice"](schema["Pool"](size=1234567.5))] * 2 + [choice]
    layers = [schema["Layer"](main=main, ops=ops[:3]) for main in mains]
    net = schema.root(
        layers=layers,
        choice=choice,
        ops=ops,
        notes=["2024", QUOTED, MARKUP, LONG],
        weights=[0.5] * 5000,
    )
    (folder / "net.fbs").write_text(SCHEMA)
    (folder / "net.bin").write_bytes(fb.encode(net))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sample, "_MOST_OBJECTS", 670)
        patch.setattr("reflectfb._inspect.page.content._PICTURED_OBJECTS", 10)
        assert main(["inspect", "-s", "net.fbs", "net.bin", "-o", "net.html"]) == 0
    return (folder / "net.html").as_uri()


@pytest.fixture(scope="module")
def shared_tab():
    with chromium() as browser:
        yield Tab(browser.new_page())


@pytest.fixture
def tab(shared_tab, address):
    shared_tab.open(address)
    yield shared_tab
    errors, shared_tab.errors[:] = shared_tab.errors[:], []
    assert errors == []


def test_a_search_survives_a_reload_and_back_retraces_searches(tab):
    views = [tab.view]
    for query in ("ops[100].kind", "ops.name", "ops.name"):
        tab.find(query)
        views.append(tab.view)
    assert len(set(map(str, views))) == 4
    tab.page.reload()
    assert tab.view == views.pop()
    while views:
        tab.page.go_back()
        assert tab.view == views.pop()


def test_scrolling_and_zooming_reach_the_address(tab):
    tab.page.get_by_role("button", name=re.compile(r"^ops\s+[\d,]+ bytes")).click(
        position={"x": 8, "y": 8}
    )
    assert tab.text("#crumbs") == "Netops"
    tab.page.hover("#listing")
    tab.page.mouse.wheel(0, 1000)
    tab.page.wait_for_url(re.compile("top="))
    scrolled, link = tab.view, tab.page.url
    tab.find("2024")
    tab.page.go_back()
    assert tab.view == scrolled
    tab.open(link)
    assert tab.view == scrolled


def test_an_address_may_be_a_bare_offset_or_nonsense(tab, address):
    tab.open(f"{address}#0x0")
    assert tab.chosen.startswith("0x0000 header")
    tab.open(f"{address}#at=x&top=0xffffffffff.9&zoom=no.such&find=%5B")
    assert tab.text("#crumbs") == "Net"


def test_search_finds_paths_and_text(tab):
    for query, shown in {
        "ops[100].kind": "kind ADD (1)",
        "$.ops[7].name": '"op7"',
        "ops.name": "ops[0].name",
        "choice.Op.name": '"chosen"',
        "ops[*].inputs": "].inputs",
        "ops[5].inputs[0]": "[0] 5",
        "weights[9]": "[8] 0.5",
        "NET3": "header",
        "2024": '"2024"',
        QUOTED: "notes[1]",
        "C:\\temp": "notes[1]",
        "window, and its end": "notes[3]",
    }.items():
        assert "No match" not in tab.find(query)
        assert shown in tab.chosen, query


def test_search_says_why_it_finds_nothing(tab):
    assert "reflectfb dump --path 'ops[399].name'" in tab.find("ops[399].name")
    assert "Left out" in tab.find("weights[4900]")
    assert tab.find("ops[0].kind") == "ops[0] stores no such part"
    assert tab.find("ops[400]") == "ops is 400 of Op"
    assert "leaves out" in tab.find("op399")
    assert "Past the end" in tab.find("0xfffff")


def test_an_offset_is_searched_as_it_is_printed(tab):
    tab.find("ops[3]")
    row = tab.chosen
    place = row.split()[0]
    tab.find("NET3")
    tab.find(place)
    assert tab.chosen == row
    assert f"decimal offset {int(place, 16):,}, which is {place}" in tab.find(str(int(place, 16)))
    assert tab.chosen == row


def test_the_sizes_add_up_and_leave_no_area_blank(tab):
    rows = tab.page.locator("#tree > div > div > div > .branch")
    sizes = [int(row.locator(".number").first.inner_text().replace(",", "")) for row in rows.all()]
    assert f"Net · {sum(sizes):,} bytes" == tab.text("#summary")
    assert rows.last.inner_text().startswith("(structure)")
    assert re.fullmatch(r"Overhead [\d.]+% \(offsets .*vtables .*padding .*", tab.text("#overhead"))
    covered = tab.page.evaluate("""() => {
      const area = (box) => box.width * box.height;
      const boxes = [...document.querySelectorAll(".tile")].map((t) => t.getBoundingClientRect());
      const holds = (a, b) => a !== b && a.left <= b.left && a.right >= b.right - 0.1
        && a.top <= b.top && a.bottom >= b.bottom - 0.1;
      const parentOf = (box) => boxes.findLast((other) => holds(other, box));
      const inside = ({ width, height }) => (width - 6) * (height - 22);
      return [...new Set(boxes.map(parentOf))].filter(Boolean).map((parent) => boxes
        .filter((box) => parentOf(box) === parent)
        .reduce((total, box) => total + area(box), 0) / inside(parent));
    }""")
    assert covered == pytest.approx([1] * max(len(covered), 2), abs=0.02)


def test_the_largest_objects_are_listed_and_lead_to_their_bytes(tab):
    assert tab.text("#largest .branch").startswith("weights 20,004")
    tab.page.click("#largest .name")
    assert "weights 5,000 of float" in tab.chosen


@pytest.mark.parametrize("width", [400, 1024, 1440])
def test_the_chosen_row_and_all_annotations_are_in_sight(tab, address, width):
    tab.open(address, width)
    tab.find("notes[3]")
    tab.open(tab.page.url, width)
    box = tab.page.locator(".row.chosen").bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= 800
    assert "and its end" in tab.chosen
    right_edges = tab.page.locator("#rows .note > *").evaluate_all(
        "(parts) => parts.map((part) => part.getBoundingClientRect().right)"
    )
    assert len(right_edges) > 10
    assert max(right_edges) <= box["x"] + box["width"] <= width
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_keyboard_keeps_its_place(tab):
    def focused():
        tab.settle()
        return tab.page.evaluate("document.activeElement.className")

    tab.page.locator("#rows a").first.press("Enter")
    assert focused() == "row table title chosen"
    tab.page.keyboard.press("Tab")
    assert tab.page.evaluate("document.activeElement.matches('#rows a')")
    tab.page.focus("#crumbs button")
    for key in ("Tab", "Tab", "Enter"):
        tab.page.keyboard.press(key)
    assert focused().startswith("tile")
    assert "weights" in tab.chosen


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_on_tiles_and_rows_has_enough_contrast(tab, scheme):
    def luminance(channels):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    def color(text):
        numbers = [float(number) for number in re.findall(r"[\d.]+", text)]
        return luminance([n / 255 for n in numbers] if text.startswith("rgb") else numbers)

    tab.page.emulate_media(color_scheme=scheme)
    tab.find("ops[1]")
    pairs = tab.page.locator(".tile span, .row.title .faint").evaluate_all("""(parts) => parts.map(
      (part) => [getComputedStyle(part).color,
                 getComputedStyle(part.closest(".tile, .row")).backgroundColor])""")
    assert len(pairs) > 5
    for pair in pairs:
        darker, lighter = sorted(map(color, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_markup_in_the_buffer_and_in_a_search_stays_text(tab):
    tab.find('<img src=x onerror="document.title=1">')
    assert "</script><img src=x" in tab.chosen
    tab.find("ops[399].<img src=x>")
    assert tab.page.locator("img").count() == 0
    assert tab.page.title().startswith("net.bin")


def test_a_path_may_mix_indexes_stars_slices_and_members(tab):
    for query, count in {
        "layers[0].ops[*].name": 3,
        "layers[*].ops[-1].name": 5,
        "layers[1:3].ops.name": 6,
        "layers.main": 5,
        "layers.main.Pool": 2,
        "$.layers[*].main.Op.name": 3,
    }.items():
        assert tab.find(query) == f"1 of {count}", query


def test_a_float_has_all_its_digits(tab):
    tab.find("layers[1].main.size")
    assert tab.chosen.endswith("size 1234567.5")


def test_the_search_takes_the_paths_of_messages(tab, cli):
    note = Note(from_=MARK)
    for value, paths in [
        (Places(one=Choice(note, "other_")), ["$.one.other_.from_", "one.Other.from", "one.from"]),
        (Places(one=Choice(Note(note=MARK), "note")), ["$.one.note.note"]),
        (Places(inner=note), ["$.inner.from_"]),
        (Places(rows=[["a"], ["b", MARK]]), ["rows[1][1]", "$.rows[1].items[1]"]),
        (Places(by_text={"a": Note(), 'b "]': note}), [r'by_text["b \"]"].from']),
        (
            Places(by_number={1: note, 5: Note(from_="x")}),
            ["by_number[1].from", 'by_number["1"].from', "$.by_number[0].value.from_"],
        ),
        (Places(chosen={"é": Choice(MARK)}), ['$.chosen["é"].value', "chosen[0].value.text"]),
    ]:
        assert cli("inspect", *PLACES, "-", "-o", "p.html", stdin=fb.encode(value)).status == 0
        tab.open(Path("p.html").resolve().as_uri())
        for path in paths:
            assert tab.find(path) == "1 of 1", path
            assert MARK in tab.chosen, path


def test_a_page_says_whether_it_is_a_guess(tab, cli, otter):
    assert "guess" not in tab.text("header")
    assert cli("inspect", otter, "-o", "guess.html").status == 0
    tab.open(Path("guess.html").resolve().as_uri())
    assert "The types are a guess" in tab.text("#notices")


@pytest.mark.parametrize("key", ["PageDown", "PageUp"])
def test_turning_a_page_passes_over_no_row(tab, address, key):
    def wholly_in_sight():
        tab.settle()
        return tab.page.evaluate("""() => [...document.querySelectorAll("#rows .row")]
          .filter((row) => row.offsetTop + row.offsetHeight <= row.parentNode.clientHeight)
          .map((row) => Number(row.dataset.index))""")

    tab.open(address, 400)
    tab.find("weights[400]")
    tab.page.focus("#listing")
    seen = wholly_in_sight()
    for _ in range(3):
        tab.page.keyboard.press(key)
        seen += wholly_in_sight()
    assert sorted(seen) == list(range(min(seen), max(seen) + 1))


def test_a_narrow_window_follows_the_focus_and_back(tab, address):
    def is_in_sight(selector):
        tab.settle()
        box = tab.page.locator(selector).bounding_box()
        return 0 <= box["y"] <= 800 - box["height"]

    tab.open(address, 400)
    tab.page.locator("#largest .name").first.press("Enter")
    assert is_in_sight(".row.chosen:focus")
    assert not is_in_sight("#tree .name >> nth=0")
    tab.page.evaluate("history.back()")
    tab.page.wait_for_function("() => !location.hash.includes('at=')")
    assert is_in_sight("#tree .name >> nth=0")
    tab.page.evaluate("scrollTo(0, 0)")
    tab.page.locator("#rows a").first.press("Enter")
    assert is_in_sight(".row.chosen:focus")


def test_a_shared_address_reopens_the_tree(tab):
    before = tab.text("#tree")
    for name in ("choice", "ops"):
        tab.page.get_by_role("button", name=f"Fields of {name}").first.press("Enter")
        assert tab.page.evaluate("document.activeElement.ariaLabel") == f"Fields of {name}"
    folded = tab.text("#tree")
    tab.open(tab.page.url)
    assert tab.text("#tree") == folded != before


def test_escape_ends_a_search(tab):
    tab.find("ops.name")
    tab.page.press("#query", "Escape")
    assert "find=" not in tab.page.evaluate("location.hash")
    assert (tab.page.input_value("#query"), tab.text("#outcome")) == ("", "")


@pytest.mark.large
def test_the_page_works_in_firefox(address, tmp_path):
    with firefox(tmp_path) as tab:
        tab.open(address)
        assert tab.evaluate("document.querySelectorAll('.tile').length") > 3
        assert tab.find("layers[0].ops[*].name") == "1 of 3"
        assert tab.find("layers.main.Pool.size") == "1 of 2"
        assert "1234567.5" in tab.evaluate("$('.row.chosen').innerText")
        tab.type("#query", tab.ESCAPE)
        assert "find=" not in tab.evaluate("location.hash")

        tab.type('[id="fold:choice"]', tab.ENTER)
        tree = tab.evaluate("$('#tree').innerText")
        tab.open(tab.evaluate("location.href"))
        assert tab.evaluate("$('#tree').innerText") == tree
        assert tab.evaluate("""$('[id="fold:choice"]').ariaExpanded""") == "true"

        tab.open(address, 500)
        tab.type("#largest .name", tab.ENTER)
        assert tab.evaluate("document.activeElement.matches('.row.chosen')")
        assert (
            0 < tab.evaluate("document.activeElement.getBoundingClientRect().y / innerHeight") < 1
        )
        last = tab.evaluate("Number($('#rows').lastChild.dataset.index)")
        tab.type("#listing", tab.PAGE_DOWN)
        assert tab.evaluate("Number($('#rows').firstChild.dataset.index)") in (last, last + 1)
        tab.call("Back")
        assert 0 < tab.evaluate("$('#largest .name').getBoundingClientRect().y / innerHeight") < 1


def test_a_tables_path_finds_its_outside_bytes_once(tab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.fbs").write_text(TFLITE)
    Path("model.tflite").write_bytes(tflite({1024: b"w" * 640}))
    assert main(["inspect", "-s", "model.fbs", "model.tflite", "-o", "model.html"]) == 0
    tab.open(Path("model.html").resolve().as_uri())
    assert [tab.find("buffers[0]") for _ in range(2)] == ["1 of 2", "2 of 2"]
    assert "outside" in tab.chosen
