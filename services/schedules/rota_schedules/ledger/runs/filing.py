"""The ledger's side of filing a task or posting a message.

Each write is guarded by the worker's lease token, so a worker that lost its runs changes nothing.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, func, select, update

from rota.api.planning.v1.run_work_service_pb2 import Refusal
from rota_common.storage.sets import among, is_postgres, walk_indexes
from rota_schedules.ledger.questions import asking
from rota_schedules.ledger.routines.policy import policy_of
from rota_schedules.ledger.routines.rows import lock_routines, release_holds
from rota_schedules.ledger.routines.standing import NEEDS_TELLING
from rota_schedules.ledger.runs import lifecycle, queue, readiness
from rota_schedules.ledger.runs.endings import end_attempts, stop_if_archived
from rota_schedules.ledger.runs.fires import FIRE_COLUMNS, Fire, Lease
from rota_schedules.ledger.runs.outcomes import Ending, Outcome
from rota_schedules.ledger.runs.rows import lock_runs, read_runs
from rota_schedules.ledger.spending.stopping import stop_waiting_runs
from rota_schedules.ledger.tables import FILING, routines, runs

# A lease's runs of one target are one range of an index, which is quick to count.
_COUNT_LEASED = select(func.count()).where(
    FILING,
    runs.c.target == bindparam("target"),
    runs.c.wake_at == bindparam("until"),
    runs.c.lease_token == bindparam("token"),
)


def lease_unfiled(
    connection: Connection, target: str, lease: Lease, limit: int, now: int
) -> list[Fire]:
    """Runs that nobody is filing: manual and queued ones, those put off, and a dead worker's."""
    walk_indexes(connection)
    query = select(*FIRE_COLUMNS).where(FILING, runs.c.target == target, runs.c.wake_at <= now)
    query = query.order_by(runs.c.wake_at).limit(limit).with_for_update(skip_locked=True)
    fires = [Fire(row._asdict()) for row in connection.execute(query)]
    if fires:
        listed = update(runs).where(among(connection, runs.c.id, [fire.id for fire in fires]))
        connection.execute(listed.values(lease_token=lease.token, wake_at=lease.until))
    return sorted(fires, key=lambda fire: (fire.due_at, fire.id))


def put_off(connection: Connection, lease: Lease, fires: Sequence[Fire], until: int) -> None:
    listed = among(connection, runs.c.id, [fire.id for fire in fires])
    mine = update(runs).where(listed, runs.c.lease_token == lease.token)
    connection.execute(mine.values(lease_token=None, wake_at=until))


def settle(
    connection: Connection,
    lease: Lease,
    fires: Sequence[Fire],
    refusals: Mapping[str, Refusal],
    now: int,
) -> None:
    """Record what planning or the inbox answered about all of the lease's runs of one target."""
    to_tell = _lock_routines_of(connection, fires)
    lost = _lost(connection, lease, fires)
    endings, for_agents, succeeded = [], [], Outcome.SUCCEEDED
    for fire in fires:
        if fire.id in lost:
            continue
        if refusal := refusals.get(fire.id):
            outcome = Outcome.TASK_OPEN if refusal.task_open else Outcome.FAILED
            endings.append(Ending(fire, outcome, refusal.reason, unfiled=True))
            to_tell.add(fire.schedule_id or "")
        elif fire.delivery == "board":
            endings.append(Ending(fire, succeeded))
        else:
            for_agents.append(fire)
    owners = lock_routines(connection, to_tell) if to_tell else {}
    end_attempts(connection, owners, endings, now)
    _offer(connection, for_agents, now)
    if for_agents:
        queue.put_answered_first(connection, owners.values(), now)


def _offer(connection: Connection, fires: Sequence[Fire], now: int) -> None:
    offers, agent_ids, unapproved, budgeted = [], set(), [], set()
    for fire in fires:
        policy = policy_of(fire.policy)
        agent_ids.add(fire.agent_id or "")
        if policy.approval:
            unapproved.append(fire)
            continue
        offers.append({"id": fire.id, "wake_at": now + policy.pickup_timeout_ms})
        if policy.daily_budget_cents is not None:
            budgeted.add(fire.schedule_id or "")
    lifecycle.offer(connection, offers)
    agents = readiness.refresh(connection, agent_ids, now)
    if budgeted:
        stop_waiting_runs(connection, lock_routines(connection, budgeted), now)
    if unapproved:
        filed = read_runs(connection, [fire.id for fire in unapproved])
        asking.ask_for_approval(connection, list(filed.values()), now)
        routine_ids = {fire.schedule_id or "" for fire in unapproved}
        release_holds(connection, routine_ids, now)
        queue.advance(connection, routine_ids, now)
        stop_if_archived(connection, lock_routines(connection, routine_ids), agents, filed, now)


def _lock_routines_of(connection: Connection, fires: Sequence[Fire]) -> set[str]:
    """Returns the few that must be told of a success. The others need not even be read."""
    listed = among(connection, routines.c.id, [fire.schedule_id or "" for fire in fires])
    if not is_postgres(connection):
        # The whole file is locked already.
        return set(connection.execute(select(routines.c.id).where(listed, NEEDS_TELLING)).scalars())
    query = select(routines.c.id, NEEDS_TELLING.label("to_tell")).where(listed)
    # Materialized, or the filter would come first and leave the others unlocked.
    locked = query.order_by(routines.c.id).with_for_update().cte().prefix_with("MATERIALIZED")
    return set(connection.execute(select(locked.c.id).where(locked.c.to_tell)).scalars())


def _lost(connection: Connection, lease: Lease, fires: Sequence[Fire]) -> set[str]:
    """Those that were cancelled meanwhile, or that another worker has taken over.

    Their routines' locks, or their own, keep the rest in `filing`. A worker that takes one now will
    find it lost.
    """
    if one_offs := [fire.id for fire in fires if fire.schedule_id is None]:
        lock_runs(connection, one_offs)
    leased = {"target": fires[0].target, "until": lease.until, "token": lease.token}
    if connection.execute(_COUNT_LEASED, leased).scalar_one() == len(fires):
        return set()
    ids = {fire.id for fire in fires}
    mine = runs.c.lease_token == lease.token
    kept = select(runs.c.id).where(among(connection, runs.c.id, ids), mine)
    return ids.difference(connection.execute(kept).scalars())
