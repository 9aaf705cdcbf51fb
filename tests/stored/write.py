"""Stores what the installed release writes, in a new folder named after its version.

python tests/stored/write.py CHECKOUT_OF_THE_RELEASE tests/stored/VERSION
"""

import json
import re
import sys
from pathlib import Path

import declarations
import locked
import more_types
import python_types

import reflectfb as fb
from reflectfb import mcap
from reflectfb._declare import layout_of
from reflectfb._schemas.locks.comparing import lock_text


def files():
    values = {**declarations.VALUES, "order": python_types.ORDER, "voyage": more_types.VOYAGE}
    for name, value in values.items():
        schema = fb.schema_of(type(value))
        yield f"{name}.bin", fb.encode(value)
        yield f"{name}.compact.bin", fb.encode(value, share=True)
        yield f"{name}.defaults.bin", fb.encode(value, force_defaults=True)
        yield f"{name}.log", fb.encode(value, size_prefixed=True) * 2
        yield f"{name}.json", fb.to_json(value).encode()
        yield f"{name}.defaults.json", fb.to_json(value, force_defaults=True, indent=None).encode()
        yield f"{name}.fbs", schema.to_fbs().encode()
        yield f"{name}.bfbs", schema.to_bfbs()
        yield f"{name}.py.txt", schema.to_python().encode()
    yield "ticket.lock.fbs", lock_text(layout_of(locked.declare(None))).encode()
    table = fb.type_table(declarations.Shelf)
    dynamic = fb.decode_dynamic(table, fb.encode(declarations.SHELF))
    yield "shelf.tables.json", json.dumps(table.to_data()).encode()
    yield "shelf.dynamic.json", json.dumps(dynamic, default=list).encode()


def manual(checkout):
    """The Python blocks of each page, as one program."""
    for page in [checkout / "README.md", *checkout.glob("docs/**/*.md")]:
        blocks = re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))
        if blocks:
            name = "-".join(page.relative_to(checkout).with_suffix("").parts).removeprefix("docs-")
            yield f"manual/{name}.py.txt", "\n\n".join(blocks).encode()


if __name__ == "__main__":
    checkout, folder = map(Path, sys.argv[1:])
    (folder / "manual").mkdir(parents=True)
    for name, content in [*files(), *manual(checkout)]:
        (folder / name).write_bytes(content)
    with mcap.Writer(folder / "order.mcap") as writer:
        writer.write("orders", python_types.ORDER, time=7)
