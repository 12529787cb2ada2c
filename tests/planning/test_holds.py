import asyncio

import pytest

from rota.errors import DuplicateFiringOwner, NotFound
from tests.planning.harness import filing


async def owner(planning, task_id):
    task = await planning.task(task_id)
    return task.scheduled_by, task.schedule_id


async def test_a_hold_stamps_the_task_until_it_is_released(planning):
    task = await planning.add_task()
    await planning.bind("a", task.id)
    assert await owner(planning, task.id) == ("clawboo", "a")
    assert (await planning.tasks(schedule_id="a")).total == 1
    with pytest.raises(DuplicateFiringOwner):
        await planning.patch_task(task.id, scheduled_by="openclaw")
    await planning.patch_task(task.id, scheduled_by="clawboo", title="Sent back whole")
    await planning.release("a", task.id)
    assert await owner(planning, task.id) == ("manual", "")


async def test_another_engines_task_and_a_foreign_one_are_refused(planning):
    task = await planning.add_task(scheduled_by="openclaw")
    with pytest.raises(DuplicateFiringOwner, match='Already scheduled by "openclaw"'):
        await planning.bind("a", task.id)
    with pytest.raises(NotFound):
        await planning.bind("a", task.id, workspace_id="other")
    await planning.release("a", task.id)
    assert await owner(planning, task.id) == ("openclaw", "")


async def test_a_bind_that_arrives_after_its_release_changes_nothing(planning):
    task = await planning.add_task()
    await planning.release("a", task.id)
    await planning.bind("a", task.id)
    assert await planning.task(task.id) == task


@pytest.mark.parametrize("order", ["ab", "ba"])
async def test_a_late_release_leaves_the_other_routines_hold(planning, order):
    task = await planning.add_task()
    for routine in order:
        await planning.bind(routine, task.id)
    await planning.release("a", task.id)
    assert await owner(planning, task.id) == ("clawboo", "b")


async def test_a_released_task_goes_back_to_the_routine_that_filed_it(planning):
    filed = filing()
    await planning.file(filed)
    await planning.bind("a", filed.task_id)
    await planning.release("a", filed.task_id)
    assert await owner(planning, filed.task_id) == ("clawboo", "routine-1")


async def test_of_a_routine_and_another_engine_only_one_wins(planning):
    for _ in range(10):
        task = await planning.add_task()
        results = await asyncio.gather(
            planning.bind("a", task.id),
            planning.patch_task(task.id, scheduled_by="openclaw"),
            return_exceptions=True,
        )
        lost = [isinstance(result, DuplicateFiringOwner) for result in results]
        assert sum(lost) == 1
        assert await owner(planning, task.id) == (("openclaw", "") if lost[0] else ("clawboo", "a"))
