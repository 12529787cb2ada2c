import pytest

from rota.errors import InvalidBody
from tests.planning.harness import TODAY, measured


async def test_a_day_keeps_its_latest_check_in_and_the_latest_day_is_current(planning):
    goal = await planning.add_goal(**measured(start=3))
    assert (goal.metric.current, goal.pace.state) == (3, "early")
    await planning.check_in(goal.id, 10)
    await planning.check_in(goal.id, 0, note="Recounted")
    await planning.check_in(goal.id, 7, on="2031-01-10")
    assert await planning.chart(goal.id) == [("2031-01-10", 7), (TODAY, 0)]
    assert (await planning.goal(goal.id)).metric.current == 0
    first = await planning.readings(goal.id, limit=1)
    (last,) = (await planning.readings(goal.id, page_token=first.next_page_token)).items
    assert (first.total, last.note) == (2, "Recounted")


async def test_today_is_the_goals_own(planning, clock):
    goal = await planning.add_goal(time_zone="america/los_angeles", **measured())
    clock.set("2031-01-16T07:59:59Z")
    assert (await planning.check_in(goal.id, 1)).on == TODAY
    with pytest.raises(InvalidBody, match="in the future"):
        await planning.check_in(goal.id, 1, on="2031-01-16")
    clock.set("2031-01-16T08:00:00Z")
    assert (await planning.check_in(goal.id, 2)).on == "2031-01-16"


@pytest.mark.parametrize(("start", "near"), [(0, 99), (200, 101)])
async def test_meeting_the_target_achieves_the_goal_once(planning, delivered, start, near):
    goal = await planning.add_goal(**measured(start=start))
    await planning.check_in(goal.id, near)
    assert (await planning.goal(goal.id)).status == "active"
    await planning.check_in(goal.id, 100)
    await planning.check_in(goal.id, 100)
    goal = await planning.goal(goal.id)
    assert (goal.status, goal.achieved_by, goal.pace.state) == ("achieved", "system", "reached")
    (message,) = await delivered()
    assert (message.kind, message.subject) == ("message", "Goal achieved: Grow")
    assert message.body == "It is at 100 things against a target of 100."
    assert message.links.goal_id == goal.id


async def test_a_reopened_goal_is_achieved_by_a_new_target_but_not_a_new_unit(planning):
    goal = await planning.add_goal(**measured())
    await planning.check_in(goal.id, 100)
    await planning.patch_goal(goal.id, status="active")
    assert (await planning.patch_goal(goal.id, metric={"unit": "km"})).status == "active"
    assert (await planning.patch_goal(goal.id, metric={"target": 90})).status == "achieved"


async def test_a_dropped_goal_stays_dropped(planning):
    goal = await planning.add_goal(status="dropped", **measured())
    await planning.check_in(goal.id, 100)
    assert (await planning.goal(goal.id)).status == "dropped"


async def test_a_repeated_check_in_does_not_undo_a_later_one(planning):
    goal = await planning.add_goal(**measured())
    first = await planning.check_in(goal.id, 1, request_id="r1")
    await planning.check_in(goal.id, 2)
    assert await planning.check_in(goal.id, 1, request_id="r1") == first
    assert await planning.chart(goal.id) == [(TODAY, 2)]


async def test_check_ins_are_for_manual_metrics_and_reads_for_the_others(planning):
    plain, manual = await planning.add_goal(), await planning.add_goal(**measured())
    sales = await planning.add_goal(**measured("stripe.sales"))
    for goal, value, cause in [
        (plain, 1, "has no metric"),
        (sales, 1, "Only a manual metric"),
        (manual, None, "value is required"),
        (manual, float("nan"), "value must be a finite number"),
    ]:
        with pytest.raises(InvalidBody, match=cause):
            await planning.check_in(goal.id, value)
    for goal in (plain, manual):
        with pytest.raises(InvalidBody, match="no source to read"):
            await planning.read_source(goal.id)
