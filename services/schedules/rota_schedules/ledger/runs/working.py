"""What an agent says in the middle of its attempt: a heartbeat, or a question."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from rota.api.schedules.v1.run_service_pb2 import HeartbeatRunRequest, HeartbeatRunResponse
from rota.clock import Clock
from rota.errors import LeaseLost, RotaError
from rota_common.auth.caller import Caller
from rota_common.storage.columns import all_as, unindexed
from rota_common.storage.sets import among, update_rows
from rota_schedules.ledger.questions import asking
from rota_schedules.ledger.questions import rows as questions
from rota_schedules.ledger.questions.rules import NewQuestion
from rota_schedules.ledger.runs import leases, readiness
from rota_schedules.ledger.runs.endings import end_attempts
from rota_schedules.ledger.runs.lifecycle import Phase
from rota_schedules.ledger.runs.outcomes import Ending, Outcome
from rota_schedules.ledger.runs.rows import Locked, lock_runs, visible_run
from rota_schedules.ledger.spending import budget, money, monthly
from rota_schedules.ledger.spending.charging import Cost, charge
from rota_schedules.ledger.spending.stopping import stop_waiting_runs
from rota_schedules.ledger.tables import RunRow, agents, runs


class Beat(NamedTuple):
    request: HeartbeatRunRequest
    caller: Caller


def heartbeats(
    connection: Connection, beats: Sequence[Beat], arrived_at: int, clock: Clock
) -> list[HeartbeatRunResponse | RotaError]:
    """One answer for each, in order. Their costs have been checked."""
    ids = {beat.request.id for beat in beats}
    spends = any(money.reported(beat.request) is not None for beat in beats)
    locked = lock_runs(connection, ids) if spends else _lock_alone(connection, ids)
    # A wait for the lock neither ends a lease nor is taken from the next one.
    now = clock()
    refusals: dict[int, RotaError] = {}
    costs: dict[str, Cost] = {}
    for index, (request, caller) in enumerate(beats):
        try:
            run = visible_run(locked.runs.get(request.id), request.id, caller)
            leases.check_live(connection, run, request.lease_token, arrived_at)
        except RotaError as refusal:
            refusals[index] = refusal
            continue
        if (micros := money.reported(request)) is not None:
            most = max(micros, costs[run.id].micros) if run.id in costs else micros
            costs[run.id] = Cost(run, run.attempt, most)
    stopped = _spend(connection, locked, list(costs.values()), now) if costs else {}
    for index, (request, _) in enumerate(beats):
        if request.id in stopped:
            refusals.setdefault(index, LeaseLost(f"{stopped[request.id]} Stop working."))
    live = {index: beat.request for index, beat in enumerate(beats) if index not in refusals}
    replies = dict(zip(live, _renew(connection, locked, list(live.values()), now), strict=True))
    return [refusals.get(index) or replies[index] for index in range(len(beats))]


def _lock_alone(connection: Connection, ids: Collection[str]) -> Locked:
    """Without their routines, which nothing but a cost would change."""
    listed = select(runs).where(among(connection, runs.c.id, ids)).order_by(runs.c.id)
    found = all_as(RunRow, connection.execute(listed.with_for_update()))
    return Locked({run.id: run for run in found}, {})


def _spend(
    connection: Connection, locked: Locked, costs: Sequence[Cost], now: int
) -> dict[str, str]:
    """Why each run that has passed a budget was stopped."""
    payers = charge(connection, locked.routines, costs, now)
    stopped = {}
    for run, _, _ in costs:
        agent = payers.agents[run.agent_id or ""]
        workspace = payers.workspaces.get(run.workspace_id)
        if budget.left_for(run) < 0:
            cost = money.in_words(run.cost_micros or 0)
            stopped[run.id] = f"It cost {cost}, past its policy.runBudgetCents."
        elif monthly.is_past_budget(agent):
            stopped[run.id] = f'The agent "{agent.name}" has passed its monthly budget.'
        elif workspace and monthly.is_past_budget(workspace):
            stopped[run.id] = f'The workspace "{workspace.id}" has passed its monthly budget.'
    endings = [Ending(locked.runs[one], Outcome.STOPPED, cause) for one, cause in stopped.items()]
    end_attempts(connection, locked.routines, endings, now)
    stop_waiting_runs(connection, locked.routines, now)
    return stopped


def _renew(
    connection: Connection, locked: Locked, live: Sequence[HeartbeatRunRequest], now: int
) -> list[HeartbeatRunResponse]:
    """A heartbeat that is about to wait keeps the lease meanwhile."""
    answers = questions.answers_of(connection, [locked.runs[request.id] for request in live])
    rows, replies = {}, []
    for request in live:
        run = locked.runs[request.id]
        is_asking = run.phase == Phase.ASKING
        expires_at = last_moment = leases.last_moment(run, now)
        if run.lease_ms is not None:
            expires_at = now + run.lease_ms + (request.wait_ms if is_asking else 0)
            unheard = run.asked_at if is_asking else None
            rows[run.id] = {
                "id": run.id,
                "wake_at": min(expires_at, last_moment),
                "asked_at": unheard,
            }
        reply = HeartbeatRunResponse(
            lease_expires_at=expires_at,
            timeout_at=run.timeout_at or now,
            asking=is_asking,
            answers=answers.get(run.id),
        )
        replies.append(reply)
    update_rows(connection, runs, list(rows.values()))
    if seen := {locked.runs[run_id].agent_id or "" for run_id in rows}:
        readiness.lock_agents(connection, seen)
        update_rows(connection, agents, [{"id": one, "runner_seen_at": now} for one in seen])
    return replies


def no_longer_waiting(connection: Connection, run_ids: Collection[str]) -> set[str]:
    """Those of the runs whose agents have no answer to wait for."""
    waiting = select(runs.c.id).where(
        among(connection, runs.c.id, run_ids),
        unindexed(runs.c.phase) == Phase.ASKING,
        runs.c.lease_token.is_not(None),
    )
    return set(run_ids).difference(connection.execute(waiting).scalars())


def ask(
    connection: Connection,
    run_id: str,
    token: str,
    question: NewQuestion,
    release: bool,
    caller: Caller,
    now: int,
) -> str:
    """Returns the question's id."""
    locked = lock_runs(connection, [run_id])
    run = visible_run(locked.runs.get(run_id), run_id, caller)
    if first := asking.find_repeat(connection, run, question, token):
        return first
    leases.check_live(connection, run, token, now)
    question_id = asking.ask(connection, run, question, now)
    if release:
        end_attempts(connection, locked.routines, [Ending(run, Outcome.RELEASED)], now)
    return question_id
