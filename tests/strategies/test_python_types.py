"""Strategies for the Python types that have a built-in form."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from attrs import validators
from hypothesis import strategies as st

import reflectfb as fb
from reflectfb import strategies

from ..declare.helpers import holder
from ..declare.orders import Currency, Order, Page, Priority, order
from .drawing import examples

pytestmark = pytest.mark.one_engine


def drawn(hint, **options):
    return [each.x for each in examples(strategies.values(holder(hint, **options)), 40)]


def test_values_reach_the_limits_of_each_type():
    assert {datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)} <= {
        *drawn(datetime)
    }
    assert {*drawn(Currency)} == {*Currency}
    assert {*examples(strategies.values(Priority))} == {*Priority}


def test_validators_steer_the_drawing():
    week = [validators.gt(date(2024, 1, 1)), validators.le(date(2024, 1, 3))]
    assert {*drawn(date, validator=week)} == {date(2024, 1, 2), date(2024, 1, 3)}
    assert min(drawn(Decimal, validator=validators.ge(Decimal(1000)))) >= 1000
    sizes = [validators.min_len(2), validators.max_len(3)]
    assert {*map(len, drawn(dict[str, int], validator=sizes))} == {2, 3}
    assert {*map(len, drawn(set[int], validator=sizes))} == {2, 3}


def test_a_generic_class_is_drawn_with_its_arguments():
    for strategy in (strategies.values(Page[fb.uint8]), st.from_type(Page[fb.uint8])):
        pages = examples(strategy, 30)
        assert max(number for page in pages for number in page.items) == 255
        assert all(fb.decode(Page[fb.uint8], fb.encode(page)) == page for page in pages)


def test_every_layout_of_them_reads_the_same():
    for buffer in examples(strategies.buffers(Order, st.just(order())), 15):
        assert fb.decode(Order, buffer) == order()


def test_damage_gives_only_decode_errors():
    refused = 0
    for buffer in examples(strategies.damaged(Order, st.just(order())), 40):
        try:
            fb.decode(Order, buffer)
        except fb.DecodeError:
            refused += 1
    assert refused > 20
