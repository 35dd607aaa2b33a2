"""A TCP proxy on loopback that holds back whatever its clients send.

It parses nothing, so it costs little, and any number of requests wait side by side. Run it as
`python -m bench.latency SERVER_PORT SECONDS`: it prints its port, and ends with its input.
"""

import asyncio
import collections
import sys
from typing import cast


class _Side(asyncio.Protocol):
    """One of a pair of connections, which passes what it gets to the other."""

    transport: asyncio.Transport
    other: "_Side"

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def data_received(self, data: bytes) -> None:
        self.other.transport.write(data)

    def connection_lost(self, _: Exception | None) -> None:
        if hasattr(self.other, "transport"):
            self.other.transport.close()


class _Client(_Side):
    def __init__(self, server_port: int, seconds: float) -> None:
        self.loop, self.seconds = asyncio.get_running_loop(), seconds
        self.waiting: collections.deque[bytes] = collections.deque()
        self.other = _Side()
        self.other.other = self
        self.connecting = self.loop.create_task(
            self.loop.create_connection(lambda: self.other, "127.0.0.1", server_port)
        )

    def data_received(self, data: bytes) -> None:
        self.waiting.append(data)
        self.loop.call_later(self.seconds, self.connecting.add_done_callback, self._pass_on)

    def _pass_on(self, _: object) -> None:
        self.other.transport.write(self.waiting.popleft())


async def _serve(server_port: int, seconds: float) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(
        lambda: _Client(server_port, seconds), "127.0.0.1", 0, backlog=1024
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1]), float(sys.argv[2])))
