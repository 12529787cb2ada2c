"""Builds a firing worker from its settings."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from rota.clock import SECOND, Clock, system_clock
from rota.loops import repeat
from rota.rpc.server import Service
from rota.settings import Settings
from rota.storage.database import Database
from rota.storage.migrate import open_database
from rota.storage.relay import Relay
from rota_firing import metrics
from rota_firing.chores import Chores
from rota_firing.delivery.dispatcher import Dispatcher
from rota_firing.delivery.openclaw import open_openclaw_carrier
from rota_firing.delivery.webhook import WebhookCarrier
from rota_firing.duties import Duties, Duty
from rota_firing.filer import SMALL_BATCH, Filer
from rota_schedules.ledger.effects import KINDS, open_neighbours
from rota_schedules.ledger.recovery import recover_runs
from rota_schedules.ledger.removal import remove_stale_bindings
from rota_schedules.ledger.tables import DATABASE, MIGRATIONS, outbox

# Batches in flight: while one is with planning, the others use the ledger.
MAX_LANES = 3


@dataclass(frozen=True)
class Worker:
    database: Database
    filer: Filer
    dispatcher: Dispatcher
    duties: Duties
    chores: Chores


@asynccontextmanager
async def open_worker(settings: Settings, clock: Clock) -> AsyncIterator[Worker]:
    async with (
        open_database(DATABASE, MIGRATIONS, settings) as database,
        open_neighbours(settings) as neighbours,
        open_openclaw_carrier(settings, clock) as openclaw,
        aclosing(WebhookCarrier(settings.webhook_hosts, clock)) as webhook,
    ):
        filer = Filer(database, neighbours, clock)
        carriers = {"webhook": webhook, "openclaw": openclaw}
        relay = Relay(database, outbox, neighbours.senders, clock)
        dispatcher = Dispatcher(database, relay, neighbours, carriers, clock)

        async def recover(now: int) -> int:
            return await database.write(recover_runs, SMALL_BATCH, now)

        async def unbind(now: int) -> int:
            return await database.write(remove_stale_bindings, SMALL_BATCH, now)

        lanes = min(MAX_LANES, database.engines.writers + 1)
        duties = [
            *(Duty("fire", ["due"], filer.fire_due) for _ in range(lanes)),
            Duty("file_tasks", ["unfiled_agent"], partial(filer.file_unfiled, "agent")),
            Duty("post_messages", ["unfiled_team"], partial(filer.file_unfiled, "team")),
            Duty("recover", ["overdue", "abandoned"], recover),
            Duty("dispatch", ["pushable", "orphaned"], dispatcher.run_once),
            Duty("unbind", ["stale_binding"], unbind),
        ]
        for kind in KINDS:
            name = kind.DESCRIPTOR.name
            duties.append(Duty(f"outbox_{name}", [name], partial(relay.run_once, kind)))
        yield Worker(
            database,
            filer,
            dispatcher,
            Duties(database, duties, filer.record_pass, clock),
            Chores(database, neighbours.planning, settings, clock),
        )


async def _do_chore(chore: Callable[[], Awaitable[float]], stopping: asyncio.Event) -> None:
    """A chore holds nothing, so a stop need not wait for it."""
    task = asyncio.create_task(repeat(chore.__name__, chore, stopping))
    await stopping.wait()
    task.cancel()


@asynccontextmanager
async def assemble(settings: Settings, clock: Clock = system_clock) -> AsyncIterator[Service]:
    async with open_worker(settings, clock) as worker:
        started_at, chores = clock(), worker.chores
        metrics.LAST_PASS_AGE.set_function(
            lambda: (clock() - (worker.filer.last_pass_at or started_at)) / SECOND
        )
        timed = (chores.sweep_goals, chores.settle_commitments, chores.prune, chores.measure)
        loops = [worker.duties.run, worker.dispatcher.run]
        yield Service(
            loops=[*loops, *(partial(_do_chore, chore) for chore in timed)],
            healthy=lambda: not worker.duties.stalled(),
        )
