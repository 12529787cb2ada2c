"""The console's routes and what wraps them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from rota.settings import Settings


@asynccontextmanager
async def open_app(settings: Settings, stopping: asyncio.Event) -> AsyncIterator[Starlette]:
    yield Starlette(routes=[Route("/console", HTMLResponse("<h1>Rota</h1>"))])
