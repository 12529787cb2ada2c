import asyncio

import pytest
from sqlalchemy import text, update

from rota.api.schedules.v1.schedule_service_pb2 import CreateScheduleRequest
from rota.clock import HOUR, MINUTE, SECOND
from rota.errors import AlreadyExists
from rota_common.auth.caller import Caller
from rota_firing import filer
from rota_schedules.ledger.agenda import read_agenda
from rota_schedules.ledger.routines import claiming, due_rows
from rota_schedules.ledger.runs.fires import Lease
from rota_schedules.ledger.tables import metadata, routines
from rota_schedules.routines.creating import create_unbound
from rota_schedules.routines.definition import draft_of
from tests.support.schema import schema_differences
from tests.support.world import ROUTINE


async def test_the_migrations_make_the_declared_tables(world):
    assert await world.database.read(schema_differences, metadata) == []


async def test_an_agent_routine_files_its_template_on_the_due_day_in_its_zone(world):
    await world.call("CreateTeam", id="crew", name="Crew")
    await world.agent(teamId="crew")
    goal = (await world.call("CreateGoal", title="Grow"))["goal"]["id"]
    template = {
        "title": "Sweep",
        "description": "All",
        "priority": 3,
        "goalId": goal,
        "projectId": "p",
    }
    routine = await world.routine("0 1 * * *", timeZone="Pacific/Auckland", taskTemplate=template)
    await world.jump(4 * HOUR)
    (task,), (run,) = await world.tasks(), await world.runs(routine)
    filed = {
        "assigneeWorkerId": "ada",
        "teamId": "crew",
        "scheduledOn": "2031-01-16",
        "status": "todo",
        "createdVia": "schedule",
        "scheduledBy": "clawboo",
        "scheduleId": routine,
        "runId": run["id"],
    }
    assert task.items() >= (template | filed).items()
    assert (run["status"], run["taskId"]) == ("succeeded", task["id"])


async def test_a_team_routine_goes_to_whoever_leads_at_that_moment(world):
    await world.call("CreateTeam", id="crew", name="Crew", leaderAgentId="bo")
    for name in ("ada", "bo"):
        await world.agent(name, teamId="crew")
    template = {"description": "Report"}
    routine = await world.routine(
        target="team", teamId="crew", label="Standup", taskTemplate=template
    )
    await world.jump(MINUTE)
    await world.call("DeleteAgent", id="bo")
    await world.jump(MINUTE)
    chat = (await world.call("ListMessages", teamId="crew"))["items"]
    assert [(post["recipientId"], post["subject"], post["body"]) for post in chat] == [
        ("ada", "Standup", "Report"),
        ("bo", "Standup", "Report"),
    ]
    assert [run["targetAgentId"] for run in await world.runs(routine)] == ["bo", "ada"]
    assert await world.tasks() == []


async def test_a_one_shot_fires_once_and_is_then_idle(board):
    routine = await board.routine("once@2031-01-15T09:00:00Z")
    await board.jump(HOUR)
    await board.jump(HOUR)
    record = await board.record(routine)
    assert (record["status"], record["nextRunAt"]) == ("idle", None)
    assert await board.outcomes() == ["succeeded"]


async def test_respelling_a_one_shot_that_has_just_fired_does_not_fire_it_again(board):
    routine = await board.routine("once@2031-01-15T08:00:00Z")
    await board.step()
    await board.patch(routine, cronSpec="at:2031-01-15T08:00:00Z")
    await board.step()
    assert await board.outcomes() == ["succeeded"]
    assert (await board.record(routine))["nextRunAt"] is None


async def test_a_fire_waits_for_planning_and_that_is_no_failure(board):
    routine = await board.routine()
    await board.stop("planning")
    for _ in range(3):
        await board.jump(MINUTE)
    (run,) = await board.runs(routine)
    assert (run["status"], run["phase"], run["task"]) == ("running", "filing", None)
    await board.start("planning")
    while len(await board.tasks()) < 2:
        await board.jump(1)
        board.clock.advance(SECOND // 2)
        await asyncio.sleep(0.1)
    assert await board.outcomes() == ["succeeded", ("missed", 1), "succeeded"]
    assert await board.alerts() == []


async def test_a_team_routine_fires_while_planning_is_down(world):
    await world.call("CreateTeam", id="crew", name="Crew")
    await world.agent(teamId="crew")
    await world.routine()
    routine = await world.routine(target="team", teamId="crew")
    await world.stop("planning")
    await world.jump(MINUTE)
    assert await world.outcomes(routine) == ["succeeded"]


async def test_a_routine_that_cannot_be_read_halts_alone(board):
    bad, good = await board.routine(), await board.routine()
    spoil = update(routines).where(routines.c.id == bad.partition(":")[2]).values(cron_spec="?")
    await board.database.write(lambda connection: connection.execute(spoil))
    await board.jump(MINUTE)
    assert (await board.record(bad))["status"] == "error"
    assert await board.outcomes(good) == ["succeeded"]
    assert [alert["links"]["scheduleId"] for alert in await board.alerts()] == [bad]


async def test_racing_workers_fire_each_routine_once(board, monkeypatch):
    monkeypatch.setattr(filer, "BATCH", 7)
    creates = [ROUTINE | {"agentId": "ada", "cronSpec": "0 9 * * *"}] * 200
    await board.call("BatchCreateSchedules", schedules=creates)
    workers = [await board.new_worker() for _ in range(3)]
    board.clock.advance(HOUR)
    await asyncio.gather(*map(board.step, workers))
    assert await board.outcomes() == ["succeeded"] * 200
    assert (
        len({task["scheduleId"] for task in await board.tasks()}) == len(await board.tasks()) == 200
    )


async def test_another_workspace_has_its_turn_during_a_herd(board, monkeypatch):
    monkeypatch.setattr(filer, "BATCH", 10)
    creates = [ROUTINE | {"agentId": "ada", "cronSpec": "0 9 * * *"}] * 100
    await board.call("BatchCreateSchedules", schedules=creates)
    await board.agent("zed", workspaceId="zeta")
    lone = await board.routine("0 9 * * *", agentId="zed")
    board.clock.advance(HOUR)
    for _ in range(2):
        await board.duty("fire").run_once(board.clock())
    assert await board.outcomes(lone) == ["succeeded"]
    assert len(await board.runs()) == 11


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_batch_reads_only_its_own_part_of_a_new_herd(board):
    creates = [ROUTINE | {"agentId": "ada", "cronSpec": "0 9 * * *"}] * 1000
    for _ in range(2):
        await board.call("BatchCreateSchedules", schedules=creates)
    tally = text(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables"
        " WHERE relname = 'routines'"
    )

    def rows_read(connection):
        before = connection.scalar(tally)
        due_rows.lock_due(connection, None, 1000, board.clock() + HOUR)
        return connection.scalar(tally) - before

    assert await board.database.write(rows_read) == 1000


def rows_in(node):
    """How many rows a node of an executed plan read, with those below it."""
    own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return own + sum(map(rows_in, node.get("Plans", ())))


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_an_agenda_planned_on_empty_tables_does_not_read_them_once_full(board):
    await board.database.write(lambda connection: connection.execute(text("ANALYZE")))
    with board.database.engines.reader.connect() as session:
        assert "due" not in read_agenda(session)
        creates = [ROUTINE | {"agentId": "ada", "cronSpec": "0 9 * * *"}] * 1000
        await board.call("BatchCreateSchedules", schedules=creates)
        now = board.clock() + HOUR
        await board.database.write(claiming.claim_due, Lease("mine", now + 5), None, 500, now)
        agenda = read_agenda(session)
        (explained,) = session.scalar(text("EXPLAIN (ANALYZE, FORMAT JSON) EXECUTE agenda"))
        assert session.scalar(text("SHOW enable_seqscan")) == "on"
    assert (agenda["due"], agenda["unfiled_agent"]) == (now, now + 5)
    assert rows_in(explained["Plan"]) < 50


@pytest.mark.parametrize("database_url", [None], ids=["sqlite"])
async def test_looking_for_the_next_workspace_does_not_walk_the_herd(board):
    creates = [ROUTINE | {"agentId": "ada", "cronSpec": "0 9 * * *"}] * 1000
    await board.call("BatchCreateSchedules", schedules=creates)
    now, steps = board.clock() + HOUR, []

    def look_past_first_batch(connection):
        after = due_rows.lock_due(connection, None, 10, now).full_at
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        found = due_rows.lock_due(connection, after, 10, now).routines
        connection.connection.set_progress_handler(None, 1)
        return found

    assert await board.database.write(look_past_first_batch) == []
    assert 0 < len(steps) < len(creates)


async def test_long_templates_make_a_batch_smaller_and_arrive_whole(board, monkeypatch):
    monkeypatch.setattr(due_rows, "LONG_TEMPLATES_IN_BATCH", 3 * due_rows.SHORT_TEMPLATE)
    descriptions = [letter * 2 * due_rows.SHORT_TEMPLATE for letter in "abcdé"] + ["short"]
    for description in descriptions:
        await board.routine("0 9 * * *", taskTemplate={"description": description})
    board.clock.advance(HOUR)
    assert await board.duty("fire").run_once(board.clock()) in (2, 3)
    await board.step()
    assert sorted(task["description"] for task in await board.tasks()) == sorted(descriptions)


async def test_a_peer_that_answers_nonsense_is_an_outage_and_halts_nothing(board):
    routine = await board.routine()
    confused = await board.new_worker(planning_address=board.settings.inbox_address)
    board.clock.advance(MINUTE)
    await board.step(confused)
    await board.jump(SECOND)
    assert await board.outcomes(routine) == ["succeeded"]


async def test_a_bound_key_cannot_replay_a_batch_that_reached_another_workspace(board):
    await board.agent("zed", workspaceId="zeta")
    creates = [ROUTINE | {"agentId": name, "cronSpec": "@daily"} for name in ("ada", "zed")]
    await board.call("BatchCreateSchedules", schedules=creates, requestId="deploy")
    draft = draft_of(CreateScheduleRequest(agent_id="ada", cron_spec="@daily"), "default", "UTC")
    bound = Caller("ci", "write", "default")
    with pytest.raises(AlreadyExists):
        await board.database.write(create_unbound, [draft], {}, "deploy", bound, 0, batch=True)
