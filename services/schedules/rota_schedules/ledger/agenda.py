"""When each of firing's duties next has work, in one query that reads only the heads of indexes."""

import math

from sqlalchemy import ColumnElement, Connection, ScalarSelect, case, exists, func, select

from rota.clock import SECOND
from rota_common.storage.prepared import PreparedRead, least
from rota_common.storage.sets import is_postgres
from rota_schedules.ledger.peers import KINDS
from rota_schedules.ledger.routines.removal import BINDING_TIME
from rota_schedules.ledger.runs.readiness import UNDER_CAP
from rota_schedules.ledger.runs.uptime import LAST_MARK
from rota_schedules.ledger.tables import (
    ABANDONING,
    FILING,
    OPEN,
    PENDING,
    PUSHED,
    READY,
    TIMED,
    UNNUMBERED,
    WORKING,
    agents,
    event_sets,
    handoffs,
    held_alerts,
    last_pass,
    outbox,
    questions,
    routines,
    runs,
    workspaces,
)
from rota_schedules.ledger.tables.erasure_tables import ERASING, erased_runs

# While fires are behind, events are numbered in fewer and larger sets.
NUMBERING_WAITS_FOR_FIRES = SECOND


def _once_served(column: ColumnElement[int], *conditions: ColumnElement[bool]) -> ScalarSelect[int]:
    """A runner's deadline counts only once Rota is known to have been there until then."""
    return least(column, *conditions, column <= LAST_MARK.scalar_subquery())


def _at_once_if(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return case((exists().where(condition), 0), else_=None)


_TIMERS: dict[str, ColumnElement[int]] = {
    "due": least(routines.c.fire_at),
    "unfiled_agent": least(runs.c.wake_at, FILING, runs.c.target == "agent"),
    "unfiled_team": least(runs.c.wake_at, FILING, runs.c.target == "team"),
    "overdue": least(runs.c.wake_at, TIMED),
    "lease_ended": _once_served(runs.c.wake_at, WORKING),
    "unclaimed": _once_served(agents.c.pickup_at),
    "abandoned": least(agents.c.ready_since, ABANDONING),
    "pushable": least(agents.c.ready_since, READY, PUSHED, ~agents.c.archived, UNDER_CAP),
    "orphaned": least(runs.c.pushed_until),
    "handoffs": _at_once_if(handoffs.c.id.is_not(None)),
    "expired_questions": least(questions.c.expires_at, OPEN),
    "agent_review": least(agents.c.review_at),
    "workspace_review": least(workspaces.c.review_at),
    "held_alerts": least(held_alerts.c.send_at),
    "unnumbered_events": least(event_sets.c.at, UNNUMBERED),
    "to_rearm": _at_once_if(last_pass.c.rearm_after.is_not(None)),
    "pause_ended": least(routines.c.paused_until),
    "stale_binding": least(routines.c.created_at, PENDING) + BINDING_TIME,
    "erasing": _at_once_if(ERASING),
    "erased_logs": least(erased_runs.c.recheck_at),
    **{kind.DESCRIPTOR.name: outbox.next_send_at(kind) for kind in KINDS},
}
_AGENDA = PreparedRead("agenda", select(*(timer.label(name) for name, timer in _TIMERS.items())))


def read_agenda(connection: Connection) -> dict[str, int]:
    """The timers that are set, by name."""
    if not is_postgres(connection):
        return _read(connection)
    # Behind a pooler the query is planned each time, and only a commit changes its answer.
    snapshot = connection.exec_driver_sql("SELECT pg_current_snapshot()::text").scalar()
    read_at, agenda = connection.info.get("agenda", (None, {}))
    if read_at != snapshot:
        agenda = _read(connection)
        connection.info["agenda"] = snapshot, agenda
    return dict(agenda)


def _read(connection: Connection) -> dict[str, int]:
    row = _AGENDA.one(connection)
    agenda = {name: at for name, at in row._asdict().items() if at is not None}
    if agenda.get("due", math.inf) <= agenda.get("unnumbered_events", -math.inf):
        agenda["unnumbered_events"] += NUMBERING_WAITS_FOR_FIRES
    return agenda


def count_overdue(connection: Connection, before: int) -> int:
    query = select(func.count()).where(routines.c.fire_at <= before)
    return connection.execute(query).scalar_one()


def count_unfiled(connection: Connection, target: str, before: int) -> int:
    query = select(func.count()).where(FILING, runs.c.target == target, runs.c.fired_at <= before)
    return connection.execute(query).scalar_one()
