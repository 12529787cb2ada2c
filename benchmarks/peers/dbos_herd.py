"""DBOS's stored schedules. A fire is an empty workflow that has been recorded as a success."""

import math
import os
import time
from datetime import datetime
from typing import Any

import psycopg
from dbos import DBOS

from benchmarks.meter import Herd, Meter, daily_at

SAMPLE = 300
FAST_POLLING_SECONDS = 60
fired: list[float] = []


@DBOS.workflow()
def workflow(scheduled_at: datetime, context: Any) -> None:
    fired.append(time.time())


def _apply(count: int, due: int) -> float:
    started, shared = time.time(), {"workflow_fn": workflow, "schedule": daily_at(due)}
    DBOS.apply_schedules([{"schedule_name": f"s{index}", **shared} for index in range(count)])
    return time.time() - started


def _successes(url: str) -> int:
    with psycopg.connect(url) as connection:
        query = "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'"
        return int(connection.execute(query).fetchall()[0][0])


def _launch(url: str) -> None:
    DBOS(config={"name": "herd", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()


def fire_herd(url: str, size: int, postgres_pid: int | None) -> Herd:
    _launch(url)
    each = _apply(SAMPLE, int(time.time()) - 3600) / SAMPLE
    # For its first minute it reloads every schedule each second. The herd comes after that.
    due = math.ceil(time.time() + max(1.5 * each * size + 10, FAST_POLLING_SECONDS + 3))
    create_seconds = _apply(size, due)
    meter = Meter(due, os.getpid(), postgres_pid)
    while len(fired) < size or _successes(url) < size:
        time.sleep(0.05)
    meter.stop()
    assert len(fired) == _successes(url) == size
    result = meter.result(fired, create_seconds)
    DBOS.destroy()
    return result
