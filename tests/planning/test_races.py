import asyncio

from rota.errors import InvalidBody, NotFound
from tests.planning.harness import filing, measured


async def race(*calls):
    """The refusals among the results, which may only be for what the race took away."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    errors = [result for result in results if isinstance(result, Exception)]
    assert all(isinstance(error, InvalidBody | NotFound) for error in errors), errors
    return errors


async def test_check_ins_and_patches_of_a_goal_lose_nothing(planning):
    goal = await planning.add_goal(**measured())
    refusals = await race(
        planning.patch_goal(goal.id, title="Renamed"),
        planning.patch_goal(goal.id, metric={"unit": "miles"}),
        *(planning.check_in(goal.id, day, on=f"2031-01-{day:02}") for day in range(15, 0, -1)),
        planning.patch_goal(goal.id, metric={"target": 500}),
    )
    assert refusals == []
    goal = await planning.goal(goal.id)
    assert (goal.title, goal.metric.unit, goal.metric.target) == ("Renamed", "miles", 500)
    assert goal.metric.current == 15
    assert [value for _, value in await planning.chart(goal.id)] == list(range(1, 16))


async def test_patches_of_different_fields_of_a_task_all_hold(planning):
    task = await planning.add_task()
    changes = {"title": "T", "priority": 4, "status": "done", "team_id": "ops", "project_id": "p"}
    await race(*(planning.patch_task(task.id, **{name: value}) for name, value in changes.items()))
    task = await planning.task(task.id)
    assert {name: getattr(task, name) for name in changes} == changes


async def test_check_ins_that_meet_the_target_together_tell_of_it_once(planning, delivered):
    goal = await planning.add_goal(**measured())
    await race(*(planning.check_in(goal.id, 100 + number) for number in range(6)))
    assert len(await delivered()) == 1


async def test_deleting_a_goal_while_it_is_linked_to_leaves_no_link(planning):
    loose_task, loose_goal = await planning.add_task(), await planning.add_goal()
    for position in range(7):
        goal = await planning.add_goal(**measured())
        calls = [
            planning.add_task(goal_id=goal.id),
            planning.add_goal(parent_goal_id=goal.id),
            planning.patch_task(loose_task.id, goal_id=goal.id),
            planning.patch_goal(loose_goal.id, parent_goal_id=goal.id),
            planning.check_in(goal.id, 1),
            planning.file(filing(goal_id=goal.id)),
        ]
        calls.insert(position, planning.delete_goal(goal.id))
        await race(*calls)
    assert not any(task.goal_id for task in (await planning.tasks()).items)
    assert not any(goal.parent_goal_id for goal in (await planning.goals()).items)
    assert (await planning.tasks(schedule_id="routine-1")).total == 7


async def test_moves_that_close_a_cycle_together_do_not_all_land(planning):
    for _ in range(5):
        ring = [(await planning.add_goal()).id for _ in range(3)]
        moves = (planning.patch_goal(ring[n], parent_goal_id=ring[n - 1]) for n in range(3))
        assert len(await race(*moves)) == 1
