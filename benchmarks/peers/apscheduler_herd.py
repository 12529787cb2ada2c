"""APScheduler with its SQLAlchemy store. A fire is an empty job run and its trigger re-armed."""

import math
import os
import time
from datetime import UTC, datetime
from typing import Any

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger
from sqlalchemy import create_engine, event

from benchmarks.meter import Herd, Meter

SAMPLE = 300
fired: list[float] = []


def job() -> None:
    fired.append(time.time())


def _as_durable_as_rota(driver: Any, _: Any) -> None:
    driver.execute("PRAGMA journal_mode = WAL")
    driver.execute("PRAGMA synchronous = FULL")


def _add_jobs(scheduler: BackgroundScheduler, count: int, due: float) -> float:
    started, at = time.time(), datetime.fromtimestamp(due, UTC)
    for _ in range(count):
        trigger = CronTrigger(hour=at.hour, minute=at.minute, second=at.second, timezone=UTC)
        # With the default grace it drops most of a herd.
        scheduler.add_job(job, trigger, misfire_grace_time=None)
    return time.time() - started


def fire_herd(url: str, size: int, postgres_pid: int | None) -> Herd:
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    if postgres_pid is None:
        event.listen(engine, "connect", _as_durable_as_rota)
    store = SQLAlchemyJobStore(engine=engine)
    scheduler = BackgroundScheduler(jobstores={"default": store}, timezone=UTC)
    # Paused, it does not scan its store after each create.
    scheduler.start(paused=True)
    each = _add_jobs(scheduler, SAMPLE, time.time() - 3600) / SAMPLE
    scheduler.remove_all_jobs()
    due = math.ceil(time.time() + 1.5 * each * size + 3)
    create_seconds = _add_jobs(scheduler, size, due)
    scheduler.resume()
    meter = Meter(due, os.getpid(), postgres_pid)
    while len(fired) < size or store.get_next_run_time().timestamp() <= due:
        time.sleep(0.05)
    meter.stop()
    scheduler.shutdown()
    assert len(fired) == size
    return meter.result(fired, create_seconds)
