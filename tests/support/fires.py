"""Herds of routines, and the proof that each due time gave one run and one task."""

import time
from collections import Counter
from datetime import UTC, datetime

from tests.support.operating import created, every, routine
from tests.support.waiting import eventually


def create_herd(http, size, in_seconds):
    """The ids of one-shots that are all due at one instant."""
    agent = created(http.post("/api/agents", json={"name": "Herd"}))["agent"]
    due = datetime.fromtimestamp(time.time() + in_seconds, UTC).isoformat(timespec="milliseconds")
    ids = []
    for start in range(0, size, 1000):
        batch = [routine(agent["id"], f"once@{due}")] * min(1000, size - start)
        reply = created(http.post("/api/schedules/batch", json={"schedules": batch}))
        ids += [schedule["id"] for schedule in reply["schedules"]]
    return ids


def settled_runs(http):
    """Every run, once none is in flight and each has exactly one task."""
    eventually(lambda: not http.get("/api/runs?status=running&limit=1").json()["runs"], 120)
    runs = every(http, "/api/runs", "runs")
    assert {run["status"] for run in runs} == {"succeeded"}
    filed = [task for task in every(http, "/v1/tasks", "items") if task["runId"]]
    assert Counter((task["runId"], task["id"]) for task in filed) == Counter(
        (run["id"], run["taskId"]) for run in runs
    )
    return runs


def assert_each_fired_once(http, ids):
    eventually(lambda: len(every(http, "/api/runs", "runs")) >= len(ids), 120, every=0.5)
    assert Counter(run["scheduleId"] for run in settled_runs(http)) == Counter(ids)
