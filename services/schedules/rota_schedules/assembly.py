"""Builds the schedules service from its settings."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from rota.api.schedules.v1.agent_service_pb2_grpc import add_AgentServiceServicer_to_server
from rota.api.schedules.v1.caller_service_pb2_grpc import add_CallerServiceServicer_to_server
from rota.api.schedules.v1.run_service_pb2_grpc import add_RunServiceServicer_to_server
from rota.api.schedules.v1.schedule_service_pb2_grpc import add_ScheduleServiceServicer_to_server
from rota.api.schedules.v1.team_service_pb2_grpc import add_TeamServiceServicer_to_server
from rota.clock import Clock, system_clock
from rota.rpc.server import Service
from rota.settings import Settings
from rota.storage.migrate import open_database
from rota.storage.relay import Relay
from rota_schedules.caller import CallerServicer
from rota_schedules.ledger.effects import open_neighbours
from rota_schedules.ledger.tables import DATABASE, MIGRATIONS, outbox
from rota_schedules.roster.servicers import AgentServicer, TeamServicer
from rota_schedules.runs.desk import Desk
from rota_schedules.runs.servicer import RunServicer
from rota_schedules.servicer import ScheduleServicer
from rota_schedules.sources.merged import Sources
from rota_schedules.sources.openclaw import open_openclaw_source
from rota_schedules.sources.routines import RoutineSource
from rota_schedules.sources.source import OPENCLAW, ROUTINES, Source


@asynccontextmanager
async def assemble(settings: Settings, clock: Clock = system_clock) -> AsyncIterator[Service]:
    async with (
        open_database(DATABASE, MIGRATIONS, settings) as database,
        open_neighbours(settings) as neighbours,
        open_openclaw_source(settings, clock) as openclaw,
    ):
        relay = Relay(database, outbox, neighbours.senders, clock)
        routines = RoutineSource(database, relay, neighbours, settings.time_zone, clock)
        sources: dict[str, Source] = {ROUTINES: routines}
        if openclaw is not None:
            sources[OPENCLAW] = openclaw
        desk = Desk(database, relay, neighbours, clock)
        schedules = ScheduleServicer(
            database, neighbours, Sources(sources), routines, settings, clock
        )
        runs = RunServicer(database, relay, neighbours, desk, routines, clock)
        agents = AgentServicer(database, relay, settings.webhook_hosts, clock)

        def add_servicers(server: grpc.aio.Server) -> None:
            add_ScheduleServiceServicer_to_server(schedules, server)
            add_RunServiceServicer_to_server(runs, server)
            add_CallerServiceServicer_to_server(CallerServicer(), server)
            add_AgentServiceServicer_to_server(agents, server)
            add_TeamServiceServicer_to_server(TeamServicer(database, clock), server)

        yield Service(add_servicers, loops=[desk.room.run])
        await desk.close()
