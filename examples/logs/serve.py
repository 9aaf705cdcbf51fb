"""Serves trades with asyncio on the loopback address, and asks that server for some."""

import asyncio
import contextlib

import reflectfb as fb

from .trades import Trade, made_up_trades


@fb.table
class Request:
    symbol: str


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    # Requests are small, so a client cannot make the server hold more than a kilobyte.
    with contextlib.closing(writer), contextlib.suppress(fb.DecodeError, ConnectionError):
        async for request in fb.aiter_decode(Request, reader, max_size=1024):
            for trade in made_up_trades(20):
                if trade.symbol == request.symbol:
                    writer.write(fb.encode(trade, size_prefixed=True))
                    await writer.drain()


async def ask(host: str, port: int, symbol: str) -> list[Trade]:
    reader, writer = await asyncio.open_connection(host, port)
    with contextlib.closing(writer):
        writer.write(fb.encode(Request(symbol=symbol), size_prefixed=True))
        writer.write_eof()
        return [trade async for trade in fb.aiter_decode(Trade, reader)]


async def main() -> None:
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        host, port = server.sockets[0].getsockname()
        for trade in await ask(host, port, "WONKA"):
            print(f"{trade.time:%T} {trade.side.name} {trade.quantity} at {trade.price}")


if __name__ == "__main__":
    asyncio.run(main())
