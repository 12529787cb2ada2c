"""Runners' heartbeats and completions. Those that come together share a transaction."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice
from typing import TypeVar

from sqlalchemy import Connection, select

from rota import inputs
from rota.api.schedules.v1.run_pb2 import Run
from rota.api.schedules.v1.run_service_pb2 import HeartbeatRunRequest, HeartbeatRunResponse
from rota.clock import SECOND, Clock
from rota.errors import RotaError
from rota_common.auth.admission import confirm_caller
from rota_common.batcher import Batcher
from rota_common.storage.database import Database
from rota_common.storage.relay import Relay
from rota_common.storage.sets import among
from rota_common.waiters import Waiters
from rota_schedules.ledger.peers import Peers
from rota_schedules.ledger.runs import working
from rota_schedules.ledger.runs.completing import Completion, complete_runs
from rota_schedules.ledger.runs.rows import read_runs
from rota_schedules.ledger.runs.working import Beat
from rota_schedules.ledger.tables import runs
from rota_schedules.runs import records

Item = TypeVar("Item")
Heard = HeartbeatRunResponse | RotaError
# The run's status and phase.
Completed = tuple[str, str] | RotaError


class Reports:
    def __init__(self, database: Database, relay: Relay, peers: Peers, clock: Clock) -> None:
        self._database = database
        self._relay = relay
        self._peers = peers
        self._clock = clock
        self._beats = Batcher[Sequence[Beat], list[Heard]](
            self._beat_all, weigh=len, size=inputs.MAX_BATCH
        )
        self._singles = Batcher[Completion, Run](self._complete_singles)
        self._batches = Batcher[Sequence[Completion], list[Completed]](
            self._complete_batches, weigh=len, size=inputs.MAX_BATCH
        )
        self.asking = Waiters[str]("asking_runners", self._no_longer_asking)

    async def heartbeat(self, beat: Beat) -> HeartbeatRunResponse:
        reply, (request, caller) = await self._beat(beat), beat
        if not (reply.asking and request.wait_ms):
            return reply
        await self.asking.wait(request.id, request.wait_ms / SECOND)
        confirm_caller()
        again = HeartbeatRunRequest(id=request.id, lease_token=request.lease_token)
        return await self._beat(Beat(again, caller))

    async def heartbeats(self, beats: Sequence[Beat]) -> list[Heard]:
        return await self._beats.ask(beats)

    async def complete(self, completion: Completion) -> Run:
        """Its reply shows its task, so it waits for planning."""
        return await self._singles.ask(completion)

    async def complete_many(self, completions: Sequence[Completion]) -> list[Completed]:
        return await self._batches.ask(completions)

    async def close(self) -> None:
        for batcher in (self._beats, self._singles, self._batches):
            await batcher.drain()
        await self._relay.drain()

    async def _beat(self, beat: Beat) -> HeartbeatRunResponse:
        (reply,) = await self.heartbeats([beat])
        if isinstance(reply, RotaError):
            raise reply
        return reply

    async def _no_longer_asking(self, run_ids: Collection[str]) -> dict[str, None]:
        return dict.fromkeys(await self._database.read(working.no_longer_waiting, run_ids))

    async def _beat_all(self, calls: Sequence[Sequence[Beat]]) -> list[list[Heard]]:
        beats, write = list(chain.from_iterable(calls)), self._relay.write_and_go_on
        return _by_call(calls, await write(working.heartbeats, beats, self._clock(), self._clock))

    async def _complete_batches(
        self, calls: Sequence[Sequence[Completion]]
    ) -> list[list[Completed]]:
        completions, write = list(chain.from_iterable(calls)), self._relay.write_and_go_on
        return _by_call(calls, await write(_complete, completions, self._clock()))

    async def _complete_singles(
        self, completions: Sequence[Completion]
    ) -> Sequence[Run | RotaError]:
        answers = await self._relay.write(_complete_and_read, completions, self._clock())
        await records.with_tasks(self._peers, [run for run in answers if isinstance(run, Run)])
        return answers


def _by_call(calls: Sequence[Sequence[object]], answers: Iterable[Item]) -> list[list[Item]]:
    remaining = iter(answers)
    return [list(islice(remaining, len(call))) for call in calls]


def _complete(
    connection: Connection, completions: Sequence[Completion], now: int
) -> list[Completed]:
    ids = [completion.report.id for completion in completions]
    refusals = complete_runs(connection, completions, now)
    query = select(runs.c.id, runs.c.status, runs.c.phase).where(among(connection, runs.c.id, ids))
    found = {run_id: (status, phase) for run_id, status, phase in connection.execute(query)}
    return [refusal or found[run_id] for run_id, refusal in zip(ids, refusals, strict=True)]


def _complete_and_read(
    connection: Connection, completions: Sequence[Completion], now: int
) -> Sequence[Run | RotaError]:
    ids = [completion.report.id for completion in completions]
    answers = list(zip(ids, complete_runs(connection, completions, now), strict=True))
    found = read_runs(connection, [run_id for run_id, refusal in answers if refusal is None])
    shown = {run.id: records.to_record(run) for run in found.values()}
    records.add_documents(connection, [(run, shown[run.id]) for run in found.values()])
    return [refusal or shown[run_id] for run_id, refusal in answers]
