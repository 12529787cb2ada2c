"""Someone at the Gateway's own host, who talks to it without Rota or Rota's client."""

import json
from contextlib import contextmanager

from websockets.sync.client import connect

TOKEN = "test-token"


class RefusedError(Exception):
    pass


class Operator:
    def __init__(self, gateway):
        self._url = f"ws://127.0.0.1:{gateway.port}"

    def call(self, method, **params):
        with self.connection() as call:
            return call(method, **params)

    @contextmanager
    def connection(self):
        with connect(self._url, proxy=None, max_size=None, max_queue=None) as socket:

            def call(method, **params):
                request = {"type": "req", "id": method, "method": method, "params": params}
                socket.send(json.dumps(request))
                reply = {}
                while reply.get("id") != method:
                    reply = json.loads(socket.recv(timeout=60))
                if not reply["ok"]:
                    raise RefusedError(reply["error"])
                return reply["payload"]

            socket.recv(timeout=60)
            call(
                "connect",
                minProtocol=4,
                maxProtocol=4,
                role="operator",
                scopes=["operator.admin"],
                client={"id": "cli", "mode": "cli", "version": "1", "platform": "linux"},
                auth={"token": TOKEN},
            )
            yield call
