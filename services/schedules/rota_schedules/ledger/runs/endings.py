"""The one way out. An attempt ends in a wait for the next, or in the run's outcome.

All that follows from that is settled in the caller's transaction: its task and brief, its
questions, its routine's memory, alerts, queue and followers, and its event.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import orjson
from sqlalchemy import ColumnElement, Connection, select

from rota_common.storage.columns import all_as
from rota_schedules.ledger.chains import handoffs
from rota_schedules.ledger.events import log as events
from rota_schedules.ledger.questions import rows as questions
from rota_schedules.ledger.routines import memory, skips
from rota_schedules.ledger.routines.recipients import archived_cause
from rota_schedules.ledger.routines.rows import lock_routines, recount, release_holds
from rota_schedules.ledger.routines.standing import Standings
from rota_schedules.ledger.runs import attempts, lifecycle, next_attempts, queue, readiness, slots
from rota_schedules.ledger.runs.documents import OUTPUTS
from rota_schedules.ledger.runs.fires import Fire
from rota_schedules.ledger.runs.lifecycle import Phase
from rota_schedules.ledger.runs.metrics import RUNS
from rota_schedules.ledger.runs.outcomes import Ending, Outcome
from rota_schedules.ledger.runs.reports import reports_of
from rota_schedules.ledger.runs.rows import is_aside, is_with_agent, lock_runs, read_runs
from rota_schedules.ledger.tables import (
    ASIDE,
    IN_FLIGHT,
    QUEUED,
    AgentRow,
    RoutineRow,
    RunRow,
    outbox,
    runs,
)

CANCEL_BATCH = 1_000


def end_attempts(
    connection: Connection, owners: Mapping[str, RoutineRow], endings: Sequence[Ending], now: int
) -> None:
    """Each ending is for a different run, which is unfinished and locked, as its routine is.

    `owners` may leave out the routine of a filed run's success if `standing.NEEDS_TELLING` is
    false of it.
    """
    if not endings:
        return
    filing = Phase.FILING
    others = [ending for ending in endings if ending.run.phase != filing]
    tried = [ending for ending in others if is_with_agent(cast(RunRow, ending.run))]
    going_on = _close_attempts(connection, owners, tried, now)
    asking = [one for one in others if one.run.phase == Phase.ASKING]
    unasked = [cast(RunRow, one.run) for one in asking if one.outcome is not Outcome.RELEASED]
    questions.cancel_open(connection, [run.id for run in unasked], now)
    questions.tell_planning(connection, [(run, "") for run in unasked if run.id in going_on], now)
    final = [one for one in endings if one.run.id not in going_on] if going_on else endings
    _finish(connection, owners, final, now)
    outbox.add(connection, reports_of(final, now), now)
    standings = Standings(connection, owners, now)
    standings.count(final)
    standings.write()
    # Their answers came before their agents could hear them.
    unheard = [
        one.run
        for one in tried
        if one.outcome is Outcome.RELEASED and one.run.phase == Phase.WORKING
    ]
    carry_on(connection, cast(list[RunRow], unheard), now)
    if owners:
        memory.remember(connection, owners, tried, now)
        handoffs.add(connection, owners, final)
        _make_room(connection, owners, endings, now)
    with_agents = (one.run for one in others if one.run.slot is not None)
    agent_ids = {run.agent_id for run in with_agents if run.agent_id}
    agents = readiness.refresh(connection, agent_ids, now)
    stop_if_archived(connection, owners, agents, going_on, now)


def _close_attempts(
    connection: Connection, owners: Mapping[str, RoutineRow], tried: Sequence[Ending], now: int
) -> set[str]:
    """Returns the ids of the runs that go on."""
    following = next_attempts.decide(connection, owners, tried, now)
    attempts.close(connection, tried, now)
    by_id = {ending.run.id: ending for ending in tried}
    for move, rows in (
        (lifecycle.delay, following.delayed),
        (lifecycle.release, following.released),
    ):
        move(connection, [_outcome_row(by_id[run_id]) | row for run_id, row in rows.items()])
    released = [cast(RunRow, by_id[run_id].run) for run_id in following.released]
    slots.count_aside(connection, released, +1)
    return following.delayed.keys() | following.released.keys()


def carry_on(connection: Connection, answered: Sequence[RunRow], now: int) -> None:
    """Offer the next attempt of runs that are set aside, ahead of others that wait."""
    # One that awaited approval has had no attempt yet.
    rows = [{"id": run.id, "attempt": run.attempt + bool(run.releases)} for run in answered]
    lifecycle.offer_again(connection, rows)
    one_offs = [run for run in answered if run.schedule_id is None]
    slots.give(connection, one_offs, [0] * len(one_offs), now)
    queue.advance(connection, {run.schedule_id or "" for run in answered}, now)


def _outcome_row(ending: Ending) -> dict[str, Any]:
    """As few columns as will do: runs that agree in all of theirs are written as one."""
    run = ending.run
    row: dict[str, Any] = {"id": run.id, "error": ending.error}
    if ending.unfiled and not run.bound:
        row["task_id"] = None
    if not isinstance(run, Fire) and is_with_agent(run):
        made = [{"category": one.category, "count": one.count} for one in ending.produced]
        row["summary"] = ending.summary
        row["produced"] = orjson.dumps(made).decode() if made else None
        row["completed_token"] = run.lease_token if ending.reported else run.completed_token
    return row


def _finish(
    connection: Connection, owners: Mapping[str, RoutineRow], endings: Sequence[Ending], now: int
) -> None:
    rows: list[dict[str, Any]] = []
    one_offs: list[dict[str, Any]] = []
    finished, outputs = defaultdict(list), {}
    task_open = Outcome.TASK_OPEN
    for ending in endings:
        run, status = ending.run, ending.outcome.status
        if ending.outcome is task_open:
            lifecycle.discard(connection, run.id)
            skips.skip_for_open_task(connection, owners[run.schedule_id or ""], run.due_at, now)
            continue
        row = _outcome_row(ending)
        row["status"] = status
        if ending.output is not None:
            row["has_output"], outputs[run.id] = True, ending.output.SerializeToString()
        (rows if run.schedule_id else one_offs).append(row)
        finished[status].append(run)
    lifecycle.finish(connection, rows, now)
    # For a retry, which has no routine to take it from.
    lifecycle.finish(connection, one_offs, now, keep_template=True)
    OUTPUTS.store(connection, outputs)
    for status, alike in finished.items():
        events.add_for_runs(connection, events.EventType.RUN_FINISHED, status, alike, now)
        RUNS.labels(status).inc(len(alike))


def _make_room(
    connection: Connection, owners: Mapping[str, RoutineRow], endings: Sequence[Ending], now: int
) -> None:
    """Let what waited for these runs go on: a due time that was held, and the queue."""
    unqueued = Counter(
        one.run.schedule_id or "" for one in endings if one.run.phase == Phase.QUEUED
    )
    recount(connection, "queued_runs", {one: -size for one, size in unqueued.items()})
    slots.count_aside(connection, (one.run for one in endings if is_aside(one.run)), -1)
    ended = {ending.run.schedule_id for ending in endings}
    freed = [routine for routine in owners.values() if routine.id in ended]
    release_holds(connection, [routine.id for routine in freed if routine.held], now)
    queue.advance(connection, [one.id for one in freed if one.queued_runs or one.aside_runs], now)


def cancel_runs_of(
    connection: Connection, routine_id: str, reason: str, now: int, *, in_flight: bool = True
) -> None:
    """Interrupt a locked routine's queued runs, and then those that have started."""
    owners = lock_routines(connection, [routine_id])
    # Seen as having no queue, it starts nothing in the room that this makes.
    owners[routine_id].queued_runs = owners[routine_id].aside_runs = 0
    for kind in (QUEUED, ASIDE, IN_FLIGHT) if in_flight else (QUEUED,):
        its_own = select(runs).where(runs.c.schedule_id == routine_id, kind)
        batch = its_own.limit(CANCEL_BATCH).with_for_update()
        while found := all_as(RunRow, connection.execute(batch)):
            end_attempts(connection, owners, [cancellation(run, reason) for run in found], now)


def stop_runs(connection: Connection, which: ColumnElement[bool], reason: str, now: int) -> None:
    """Interrupt runs of any routines, with an alert. `which` must be false of a finished run."""
    batch = select(runs.c.id).where(which).limit(CANCEL_BATCH)
    while ids := connection.execute(batch).scalars().all():
        locked = lock_runs(connection, ids)
        unfinished = [run for run in locked.runs.values() if run.finished_at is None]
        end_attempts(connection, locked.routines, [_stop(run, reason) for run in unfinished], now)


def stop_if_archived(
    connection: Connection,
    owners: Mapping[str, RoutineRow],
    agents: Mapping[str, AgentRow],
    run_ids: Collection[str],
    now: int,
) -> None:
    """For runs that have just begun to wait. Their agents are locked, so no archiving is missed."""
    causes = {one.id: archived_cause("agent", one.name) for one in agents.values() if one.archived}
    if causes and run_ids:
        found = read_runs(connection, run_ids).values()
        stops = [_stop(run, causes[run.agent_id]) for run in found if run.agent_id in causes]
        end_attempts(connection, owners, stops, now)


def _stop(run: RunRow, reason: str) -> Ending:
    return replace(cancellation(run, reason), outcome=Outcome.STOPPED)


def cancellation(run: RunRow, reason: str) -> Ending:
    return Ending(run, Outcome.CANCELLED, reason, unfiled=run.phase == Phase.QUEUED)


def no_budget_to_retry(run: RunRow, reason: str) -> Ending:
    """For a run that was waiting for its next attempt."""
    return Ending(run, Outcome.FAILED, next_attempts.not_tried_again(run.error, reason))
