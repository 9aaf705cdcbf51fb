"""Send an old and a new order to a Node program, and print its answers.

It needs flatc and Node on the PATH, and a folder to work in:

npm install --prefix out flatbuffers typescript@5
python -m examples.orders.exchange out
"""

import argparse
import shutil
import subprocess
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import reflectfb as fb

from . import first, second

FIELDS: dict[str, Any] = {
    "id": UUID("0f8fad5b-d9cb-469f-a165-70867728950e"),
    "placed": datetime(2026, 3, 6, 16, 45, 30, tzinfo=UTC),
    "state": "paid",
    "currency": first.Currency.EURO,
    "lines": [first.Line("tea", Decimal("4.50"), 2), first.Line("pot", Decimal("31.00"))],
    "address": {"street": "Rue Haute 12", "city": "Liège"},
    "due": date(2026, 3, 8),
    "opens": time(9, 30),
    "stays_open": timedelta(hours=3),
    "closed_on": frozenset({date(2026, 3, 9), date(2026, 3, 8)}),
    "priority": first.Priority.EXPRESS,
    "parcels": [["tea", "tea"], ["pot"]],
    "labels": [b"\x01\xfe", b"\xff"],
    "vouchers": {UUID(int=7): Decimal("5.00")},
    "remarks": first.Page(items=["ring twice"], more=True),
    "extra": {"gift": True, "floor": 3},
}


def build_warehouse(folder: Path) -> None:
    """Export the schema, and compile flatc's TypeScript for it."""
    schema = fb.schema_of(second.Receipt).to_fbs(portable=True)
    (folder / "orders.fbs").write_text(schema, encoding="utf-8")
    shutil.copy(Path(__file__).with_name("warehouse.js"), folder)
    flatc = ["flatc", "--ts", "--gen-object-api", "-o", "generated", "orders.fbs"]
    tsc = ["node", "node_modules/typescript/bin/tsc", "--target", "es2020", "--module", "commonjs"]
    subprocess.run(flatc, cwd=folder, check=True)
    subprocess.run([*tsc, "--skipLibCheck", "generated/shop.ts"], cwd=folder, check=True)


def send(buffer: bytes, folder: Path) -> second.Receipt:
    answer = subprocess.check_output(["node", "warehouse.js"], input=buffer, cwd=folder)
    return fb.decode(second.Receipt, answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where npm installed the two packages")
    folder = parser.parse_args().folder
    build_warehouse(folder)
    print("Breaking changes:", fb.breaking_changes(first.Order, second.Order))

    old = first.Order(**FIELDS)
    new = second.Order(**FIELDS, discounts={"pot": 50}, handling={"upright", "fragile"})
    for title, order in [("An old order", old), ("A new order", new)]:
        receipt = send(fb.encode(order), folder)
        print(f"\n{title}:", *receipt.slip, sep="\n  ")
        print(f"  Shipment {receipt.shipment} costs {receipt.total} and arrives {receipt.arrives}")
        print(f"  Discounts {receipt.order.discounts}, handling {sorted(receipt.order.handling)}")


if __name__ == "__main__":
    main()
