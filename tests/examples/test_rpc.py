import pytest

from ..support import flatc, outside
from .running import run

outside.library("grpc")


def test_every_kind_of_method_is_served_and_called():
    assert run("rpc.stock").splitlines() == [
        "Deliver: Receipt(total=42)",
        "Take: Item(name='bolt', count=25) Item(name='bolt', count=10)",
        "List: Item(name='bolt', count=10) Item(name='bracket', count=2)",
        "Find: Item(name='bracket', count=2)",
        "Find: NOT_FOUND nothing starts with 'nut'",
    ]


def test_the_server_answers_flatcs_buffers_and_refuses_damaged_ones():
    import grpc

    from examples.rpc.stock import local_channel

    schema = outside.PROJECT / "examples/rpc/stock.fbs"
    item = flatc.to_binary(schema, {"name": "nut", "count": 3}, "--root-type", "depot.Item")
    with local_channel() as channel:
        deliver = channel.stream_unary("/depot.Stock/Deliver")
        with pytest.raises(grpc.RpcError) as caught:
            channel.unary_unary("/depot.Stock/Find")(b"\xff" * 16, timeout=60)
        receipt = deliver(iter([item, item]), timeout=60)
    assert caught.value.code() is grpc.StatusCode.INTERNAL
    assert flatc.to_data(schema, receipt, "--root-type", "depot.Receipt") == {"total": 6}
