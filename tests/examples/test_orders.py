"""Python's own types, exchanged with flatc's TypeScript and npm's `flatbuffers` under Node."""

import shutil
import subprocess
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import attrs
import pytest

import reflectfb as fb
from examples.orders import exchange, first, second

from ..schemas.judging import languages_refusing
from ..support import flatc, outside
from .running import run

PACKAGES = outside.PROJECT / ".ci/tools/node/node_modules"

EDGE_ORDER = second.Order(
    id=UUID("ffeeddcc-bbaa-9988-0011-223344556677"),
    placed=datetime.fromisoformat("1969-12-31T23:59:59.999999+05:30"),
    state="open",
    currency=first.Currency.YEN,
    lines=[first.Line("😀", Decimal("-1.50E+30"), 65535), first.Line("", Decimal("0.000"))],
    address={"😀": "face", "\uff5e": "wave", "Z": "", "": "empty"},
    due=date.min,
    opens=time.max,
    stays_open=-timedelta.resolution,
    closed_on=frozenset({date.max, date(1969, 12, 31)}),
    priority=first.Priority.EXPRESS,
    parcels=[[], ["a", ""]],
    labels=[b"\0\xff", b""],
    vouchers={UUID(int=2**64): Decimal(1), UUID(int=2**64 - 1): Decimal("inf")},
    remarks=first.Page(items=["x"], more=True),
    extra={"deep": [1, -2.5, "é", None, {"yes": True}]},
    discounts={"b": 255, "a": 0},
    handling={"a", "B"},
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The folder that the example has run in, and what it printed."""
    flatc.executable()
    outside.program("node")
    if not all((PACKAGES / name).is_dir() for name in ("flatbuffers", "typescript")):
        outside.absent("npm's flatbuffers and typescript, in .ci/tools/node,")
    folder = tmp_path_factory.mktemp("orders")
    (folder / "node_modules").symlink_to(PACKAGES, target_is_directory=True)
    with pytest.MonkeyPatch.context() as patch:
        # A sanitizer that is preloaded for our engine has no business in other programs.
        patch.delenv("LD_PRELOAD", raising=False)
        yield folder, run("orders.exchange", folder)


def test_node_reads_and_answers_an_old_order_and_a_new_one(finished):
    start, old, new = (part.splitlines() for part in finished[1].split("\n\n"))
    assert start == ["Breaking changes: []"]
    slip = [
        "  Order 0f8fad5b-d9cb-469f-a165-70867728950e of 2026-03-06T16:45:30.000Z, paid in EUR",
        "  EXPRESS to Liège by 2026-03-08",
        "  Parcels: tea+tea, pot",
        "  Labels: 01fe, ff",
        "  Remarks: ring twice",
        '  Extra: {"floor":3,"gift":true}',
    ]
    # The door is closed on the 8th and the 9th, and is open from 9:30 for three hours.
    shipment = "  Shipment 0f8fad5b-d9cb-469f-a165-70867728950f costs {} and arrives {}"
    arrives = "2026-03-10 11:00:00+00:00"
    assert old[1:] == [
        *slip,
        "  Handling: none",
        shipment.format("35.00", arrives),
        "  Discounts {}, handling ['checked']",
    ]
    assert new[1:] == [
        *slip,
        "  Handling: fragile, upright",
        shipment.format("19.50", arrives),
        "  Discounts {'pot': 50}, handling ['checked', 'fragile', 'upright']",
    ]


@pytest.mark.parametrize("changes", [{}, {"extra": None, "remarks": None, "vouchers": {}}])
def test_an_order_comes_back_whole(finished, changes):
    order = second.Order(**exchange.FIELDS | changes, discounts={"tea": 10})
    receipt = exchange.send(fb.encode(order), finished[0])
    assert receipt.order == attrs.evolve(order, handling={"checked"})


def test_node_reads_and_writes_the_edges_of_each_type(finished):
    folder, _ = finished
    script = shutil.copy(Path(__file__).with_name("edge_order.js"), folder)
    written = subprocess.check_output(["node", script], input=fb.encode(EDGE_ORDER))
    read = fb.decode(second.Order, written, strict=True)
    assert read == EDGE_ORDER
    assert [str(line.price) for line in read.lines] == ["-1.50E+30", "0.000"]
    assert fb.view(second.Order, written).address["😀"] == "face"


def test_each_version_reads_the_others_orders():
    old = first.Order(**exchange.FIELDS)
    assert fb.decode(second.Order, fb.encode(old)) == second.Order(**exchange.FIELDS)
    new = second.Order(**exchange.FIELDS, discounts={"tea": 10}, handling={"fragile"})
    assert fb.decode(first.Order, fb.encode(new)) == old


@pytest.mark.one_engine
def test_flatc_compiles_the_messages_for_every_language():
    assert languages_refusing(fb.schema_of(second.Receipt).to_fbs(portable=True)) == set()
