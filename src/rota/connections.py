"""The config file's tables: what the operator connects Rota to.

Credentials and addresses come only from here, never through the API.
"""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, HttpUrl, model_validator


class Connection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Newsletter(Connection):
    id: str
    workspace: str = "default"
    provider: Literal["http", "listmonk", "beehiiv"]
    url: HttpUrl
    pointer: str | None = None
    token_env: str | None = None

    @model_validator(mode="after")
    def _http_needs_a_pointer(self) -> Self:
        if self.provider == "http" and self.pointer is None:
            raise ValueError('pointer is required when provider is "http"')
        return self


class StripeAccount(Connection):
    workspace: str = "default"
    api_key_env: str
    api_base: HttpUrl | None = None


class Feed(Connection):
    name: str
    url: HttpUrl
    workspace: str | None = None


class Notify(Connection):
    url: str
    kinds: tuple[Literal["report", "alert", "message"], ...] = ("report", "alert", "message")
    workspace: str | None = None
