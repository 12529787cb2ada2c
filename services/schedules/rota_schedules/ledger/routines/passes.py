"""The record of firing passes, which tells an outage from a backlog."""

from sqlalchemy import Connection, bindparam, func, select, update

from rota.clock import LONGEST_SKEW, SECOND
from rota_common.storage.sets import insert_new_rows
from rota_schedules.ledger.outages import BRIEF, Kind, note_gap
from rota_schedules.ledger.routines import clock_correction
from rota_schedules.ledger.routines.due import Outage
from rota_schedules.ledger.runs.uptime import extend_attempts
from rota_schedules.ledger.tables import FIRING_PASS, last_pass, outages, routines, runs

# A worker records a pass this often, busy or idle. A gap of twice that is an outage.
RECORD_EVERY = SECOND

_GAPS = select(outages.c.started_at, outages.c.ended_at).where(
    outages.c.kind == Kind.GAP, outages.c.ended_at >= bindparam("since")
)


def record_pass(
    connection: Connection, own_last: int | None, since_own_last: int | None, now: int
) -> None:
    """`own_last` is this worker's last pass, if any. A steady clock measured the time since."""
    stored = select(last_pass.c.at).where(FIRING_PASS)
    previous = connection.execute(stored.with_for_update()).scalar()
    if previous is None:
        insert_new_rows(connection, last_pass, [{"id": "firing", "at": now}])
        previous = connection.execute(select(func.min(routines.c.created_at))).scalar() or now
    elif not now < previous <= now + RECORD_EVERY:
        # A worker just behind another changes nothing; a clock that was set back is followed.
        connection.execute(update(last_pass).where(FIRING_PASS).values(at=now))
    # By its own account too, or a replica with a wrong clock would correct the others at each pass.
    if min(previous, own_last or previous) - now > LONGEST_SKEW:
        clock_correction.begin(connection, previous, now)
    elif now - previous > 2 * RECORD_EVERY:
        # When the clock jumps ahead, due times pass but nothing was down.
        felt = since_own_last is None or since_own_last > BRIEF
        note_gap(connection, previous, now, report=felt and now - previous > BRIEF)
        # With no worker there, these were not on their way to their agents.
        pushed = runs.c.pushed_until.is_not(None) & (runs.c.wake_at > previous)
        extend_attempts(connection, previous, now, pushed)


def outages_since(connection: Connection, instant: int) -> list[Outage]:
    found = connection.execute(_GAPS, {"since": instant})
    return [Outage(row.started_at, row.ended_at) for row in found]
