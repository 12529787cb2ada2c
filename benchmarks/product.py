"""The whole product as `rota up` runs it, and a look at its tables from the side."""

import argparse
import math
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from google.protobuf.json_format import ParseDict
from google.protobuf.struct_pb2 import Value
from sqlalchemy import text

from benchmarks.meter import Meter, cpu_seconds
from rota.api.schedules.v1.schedule_service_pb2 import BatchCreateSchedulesRequest
from rota.api.schedules.v1.schedule_service_pb2_grpc import ScheduleServiceStub
from rota.clock import system_clock, to_datetime
from rota.sources import ROUTINES, TEAM_TASK
from rota_common.settings import Settings
from rota_common.storage.database import Database
from tests.support.operating import created, routine
from tests.support.postgres import Postgres
from tests.support.released import installed_release
from tests.support.stack import Stack
from tests.support.waiting import eventually

DATABASES = ("postgresql", "sqlite")
AGENTS = 100
SLOWEST_CREATES = 2_000
BATCH = 1_000
TEMPLATE = {"description": "Check the support inbox and draft replies."}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    return parser


class Product:
    def __init__(self, stack: Stack, postgres_pid: int | None) -> None:
        self.ready_seconds = time.monotonic() - stack.started_at
        self.stack, self.http = stack, stack.http
        self.pid, self.postgres_pid = stack.process.pid, postgres_pid
        self.settings = Settings(data_dir=stack.data_dir, database_url=stack.database_url)
        self.ledger = Database("schedules", self.settings)
        self.planning = Database("planning", self.settings)

    def select(self, sql: str, database: Database | None = None) -> Sequence[Any]:
        with (database or self.ledger).engines.reader.connect() as connection:
            return connection.execute(text(sql)).all()

    def agents(self, count: int, prefix: str = "agent", **fields: Any) -> list[str]:
        ids = [f"{prefix}-{index}" for index in range(count)]
        for agent_id in ids:
            created(
                self.http.post("/api/agents", json={"id": agent_id, "name": agent_id, **fields})
            )
        return ids

    def create(self, agents: Sequence[str], specs: Sequence[str], policy: Any = None) -> list[str]:
        creates = [
            routine(
                agents[index % len(agents)],
                spec,
                label=f"Sweep {index}",
                taskTemplate=TEMPLATE,
                policy=policy,
            )
            for index, spec in enumerate(specs)
        ]
        ids = []
        for start in range(0, len(creates), BATCH):
            batch = {"schedules": creates[start : start + BATCH]}
            reply = created(self.http.post("/api/schedules/batch", json=batch))
            ids += [schedule["id"] for schedule in reply["schedules"]]
        return ids

    def create_over_grpc(self, agents: Sequence[str], specs: Sequence[str]) -> list[str]:
        """The same routines as `create`, through the same Envoy."""
        schedules = ScheduleServiceStub(self.stack.channel)
        template = ParseDict(TEMPLATE, Value())
        ids = []
        for start in range(0, len(specs), BATCH):
            batch = BatchCreateSchedulesRequest()
            for index, spec in enumerate(specs[start : start + BATCH], start):
                batch.schedules.add(
                    source=ROUTINES,
                    domain=TEAM_TASK,
                    agent_id=agents[index % len(agents)],
                    cron_spec=spec,
                    label=f"Sweep {index}",
                    task_template=template,
                )
            ids += [schedule.id for schedule in schedules.BatchCreateSchedules(batch).schedules]
        return ids

    def await_herd(self, due: int) -> Meter:
        meter = Meter(due, self.pid, self.postgres_pid)
        self.await_settled(due)
        meter.stop()
        return meter

    def await_settled(self, due: int) -> None:
        """Until no routine is due and every run is filed and settled."""
        # Looking costs CPU too, so it is frequent only once the last batch has been claimed.
        next_fire = "SELECT min(fire_at) FROM routines WHERE fire_at > 0"
        while self.select(next_fire)[0][0] <= due * 1000:
            time.sleep(0.05)
        while self.select("SELECT min(target) FROM runs WHERE phase = 'filing'")[0][0]:
            time.sleep(0.01)

    def await_finished(self) -> None:
        """Until no run is in flight, and planning has heard of each."""
        in_flight = (
            "SELECT schedule_id FROM runs WHERE slot IS NOT NULL ORDER BY schedule_id LIMIT 1"
        )
        while self.select(in_flight) or self.select("SELECT min(id) FROM outbox")[0][0]:
            time.sleep(0.05)

    def checked_done(self, size: int) -> list[float]:
        """When each task was done, having checked that each run succeeded at its one attempt."""
        for table in ("runs", "attempts"):
            statuses = self.select(f"SELECT status, count(*) FROM {table} GROUP BY status")
            assert list(map(tuple, statuses)) == [("succeeded", size)], (table, statuses)
        tasks = self.select("SELECT status, completed_at FROM tasks", self.planning)
        assert [task.status for task in tasks] == ["done"] * size
        return [task.completed_at / 1000 for task in tasks]

    def checked_finish_times(self, due: int, size: int) -> list[float]:
        """When each run ended, having checked that each routine has one run and each run a task."""
        columns = "id, schedule_id, task_id, status, finished_at"
        runs = self.select(f"SELECT {columns} FROM runs WHERE due_at = {due * 1000}")
        tasks = self.select("SELECT run_id, id FROM tasks", self.planning)
        assert len(runs) == len({run.schedule_id for run in runs}) == size
        assert {run.status for run in runs} == {"succeeded"}
        assert len(tasks) == len({task.run_id for task in tasks})
        assert {(run.id, run.task_id) for run in runs} <= set(map(tuple, tasks))
        return [run.finished_at / 1000 for run in runs]

    def lone_fire_ms(self, agent_id: str, count: int = 21) -> list[float]:
        """From each due time until its task is filed and its run settled."""
        start = system_clock() + 700
        dues = [start + index * 230 for index in range(count)]
        self.create([agent_id], [once_at(due) for due in dues])
        time.sleep((dues[-1] - system_clock()) / 1000 + 0.5)
        window = f"agent_id = '{agent_id}' AND due_at >= {start} AND finished_at IS NOT NULL"
        query = f"SELECT finished_at - due_at FROM runs WHERE {window}"
        # A late fire belongs in the figures; only a missing one is an error.
        eventually(lambda: len(self.select(query)) == count, seconds=59, every=0.1)
        return [row[0] for row in self.select(query)]

    def idle_cpu_percent(self, seconds: float = 10) -> float:
        """Of one core, PostgreSQL included."""
        before = cpu_seconds(self.pid, self.postgres_pid)
        time.sleep(seconds)
        return 100 * (cpu_seconds(self.pid, self.postgres_pid) - before) / seconds


def after_creating(size: int) -> int:
    """A due time, in epoch seconds, that leaves room to create this many routines first."""
    return math.ceil(time.time() + size / SLOWEST_CREATES + 2)


def once_at(instant: int) -> str:
    return f"once@{to_datetime(instant).isoformat()}"


def spread(values: Sequence[float]) -> str:
    return f"median {statistics.median(values):.0f} ms, worst {max(values):.0f} ms"


@contextmanager
def running(
    database: str, server: Postgres, *flags: object, released: bool = False, env: Any = None
) -> Iterator[Product]:
    on_postgres = database == "postgresql"
    url, program = server.new_database() if on_postgres else None, {"env": env}
    if released:
        release = installed_release()
        program = {"env": release.env, "rota": release.rota}
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), url, args=flags, **program) as stack,
    ):
        product = Product(stack, server.pid if on_postgres else None)
        try:
            yield product
        finally:
            product.ledger.close()
            product.planning.close()
    if url:
        # Or vacuuming it would take CPU from the next measurement.
        server.drop_database(url)
