"""The keys file, which holds only hashes, and the check of a bearer secret against it."""

import hashlib
import hmac
import time
from collections.abc import Callable
from typing import Literal

import structlog
from pydantic import BaseModel

from rota.auth.caller import ANONYMOUS, SERVICE, Caller
from rota.errors import Unauthenticated
from rota.settings import Settings

log = structlog.get_logger()

REREAD_SECONDS = 1.0


class Key(BaseModel):
    name: str
    role: Literal["admin", "write", "read", "agent"]
    workspace: str | None = None
    agent: str | None = None
    sha256: str
    created_at: str


class KeysFile(BaseModel):
    version: Literal[1] = 1
    keys: list[Key] = []


def digest(secret: str) -> str:
    """Secrets are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Keyring:
    """Fails closed: once keys are on, a file that goes missing or bad refuses everyone."""

    def __init__(self, settings: Settings, seconds: Callable[[], float] = time.monotonic) -> None:
        self._path = settings.keys_path
        self._service_digests = [digest(token) for token in settings.internal_token]
        self._required = settings.auth == "keys"
        self._seconds = seconds
        self._read_at = float("-inf")
        self._callers: dict[str, Caller] = {}
        self._problem: str | None = None

    def keys_required(self) -> bool:
        if self._seconds() - self._read_at >= REREAD_SECONDS:
            self._reread()
        return self._required

    def identify(self, authorization: str) -> Caller:
        scheme, _, secret = authorization.strip().partition(" ")
        presented = digest(secret.strip()) if scheme.lower() == "bearer" else ""
        if any(hmac.compare_digest(presented, known) for known in self._service_digests):
            return SERVICE
        if not self.keys_required():
            return ANONYMOUS
        if not presented:
            raise Unauthenticated("Send a key in the header Authorization: Bearer <key>")
        if presented not in self._callers:
            raise Unauthenticated("That key is unknown or has been revoked")
        return self._callers[presented]

    def _reread(self) -> None:
        self._read_at = self._seconds()
        try:
            keys = KeysFile.model_validate_json(self._path.read_bytes()).keys
            self._problem = None
        except (OSError, ValueError) as error:
            if isinstance(error, FileNotFoundError) and not self._required:
                return
            if self._problem != str(error):
                log.error("keys_file_unreadable", path=str(self._path), cause=str(error))
            keys, self._problem = [], str(error)
        self._required = True
        self._callers = {
            key.sha256: Caller(key.name, key.role, key.workspace, key.agent) for key in keys
        }
