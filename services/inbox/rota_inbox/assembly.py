"""Builds the inbox service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from rota.api.inbox.v1.intake_service_pb2_grpc import add_IntakeServiceServicer_to_server
from rota.api.inbox.v1.message_service_pb2_grpc import add_MessageServiceServicer_to_server
from rota.clock import Clock, system_clock
from rota.rpc.server import Service
from rota.settings import Settings
from rota.storage.migrate import open_database
from rota_inbox.housekeeping import Housekeeping
from rota_inbox.intake import IntakeServicer
from rota_inbox.messages.mailroom import Mailroom
from rota_inbox.messages.servicer import MessageServicer
from rota_inbox.messages.watching import Watchers
from rota_inbox.notifications.courier import Courier
from rota_inbox.notifications.targets import load_targets


@asynccontextmanager
async def assemble(settings: Settings, clock: Clock = system_clock) -> AsyncIterator[Service]:
    targets = load_targets(settings)
    async with open_database("inbox", "rota_inbox.migrations", settings) as database:
        watchers = Watchers(database)
        couriers = [Courier(database, target, clock) for target in targets]
        mailroom = Mailroom(database, watchers, couriers, clock)
        housekeeping = Housekeeping(database, targets, clock)

        def add_servicers(server: grpc.aio.Server) -> None:
            public = MessageServicer(database, mailroom, watchers)
            add_MessageServiceServicer_to_server(public, server)
            add_IntakeServiceServicer_to_server(IntakeServicer(database, mailroom), server)

        loops = [watchers.run, housekeeping.run, *(courier.run for courier in couriers)]
        yield Service(add_servicers, loops)
