"""Serve the service of `stock.fbs` on the loopback address, and call each of its methods.

pip install grpcio
python -m examples.rpc.stock
"""

import collections
import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

import reflectfb as fb

from . import binding

SCHEMA = fb.load_schema(Path(__file__).with_name("stock.fbs"))
Query, Item, Receipt = SCHEMA["Query"], SCHEMA["Item"], SCHEMA["Receipt"]


class Stock:
    def __init__(self) -> None:
        self._counts = collections.Counter[str]()

    def Find(self, query: Any, context: Any) -> Any:
        for item in self.List(query, context):
            return item
        return context.abort(grpc.StatusCode.NOT_FOUND, f"nothing starts with {query.prefix!r}")

    def List(self, query: Any, context: Any) -> Iterator[Any]:
        for name, count in sorted(self._counts.items()):
            if name.startswith(query.prefix):
                yield Item(name=name, count=count)

    def Deliver(self, items: Iterator[Any], context: Any) -> Any:
        for item in items:
            self._counts[item.name] += item.count
        return Receipt(total=self._counts.total())

    def Take(self, items: Iterator[Any], context: Any) -> Iterator[Any]:
        for item in items:
            self._counts[item.name] -= item.count
            yield Item(name=item.name, count=self._counts[item.name])


@contextlib.contextmanager
def local_channel() -> Iterator[Any]:
    """A channel to a new server on a free port of this machine."""
    # One worker serves one call at a time, so the counts need no lock.
    server = grpc.server(ThreadPoolExecutor(1), [binding.handler(SCHEMA, "Stock", Stock())])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            yield channel
    finally:
        server.stop(None).wait()


def main() -> None:
    with local_channel() as channel:
        stock = binding.stub(SCHEMA, "Stock", channel)
        delivery = [Item(name="bolt", count=40), Item(name="bracket", count=2)]
        print("Deliver:", stock.Deliver(iter(delivery)))
        print("Take:", *stock.Take(iter([Item(name="bolt", count=15)] * 2)))
        print("List:", *stock.List(Query(prefix="b")))
        print("Find:", stock.Find(Query(prefix="br")))
        try:
            stock.Find(Query(prefix="nut"))
        except grpc.RpcError as error:
            print("Find:", error.code().name, error.details())


if __name__ == "__main__":
    main()
