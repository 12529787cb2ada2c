import asyncio

import pytest
from sqlalchemy import select
from sqlmodel import SQLModel

from rota.api.inbox.v1.intake_service_pb2 import Posting
from rota.clock import MINUTE
from rota.errors import RotaError, Unavailable
from rota_common.storage import sets
from rota_common.storage.columns import big_column, id_column, new_metadata, table_of, text_column
from rota_common.storage.database import Database
from rota_common.storage.outbox import Outbox, OutboxColumns
from rota_common.storage.packing import SEPARATOR
from rota_common.storage.relay import Relay
from rota_common.storage.requests import KEPT_FOR, RequestColumns, Requests


class Base(SQLModel):
    metadata = new_metadata()


class Thing(Base, table=True):
    id: str = id_column(primary_key=True)
    note: str | None = text_column()
    size: int = big_column()
    open: bool


class OutboxRow(Base, OutboxColumns, table=True):
    __tablename__ = "outbox"


class RequestRow(Base, RequestColumns, table=True):
    __tablename__ = "requests"


things, outbox, requests = table_of(Thing), Outbox(OutboxRow), Requests(RequestRow)


@pytest.fixture
async def database(settings):
    database = Database("public", settings)
    await database.write(Base.metadata.create_all)
    yield database
    database.close()


def thing(name, note=None, size=0):
    return {"id": name, "note": note, "size": size, "open": True}


def stored(connection, ids):
    query = select(things).where(sets.among(connection, things.c.id, ids)).order_by(things.c.id)
    return [row._asdict() for row in connection.execute(query)]


async def test_a_set_of_rows_comes_back_as_sent(database):
    rows = [thing("a", '100%s \'; --\\ "日本語" 🎉', 2**60 + 1), thing("b")]
    await database.write(sets.insert_rows, things, rows)
    assert await database.read(stored, ["a", "b", "c"]) == rows


@pytest.mark.parametrize(
    "names",
    [[""], ["", "a"], ["a", f"b{SEPARATOR}c"], [SEPARATOR], ["NULL", "null", '{"%s\\}', "日本 🎉"]],
    ids=repr,
)
async def test_texts_keep_their_bounds_however_a_list_is_packed(database, names):
    await database.write(sets.insert_rows, things, [thing("b"), thing("c")])
    await database.write(sets.insert_rows, things, [thing(name, name) for name in names])
    resized = [{"id": name, "size": 2**60} for name in names]
    assert await database.write(sets.update_rows, things, resized) == len(names)
    assert await database.read(stored, names) == [thing(one, one, 2**60) for one in sorted(names)]


@pytest.mark.parametrize("insert", [sets.insert_rows, sets.insert_new_rows])
async def test_common_values_reach_every_row(database, insert):
    names = [f"{number:03}" for number in range(sets.SQLITE_CHUNK + 1)]
    rows = [{"id": name, "size": int(name)} for name in names]
    await database.write(insert, things, rows, {"note": "all", "open": True})
    assert await database.read(stored, names) == [thing(name, "all", int(name)) for name in names]


async def test_only_new_rows_are_inserted_and_named(database):
    await database.write(sets.insert_rows, things, [thing("a", "first")])
    rows = [thing("a", "second"), thing("b"), thing("b")]
    assert await database.write(sets.insert_new_rows, things, rows) == {"b"}
    assert await database.read(stored, ["a"]) == [thing("a", "first")]


async def test_each_row_is_updated_with_its_own_values(database):
    await database.write(sets.insert_rows, things, [thing("a"), thing("b"), thing("c")])
    await database.write(sets.update_rows, things, [{"id": "a", "size": 1}, {"id": "b", "size": 2}])
    assert [row["size"] for row in await database.read(stored, "abc")] == [1, 2, 0]


async def test_a_failed_transaction_leaves_nothing(database):
    def fail(connection):
        sets.insert_rows(connection, things, [thing("a")])
        raise RotaError("no")

    with pytest.raises(RotaError):
        await database.write(fail)
    assert await database.read(stored, ["a"]) == []


async def test_racing_repeats_of_a_request_get_the_first_reply_until_it_is_pruned(database):
    def ask(name):
        return database.write(requests.once, "w", "r", Posting, 0, lambda: Posting(id=name))

    replies = await asyncio.gather(*map(ask, "abcd"))
    assert len({reply.id for reply in replies}) == 1
    await database.write(requests.prune, KEPT_FOR + 1)
    assert (await ask("e")).id == "e"


async def test_requests_are_pruned_in_batches_from_the_oldest(database):
    keys = [("w", str(age)) for age in range(6)]
    for at, key in enumerate(keys):
        await database.write(requests.remember_all, {key: Posting()}, at)
    now = KEPT_FOR + 5
    assert await database.write(requests.prune, now, 3) == 3
    assert set(await database.read(requests.recall_all, keys, Posting)) == set(keys[3:])
    assert await database.write(requests.prune, now, 3) == 2
    assert set(await database.read(requests.recall_all, keys, Posting)) == {keys[5]}


async def test_the_relay_outlasts_an_outage_and_one_bad_entry_fails_alone(database, clock):
    received, down = [], True

    async def send(postings):
        if down:
            raise Unavailable("down")
        if any(posting.id == "bad" for posting in postings):
            raise RotaError("cannot store it")
        received.extend(posting.id for posting in postings)

    relay = Relay(database, outbox, {Posting: send}, clock)
    await relay.write(outbox.add, [Posting(id=name) for name in ("a", "bad", "c")], clock())
    assert await database.read(outbox.depth) == 3
    down = False
    clock.advance(MINUTE)
    await relay.run_once(Posting, clock())
    assert received == ["a", "c"]
    assert await database.read(outbox.depth) == 1


async def test_a_large_set_with_one_conflict_inserts_the_rest(database):
    rows = [thing(f"{number:03}", size=number) for number in range(2 * sets.LARGE_SET)]
    first, second = rows[: sets.LARGE_SET], rows[sets.LARGE_SET - 1 :]
    assert len(await database.write(sets.insert_new_rows, things, first)) == sets.LARGE_SET
    added = await database.write(sets.insert_new_rows, things, second)
    assert added == {row["id"] for row in second[1:]}
    assert await database.read(stored, [row["id"] for row in rows]) == rows


@pytest.mark.parametrize("count", [1, sets.SQLITE_CHUNK, 2 * sets.SQLITE_CHUNK + 7])
async def test_shared_and_own_values_keep_to_their_columns(database, count):
    rows = [thing(f"{number:03}", "the same", number % 3) for number in range(count)]
    ids = [row["id"] for row in rows]
    await database.write(sets.insert_rows, things, rows)
    assert await database.read(stored, ids) == rows

    await database.write(sets.insert_rows, things, [thing("other")])
    alike = {"note": None, "size": 9, "open": False}
    await database.write(sets.update_rows, things, [{**alike, "id": one} for one in ids])
    expected = [*({"id": one, **alike} for one in ids), thing("other")]
    assert await database.read(stored, [*ids, "other"]) == expected


async def test_a_large_set_of_one_row_inserts_it_once(database):
    rows = [thing("a")] * sets.SQLITE_CHUNK
    assert await database.write(sets.insert_new_rows, things, rows) == {"a"}
    assert await database.read(stored, ["a"]) == [thing("a")]


async def test_an_entry_that_its_writer_is_sending_is_not_sent_by_another(database, clock):
    taken_meanwhile = []

    async def send(_):
        taken_meanwhile.extend(await database.write(outbox.lease, Posting, clock(), clock(), 10))

    relay = Relay(database, outbox, {Posting: send}, clock)
    await relay.write(outbox.add, [Posting(id="a")], clock())
    assert taken_meanwhile == []
    assert await database.read(outbox.depth) == 0
