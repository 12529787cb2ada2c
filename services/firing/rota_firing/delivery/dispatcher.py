"""Pushes attempts to agents, each in a task of its own, so that none can delay a fire."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import structlog

from rota.api.schedules.v1.run_service_pb2 import CompleteRunRequest
from rota.auth.caller import SERVICE
from rota.clock import Clock
from rota.errors import InvalidBody, RotaError, Unavailable
from rota.ids import new_id
from rota.loops import RETRY_SECONDS, repeat
from rota.rpc.screening import screen
from rota.storage.database import Database
from rota.storage.relay import Relay
from rota_firing.delivery.carrier import Carrier, Parcel
from rota_schedules.ledger import pushing
from rota_schedules.ledger.completing import Completion, check_report, complete_runs
from rota_schedules.ledger.effects import Neighbours
from rota_schedules.ledger.handout import Handout, put_back

log = structlog.get_logger()

MAX_IN_FLIGHT = 1_000
# An agent with this many in flight gets no more from this worker, so that others keep theirs.
MAX_SHARE = 200
BATCH = 100
WATCH_SECONDS = 0.5
# On SIGTERM, how long deliveries get to finish before they are handed back.
FINISH_SECONDS = 5


@dataclass(frozen=True)
class Delivery:
    parcel: Parcel
    carrier: Carrier
    task: asyncio.Task[None]


class Dispatcher:
    def __init__(
        self,
        database: Database,
        relay: Relay,
        neighbours: Neighbours,
        carriers: Mapping[str, Carrier],
        clock: Clock,
    ) -> None:
        self._database = database
        self._relay = relay
        self._neighbours = neighbours
        self._carriers = carriers
        self._clock = clock
        self._name = new_id()
        # By lease token.
        self._carrying: dict[str, Delivery] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def run_once(self, now: int) -> int:
        room = min(BATCH, MAX_IN_FLIGHT - len(self._tasks))
        if room <= 0:
            return 0
        handouts = await self._database.write(pushing.adopt_orphans, self._name, room, now)
        if not handouts:
            shares = Counter(delivery.parcel.agent_id for delivery in self._carrying.values())
            sated = [agent_id for agent_id, share in shares.items() if share >= MAX_SHARE]
            handouts = await self._database.write(
                pushing.take_waiting, self._name, sated, room, now
            )
        failures = await self._neighbours.add_briefs(handouts)
        unbriefed = []
        for handout in handouts:
            if handout.assignment.run_id not in failures:
                self._start(handout)
            elif not handout.repeated:
                unbriefed.append(handout)
        if unbriefed:
            await self._database.write(put_back, unbriefed, self._clock())
        if failures:
            raise next(iter(failures.values()))
        return len(handouts)

    async def run(self, stopping: asyncio.Event) -> None:
        await repeat("deliveries", self.watch, stopping)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=FINISH_SECONDS)
        unfinished = _run_ids(list(self._carrying.values()))
        for task in self._tasks:
            task.cancel()
        try:
            if unfinished:
                await self._database.write(pushing.carry_until, self._name, unfinished, 0)
        except Unavailable:
            log.warning("deliveries_left_to_expire", count=len(unfinished))

    async def watch(self) -> float:
        """Keep this worker's lease on what it carries, and drop what is no longer its own."""
        carrying = dict(self._carrying)
        if not carrying:
            return WATCH_SECONDS
        run_ids, until = _run_ids(list(carrying.values())), self._clock() + pushing.CARRIER_LEASE
        await self._database.write(pushing.carry_until, self._name, run_ids, until)
        carriers = await self._database.read(pushing.carriers_by_token, run_ids)
        for token, delivery in carrying.items():
            if carriers.get(token) != self._name and token in self._carrying:
                del self._carrying[token]
                delivery.task.cancel()
                if token not in carriers:
                    self._keep(asyncio.create_task(_abort(delivery)))
        return WATCH_SECONDS

    def _start(self, handout: Handout) -> None:
        agent, token = handout.agent, handout.assignment.lease_token
        if token in self._carrying:
            return
        parcel = Parcel(handout.assignment, agent.id, agent.webhook_url, agent.webhook_secret)
        # An adopted attempt's agent may have been given another delivery since it began.
        carrier = self._carriers.get(agent.delivery) or _NoCarrier()
        task = self._keep(asyncio.create_task(self._deliver(parcel, carrier)))
        self._carrying[token] = Delivery(parcel, carrier, task)

    def _keep(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _deliver(self, parcel: Parcel, carrier: Carrier) -> None:
        assignment = parcel.assignment
        structlog.contextvars.bind_contextvars(run_id=assignment.run_id, attempt=assignment.attempt)
        report = await _outcome(parcel, carrier)
        while True:
            try:
                await self._record(parcel, report)
                break
            except Unavailable:
                await asyncio.sleep(RETRY_SECONDS)

    async def _record(self, parcel: Parcel, report: CompleteRunRequest | None) -> None:
        run_id, token = parcel.assignment.run_id, parcel.assignment.lease_token
        # From here the watch leaves it alone: an attempt that ends by this report needs no abort.
        delivery = self._carrying.pop(token, None)
        try:
            if report is None:
                await self._database.write(pushing.carry_until, self._name, [run_id], None)
                return
            report.id, report.lease_token = run_id, token
            completions = [Completion(report, SERVICE)]
            (answer,) = await self._relay.write(complete_runs, completions, self._clock())
        except Unavailable:
            if delivery is not None:
                self._carrying[token] = delivery
            raise
        if isinstance(answer, RotaError):
            log.info("outcome_came_too_late")


def _run_ids(deliveries: Sequence[Delivery]) -> list[str]:
    return [delivery.parcel.assignment.run_id for delivery in deliveries]


async def _outcome(parcel: Parcel, carrier: Carrier) -> CompleteRunRequest | None:
    try:
        report = await carrier.deliver(parcel)
        if report is not None:
            screen(report)
            check_report(report)
    except InvalidBody as error:
        return CompleteRunRequest(status="failed", error=f"The agent's reply is refused: {error}")
    except Exception:
        log.exception("delivery_failed")
        return CompleteRunRequest(status="failed", error="Delivery failed; see the firing log.")
    return report


async def _abort(delivery: Delivery) -> None:
    try:
        await delivery.carrier.abort(delivery.parcel)
    except Exception:
        log.exception("abort_failed", run_id=delivery.parcel.assignment.run_id)


class _NoCarrier:
    async def deliver(self, parcel: Parcel) -> CompleteRunRequest:
        cause = "The agent's delivery was changed while this attempt was on its way."
        return CompleteRunRequest(status="failed", error=cause)

    async def abort(self, parcel: Parcel) -> None:
        """Nothing was sent."""
