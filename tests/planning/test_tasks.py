import asyncio

import pytest

from rota.clock import MINUTE
from rota.errors import ImmutableField, InvalidBody, NotFound


async def test_a_new_task_has_its_defaults(planning, clock):
    task = await planning.add_task("记得 写报告 🙂", assignee_worker_id=" ")
    assert task == await planning.task(task.id)
    assert (task.title, task.status, task.priority) == ("记得 写报告 🙂", "todo", 0)
    assert (task.workspace_id, task.scheduled_by, task.created_via) == ("default", "manual", "api")
    assert not task.HasField("assignee_worker_id")
    assert task.created_at.ToMilliseconds() == clock()


async def test_input_is_read_as_people_type_it(planning):
    task = await planning.add_task(
        status=" OPEN ", scheduled_on="2031-2-3", scheduled_time="9:00", created_via="Agent"
    )
    assert (task.status, task.created_via) == ("todo", "agent")
    assert (task.scheduled_on, task.scheduled_time) == ("2031-02-03", "09:00")


async def test_bad_input_is_refused_on_patch_as_on_create(planning):
    task = await planning.add_task()
    foreign = await planning.add_goal(workspace_id="other")
    for fields, cause in [
        ({"title": " "}, "title is required"),
        ({"title": "x" * 501}, "the limit is 500"),
        ({"status": "later"}, "status must be one of todo, in_progress"),
        ({"due_on": "04/11/2031"}, "dueOn must be a date written YYYY-MM-DD"),
        ({"scheduled_time": "10:00"}, "scheduledTime needs scheduledOn"),
        ({"goal_id": "missing"}, "goalId .* is not a goal"),
        ({"goal_id": foreign.id}, "goalId .* is not a goal"),
        ({"assignee_worker_id": "none"}, "leave it empty"),
    ]:
        with pytest.raises(InvalidBody, match=cause):
            await planning.add_task(**fields)
        with pytest.raises(InvalidBody, match=cause):
            await planning.patch_task(task.id, **fields)
    with pytest.raises(InvalidBody, match="createdVia must be one of api, agent"):
        await planning.add_task(created_via="schedule")
    assert list((await planning.tasks()).items) == [task]


async def test_done_stamps_once_and_leaving_it_clears_the_stamp(planning, clock):
    task = await planning.add_task()
    done = await planning.patch_task(task.id, status="done")
    assert done.completed_at.ToMilliseconds() == clock()
    clock.advance(MINUTE)
    assert (await planning.patch_task(task.id, status="done")).completed_at == done.completed_at
    dropped = await planning.patch_task(task.id, status="dropped")
    assert not dropped.HasField("completed_at")
    assert dropped.updated_at.ToMilliseconds() == clock()


async def test_clearing_the_day_clears_the_time_and_nothing_else(planning):
    task = await planning.add_task(
        scheduled_on="2031-02-03", scheduled_time="10:00", due_on="2031-02-09"
    )
    cleared = await planning.patch_task(task.id, scheduled_on=None)
    assert (cleared.HasField("scheduled_on"), cleared.HasField("scheduled_time")) == (False, False)
    assert cleared.due_on == "2031-02-09"


async def test_a_patch_cannot_move_a_task_or_name_only_read_only_fields(planning):
    task = await planning.add_task()
    with pytest.raises(ImmutableField):
        await planning.patch_task(task.id, workspace_id="other", title="Moved")
    with pytest.raises(InvalidBody, match="names no field that can be changed"):
        await planning.patch_task(task.id, run_id="run")


async def test_a_deleted_task_is_not_found(planning):
    task = await planning.add_task()
    await planning.delete_task(task.id)
    for call in (planning.task, planning.delete_task):
        with pytest.raises(NotFound):
            await call(task.id)


async def test_a_request_id_creates_once_even_in_a_race(planning):
    results = await asyncio.gather(*(planning.add_task(request_id="r1") for _ in range(5)))
    assert all(result == results[0] for result in results)
    assert (await planning.tasks()).total == 1
