"""Pushes attempts to agents, each in a task of its own, so that none can delay a fire."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import structlog

from rota.api.schedules.v1.run_service_pb2 import CompleteRunRequest
from rota.clock import SECOND, Clock
from rota.errors import InvalidBody, Unavailable
from rota_common.batcher import Batcher
from rota_common.ids import new_id
from rota_common.loops import RETRY_SECONDS, repeat
from rota_common.rpc.screening import screen
from rota_common.storage.database import Database
from rota_common.storage.relay import Relay
from rota_firing.delivery.places import ShareReport, count_places
from rota_firing.delivery.pusher import (
    Answer,
    PushedAttempt,
    Pusher,
)
from rota_firing.delivery.recording import Answered, record
from rota_schedules.ledger.peers import Peers
from rota_schedules.ledger.runs import pushing
from rota_schedules.ledger.runs.completing import (
    check_report,
    complete_runs,
    failure_to_start,
)
from rota_schedules.ledger.runs.handout import Handout, put_back
from rota_schedules.ledger.runs.shares import Shares

log = structlog.get_logger()

BATCH = 500
WATCH_SECONDS = 0.5
EXTEND_EVERY = SECOND
# On SIGTERM, how long deliveries get to finish before they are handed back.
FINISH_SECONDS = 5


@dataclass
class Delivery:
    pushed: PushedAttempt
    pusher: Pusher
    task: asyncio.Task[None]
    # From here it is kept until the ledger takes or refuses the answer, and needs no abort.
    answered: bool = False


class Dispatcher:
    def __init__(
        self,
        database: Database,
        relay: Relay,
        peers: Peers,
        pushers: Mapping[str, Pusher],
        clock: Clock,
    ) -> None:
        self._database = database
        self._relay = relay
        self._peers = peers
        self._pushers = pushers
        self._clock = clock
        self._name = new_id()
        # By lease token.
        self._deliveries: dict[str, Delivery] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._recording = Batcher[Answered, None](self._record_all, size=BATCH)
        self._share_report = ShareReport()
        self._extended_at = clock()

    async def run_once(self, now: int) -> int:
        await self._extend_unadopted(now)
        shares = Shares(count_places(), self._held())
        if shares.free <= 0:
            return 0
        handouts = await self._database.write(pushing.take, self._name, shares, BATCH, self._clock)
        # This worker's own lease on one may have run out while it was still pushing.
        new = [one for one in handouts if one.assignment.lease_token not in self._deliveries]
        unwanted = [handout for handout in new if self._is_unwanted(handout)]
        if unwanted:
            await self._database.write(put_back, unwanted, now)
        await self._brief_and_start([one for one in new if not self._is_unwanted(one)], now)
        return len(handouts)

    async def run(self, stopping: asyncio.Event) -> None:
        await repeat("deliveries", self.watch, stopping)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=FINISH_SECONDS)
        await self._relay.drain()
        unfinished = _attempts(self._deliveries.values())
        for task in self._tasks:
            task.cancel()
        try:
            if unfinished:
                await self._database.write(pushing.hand_back, self._name, unfinished, self._clock())
        except Unavailable:
            log.warning("deliveries_left_to_expire", count=len(unfinished))

    async def watch(self) -> float:
        """Keep this worker's lease on what it pushes, and stop pushing attempts that have ended.

        One that another worker has adopted goes on, since its answer may be the first.
        """
        self._share_report.update(self._held())
        attempts = _attempts(self._deliveries.values())
        if not attempts:
            return WATCH_SECONDS
        await self._database.write(pushing.renew, self._name, attempts, self._clock)
        live = await self._database.read(pushing.live_tokens, attempts)
        for token in attempts.keys() - live:
            delivery = self._deliveries.get(token)
            if delivery is not None and not delivery.answered:
                del self._deliveries[token]
                delivery.task.cancel()
                self._keep(asyncio.create_task(_abort(delivery)))
        return WATCH_SECONDS

    def _held(self) -> list[tuple[str, str]]:
        in_flight = (delivery.pushed for delivery in self._deliveries.values())
        return [(pushed.assignment.workspace_id, pushed.agent_id) for pushed in in_flight]

    async def _extend_unadopted(self, now: int) -> None:
        since = self._extended_at
        if abs(now - since) < EXTEND_EVERY:
            return
        self._extended_at = now
        # Passes follow each other while an attempt waits. A long gap was idleness or an outage.
        if 0 < now - since <= pushing.PUSH_LEASE:
            await self._database.write(pushing.extend_unadopted, since, now)

    def _is_unwanted(self, handout: Handout) -> bool:
        """Its agent stopped taking pushed runs while it waited for its next offer."""
        agent = handout.agent
        takes_pushes = agent.delivery in self._pushers and not agent.archived
        return not takes_pushes and handout.run.pushed_by is None

    async def _brief_and_start(self, handouts: Sequence[Handout], taken_at: int) -> None:
        failures = await self._peers.add_briefs(handouts)
        unbriefed, refused = [], []
        for handout in handouts:
            failure = failures.get(handout.run.id)
            if failure is None:
                self._start(handout)
            elif isinstance(failure, Unavailable):
                unbriefed.append(handout)
            else:
                refused.append(failure_to_start(handout.assignment, failure))
        await self._return_unsent(unbriefed, taken_at)
        if refused:
            await self._relay.write(complete_runs, refused, self._clock())
        elif failures:
            raise next(iter(failures.values()))

    async def _return_unsent(self, handouts: Sequence[Handout], taken_at: int) -> None:
        if new := [handout for handout in handouts if not handout.repeated]:
            await self._database.write(put_back, new, self._clock())
        if begun := {one.assignment.lease_token: one.run.id for one in handouts if one.repeated}:
            await self._database.write(pushing.postpone, self._name, begun, taken_at, self._clock())

    def _start(self, handout: Handout) -> None:
        agent = handout.agent
        pushed = PushedAttempt(
            handout.assignment,
            agent.id,
            agent.webhook_url,
            agent.webhook_secret,
            interrupted=handout.run.pushed_by is not None,
        )
        # An adopted attempt's agent may have been given another delivery since it began.
        pusher = self._pushers.get(agent.delivery) or _NoPusher()
        task = self._keep(asyncio.create_task(self._deliver(pushed, pusher)))
        self._deliveries[handout.assignment.lease_token] = Delivery(pushed, pusher, task)

    def _keep(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _deliver(self, pushed: PushedAttempt, pusher: Pusher) -> None:
        assignment, began_at = pushed.assignment, self._clock()
        structlog.contextvars.bind_contextvars(run_id=assignment.run_id, attempt=assignment.attempt)
        try:
            answer = await _answer(pushed, pusher)
            self._deliveries[assignment.lease_token].answered = True
            while True:
                try:
                    return await self._recording.ask(Answered(pushed, answer, began_at))
                except Unavailable:
                    await asyncio.sleep(RETRY_SECONDS)
        finally:
            self._deliveries.pop(assignment.lease_token, None)

    async def _record_all(self, answers: Sequence[Answered]) -> Sequence[None]:
        await self._relay.write_and_go_on(record, self._name, answers, self._clock())
        return [None] * len(answers)


def _attempts(deliveries: Iterable[Delivery]) -> pushing.Attempts:
    assignments = (delivery.pushed.assignment for delivery in deliveries)
    return {assignment.lease_token: assignment.run_id for assignment in assignments}


async def _answer(pushed: PushedAttempt, pusher: Pusher) -> Answer:
    try:
        answer = await pusher.deliver(pushed)
        if isinstance(answer, CompleteRunRequest):
            screen(answer)
            check_report(answer)
    except InvalidBody as error:
        return CompleteRunRequest(status="failed", error=f"The agent's reply is refused: {error}")
    except Exception:
        log.exception("delivery_failed")
        return CompleteRunRequest(status="failed", error="Delivery failed; see the firing log.")
    return answer


async def _abort(delivery: Delivery) -> None:
    try:
        await delivery.pusher.abort(delivery.pushed)
    except Exception:
        log.exception("abort_failed", run_id=delivery.pushed.assignment.run_id)


class _NoPusher:
    async def deliver(self, pushed: PushedAttempt) -> CompleteRunRequest:
        cause = "The agent's delivery was changed while this attempt was on its way."
        return CompleteRunRequest(status="failed", error=cause)

    async def abort(self, pushed: PushedAttempt) -> None:
        """Nothing was sent."""
