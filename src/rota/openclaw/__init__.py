"""A client of the OpenClaw Gateway's WebSocket protocol, shared by schedules and firing."""

from rota.openclaw.client import Gateway, open_gateway
from rota.openclaw.failures import DISCONNECTED, Disconnected, Refused, Unanswered
from rota.openclaw.frames import Json, plain_text

__all__ = [
    "DISCONNECTED",
    "Disconnected",
    "Gateway",
    "Json",
    "Refused",
    "Unanswered",
    "open_gateway",
    "plain_text",
]
