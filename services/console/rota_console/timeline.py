"""One day's timed tasks, coming fires and commitments, in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, time

from rota.api.planning.v1.commitment_pb2 import OccurrenceItem, Standing
from rota.api.planning.v1.task_pb2 import Task
from rota.api.schedules.v1.schedule_pb2 import Schedule
from rota.api.schedules.v1.schedule_service_pb2 import RoutineOccurrences
from rota_console.times import Times

# A routine that fires more often than this in a day takes one line.
MOST_FIRES_LISTED = 3


@dataclass(frozen=True)
class Entry:
    """With none of task, schedule and item, it marks the present."""

    at: int
    task: Task | None = None
    schedule: Schedule | None = None
    later_fires: str = ""
    standing: Standing | None = None
    item: OccurrenceItem | None = None


def is_timed(task: Task, day: date) -> bool:
    return bool(task.scheduled_time) and task.scheduled_on == day.isoformat()


def _fires(routine: RoutineOccurrences) -> Iterator[Entry]:
    (window,) = routine.windows
    if window.count <= MOST_FIRES_LISTED:
        yield from (Entry(at, schedule=routine.schedule) for at in window.times)
    else:
        later = f"{window.count - 1}{'+' if window.more else ''}"
        yield Entry(window.times[0], schedule=routine.schedule, later_fires=later)


def _commitments(standing: Standing, start: int, end: int) -> Iterator[Entry]:
    for item in standing.occurrence.items:
        # The end of a day is the first instant of the next.
        at = item.due_at.ToMilliseconds() - (0 if item.at else 1)
        if start <= at < end and item.status != "skipped":
            yield Entry(at, standing=standing, item=item)


def timeline(
    day: date,
    times: Times,
    tasks: Iterable[Task],
    routines: Iterable[RoutineOccurrences],
    standings: Iterable[Standing] = (),
) -> list[Entry]:
    entries = [
        Entry(times.on(day, time.fromisoformat(task.scheduled_time)), task=task)
        for task in tasks
        if is_timed(task, day)
    ]
    for routine in routines:
        entries.extend(_fires(routine))
    for standing in standings:
        entries.extend(_commitments(standing, times.on(day), times.end_of(day)))
    if entries and day == times.today:
        entries.append(Entry(times.now))
    return sorted(entries, key=lambda entry: entry.at)
