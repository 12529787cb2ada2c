"""Holding on to an assignment while its command runs."""

import threading
import time
from typing import Self

from rota.api.schedules.v1.run_pb2 import Assignment
from rota.client import Client
from rota.errors import Forbidden, LeaseLost, NotFound, RotaError, Unauthenticated

# A heartbeat is also how a cancel arrives, so they are frequent even under a long lease.
LONGEST_BEAT_SECONDS = 3.0
RETRY_SECONDS = 0.5


class Lease:
    """Heartbeats from its own thread between entering and leaving."""

    def __init__(self, client: Client, assignment: Assignment, seconds: float) -> None:
        self._client = client
        self._assignment = assignment
        self._seconds = seconds
        self._renewed_at = time.monotonic()
        self._refusal: str | None = None
        self._released = threading.Event()

    def __enter__(self) -> Self:
        # A claim that was answered late may already be stale; nothing should start for it.
        self._beat()
        threading.Thread(target=self._keep_beating, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()

    @property
    def loss(self) -> str | None:
        """Why the run is no longer this runner's, once it is not."""
        if self._refusal is None and time.monotonic() - self._renewed_at > self._seconds:
            # The server now refuses this token and may hand the run to another runner.
            return "its lease ran out while the server was out of reach"
        return self._refusal

    def _keep_beating(self) -> None:
        interval = min(self._seconds / 4, LONGEST_BEAT_SECONDS)
        pause = interval
        while not self._released.wait(pause) and self._refusal is None:
            pause = interval if self._beat() else min(interval, RETRY_SECONDS)

    def _beat(self) -> bool:
        try:
            self._client.runs.heartbeat(
                id=self._assignment.run_id, lease_token=self._assignment.lease_token
            )
        except (LeaseLost, NotFound, Unauthenticated, Forbidden) as refusal:
            self._refusal = str(refusal)
            return False
        except RotaError:
            return False
        self._renewed_at = time.monotonic()
        return True
