"""Claiming, keeping and completing many runs in one call."""

import asyncio
from unittest import mock

import pytest

from rota.clock import MINUTE
from rota_common import waiters
from rota_schedules.ledger.runs import readiness, uptime, working


@pytest.fixture
async def routine(world):
    await world.agent(delivery="pull", maxConcurrentRuns=5)
    return await world.routine("manual", policy={"maxConcurrent": 10, "runBudgetCents": 10})


async def claim(world, **fields):
    return (await world.call("BatchClaimRuns", agentId="ada", **fields))["assignments"]


def lease(assignment, **fields):
    return {"id": assignment["runId"], "leaseToken": assignment["leaseToken"], **fields}


def codes(reply):
    return [result.get("error", {}).get("code") for result in reply["results"]]


async def test_a_batch_keeps_the_order_and_the_cap_and_a_repeat_has_what_is_held(world, routine):
    ids = [await world.submit(routine, input={"n": n}) for n in range(7)]
    first = await claim(world, limit=3, requestId="a")
    assert [(one["runId"], one["input"]["n"]) for one in first] == list(
        zip(ids, range(3), strict=False)
    )
    assert [one["runId"] for one in await claim(world)] == ids[3:5]
    assert await claim(world, limit=3, requestId="a") == first
    await world.complete(first[0])
    assert list(map(lease, await claim(world, limit=3, requestId="a"))) == list(
        map(lease, first[1:])
    )


async def test_each_entry_has_a_result_of_its_own(world, routine):
    for _ in range(4):
        await world.submit(routine)
    kept, costly, stale, bad = await claim(world)
    world.clock.advance(MINUTE // 2)
    beats = [
        lease(kept),
        lease(costly, costCents=11),
        lease(stale, leaseToken="old"),
        lease(bad, costUsd=-1),
    ]
    heard = await world.call("BatchHeartbeatRuns", heartbeats=[*beats, lease(kept, id="none")])
    assert codes(heard) == [None, "lease_lost", "lease_lost", "invalid_body", "not_found"]
    assert heard["results"][0]["lease"]["leaseExpiresAt"] == world.clock() + MINUTE
    outcomes = [
        lease(kept, status="succeeded"),
        lease(costly, status="succeeded"),
        lease(stale, status="failed"),
        lease(bad, status="done"),
    ]
    for _ in range(2):
        reply = await world.call("BatchCompleteRuns", completions=outcomes)
        assert codes(reply) == [None, "lease_lost", None, "invalid_body"]
    assert await world.outcomes() == ["succeeded", "interrupted", "failed", "running"]


async def test_a_reply_stays_within_what_a_client_accepts(world, routine):
    for _ in range(5):
        await world.submit(routine, input={"text": "x" * 900_000})
    assert [len(await claim(world)) for _ in range(3)] == [2, 2, 1]


async def test_runs_whose_briefs_do_not_fit_are_left_for_the_next_claim(world, routine):
    target = {"count": 1, "categories": ["art"]}
    for _ in range(9):
        await world.call(
            "CreateGoal",
            title="G",
            description="x" * 100_000,
            assigneeWorkerId="ada",
            target=target,
        )
    ids = [await world.submit(routine) for _ in range(5)]
    first, second = await claim(world), await claim(world)
    assert [[(one["runId"], one["attempt"]) for one in some] for some in (first, second)] == [
        [(run_id, 1) for run_id in ids[:3]],
        [(run_id, 1) for run_id in ids[3:]],
    ]


async def test_a_waiting_runner_is_told_without_waiting_for_a_look(world, routine, monkeypatch):
    monkeypatch.setattr(waiters, "LOOK_SECONDS", 3_600)
    other = await world.submit(routine)
    await world.call("UpdateAgent", id="ada", agent={"maxConcurrentRuns": 1})
    held, run_id = await world.claim(), await world.submit(routine)
    began, wait = asyncio.Event(), waiters.Waiters.wait
    monkeypatch.setattr(waiters.Waiters, "wait", lambda *args: began.set() or wait(*args))
    waiting = asyncio.create_task(claim(world, waitMs=30_000))
    await began.wait()
    assert (await world.complete(held))["id"] == other
    assert [one["runId"] for one in await waiting] == [run_id]


async def test_a_lease_begins_when_its_claim_has_the_lock(world, routine):
    await world.submit(routine)
    lock_agents = readiness.lock_agents

    def slowly(connection, agent_ids):
        world.clock.advance(1_000)
        return lock_agents(connection, agent_ids)

    with mock.patch.object(readiness, "lock_agents", slowly):
        (assignment,) = await claim(world, limit=1, leaseMs=5_000)
    assert int(assignment["leaseExpiresAt"]) == world.clock() + 5_000


async def test_a_heartbeat_that_came_in_time_renews_from_when_it_has_the_lock(world, routine):
    await world.submit(routine)
    (assignment,) = await claim(world, limit=1, leaseMs=5_000)
    lock_runs = working.lock_runs

    def slowly(connection, run_ids):
        world.clock.advance(6_000)
        uptime.set_mark(connection, world.clock())
        return lock_runs(connection, run_ids)

    with mock.patch.object(working, "lock_runs", slowly):
        reply = await world.call("HeartbeatRun", **lease(assignment, costCents=1))
    assert int(reply["leaseExpiresAt"]) == world.clock() + 5_000
