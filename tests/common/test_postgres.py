"""PostgreSQL behind PgBouncer, and behind a URL that lists several hosts."""

import asyncio
from contextlib import AsyncExitStack, closing

import psycopg
import pytest
from sqlalchemy import select, text

from rota.errors import Unavailable
from rota_common.settings import Settings, SettingsError
from rota_common.storage.database import Database
from rota_common.storage.migrate import open_database
from rota_common.storage.postgres import connection_options
from rota_common.storage.prepared import PreparedRead
from rota_stack.checks import check_storage
from tests.support.outages import frozen, short_waits
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import Postgres
from tests.support.standby import Standby

MIGRATIONS = {
    "schedules": "rota_schedules.ledger.migrations",
    "planning": "rota_planning.migrations",
    "inbox": "rota_inbox.migrations",
}
SETTINGS = """
    SELECT current_setting('jit'), current_setting('statement_timeout'),
           current_setting('idle_in_transaction_session_timeout')
"""
OWN_KIND = PreparedRead("own_kind", select(text("min(kind) FROM requests")))


def run(connection, statement, **values):
    result = connection.execute(text(statement), values)
    return [tuple(row) for row in result] if result.returns_rows else None


async def test_services_that_share_pgbouncers_sessions_keep_to_their_schemas(postgres, tmp_path):
    async def use(database):
        insert = (
            "INSERT INTO requests (request_id, workspace_id, kind, reply, created_at)"
            " VALUES (:id, 'w', :name, '', 0)"
        )
        for number in range(5):
            await database.write(run, insert, id=str(number), name=database.name)
            stored = await database.read(run, "SELECT kind, count(*) FROM requests GROUP BY kind")
            assert stored == [(database.name, number + 1)]
        assert await database.write(run, SETTINGS) == [("off", "30s", "10s")]
        assert await database.read(run, SETTINGS) == [("off", "30s", "10s")]
        assert await database.read(OWN_KIND.one) == (database.name,)

    with pgbouncer(tmp_path, postgres, postgres.new_database()) as url:
        settings = Settings(database_url=url)
        check_storage(settings)
        async with AsyncExitStack() as opened:
            databases = [
                await opened.enter_async_context(open_database(name, package, settings))
                for name, package in MIGRATIONS.items()
            ]
            await asyncio.gather(*map(use, databases))

            with psycopg.connect(url) as other:
                # Nothing of Rota's is left in a session for the pooler's next client.
                assert other.execute(SETTINGS).fetchone() == ("on", "0", "0")
                assert other.execute("SELECT * FROM pg_prepared_statements").fetchall() == []
                other.execute("LOCK TABLE inbox.requests")
                with short_waits(), pytest.raises(Unavailable):
                    await databases[-1].read(run, "SELECT * FROM requests")
            assert await databases[-1].read(run, "SELECT count(*) FROM requests") == [(5,)]


async def test_connections_that_died_while_idle_fail_no_call(postgres):
    url = postgres.new_database()
    with closing(Database("public", Settings(database_url=url))) as database:
        for transact in (database.read, database.write):
            ((session,),) = await transact(run, "SELECT pg_backend_pid()")
            with psycopg.connect(url) as other:
                other.execute("SELECT pg_terminate_backend(%s, 30000)", [session])
            assert await transact(run, "SELECT pg_backend_pid()") != [(session,)]


async def test_a_list_of_hosts_finds_the_primary_and_follows_a_failover():
    async def port_of(transact):
        async with asyncio.timeout(60):
            while True:
                try:
                    return await transact(run, "SELECT inet_server_port()")
                except Unavailable:
                    await asyncio.sleep(0.05)

    def through(*servers):
        hosts = ",".join(f"127.0.0.1:{server.port}" for server in servers)
        return Settings(database_url=f"postgresql://rota@{hosts}/postgres?connect_timeout=2")

    with Postgres() as primary, Standby(primary) as standby:
        check_storage(through(standby, primary))
        with closing(Database("public", through(standby, primary))) as database:
            assert await port_of(database.write) == [(primary.port,)]

        with closing(Database("public", through(primary, standby))) as database:
            assert await port_of(database.write) == await port_of(database.read)
            # Frozen, the old primary resets no connection, and is still first in the list.
            with frozen(primary), short_waits():
                standby.promote()
                ports = await asyncio.gather(port_of(database.write), port_of(database.read))
                assert ports == [[(standby.port,)]] * 2


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql://a:1,b,[::1]:3/d", {"host": "a,b,::1", "port": "1,,3"}),
        ("postgres:///d?host=a,b&port=1,2", {"target_session_attrs": "read-write"}),
        ("postgresql://a,b/d?target_session_attrs=any", {"target_session_attrs": "any"}),
        ("postgresql:///d?host=a:1&host=b:2", {"host": "a,b", "port": "1,2"}),
        ("postgresql://%2Frun%2Fpostgresql/d", {"host": "/run/postgresql"}),
        (
            "postgresql://me:a%40b@a/d?connect_timeout=9",
            {"password": "a@b", "connect_timeout": "9"},
        ),
        ("postgresql://me:a/b%zz@a/d", {"password": "a/b%zz", "host": "a"}),
        ("postgresql://me:a/b@a/d", {"password": "a/b", "host": "a"}),
        ("postgresql://me:12/b@a/d", {"password": "12/b", "host": "a"}),
    ],
)
def test_a_url_is_read_in_each_of_its_spellings(url, expected):
    assert connection_options(url).items() >= expected.items()


@pytest.mark.parametrize("rest", ["a:port/d", "a/d?no_such_option=1"])
def test_a_wrong_url_is_refused_without_its_password(rest):
    with pytest.raises(SettingsError, match="is not valid") as raised:
        connection_options(f"postgresql://me:hunter2@{rest}")
    assert "hunter2" not in str(raised.value)
