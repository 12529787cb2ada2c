"""The dispatcher between a real ledger and receivers on loopback, on the fake clock."""

import asyncio
import itertools
from unittest import mock

import pytest
from prometheus_client import REGISTRY
from sqlalchemy import select
from structlog.testing import capture_logs

import rota_planning.runs.starting
from rota.api.schedules.v1.run_service_pb2 import CompleteRunRequest
from rota.clock import MINUTE, SECOND
from rota.errors import Unavailable
from rota_common.storage.relay import Relay
from rota_firing.delivery import dispatcher, places
from rota_firing.delivery.pusher import OwnShortage
from rota_firing.delivery.webhook import WebhookPusher
from rota_schedules.ledger.runs.pushing import PUSH_LEASE
from rota_schedules.ledger.tables import runs as run_rows
from tests.support.postgres import free_port
from tests.support.receiver import Receiver
from tests.support.world import World

# For a test whose statements others run on both.
one_database = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
async def world(settings, clock):
    allowed = settings.model_copy(update={"webhook_hosts": ["127.0.0.1"]})
    async with World(allowed, clock) as running:
        await running.step()
        yield running
        kill(running.worker)


def kill(worker):
    for task in worker.dispatcher._tasks:
        task.cancel()


async def settle(world, worker=None):
    """Step, and wait until the ledger has the answer to each delivery."""
    await world.step(worker)
    async with asyncio.timeout(60):
        await asyncio.gather(*(worker or world.worker).dispatcher._tasks, return_exceptions=True)
        await (worker or world.worker).dispatcher._relay.drain()


async def pass_time(world, milliseconds, worker=None):
    """With Rota up all the while, and nothing done."""
    for _ in range(milliseconds // (2 * SECOND)):
        world.clock.advance(2 * SECOND)
        await (worker or world.worker).filer.record_pass(world.clock())


async def hooked(world, url, agent="ada", workspace="default", runs=1, **policy):
    """Starts runs of a new agent's routine, and returns the routine."""
    fields = {"delivery": "webhook", "webhookUrl": url, "maxConcurrentRuns": runs}
    await world.agent(agent, workspaceId=workspace, **fields)
    policy["maxConcurrent"] = runs
    routine = await world.routine("manual", agentId=agent, workspaceId=workspace, policy=policy)
    for number in range(runs):
        await world.call("CreateRun", scheduleId=routine, input={"order": number})
    return routine


async def only_run(world, routine=""):
    (run,) = await world.runs(routine)
    return run


async def arrival(receiver):
    return await asyncio.to_thread(receiver.next_delivery)


def in_flight(worker):
    return len(worker.dispatcher._deliveries)


@pytest.mark.parametrize("late_status", [202, 503])
@one_database
async def test_a_late_answer_leaves_the_next_attempt_alone(world, receiver, late_status):
    receiver.answering.clear()
    receiver.status, receiver.headers = late_status, {"retry-after": "3000"}
    await hooked(world, receiver.url, maxAttempts=2, retryDelayMs=0)
    await world.step()
    first = await arrival(receiver)
    (first_call,) = world.worker.dispatcher._tasks
    with Receiver() as second:
        second.answering.clear()
        await world.call("UpdateAgent", id="ada", agent={"webhookUrl": second.url})
        await world.complete(first.assignment, "failed")
        await world.step()
        await arrival(second)

        receiver.answering.set()
        await first_call
        kill(world.worker)
        await pass_time(world, PUSH_LEASE)
        second.answering.set()
        await settle(world, await world.new_worker())

    run = await only_run(world)
    assert (run["status"], run["attempt"]) == ("succeeded", 2)


async def test_retry_after_is_kept_by_whichever_worker_is_left(world, receiver):
    receiver.status, receiver.headers = 429, {"retry-after": "5"}
    await hooked(world, receiver.url)
    await settle(world)
    assert in_flight(world.worker) == 0
    receiver.status = 201
    successor = await world.new_worker()

    await pass_time(world, 4 * SECOND, successor)
    await settle(world, successor)
    assert receiver.deliveries.qsize() == 1
    await pass_time(world, 2 * SECOND, successor)
    await settle(world, successor)

    first, second = receiver.deliveries.queue
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert first.assignment["leaseToken"] == second.assignment["leaseToken"]
    assert first.assignment["input"] == second.assignment["input"] == {"order": 0}
    run = await only_run(world)
    assert (run["status"], run["attempt"], run["error"]) == ("succeeded", 1, None)
    assert await world.alerts() == []


@one_database
async def test_offers_thin_out_until_the_timeout_names_the_last_answer(world, receiver):
    receiver.status, receiver.body = 502, b"no upstream"
    await hooked(world, receiver.url, timeoutMs=MINUTE)
    await settle(world)
    for _ in range(30):
        await pass_time(world, 2 * SECOND)
        await settle(world)

    offers = [int(one.headers["webhook-timestamp"]) for one in receiver.deliveries.queue]
    gaps = [later - earlier for earlier, later in itertools.pairwise(offers)]
    assert (gaps[0], max(gaps) >= 6, len(offers) < 20) == (2, True, True)
    run = await only_run(world)
    assert run["status"] == "failed"
    assert run["error"].startswith("It timed out after 60,000 ms")
    assert run["error"].endswith("The webhook answered 502: no upstream")


@one_database
async def test_a_receiver_that_comes_up_late_gets_the_attempt(world):
    port = free_port()
    await hooked(world, f"http://127.0.0.1:{port}/")
    await settle(world)
    assert "Connection refused" in (await only_run(world))["error"]

    with Receiver(port) as receiver:
        receiver.status = 202
        await pass_time(world, 2 * SECOND)
        await settle(world)

    run = await only_run(world)
    assert (run["phase"], run["error"], receiver.deliveries.qsize()) == ("working", None, 1)


@one_database
async def test_a_waiting_offer_follows_its_agent_to_another_delivery(world, receiver):
    receiver.status = 503
    await hooked(world, receiver.url)
    await settle(world)

    await world.call("UpdateAgent", id="ada", agent={"delivery": "pull"})
    await pass_time(world, 2 * SECOND)
    await settle(world)

    assert ((await world.claim())["attempt"], receiver.deliveries.qsize()) == (1, 1)


async def test_a_silent_receiver_times_out_without_the_attempt_before_s_error(world, receiver):
    receiver.status = 500
    await hooked(world, receiver.url, timeoutMs=2 * SECOND, maxAttempts=2, retryDelayMs=0)
    await settle(world)
    receiver.answering.clear()

    await world.step()
    await world.jump(2 * SECOND)
    await world.worker.dispatcher.watch()

    error = (await only_run(world))["error"]
    assert error == "It timed out after 2,000 ms. The webhook did not answer."
    assert in_flight(world.worker) == 0


@pytest.mark.parametrize("lacking", ["descriptors", "planning"])
async def test_what_rota_lacks_spends_no_timeout(world, receiver, monkeypatch, lacking):
    async def out_of_descriptors(*_):
        return OwnShortage("Too many open files")

    receiver.status = 503
    await hooked(world, receiver.url, timeoutMs=4 * SECOND)
    await settle(world)
    receiver.status = 200
    if lacking == "planning":
        await world.stop("planning")
    else:
        monkeypatch.setattr(WebhookPusher, "deliver", out_of_descriptors)

    for _ in range(6):
        world.clock.advance(SECOND)
        await settle(world)
    assert receiver.deliveries.qsize() == 1
    monkeypatch.undo()
    if lacking == "planning":
        await world.start("planning")
        await world.worker.dispatcher._peers.planning.channel.channel_ready()
    world.clock.advance(SECOND)
    await settle(world)

    assert await world.outcomes() == ["succeeded"]


@one_database
async def test_an_answer_outlasts_an_outage_and_an_adoption(world, receiver, monkeypatch):
    refused = asyncio.Event()

    async def ledger_is_down(*_):
        refused.set()
        raise Unavailable("The schedules database is unavailable")

    receiver.answering.clear()
    receiver.body = b'{"summary": "From the first call"}'
    await hooked(world, receiver.url, timeoutMs=4 * SECOND)
    await world.step()
    await arrival(receiver)
    monkeypatch.setattr(Relay, "write_and_go_on", ledger_is_down)
    receiver.answering.set()
    await refused.wait()

    receiver.answering.clear()
    world.clock.advance(70 * SECOND)
    other = await world.new_worker()
    await world.step(other)
    assert (await arrival(receiver)).assignment["input"] == {"order": 0}
    await world.worker.dispatcher.watch()
    monkeypatch.undo()
    await settle(world)
    kill(other)

    run = await only_run(world)
    assert (run["status"], run["summary"]) == ("succeeded", "From the first call")


@one_database
async def test_answers_that_come_together_share_a_transaction_and_a_bad_one_fails_alone(
    world, receiver, monkeypatch
):
    record, sizes = dispatcher.record, []

    def counted(connection, worker, answers, now):
        sizes.append(len(answers))
        if any(one.pushed.assignment.run_id == bad for one in answers):
            raise ValueError("a defect")
        record(connection, worker, answers, now)

    async def answer_at_once(*_):
        return CompleteRunRequest(status="succeeded")

    await hooked(world, receiver.url, runs=12)
    bad = (await world.runs())[0]["id"]
    monkeypatch.setattr(WebhookPusher, "deliver", answer_at_once)
    monkeypatch.setattr(dispatcher, "record", counted)
    await settle(world)

    assert sizes == [12] + [1] * 12
    assert await world.outcomes() == ["running"] + ["succeeded"] * 11


async def test_a_workspace_that_hangs_delays_no_other(world, receiver, monkeypatch):
    monkeypatch.setattr(places, "MAX_PLACES", 10)
    with Receiver() as hanging:
        hanging.answering.clear()
        for number in range(6):
            await hooked(world, hanging.url, f"slow{number}", "crowded", runs=2)
        await world.step()
        with capture_logs() as logged:
            await world.worker.dispatcher.watch()
            await world.worker.dispatcher.watch()

        await hooked(world, receiver.url, "quick", "other")
        await world.step()

        assert (await arrival(receiver)).assignment["workspaceId"] == "other"
        kill(world.worker)
    assert [(one["event"], one["workspace_id"]) for one in logged] == [
        ("delivery_share_full", "crowded")
    ]
    assert REGISTRY.get_sample_value("rota_delivery_shares_full", {"scope": "workspace"}) == 1


async def test_orphans_are_adopted_by_share_and_wait_at_no_cost(world, receiver, monkeypatch):
    with Receiver() as hanging:
        hanging.answering.clear()
        receiver.answering.clear()
        slow = await hooked(world, hanging.url, "slow", "crowded", runs=10, timeoutMs=16 * SECOND)
        await world.step()
        await pass_time(world, 2 * SECOND)
        await hooked(world, receiver.url, "quick", "other")
        await world.step()
        await arrival(receiver)
        kill(world.worker)
        monkeypatch.setattr(places, "MAX_PLACES", 10)
        await pass_time(world, PUSH_LEASE)
        successor = await world.new_worker()

        await world.step(successor)
        await arrival(receiver)
        assert in_flight(successor) == 3 + 1
        for _ in range(2):
            await pass_time(world, 2 * SECOND, successor)
            await world.step(successor)

        assert sorted(await world.outcomes(slow)) == ["failed"] * 3 + ["running"] * 7
        kill(successor)


@one_database
async def test_a_start_that_planning_refuses_fails_alone(world, receiver, monkeypatch):
    start = rota_planning.runs.starting._start

    def refuse_bo(connection, starts, now):
        if any(one.worker_id == "bo" for one in starts):
            raise ValueError("a row that planning cannot read")
        return start(connection, starts, now)

    monkeypatch.setattr(rota_planning.runs.starting, "_start", refuse_bo)
    refused = await hooked(world, receiver.url, "bo")
    sound = await hooked(world, receiver.url, "ada", runs=2)

    await settle(world)

    assert "Planning could not start its task" in (await only_run(world, refused))["error"]
    assert await world.outcomes(refused) == ["failed"]
    assert await world.outcomes(sound) == ["succeeded"] * 2
    assert receiver.deliveries.qsize() == 2


@one_database
async def test_a_pushed_attempt_loses_no_time_to_a_wait_for_the_ledger(world, receiver):
    await hooked(world, receiver.url)
    await world.duty("file_tasks").run_once(world.clock())
    write = world.database.write

    async def slowly(*arguments):
        world.clock.advance(3 * SECOND)
        return await write(*arguments)

    def held_for():
        with world.database.engines.reader.connect() as connection:
            return connection.scalar(select(run_rows.c.pushed_until)) - world.clock()

    receiver.answering.clear()
    with mock.patch.object(world.database, "write", slowly):
        await world.duty("dispatch").run_once(world.clock())
        assert held_for() == PUSH_LEASE
        await world.worker.dispatcher.watch()
        assert held_for() == PUSH_LEASE
