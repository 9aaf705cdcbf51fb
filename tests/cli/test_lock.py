"""`reflectfb lock`, and the first use of a locked class."""

import shlex
import sys
import zipfile
from pathlib import Path

import pytest

import reflectfb as fb
from reflectfb._cli.user_classes import import_module

from ..support import flatc, outside

MODULE = '''
from datetime import datetime
from typing import Literal
import reflectfb as fb

@fb.table
class Card:
    number: str

@fb.table
class Cash: ...

@fb.table
class Voucher: ...

class Payment(fb.Union):
    card: Card
    cash: Cash

@fb.table
class Base:
    id: int = 0

@fb.table(lock="order.fbs")
class Order(Base):
    """What a customer asks for."""
    price: int = 0
    fee: int = 0
    """In cents."""
    count: int = 1
    placed: int = 0
    state: Literal["open", "paid", "lost"] = "open"
    payment: Payment | None = None
'''
APPENDED = MODULE + "    note: str | None = None\n"
BREAKS = {
    "swapped fields": (
        "price: int = 0\n    fee: int = 0",
        "fee: int = 0\n    price: int = 0",
        "Order.fee: its id moved from 2 to 1, so it reads the old data of price",
    ),
    "a field added to a base": (
        "id: int = 0",
        "id: int = 0\n    shop: int = 0",
        "so it reads the old data of fee, and its own reads as shop",
    ),
    "a member in the middle of a union": (
        "cash: Cash",
        "voucher: Voucher\n    cash: Cash",
        "so a stored cash reads as voucher",
    ),
    "a changed default": ("count: int = 1", "count: int = 2", "its default changed from 1 to 2"),
    "int to datetime": ("placed: int = 0", "placed: datetime", "changed from int64 to datetime"),
    "a dropped choice": (', "lost"', "", "Order.state: it no longer allows 'lost'"),
    "a new name in an old slot": ("fee:", "discount:", "the old data of fee reads as this"),
    "a change below": ("number: str", "number: int", "Card.number: its type changed"),
}


@pytest.fixture
def declare(write):
    def order_class(source):
        # Python would take the compiled form of an older text of the same size and second.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "dont_write_bytecode", True)
            return import_module(write("shop/models.py", source)).Order

    return order_class


@pytest.fixture
def lock(cli, declare, monkeypatch):
    """Runs the command, after a first run that locks `MODULE`."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    declare(MODULE)
    assert cli("lock", "shop/models.py:Order").status == 0
    return lambda *flags: cli("lock", *flags, "shop/models.py")


def locked_text():
    return Path("shop/order.fbs").read_text()


@pytest.mark.parametrize("edit", BREAKS)
def test_a_breaking_edit_fails_on_first_use_and_in_the_command(lock, declare, edit):
    before, (old, new, effect) = locked_text(), BREAKS[edit]
    order = declare(MODULE.replace(old, new))
    with pytest.raises(fb.SchemaError, match="deprecated=True") as caught:
        fb.decode(order, flatc.to_binary(before, {}))
    assert effect in str(caught.value)
    assert caught.value.code == "lock_mismatch"
    for outcome in (lock("--check"), lock()):
        assert (outcome.status, effect in outcome.out, locked_text()) == (1, True, before)
    assert (lock("--force").status, lock("--check").status) == (0, 0)
    fb.verify(order, flatc.to_binary(locked_text(), {}))


def test_an_appended_field_passes_after_one_command(lock, declare):
    stored = fb.encode(declare(MODULE)(fee=5))
    order = declare(APPENDED)
    with pytest.raises(fb.SchemaError, match=r"in a safe way.*run `reflectfb lock \w+:Order`"):
        fb.decode(order, stored)
    assert [lock("--check").status, lock().status, lock("--check").status] == [1, 0, 0]
    assert fb.decode(order, stored) == order(fee=5)


def test_every_kind_of_use_is_checked_each_time(lock, declare):
    stored = fb.encode(declare(MODULE)())
    order = declare(APPENDED)
    holder = fb.table(type("Holder", (), {"__annotations__": {"order": order}}))
    uses = [
        lambda: fb.encode(order()),
        lambda: fb.encode(holder(order=order())),
        lambda: fb.view(order, stored),
        lambda: fb.verify(order, stored),
        lambda: fb.Document(order, stored),
        lambda: fb.to_json(order()),
        lambda: fb.from_json(order, "{}"),
    ]
    for use in uses * 2:
        with pytest.raises(fb.SchemaError, match="reflectfb lock"):
            use()


def test_docstrings_and_line_ends_do_not_count(lock, declare):
    before = locked_text()
    source = MODULE.replace("In cents.", "In pence.").replace("What a", "All that a")
    declare(source.replace("\n", "\r\n"))
    assert (lock("--force").status, locked_text()) == (0, before)
    for text in ("\ufeff" + before.replace("\n", "\r\n"), before.replace(": ", " :\t")):
        Path("shop/order.fbs").write_bytes(text.encode())
        assert fb.encode(declare(source)())
        assert lock("--check").status == 0


def test_an_edit_to_the_lock_file_is_noticed(lock, declare):
    Path("shop/order.fbs").write_text(locked_text().replace("count: long = 1", "count: long = 3"))
    with pytest.raises(fb.SchemaError, match="its default changed from 3 to 1"):
        fb.encode(declare(MODULE)())


def test_a_module_that_uses_its_class_as_it_loads_can_be_locked(lock, write):
    write("shop/models.py", APPENDED + "\nEMPTY = fb.encode(Order())\n")
    assert lock().status == 0
    assert "note: string;" in locked_text()


def test_a_missing_or_damaged_lock_is_named(lock, declare):
    Path("shop/order.fbs").write_text("<<<<<<< HEAD\n" + locked_text())
    assert "order.fbs:1:1" in lock().error
    assert lock("--force").status == 0
    Path("shop/order.fbs").unlink()
    with pytest.raises(fb.SchemaError, match=r"order\.fbs, is missing"):
        fb.encode(declare(MODULE)())
    assert lock("--check").status == 1


def test_mistakes_in_declaring_a_lock(lock, cli, write):
    assert "has no lock" in cli("lock", "shop/models.py:Card").error
    write(
        "shop/models.py", MODULE.replace("table\nclass Card", "table(lock='order.fbs')\nclass Card")
    )
    assert "both have the lock" in lock("--force").error
    with pytest.raises(fb.SchemaError, match="names a schema file"):
        fb.table(lock="models.py")(type("T", (), {}))


def test_a_lock_is_found_inside_a_wheel(lock, monkeypatch):
    with zipfile.ZipFile("shop-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("packed/__init__.py", MODULE)
        wheel.writestr("packed/swapped.py", MODULE.replace(*BREAKS["swapped fields"][:2]))
        wheel.writestr("packed/order.fbs", locked_text())
    monkeypatch.syspath_prepend(wheel.filename)
    try:
        assert fb.encode(import_module("packed").Order())
        with pytest.raises(fb.SchemaError, match="its id moved"):
            fb.encode(import_module("packed.swapped").Order())
    finally:
        del sys.modules["packed"], sys.modules["packed.swapped"]


def test_the_pre_commit_hook_fails_on_a_stale_lock(lock, cli, write):
    text = (outside.PROJECT / ".pre-commit-hooks.yaml").read_text()
    (hook,) = outside.library("yaml").safe_load(text)
    program, *command = shlex.split(hook["entry"])
    assert (program, cli(*command, "shop/models.py").status) == ("reflectfb", 0)
    write("shop/models.py", APPENDED)
    assert cli(*command, "shop/models.py").status == 1


def test_a_schema_that_was_written_by_hand_is_replaced_only_by_force(lock, declare):
    by_hand = "// Our notes.\n" + locked_text().split("\n\n", 1)[1]
    Path("shop/order.fbs").write_text(by_hand)
    assert (lock().status, locked_text()) == (0, by_hand)
    declare(APPENDED)
    refusal = lock()
    assert (refusal.status, "--force" in refusal.err, locked_text()) == (2, True, by_hand)
    assert (lock("--force").status, lock("--check").status) == (0, 0)


def test_the_folder_of_a_lock_is_made(lock, declare):
    declare(MODULE.replace("order.fbs", "locks/order.fbs"))
    assert lock().status == 0
    assert Path("shop/locks/order.fbs").read_text() == locked_text()
