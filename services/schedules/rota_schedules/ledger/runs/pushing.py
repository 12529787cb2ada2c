"""Attempts that a firing worker pushes to an agent.

The worker's own short lease is renewed while it pushes. When it ends, another worker adopts the
same attempt, with the same token and timeout. One that its agent could not take has no worker
until the time of its next offer, and the run's error is that last answer.

Every change is fenced by the attempt's token, so none reaches a later attempt of the same run.
"""

import copy
import random
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from rota.clock import MINUTE, SECOND, Clock
from rota_common.storage.columns import all_as
from rota_common.storage.sets import among, among_selected, update_rows
from rota_schedules.ledger.routines.policy import policy_of
from rota_schedules.ledger.runs import readiness, uptime
from rota_schedules.ledger.runs.handout import (
    Handout,
    Handouts,
    add_context,
    assignment_of,
    oldest_waiting,
    start_of,
)
from rota_schedules.ledger.runs.shares import Shares
from rota_schedules.ledger.tables import PUSHED, READY, AgentRow, RunRow, agents, runs
from rota_schedules.ledger.workspaces import turns

PUSH_LEASE = 10 * SECOND
RENEW_EVERY = 2 * SECOND
SHORTEST_DELAY = SECOND
LONGEST_DELAY = MINUTE

# Each attempt's token, and its run's id.
Attempts = Mapping[str, str]


def take(
    connection: Connection, worker: str, shares: Shares, limit: int, clock: Clock
) -> list[Handout]:
    """Up to `limit` attempts that have begun and have no worker, and as many new ones."""
    # Read here, or the wait for the ledger would be taken from each lease and timeout.
    now = clock()
    # A transaction may be run again.
    shares = copy.deepcopy(shares)
    handouts = _adopt_orphans(connection, worker, shares, limit, now)
    handouts += _take_waiting(connection, worker, shares, limit, now)
    add_context(connection, handouts)
    return handouts


def _with_room(
    connection: Connection,
    shares: Shares,
    workspace_id: ColumnElement[str],
    agent_id: ColumnElement[str],
) -> ColumnElement[bool]:
    full_workspace = among(connection, workspace_id, shares.full_workspaces())
    return ~(full_workspace | among(connection, agent_id, shares.full_agents()))


def _take_waiting(
    connection: Connection, worker: str, shares: Shares, limit: int, now: int
) -> list[Handout]:
    with_room = _with_room(connection, shares, agents.c.workspace_id, agents.c.id)
    query = select(agents).where(READY, PUSHED, ~agents.c.archived, with_room, readiness.UNDER_CAP)
    query = query.order_by(agents.c.ready_since).limit(limit)
    locked = connection.execute(query.with_for_update(key_share=True, skip_locked=True))
    ready = all_as(AgentRow, locked)
    if not ready:
        return []
    wanted = {agent.id: limit // len(ready) for agent in ready}
    waiting = oldest_waiting(connection, turns.allow(connection, ready, wanted, now))
    handouts = Handouts(now)
    taken = [
        handouts.to_pusher(run, agent, worker, now + PUSH_LEASE)
        for agent in ready
        for run in waiting[agent.id]
        if shares.take(agent.workspace_id, agent.id)
    ]
    handouts.write(connection)
    # An earlier attempt's error would read as this one's last answer. Its own row keeps it.
    update_rows(
        connection, runs, [{"id": one.run.id, "error": None} for one in taken if one.run.error]
    )
    served = {handout.agent.id for handout in taken}
    # One that got no place keeps its turn.
    had_their_turn = [agent.id for agent in ready if agent.id in served or not waiting[agent.id]]
    readiness.restart(connection, had_their_turn, now)
    return taken


def _adopt_orphans(
    connection: Connection, worker: str, shares: Shares, limit: int, now: int
) -> list[Handout]:
    with_room = _with_room(connection, shares, runs.c.workspace_id, runs.c.agent_id)
    query = select(runs).where(runs.c.pushed_until <= now, with_room).order_by(runs.c.pushed_until)
    due = all_as(RunRow, connection.execute(query.limit(limit).with_for_update(skip_locked=True)))
    if not due:
        return []
    served_until = uptime.served_until(connection, now)
    in_time = [run for run in due if (run.timeout_at or 0) > served_until]
    orphans = [run for run in in_time if shares.take(run.workspace_id, run.agent_id or "")]
    lease = {"pushed_by": worker, "pushed_until": now + PUSH_LEASE}
    update_rows(connection, runs, [{"id": run.id} for run in orphans], common=lease)
    theirs = among(connection, agents.c.id, {run.agent_id or "" for run in orphans})
    found = all_as(AgentRow, connection.execute(select(agents).where(theirs)))
    owners: dict[str | None, AgentRow] = {agent.id: agent for agent in found}
    handouts = []
    for run in orphans:
        timeout_at = run.timeout_at or now
        assignment = assignment_of(run, run.lease_token or "", timeout_at, timeout_at)
        start = start_of(run, now)
        handouts.append(Handout(assignment, owners[run.agent_id], run, start, repeated=True))
    return handouts


def extend_unadopted(connection: Connection, since: int, now: int) -> None:
    """Waiting for a worker that has room spends no timeout."""
    uptime.extend_attempts(connection, since, now, runs.c.pushed_until <= since)


def live_tokens(connection: Connection, attempts: Attempts) -> set[str]:
    query = select(runs.c.lease_token).where(_these(connection, attempts))
    return set(connection.execute(query).scalars())


def renew(connection: Connection, worker: str, attempts: Attempts, clock: Clock) -> None:
    until = clock() + PUSH_LEASE
    ageing = runs.c.pushed_until <= until - RENEW_EVERY
    # One that is locked is being completed, or will be renewed the next time.
    own = _own(connection, worker, attempts) & ageing
    _change(connection, own, skip_locked=True, pushed_until=until)


def hand_back(connection: Connection, worker: str, attempts: Attempts, now: int) -> None:
    """Like a lease that ran out, this leaves `pushed_by`: the agent may be at work."""
    _change(connection, _own(connection, worker, attempts), pushed_until=now)


def end_pushing(connection: Connection, attempts: Attempts) -> None:
    """Their agents have them, and will report by themselves."""
    _change(connection, _these(connection, attempts), pushed_by=None, pushed_until=None, error=None)


def postpone(connection: Connection, worker: str, attempts: Attempts, since: int, now: int) -> None:
    """Rota itself could not send them, so the time from `since` to the next try is given back."""
    until = now + SHORTEST_DELAY
    lost = max(0, until - since)
    later: dict[str, Any] = {
        "wake_at": runs.c.wake_at + lost,
        "timeout_at": runs.c.timeout_at + lost,
    }
    _change(connection, _own(connection, worker, attempts), pushed_until=until, **later)


def offer_later(
    connection: Connection,
    worker: str,
    attempts: Attempts,
    answer: str,
    asked_delay: int | None,
    now: int,
) -> None:
    """Their agents could not take them for the moment."""
    query = select(runs).where(_own(connection, worker, attempts)).order_by(runs.c.id)
    refused = all_as(RunRow, connection.execute(query.with_for_update()))
    rows = [{"id": run.id, "pushed_until": now + _delay(run, asked_delay, now)} for run in refused]
    update_rows(connection, runs, rows, common={"pushed_by": None, "error": answer})


def _delay(run: RunRow, asked: int | None, now: int) -> int:
    """About as long as the attempt has lasted, so it grows with no count of offers to keep."""
    if asked:
        return asked + random.randrange(SHORTEST_DELAY // 2)
    left = (run.timeout_at or now) - now
    lasted = policy_of(run.policy).timeout_ms - left
    # Shorter near the end, so that an agent that is back in time is not missed.
    longest = max(SHORTEST_DELAY, min(lasted, left // 2, LONGEST_DELAY))
    return random.randint(longest // 2, longest)


def _these(connection: Connection, attempts: Attempts) -> ColumnElement[bool]:
    of_their_runs = among(connection, runs.c.id, attempts.values())
    return of_their_runs & among(connection, runs.c.lease_token, attempts.keys())


def _own(connection: Connection, worker: str, attempts: Attempts) -> ColumnElement[bool]:
    return _these(connection, attempts) & (runs.c.pushed_by == worker)


def _change(
    connection: Connection,
    which: ColumnElement[bool],
    *,
    skip_locked: bool = False,
    **values: object,
) -> None:
    in_order = select(runs.c.id).where(which).order_by(runs.c.id).correlate(None)
    locked = in_order.with_for_update(skip_locked=skip_locked)
    listed = update(runs).where(among_selected(connection, runs.c.id, locked))
    connection.execute(listed.values(values))
