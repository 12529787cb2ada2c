"""Connecting to PostgreSQL: directly, through a pooler, or to the primary among several hosts.

A pooler in transaction mode lends a different session to each transaction, so nothing that Rota
needs may be left in one.
"""

import contextlib
import math
from collections.abc import AsyncIterator
from typing import Any, Self

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from rota_common.settings import SettingsError
from rota_common.storage import deadlines
from rota_common.storage.engines import Engines
from rota_common.storage.prepared import OWN_SESSION

# The parsers' own text may quote the password.
INVALID_URL = (
    "the database URL is not valid; its form is postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "with special characters percent-encoded"
)
_CONNECTION_DEFAULTS = {"connect_timeout": "3", "keepalives_idle": "5", "tcp_user_timeout": "10000"}
_CANCEL_SECONDS = 0.3
_SETTINGS = {
    "jit": "off",
    # A frozen process must not keep its row locks.
    "statement_timeout": "30000",
    "idle_in_transaction_session_timeout": "10000",
}


class _BoundedConnection(psycopg.Connection[Any]):
    """Gives up on a server that does not answer. A frozen one cannot enforce its own timeouts."""

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        left = deadlines.current_deadline().seconds_left()
        if math.isfinite(left):
            options["timeout"] = max(left, deadlines.LATE_ANSWER_SECONDS)
        try:
            return super().wait(gen, *args, **options)
        except psycopg.errors._WaitTimeout:
            # A session that waits for a lock would not notice that its client has left.
            with contextlib.suppress(psycopg.Error):
                self.cancel_safe(timeout=_CANCEL_SECONDS)
            self.close()
            raise psycopg.OperationalError("the server did not answer in time") from None


def connection_options(url: str) -> dict[str, Any]:
    """libpq's keywords for a URL, with Rota's defaults."""
    options = _CONNECTION_DEFAULTS | _parse(url)
    if "," in options.get("host", "") + options.get("hostaddr", ""):
        options.setdefault("target_session_attrs", "read-write")
    return options | {"client_encoding": "utf8"}


def _parse(url: str) -> dict[str, Any]:
    with contextlib.suppress(psycopg.ProgrammingError):
        options: dict[str, Any] = conninfo_to_dict(url)
        if not _is_misread(options):
            return options
    # SQLAlchemy's spellings count too: `?host=a:1&host=b:2`, and a bare / or % in a password.
    try:
        parsed = make_url(url).set(drivername="postgresql+psycopg")
        options = dict(parsed.get_dialect()().create_connect_args(parsed)[1])
        return conninfo_to_dict(make_conninfo(**options))
    except (ValueError, ArgumentError, psycopg.ProgrammingError):
        raise SettingsError(INVALID_URL) from None


def _is_misread(options: dict[str, Any]) -> bool:
    """libpq has taken part of a password for a port or a name, or left a port in a host."""
    ports = options.get("port", "").replace(",", "")
    cut_password = "user" not in options and "@" in options.get("dbname", "")
    has_port = options.get("host", "").count(":") == 1
    return cut_password or has_port or (bool(ports) and not ports.isdigit())


def _set_all(schema: str, *, local: bool) -> str:
    settings = {"search_path": f'"{schema}"', **_SETTINGS}
    calls = (f"set_config('{name}', '{value}', {local})" for name, value in settings.items())
    return f"SELECT {', '.join(calls)}"


def _is_pooled(driver: psycopg.Connection[Any]) -> bool:
    """A pooler greets its client with a process id of its own making."""
    return driver.execute("SELECT pg_backend_pid()").fetchone() != (driver.info.backend_pid,)


@contextlib.asynccontextmanager
async def listening_connection(
    url: str, channel: str
) -> AsyncIterator[psycopg.AsyncConnection[Any] | None]:
    """None behind a pooler."""
    options: dict[str, Any] = {"application_name": "rota signals"} | connection_options(url)
    driver = await psycopg.AsyncConnection.connect(autocommit=True, **options)
    try:
        own_id = await (await driver.execute("SELECT pg_backend_pid()")).fetchone()
        is_direct = own_id == (driver.info.backend_pid,)
        if is_direct:
            await driver.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
        yield driver if is_direct else None
    finally:
        await driver.close()


def postgres_engines(url: str, schema: str, connections: int) -> Engines:
    options = connection_options(url)
    # Format 1 said `rota_<schema>`, which is how a migration finds its replicas.
    options.setdefault("application_name", f"rota {schema}")
    readers, writers = connections // 2, (connections + 1) // 2
    for_transaction = _set_all(schema, local=True)

    class PooledCursor(psycopg.Cursor[Any]):
        """Sends the settings with each statement, as one transaction in one round trip."""

        def execute(self, *args: Any, **kwargs: Any) -> Self:
            with self.connection.pipeline():
                psycopg.Cursor(self.connection).execute(for_transaction)
                return super().execute(*args, **kwargs)

    def connect(_dialect: Any, _record: Any, _args: Any, adapters: Any) -> _BoundedConnection:
        # A plan prepared while a table was tiny would scan it once it is large.
        return _BoundedConnection.connect(
            autocommit=True, prepare_threshold=None, **adapters, **options
        )

    def configure_reader(driver: psycopg.Connection[Any], record: Any) -> None:
        if _is_pooled(driver):
            driver.cursor_factory = PooledCursor
        else:
            driver.execute(_set_all(schema, local=False))
            record.info[OWN_SESSION] = True

    def begin(connection: Connection) -> None:
        statement = f"BEGIN ISOLATION LEVEL READ COMMITTED; {for_transaction}"
        driver: Any = connection.connection.driver_connection
        try:
            driver.execute(statement)
        except psycopg.Error as error:
            # SQLAlchemy does this for its own statements only.
            lost = driver.closed
            if lost:
                connection.invalidate(error)
                connection.engine.dispose()
            raise DBAPIError(statement, None, error, connection_invalidated=lost) from error

    def engine(size: int) -> Engine:
        made = create_engine(
            "postgresql+psycopg://",
            pool_size=size,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        event.listen(made, "do_connect", connect)
        return made

    reader, writer = engine(readers), engine(writers)
    event.listen(reader, "connect", configure_reader)
    event.listen(writer, "begin", begin)
    return Engines(reader, writer, readers=readers, writers=writers)
