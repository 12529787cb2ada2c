"""The network between Rota and a Gateway: a relay on loopback that a test can break."""

import asyncio
import contextlib

# Reserved for documentation. It is only ever written in a header.
REMOTE_CLIENT = "203.0.113.7"


class Network:
    """When `remote`, it acts as a proxy that says its clients are on another host."""

    def __init__(self, background, gateway, *, remote=False):
        self.remote = remote
        self._background = background
        self._gateway = gateway
        self._down = False
        self._losing_replies = False
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._writers = set()

    def __enter__(self):
        self._server = self._background.run(asyncio.start_server(self._relay, "127.0.0.1", 0))
        self.url = f"ws://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self.drop_connections()
        self._do(self._server.close)

    def drop_connections(self):
        for writer in list(self._writers):
            self._do(writer.transport.abort)

    @contextlib.contextmanager
    def down(self):
        self._down = True
        self.drop_connections()
        try:
            yield
        finally:
            self._down = False

    @contextlib.contextmanager
    def stalled(self):
        """Connections stay open and nothing moves."""
        self._do(self._flowing.clear)
        try:
            yield
        finally:
            self._do(self._flowing.set)

    @contextlib.contextmanager
    def losing_replies(self):
        """Calls arrive and nothing comes back. The connections end with it."""
        self._losing_replies = True
        try:
            yield
        finally:
            self.drop_connections()
            self._losing_replies = False

    def _do(self, action):
        async def in_loop():
            action()

        self._background.run(in_loop())

    async def _relay(self, from_client, to_client):
        self._writers.add(to_client)
        with contextlib.closing(to_client), contextlib.suppress(OSError, EOFError):
            head = await from_client.readuntil(b"\r\n\r\n")
            if not self._down:
                await self._forward(head, from_client, to_client)
        self._writers.discard(to_client)

    async def _forward(self, head, from_client, to_client):
        source = None
        if self.remote:
            head = head[:-2] + f"X-Forwarded-For: {REMOTE_CLIENT}\r\n\r\n".encode()
            source = (self._gateway.trusted_proxy, 0)
        address = ("127.0.0.1", self._gateway.port)
        from_gateway, to_gateway = await asyncio.open_connection(*address, local_addr=source)
        to_gateway.write(head)
        await asyncio.gather(
            self._copy(from_client, to_gateway), self._copy(from_gateway, to_client)
        )

    async def _copy(self, reader, writer):
        with contextlib.closing(writer):
            while data := await reader.read(65536):
                await self._flowing.wait()
                if not (self._losing_replies and writer in self._writers):
                    writer.write(data)
