"""Runners' claims and completions, answered in sets."""

import asyncio
from collections.abc import Sequence

import structlog

from rota.api.schedules.v1.run_pb2 import Assignment, Run
from rota.clock import SECOND, Clock
from rota.errors import RotaError, Unavailable
from rota.storage.database import Database
from rota.storage.relay import Relay
from rota_schedules.ledger import pulling
from rota_schedules.ledger.completing import Completion, complete_runs
from rota_schedules.ledger.effects import Neighbours
from rota_schedules.ledger.handout import Handout
from rota_schedules.runs import records
from rota_schedules.runs.batcher import Batcher
from rota_schedules.runs.waiting_room import WaitingRoom

log = structlog.get_logger()


class Desk:
    def __init__(
        self, database: Database, relay: Relay, neighbours: Neighbours, clock: Clock
    ) -> None:
        self._database = database
        self._relay = relay
        self._neighbours = neighbours
        self._clock = clock
        self._claims = Batcher[pulling.Want, Handout | None](self._claim_all, self._put_back)
        self._completions = Batcher[Completion, Run](self._complete_all)
        self.room = WaitingRoom(database, clock)

    async def claim(self, want: pulling.Want, wait_ms: int) -> Assignment | None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + wait_ms / SECOND
        while (handout := await self._claims.ask(want)) is None:
            left = deadline - loop.time()
            if left <= 0 or not await self.room.wait(want.agent_id, left):
                return None
        return handout.assignment

    async def complete(self, completion: Completion) -> Run:
        return await self._completions.ask(completion)

    async def close(self) -> None:
        await self._claims.drain()
        await self._completions.drain()

    async def _claim_all(self, wants: Sequence[pulling.Want]) -> Sequence[pulling.Answer]:
        answers = await self._database.write(pulling.claim_runs, wants, self._clock())
        handouts = [answer for answer in answers if isinstance(answer, Handout)]
        failures = await self._neighbours.add_briefs(handouts)
        unbriefed = []
        for index, (want, answer) in enumerate(zip(wants, answers, strict=True)):
            if isinstance(answer, Handout) and answer.assignment.run_id in failures:
                unbriefed.append((want, answer))
                answers[index] = failures[answer.assignment.run_id]
        await self._put_back(unbriefed)
        return answers

    async def _put_back(self, claims: Sequence[tuple[pulling.Want, Handout | None]]) -> None:
        unspent = [(want, handout) for want, handout in claims if handout and not handout.repeated]
        try:
            if unspent:
                await self._database.write(pulling.unclaim, unspent, self._clock())
        except Unavailable:
            log.warning("claims_left_to_expire", count=len(unspent))

    async def _complete_all(self, completions: Sequence[Completion]) -> Sequence[Run | RotaError]:
        ended = await self._relay.write(complete_runs, completions, self._clock())
        answers = [one if isinstance(one, RotaError) else records.to_record(one) for one in ended]
        await records.with_tasks(self._neighbours, [run for run in answers if isinstance(run, Run)])
        return answers
