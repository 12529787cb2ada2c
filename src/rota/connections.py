"""The config file's tables: what the operator connects Rota to.

Credentials and addresses come only from here, never through the API.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, HttpUrl, SecretStr, model_validator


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
    # None offers it to every workspace.
    workspace: str | None = None


def _any_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


MessageKind = Annotated[Literal["report", "alert", "message"], BeforeValidator(_any_case)]


class Notify(Connection):
    # In Apprise's form. `url_env` names a variable that holds it instead.
    url: SecretStr | None = None
    url_env: str | None = None
    kinds: tuple[MessageKind, ...] = ("report", "alert", "message")
    # None is every workspace.
    workspace: str | None = None

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("it needs either url or url_env")
        return self
