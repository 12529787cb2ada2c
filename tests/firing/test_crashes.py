"""SIGKILL in the middle of a herd, with two real firing workers."""

import random
import time
from collections import Counter

import pytest

from rota.clock import system_clock, to_datetime
from tests.support.operating import created, every, routine
from tests.support.postgres import Postgres
from tests.support.stack import Stack
from tests.support.waiting import eventually

HERD = 2_000


def create_wave(http, name):
    """Agent and team one-shots, due over one second."""
    created(http.post("/api/teams", json={"id": name, "name": name, "workspaceId": name}))
    member = {"id": name, "name": name, "teamId": name, "workspaceId": name}
    created(http.post("/api/agents", json=member))
    start, ids = system_clock() + 2_000, []
    for target in ("agent", "team"):
        times = (to_datetime(start + index // 100 * 100) for index in range(HERD // 2))
        aim = {"target": target, "teamId": name}
        batch = [routine(name, f"once@{due.isoformat()}") | aim for due in times]
        reply = created(http.post("/api/schedules/batch", json={"schedules": batch}))
        ids += [schedule["id"] for schedule in reply["schedules"]]
    return ids, start


def assert_each_fired_once(http, name, ids):
    def finished_runs():
        assert not http.get(f"/api/runs?workspaceId={name}&status=running&limit=1").json()["runs"]
        runs = every(http, "/api/runs", "runs", workspaceId=name)
        return len(runs) >= HERD and all(run["finishedAt"] for run in runs) and runs

    eventually(lambda: http.get("/api/runs?limit=1").status_code == 200)
    runs = eventually(finished_runs, 60, every=0.3)
    assert Counter(run["scheduleId"] for run in runs) == Counter(ids)
    assert {run["status"] for run in runs} == {"succeeded"}
    tasks = every(http, "/v1/tasks", "items", workspaceId=name)
    chat = every(http, "/v1/messages", "items", teamId=name)
    effects = [task["runId"] for task in tasks] + [post["links"]["runId"] for post in chat]
    assert Counter(effects) == Counter(run["id"] for run in runs)
    records = http.get(f"/api/schedules?workspaceId={name}").json()["schedules"]
    assert {(record["status"], record["nextRunAt"]) for record in records} == {("idle", None)}


def kill_during_waves(stack, killers):
    chance = random.Random(2031)
    for name, kill in killers.items():
        ids, start = create_wave(stack.http, name)
        time.sleep(max(0, start - system_clock()) / 1000 + chance.uniform(0.05, 0.9))
        kill()
        stack.wait_ready()
        assert_each_fired_once(stack.http, name, ids)


def service_killers(stack):
    return {name: lambda name=name: stack.kill(name) for name in ("firing", "planning", "inbox")}


def test_killing_any_service_on_sqlite_loses_and_doubles_nothing(tmp_path):
    with Stack(tmp_path, args=["--firing-workers", 2]) as stack:
        kill_during_waves(stack, service_killers(stack))


@pytest.mark.usefixtures("postgres")
def test_killing_any_service_or_postgresql_loses_and_doubles_nothing(tmp_path):
    with (
        Postgres() as server,
        Stack(tmp_path, server.new_database(), args=["--firing-workers", 2]) as stack,
    ):

        def crash_database():
            server.kill()
            server.start()

        kill_during_waves(stack, service_killers(stack) | {"postgresql": crash_database})
